"""The three ways in which Coder's revisions treat `disable-model-invocation` in a skill's frontmatter.

A leaves the text alone. B removes the key. C inserts or rewrites it to agree with the skill's `model_invocable`.
"""

import re
from collections.abc import Mapping

from reconciler.coder.text import trim
from reconciler.sandbox.wire import Refusal

KEY = "disable-model-invocation"

_LINE = re.compile(rf"""(?P<key>(["']?){KEY}\2[ \t]*:[ \t]*)(?P<value>.*?)(?P<rest>([ \t]+#.*?)?[ \t]*\r?)""")


def implied_by_edit(variant: str, frontmatter: Mapping[str, object]) -> bool | None:
    """The `model_invocable` that new content sets in a PATCH that does not name the flag."""
    value = frontmatter.get(KEY)
    if value is True and variant != "A":
        return False
    return True if value is False and variant == "C" else None


def stored_content(variant: str, content: str, model_invocable: bool) -> str:
    """`content` has passed validation, so it has both delimiters."""
    if variant == "A":
        return content
    lines = content.split("\n")
    opening, closing, *_ = (index for index, line in enumerate(lines) if trim(line.lstrip("\ufeff")) == "---")
    found = {index: match for index in range(opening, closing) if (match := _LINE.fullmatch(lines[index]))}
    for index, match in found.items():
        editable = match["value"][:1] not in "!&*[{|>#"
        if variant == "B" and editable:
            return "\n".join(lines[:index] + lines[index + 1 :])
        if variant == "C" and not editable:
            raise Refusal(400, "Invalid skill content.", f'"{KEY}" must be true or false')
        if variant == "C":
            lines[index] = f"{match['key']}{str(not model_invocable).lower()}{match['rest']}"
    if variant == "C" and not found and not model_invocable:
        lines.insert(opening + 1, f"{KEY}: true" + ("\r" if lines[opening].endswith("\r") else ""))
    return "\n".join(lines)
