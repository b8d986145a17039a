"""What the schema says may be found at each level of the file, so that a rule can be checked without any object."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, override

from reconciler.base.address import Address, Patterns
from reconciler.kinds.registry import ROOT, Level
from reconciler.resources.shape import VALUE
from reconciler.resources.spec import Spec, TextSpec, type_of
from reconciler.resources.urls import Url


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """A block with `fields`, a mapping of any key to `member`, or else a plain value. A list is as its items."""

    fields: Mapping[str, Structure] = field(default_factory=dict)
    member: Structure | None = None
    choices: tuple[str, ...] = ()
    is_url: bool = False
    is_switch: bool = False
    is_table: bool = False

    def names(self) -> set[str]:
        """Of the fields at any depth."""
        inner = [*self.fields.values(), *filter(None, [self.member])]
        return set(self.fields).union(*(structure.names() for structure in inner))


PLAIN = Structure()
FREE = Structure()
"""The schema does not say what it holds."""


def subjects(near: Patterns | None = None, node: Level = ROOT, path: Address = ()) -> Iterator[tuple[Address, Level]]:
    """What a rule can be about: each kind, and each level that holds several, such as an organization.

    With `near`, only what its patterns name and what lies on the way there, so that no other kind is loaded.
    """
    if near and near.fit(path):
        return
    for key, child in node.children.items():
        if near and not near.run_along((*path, key)):
            continue
        if "*" not in child.children:
            yield (*path, key), child
        yield from subjects(near, child, (*path, key))


class _Inner(Mapping[str, Structure]):
    """What lies in a level. A kind is loaded only if a rule names it."""

    def __init__(self, node: Level) -> None:
        self._children = node.children

    @override
    def __getitem__(self, key: str) -> Structure:
        return structure_of(self._children[key])

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._children)

    @override
    def __len__(self) -> int:
        return len(self._children)


@cache
def structure_of(node: Level) -> Structure:
    if members := node.children.get("*"):
        return Structure(member=structure_of(members))
    fields = _Inner(node)
    if not (kind := node.kind):
        return Structure(fields)
    own = _of_spec(kind.spec).fields
    if kind.is_scalar:
        return own[VALUE]
    urls = {name: Structure(is_url=True) for name in own if isinstance(kind.field(name), Url)}
    return Structure({**own, **urls, **fields})


def structure_of_value(value: Any) -> Structure:
    """Of one of `vars`. A mapping may be looked into by a key that is worked out."""
    if not isinstance(value, dict):
        return FREE
    return Structure({key: structure_of_value(part) for key, part in value.items()}, is_table=True)


def _of_spec(spec: type[Spec]) -> Structure:
    fields = {info.key: _of_type(type_of(spec, name)) for name, info in spec.spec_fields.items()}
    if issubclass(spec, TextSpec):
        del fields["file"]  # a rule sees the text
    return Structure(fields)


def _of_type(annotation: Any) -> Structure:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, UnionType, list):
        return _of_type(arguments[0])
    if origin is Literal:
        return Structure(choices=arguments)
    if origin is dict:
        return Structure(member=_of_type(arguments[1]))
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        return _of_spec(annotation)
    return FREE if annotation is Any else Structure(is_switch=True) if annotation is bool else PLAIN
