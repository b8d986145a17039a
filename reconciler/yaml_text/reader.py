"""YAML with positions. Every scalar stays the text that was typed, so `3.10` and `no` mean what their field says."""

import re
from typing import Any, NoReturn

lazy import yaml

from reconciler.base.errors import Invalid, Place, Problem
from reconciler.yaml_text.values import Unquoted

MOST_LEVELS = 64
MOST_VALUES = 500_000  # with aliases expanded
MOST_MIB = 32  # of characters, likewise

_NULLS = {"", "~", "null", "Null", "NULL"}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq", "merge")}


class Map(dict[str, Any]):
    """`blank` holds the keys that have nothing at all after them, as opposed to a literal null."""

    __slots__ = ("blank", "places")

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}
        self.blank: frozenset[str] = frozenset()

    def take(self, source: dict[str, Any], key: str) -> None:
        self[key] = source[key]
        if isinstance(source, Map):
            self.places[key] = source.places[key]
            self.blank = self.blank | {key} if key in source.blank else self.blank - {key}

    @staticmethod
    def of(source: dict[str, Any], *without: str) -> Map:
        copy = Map()
        for key in source:
            if key not in without:
                copy.take(source, key)
        return copy


class Seq(list[Any]):
    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[int, Place] = {}


def place_of(container: Any, key: Any, otherwise: Place | None = None) -> Place | None:
    place: Place | None = getattr(container, "places", {}).get(key, otherwise)
    return place


def mapping_at(document: Map, *keys: str) -> Map:
    """Empty if there is none."""
    for key in keys:
        if not isinstance(inner := document.get(key), Map):
            return Map()
        document = inner
    return document


def read_yaml(text: str, file: str, problems: list[Problem]) -> Any:
    """Adds repeated keys to `problems`. Raises Invalid for what stops the reading."""
    reader = _Reader(text, file, problems)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        raise Invalid([_syntax_problem(error, text, file)]) from None
    except yaml.reader.ReaderError as error:
        place = Place(file, text.encode().count(b"\n", 0, error.position) + 1)
        raise Invalid([Problem("YAML allows no control character here. Remove it.", place)]) from None
    finally:
        reader.parser.dispose()


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    """The line itself is never quoted, as it may hold a secret."""
    unclosed = error.context_mark and ("quoted" in str(error.context) or "simple key" in str(error.context))
    mark = error.context_mark if unclosed else error.problem_mark
    number = mark.line if mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    indent = line[: len(line) - len(line.lstrip())]
    if "nesting" in str(error.problem):
        fix = f"It is past the limit of {MOST_LEVELS} levels."
    elif indent.strip(" \r"):
        fix = "Indent with plain spaces, not tabs or no-break spaces."
    elif conflict := re.search(r"(?m)^(<{7}|>{7}) |^={7}\r?$", text):
        number, fix = text.count("\n", 0, conflict.start()), "Resolve the merge conflict."
    elif re.match(r"\s*\w+\s*=\s", line):
        fix = "Write `key: value`, not `key = value`."
    elif "${" in line and "flow" in str(error.context):
        fix = 'Inside [ ] or { }, put a variable in quotes: ["${RECONCILER_NAME}"].'
    elif "alias" in str(error.context):
        fix = 'Put quotes around text that starts with a star: "*".'
    else:
        fix = "Check the indentation, and put quotes around text that holds a colon or starts with a symbol."
        if error.context_mark and error.context_mark.line < number and "block" in str(error.context):
            fix = f"It does not line up with the block that starts on line {error.context_mark.line + 1}. {fix}"
    return Problem(f"this is not valid YAML: {error.problem}. {fix}", Place(file, number + 1))


class _Reader:
    def __init__(self, text: str, file: str, problems: list[Problem]) -> None:
        self.parser = yaml.CSafeLoader(text)
        self.next: Any = self.parser.get_event
        self.file, self.problems = file, problems
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}  # the value, its values, characters and height
        self.values = self.characters = self.deepest = 0

    def document(self) -> Any:
        self.next()
        found = None
        while type(self.next()) is yaml.DocumentStartEvent:
            event = self.next()
            value = self.node(event, 1)
            if value is not None and found is not None:
                self.refuse(event, "a second YAML document starts here. Keep one in each file.")
            found = found if value is None else value
            self.next()
        return found

    def place(self, event: Any) -> Place:
        return Place(self.file, event.start_mark.line + 1)

    def refuse(self, event: Any, message: str) -> NoReturn:
        raise Invalid([Problem(message, self.place(event))])

    def node(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.tag and event.tag not in _CORE_TAGS:
            self.refuse(event, "YAML tags are not read. Put quotes around text that starts with `!`.")
        if event.anchor is None:
            return self.value(event, depth)
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = depth
        self.anchors.pop(event.anchor, None)
        value = self.value(event, depth)
        self.anchors[event.anchor] = (value, self.values - values, self.characters - characters, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            self.refuse(event, "this alias has no anchor that ends above it in this file. To write text, use quotes.")
        value, values, characters, height = self.anchors[event.anchor]
        self.characters += characters
        self.count(event, values, depth + height)
        if self.characters > MOST_MIB * 2**20:
            self.refuse(event, f"aliases expand this file past the limit of {MOST_MIB} MiB.")
        return value

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values += values
        if self.values > MOST_VALUES:
            self.refuse(event, f"with aliases expanded, this file is past the limit of {MOST_VALUES:,} values.")
        if depth > self.deepest:
            self.deepest = depth
            if depth > MOST_LEVELS:
                self.refuse(event, f"this is nested deeper than the limit of {MOST_LEVELS} levels.")

    def value(self, event: Any, depth: int) -> Any:
        self.count(event, 1, depth)
        kind = type(event)
        if kind is yaml.ScalarEvent:
            text = self.text(event)
            if event.style or (event.tag or "").endswith(":str"):
                return text
            return None if text in _NULLS else Unquoted(text)
        if kind is yaml.MappingStartEvent:
            return self.mapping(depth)
        sequence = Seq()
        while type(event := self.next()) is not yaml.SequenceEndEvent:
            sequence.places[len(sequence)] = self.place(event)
            sequence.append(self.node(event, depth + 1))
        return sequence

    def text(self, event: Any) -> str:
        text: str = event.value
        self.characters += len(text)
        if "\0" in text:
            self.refuse(event, "this text holds a NUL character, which Coder cannot store.")
        return text

    def mapping(self, depth: int) -> Map:
        mapping = Map()
        merged: list[Any] = []
        while type(event := self.next()) is not yaml.MappingEndEvent:
            simple = type(event) is yaml.ScalarEvent and event.anchor is None
            key = self.text(event) if simple else self.node(event, depth + 1)
            if not isinstance(key, str):
                self.refuse(event, "a key must be text. Put quotes around text that starts with { or [.")
            place, key = self.place(event), str(key)
            value = self.node(value_event := self.next(), depth + 1)
            if key == "<<" and simple and not event.style:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, Map) for source in merged):
                    self.refuse(event, "`<<` takes a mapping, or a list of mappings.")
            elif key in mapping:
                first = mapping.places[key].line
                self.problems.append(
                    Problem(f"`{key}` is given twice, on lines {first} and {place.line}. Keep one.", place)
                )
            else:
                mapping[key], mapping.places[key] = value, place
                if value is None and not getattr(value_event, "value", "alias"):
                    mapping.blank |= {key}
        for source in merged:
            for key in source:
                if key not in mapping:
                    mapping.take(source, key)
        return mapping
