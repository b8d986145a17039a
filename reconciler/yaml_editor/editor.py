"""Sets and removes keys in a YAML text, in one pass, by replacing as few characters as it can."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from reconciler.base.diffing import find_edits
from reconciler.base.trees import MISSING, Path
from reconciler.yaml_editor.lines import keep_lines, lines_of, swap_words
from reconciler.yaml_editor.source import Source
from reconciler.yaml_editor.spelling import block_header, block_lines, fits_block, flow_entry, inline
from reconciler.yaml_editor.syntax import BLOCK_HEADER, Entry, Written
from reconciler.yaml_text.values import Stub

_COLON = re.compile(r"\s*:(?:[ \t]+[&!]\S*)*")
_COMMA = re.compile(r"(?:\s*,[ \t]*)?")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(?:#.*)?\s*")

Span = tuple[int, int]


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


class _Inside(dict[str, Any]):
    """Changes to some keys of a mapping, as opposed to a new value for it."""


def edited(source: Source, values: Mapping[Path, Any]) -> str:
    """The file with each key set to its value, or removed for MISSING. Missing levels are added."""
    changes = _Inside()
    for path, value in values.items():
        holder = changes
        for key in path[:-1]:
            holder = holder.setdefault(key, _Inside())
        holder[path[-1]] = value
    editor = _Editor(source)
    editor.mapping(None, source.root, changes)
    return editor.result()


class _Editor:
    def __init__(self, source: Source) -> None:
        self.source, self.text, self.layout = source, source.text, source.layout
        self.splices: list[_Splice] = []

    def result(self) -> str:
        parts, position = [self.source.bom], 0
        # The sort is stable, so where a mapping and its last value both grow, the value's lines come first.
        for start, end, text in sorted(self.splices, key=lambda splice: splice[:2]):
            parts += [self.text[position:start], text]
            position = max(position, end)
        rest = self.text[position:]
        return "".join(parts) + (rest.removesuffix(self.source.newline) if self.source.unfinished else rest)

    def put(self, start: int, end: int, text: str = "") -> None:
        if text or start < end:
            self.splices.append(_Splice(start, end, text.replace("\n", self.source.newline)))

    def past(self, pattern: re.Pattern[str], index: int) -> int:
        found = pattern.match(self.text, index)
        return found.end() if found else index

    def mapping(self, key: Written | None, node: Written, changes: _Inside, in_flow: bool = False) -> None:
        entries = node.entries or {}
        added = {name: value for name, value in changes.items() if name not in entries and value is not MISSING}
        removed = {name for name, value in changes.items() if name in entries and value is MISSING}
        for name, value in changes.items():
            if name in entries and name not in removed:
                self.value(entries[name], value, node.flow)
        if not node.flow:
            self.block_mapping(key, list(entries.items()), removed, added)
        elif len(removed) < len(entries):
            spans = [(entry.key.start, entry.value.end) for entry in entries.values()]
            new = [flow_entry(name, value) for name, value in added.items() if not isinstance(value, Stub)]
            self.flow_members(spans, {i for i, name in enumerate(entries) if name in removed}, {len(spans): new})
        elif key and not entries:
            self.replace(Entry(key, node), added, in_flow)
        elif entries or not added:
            self.put(node.start, node.end, inline(added))
        else:  # the whole file is {}
            self.put(self.source.line_start(node.start), self.past(re.compile(" *\r?\n?"), node.end))
            self.put(node.end, node.end, "".join(self.layout.entry(*pair, 0) for pair in added.items()))

    def block_mapping(
        self, key: Written | None, entries: list[tuple[str, Entry]], removed: set[str], added: dict[str, Any]
    ) -> None:
        for name, entry in entries:
            if name in removed:
                self.put(self.source.line_start(entry.key.start), self.entry_end(entry))
        last = entries[-1][1]
        end, above = self.entry_end(last), self.source.line_start(last.key.start)
        spaced = len(entries) > 1 and self.follows_blank_line(above) and not self.follows_blank_line(end)
        for name, value in added.items():
            gap = "\n" if spaced and isinstance(value, dict) else ""
            self.put(end, end, gap + self.layout.entry(name, value, last.key.column))
        if len(removed) == len(entries) and all(isinstance(value, Stub) for value in added.values()):
            index = self.past(_COLON, key.end) if key else end
            self.put(index, index, " {}" if key else "{}\n")

    def follows_blank_line(self, index: int) -> bool:
        return not self.text[self.source.line_start(index - 1) : index].strip()

    def entry_end(self, entry: Entry) -> int:
        """Comments that follow it and are indented further belong to it."""
        deeper = re.compile(rf"(?: {{{entry.key.column + 1},}}#[^\r\n]*(?:\r\n?|\n))*")
        return self.past(deeper, self.source.line_end(entry.value.end))

    def value(self, entry: Entry, new: Any, in_flow: bool) -> None:
        node = entry.value
        if isinstance(new, _Inside) and node.entries is not None:
            self.mapping(entry.key, node, new, in_flow)
        elif isinstance(new, list) and node.items and self.sequence(node, node.items, new):
            return
        elif node.style == "|" and fits_block(node.text) and fits_block(new):
            self.literal(entry, new)
        elif not (isinstance(new, str) and node.text and self.wrapped(entry, new)):
            self.replace(entry, new, in_flow)

    def replace(self, entry: Entry, new: Any, in_flow: bool) -> None:
        """A comment on the key's line stays there."""
        key, node = entry
        style = node.style if node.style in ("'", '"') and node.text else ""
        if in_flow:
            self.put(node.start, node.end, inline(new, style, in_flow=True))
            return
        head, body = self.layout.value(new, key.column, style)
        colon, end = self.past(_COLON, key.end), self.source.line_end(node.end)
        if node.is_block_collection:
            start, head_end, head = colon, colon, head and f" {head}"
        else:
            start = node.start if head else colon
            head_end = self.past(BLOCK_HEADER, node.start) if node.is_block_scalar else node.end
        self.put(start, head_end, head)
        self.put(self.source.line_end(head_end), end, body)

    def literal(self, entry: Entry, new: str) -> None:
        key, node = entry
        assert node.text
        start, end = self.source.line_end(node.start), self.source.line_end(node.end)
        written, old = lines_of(self.text[start:end]), block_lines(node.text)
        pairs = zip(written, old, strict=False)
        indent = next(len(raw.rstrip("\r\n")) - len(line) for raw, line in pairs if line.strip())
        header = block_header(new, indent - key.column)
        if header != block_header(node.text, indent - key.column):
            self.put(node.start, self.past(BLOCK_HEADER, node.start), header)

        def spell(line: str, _: str) -> str:
            return f"{line and ' ' * indent}{line}{self.source.newline}"

        beyond = len(old) - len(written)  # lines of nothing but spaces, past the node's end
        lines = block_lines(new)
        lines = lines[:-beyond] if beyond > 0 and lines[-beyond:] == old[-beyond:] else lines
        self.splices.append(_Splice(start, end, keep_lines(written, old[: len(written)], lines, spell)))

    def wrapped(self, entry: Entry, new: str) -> bool:
        """Changes some words of a scalar that runs over several lines, if it then reads as `new`."""
        key, node = entry
        if self.source.line_end(node.start) > node.end or not (node.style or inline(new) == new):
            return False
        quote = 0 if node.is_block_scalar else len(node.style)
        start, end = self.source.line_end(node.start) if node.is_block_scalar else node.start + quote, node.end - quote
        if not (words := swap_words(self.text[start:end], node.text or "", new)):
            return False
        swapped = self.text[node.start : start] + words + self.text[end : node.end]
        try:
            if yaml.load(f"{' ' * key.column}k: {swapped}\n", yaml.CBaseLoader) != {"k": new}:
                return False
        except yaml.YAMLError:
            return False
        self.splices.append(_Splice(node.start, node.end, swapped))
        return True

    def sequence(self, node: Written, items: list[Written], new: list[Any]) -> bool:
        """Adds and removes single entries of a list of texts. False for any other list."""
        old = [item.text for item in items if item.text is not None and not item.is_block_scalar]
        if not new or len(old) < len(items) or not all(isinstance(entry, str) for entry in new):
            return False
        removed: set[int] = set()
        added: dict[int, list[str]] = {}
        for start, end, new_start, new_end in find_edits(old, new):
            removed.update(range(start, end))
            added[end] = [inline(entry, items[0].style, in_flow=node.flow) for entry in new[new_start:new_end]]
        if node.flow and len(removed) == len(items):
            self.put(items[0].start, items[-1].end, ", ".join(added[len(items)]))
        elif node.flow:
            self.flow_members([(item.start, item.end) for item in items], removed, added)
        else:
            dash = self.text[self.source.line_start(items[0].start) : items[0].start]
            for index in removed:
                self.put(self.source.line_start(items[index].start), self.source.line_end(items[index].end))
            for index, texts in added.items():
                at = self.source.line_end(items[index - 1].end) if index else self.source.line_start(items[0].start)
                self.put(at, at, "".join(f"{dash}{text}\n" for text in texts))
        return True

    def own_lines(self, span: Span) -> Span | None:
        """The lines of a member of { } or [ ], if it has them to itself."""
        start, end = self.source.line_start(span[0]), self.source.line_end(span[1])
        alone = not self.text[start : span[0]].strip() and _REST_OF_LINE.fullmatch(self.text, span[1], end)
        return (start, end) if alone else None

    def flow_members(self, spans: Sequence[Span], removed: set[int], added: Mapping[int, list[str]]) -> None:
        """Some member stays. `added` goes before the member of that index."""
        last = max(index for index in range(len(spans)) if index not in removed)
        for index in removed:
            start, end = spans[index]
            if lines := self.own_lines(spans[index]):
                self.put(*lines)
            elif index > last and self.past(_COMMA, spans[index - 1][1]) == start:
                self.put(spans[index - 1][1], end)
            else:
                self.put(start, self.past(_COMMA, end))
        for index, texts in added.items():
            start, end = spans[min(index, last)]
            lines = self.own_lines((start, end))
            if not texts:
                continue
            if not lines:
                at, form = (end, ", {}") if index > last else (start, "{}, ")
                self.put(at, at, "".join(map(form.format, texts)))
                continue
            comma = "," if self.past(_COMMA, end) > end else ""
            if index > last and not comma:
                self.put(end, end, ",")
            at, indent = lines[index > last], self.text[lines[0] : start]
            self.put(at, at, ",\n".join(indent + text for text in texts) + (comma if index > last else ",") + "\n")
