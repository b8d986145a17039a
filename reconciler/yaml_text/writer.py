"""Data as YAML that reads back the same."""

import re
from typing import Any, override

import yaml

from reconciler.yaml_text.values import NUMBER, Stub

_STUB = "\0stub"  # no file can hold a NUL, so no text can be taken for this key
FLOW_WIDTH = 80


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
        short = all(isinstance(item, str) and "\n" not in item for item in items) and len(str(items)) <= FLOW_WIDTH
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
