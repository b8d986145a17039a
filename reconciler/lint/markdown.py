"""Where the code is in Markdown. A full parser would cost more than the rest of a run."""

import re

_CODE = r"^[ \t]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:\n[ \t]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)|`[^`\n]++`"


def code_mask(text: str) -> bytearray:
    """For each character, whether it is in a fenced block or in inline code."""
    mask = bytearray(len(text))
    for found in re.finditer(_CODE, text, re.MULTILINE):
        mask[found.start() : found.end()] = b"\1" * len(found[0])
    return mask
