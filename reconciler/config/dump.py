"""From declared items to a document, and to the text of a file."""

from collections.abc import Callable
from typing import Any

from reconciler.base.address import format_address
from reconciler.config.cases import TESTS
from reconciler.config.desired import FORMAT_VERSION, STEERED, Desired
from reconciler.kinds.registry import file_order
from reconciler.resources.item import Declared
from reconciler.yaml_text.writer import to_yaml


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


def to_file(data: dict[str, Any], *header: str) -> str:
    """With comment lines on top, and a blank line before each top-level section."""
    opening = {key: data[key] for key in ("version", "url") if key in data}
    parts = [opening, *({key: value} for key, value in data.items() if key not in opening)]
    return "".join(f"# {line}\n" for line in header) + "\n".join(map(to_yaml, parts))
