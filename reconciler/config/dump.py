"""From declared items to a document, and from a document to YAML that reads back the same."""

import re
from collections.abc import Callable
from typing import Any, override

import yaml

from reconciler.base.address import format_address
from reconciler.config.cases import TESTS
from reconciler.config.desired import FORMAT_VERSION, STEERED, Desired
from reconciler.kinds.registry import file_order
from reconciler.resources.fields import Stub
from reconciler.resources.item import Declared
from reconciler.resources.scalars import NUMBER

_STUB = "\0stub"  # no file can hold a NUL, so no text can be taken for this key
_FLOW_WIDTH = 80


def document(desired: Desired, block: Callable[[Declared], Any] = Declared.block) -> dict[str, Any]:
    """Plain data that stands alone: texts are in place, and secrets are as written."""
    root: dict[str, Any] = {"version": FORMAT_VERSION} | ({"url": desired.url} if desired.url else {})
    for section in sorted(desired.sections, key=lambda section: file_order(section.address)):
        holder = root
        for key in section.address if section.kind.is_collection else section.address[:-1]:
            holder = holder.setdefault(key, {})
        for item in desired.sections[section]:
            holder[item.key] = block(item)
    if desired.unmanaged:
        root["unmanaged"] = list(desired.unmanaged)
    if desired.absent:
        root["absent"] = [format_address(address) for address in desired.absent]
    if desired.tests:
        root[TESTS] = {case.name: case.block() for case in desired.tests}
    if desired.steered:
        root[STEERED] = {format_address(address): sorted(names) for address, names in desired.steered.items()}
    return root


class _Dumper(yaml.CSafeDumper):
    @override
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # A block turns some characters into line breaks, and one that ends in blank lines swallows those after it.
        printable = text.replace("\n", "").replace("\t", "").isprintable() and not f"\n{text}".endswith("\n\n")
        style = '"' if not printable else "|" if "\n" in text else '"' if text in ("", "*") else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        short = all(isinstance(item, str) and "\n" not in item for item in items) and len(str(items)) <= _FLOW_WIDTH
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(rf"{NUMBER}\Z"), list("-+.0123456789"))


def to_yaml(data: Any) -> str:
    """A Stub becomes a comment."""
    stubs: list[str] = []

    def lift(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        lifted = {}
        for key, part in value.items():
            if isinstance(part, Stub):
                stubs.append(f"{part.why}\n{to_yaml({key: part.example})}")
                key, part = f"{_STUB}{len(stubs) - 1}", 0
            lifted[key] = lift(part)
        only_stubs = lifted and all(key.startswith(_STUB) for key in lifted)
        return {} if only_stubs else lifted

    def comment(found: re.Match[str]) -> str:
        return "".join(f"{found[1]}# {line}\n" for line in stubs[int(found[2])].splitlines())

    text: str = yaml.dump(lift(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return re.sub(r'(?m)^( *)"\\0stub(\d+)": 0\n', comment, text) if stubs else text


def to_file(data: dict[str, Any], *header: str) -> str:
    """With comment lines on top, and a blank line before each top-level section."""
    opening = {key: data[key] for key in ("version", "url") if key in data}
    parts = [opening, *({key: value} for key, value in data.items() if key not in opening)]
    return "".join(f"# {line}\n" for line in header) + "\n".join(map(to_yaml, parts))
