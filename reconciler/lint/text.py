"""What skills and instruction files share: where their code is, and characters that a reviewer does not see."""

import re
import unicodedata
from collections.abc import Iterator

from reconciler.base.terminal import is_invisible
from reconciler.base.words import count
from reconciler.coder.text import sanitize
from reconciler.lint.findings import Finding, line_at

_CODE = r"^[ \t]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:\n[ \t]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)|`[^`\n]++`"
_ASCII_TEXT = bytes([9, 10, 13, *range(32, 127)])
# Emoji and many scripts need a joiner or a selector after a character. A run of them could carry a message.
_SHAPING = (
    "(?<=[^\0-\x7f\u200c\u200d\ufe00-\ufe0f])(?:[\ufe0e\ufe0f]\u200d?|[\u200c\u200d])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    "|(?<=\U0001f3f4)[\U000e0061-\U000e007a]{5}\U000e007f"
)


def code_mask(text: str) -> bytearray:
    """For each character, whether it is in a fenced block or in inline code. A parser would cost too much."""
    mask = bytearray(len(text))
    for found in re.finditer(_CODE, text, re.MULTILINE):
        mask[found.start() : found.end()] = b"\1" * len(found[0])
    return mask


def described(char: str) -> str:
    if unicodedata.category(char) == "Cs":
        return "a byte that is not UTF-8"
    return f"U+{ord(char):04X} ({unicodedata.name(char, 'a control character').lower()})"


def check_characters(file: str, text: str, *, sanitized: bool) -> Iterator[Finding]:
    """`sanitized` says whether Coder's sanitizer sees the text before the model does."""
    text = text.removeprefix("\ufeff")
    unusual = set(text.encode(errors="surrogatepass").translate(None, _ASCII_TEXT).decode(errors="surrogatepass"))
    if broken := [char for char in unusual if unicodedata.category(char) == "Cs"]:
        message = "The file is not UTF-8, so the agent gets replacement characters in place of some text."
        yield Finding(file, line_at(text, min(map(text.index, broken))), "encoding", message, "Save it as UTF-8.")
        return
    hidden = {char for char in unusual if _is_hidden(char) and (not sanitized or sanitize(f"a{char}a") != "aa")}
    if not hidden:
        return
    text = re.sub(_SHAPING, "", text)
    if places := [index for index, char in enumerate(text) if char in hidden]:
        message = (
            f"The model reads {count(len(places), 'character')} that a reviewer cannot see, "
            f"starting with U+{ord(text[places[0]]):04X} on this line."
        )
        fix = "Remove them, after checking that they spell no instruction."
        yield Finding(file, line_at(text, places[0]), "invisible-character", message, fix)


def _is_hidden(char: str) -> bool:
    """Wide spaces, icon fonts and emoji newer than Python's tables all show as something."""
    is_tag = "\U000e0000" <= char <= "\U000e0fff"
    return is_tag or (is_invisible(char) and unicodedata.category(char) not in ("Zs", "Co", "Cn"))
