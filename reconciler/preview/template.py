"""What an agent reads of a template's README when it chooses a template."""

import re
from html.parser import HTMLParser
from pathlib import Path
from typing import override

lazy from markdown_it import MarkdownIt

from reconciler.base.errors import ReconcilerError
from reconciler.coder.text import WHITESPACE, trim
from reconciler.lint.repository import Repository, as_received
from reconciler.preview.layers import Part, Preview

README = "README.md"

_MAX_BYTES = 65_536
_EXCERPT_CHARACTERS = 1000
_FULL_CHARACTERS = 8000


def preview_template(folder: Path) -> Preview:
    repository = Repository(folder)
    file = repository.resolve(README) if README in repository.entries("") else None
    if not file or repository.size(file) is None:
        raise ReconcilerError(f"{folder} has no file named exactly {README}, so an agent gets no excerpt of it.")
    text = readme_text(as_received(repository.read(file, _MAX_BYTES)))
    if not text:
        return Preview([], [f"{folder / README} has no text once it is rendered, so an agent gets no excerpt of it."])
    notes = []
    if len(text) > _EXCERPT_CHARACTERS:
        notes.append(
            f"The README's text has {len(text):,} characters. The list of templates shows {_EXCERPT_CHARACTERS:,}, "
            f"and an agent that asks for this template gets up to {_FULL_CHARACTERS:,}."
        )
        text = f"{text[: _EXCERPT_CHARACTERS - 1]}…"
    return Preview([Part("Template excerpt", [(folder / README).as_posix()], text)], notes)


def readme_text(markdown: str) -> str:

    markdown = markdown.lstrip(f"{WHITESPACE}\ufeff")
    markdown = re.sub(r"\A---[ \t\r]*\n(?:.*\n)*?---[ \t\r]*(?:\n|\Z)", "", markdown)
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    parser = _TextOfHtml()
    # Coder reads `<![` up to the next `>` as a comment. Python's parser would raise on it.
    # The parser is never closed, so a tag that is still open at the end is dropped, as Coder drops it.
    parser.feed(html.replace("<![", "<!_") + "\n")
    lines = (re.sub(f"[{WHITESPACE}]+", " ", trim(line)) for line in "".join(parser.texts).split("\n"))
    return "\n".join(filter(None, lines))


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self._hidden = False

    @override
    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in ("script", "style")

    @override
    def handle_endtag(self, tag: str) -> None:
        self._hidden = False

    @override
    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.texts.append(data)
