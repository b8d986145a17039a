"""What an organization's own file may do with secrets, and with users' budgets. Its team may be alone in reviewing it.

The file is judged by its effect: the block is merged once with it and once without, and what differs is its doing.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
lazy from fnmatch import fnmatchcase

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Problem
from reconciler.base.redact import VARIABLE_PREFIX
from reconciler.base.words import listed
from reconciler.config.stacks import VARIABLES, Role, Stack
from reconciler.resources.item import Declared
from reconciler.resources.shape import Shape
from reconciler.resources.urls import Url
from reconciler.yaml_text.reader import Map, mapping_at, place_of

USER_OIDC = "user_oidc"
USER_BUDGETS = "budgets.users"
"""A user has one override in all of Coder, so it lifts their cap in other organizations too."""
_OVERRIDES = tuple(USER_BUDGETS.split("."))
_AUTH_TYPE, _PREVIOUSLY = "auth_type", "previously"
_ENTRY = rf"{VARIABLE_PREFIX}[A-Z0-9_*]+|{USER_OIDC}|{re.escape(USER_BUDGETS)}"


@cache
def steering(kind: Shape) -> tuple[str, ...]:
    """The keys that decide where an object's secrets go. A server may echo or log another header than the usual one."""
    urls = [name for name, field in kind.fields.items() if isinstance(field, Url)]
    return (*urls, _PREVIOUSLY, "api_key_header") if urls else ()


def _credentials(item: Declared, name: str) -> list[str]:
    """What one field uses, as `variables` would list it."""
    if name == _AUTH_TYPE:
        return [USER_OIDC] if item.values.get(name) == USER_OIDC else []
    return item.variables([name])


def _unlisted(stack: Stack, item: Declared, names: Iterable[str] | None = None) -> list[str]:
    """The credentials that the organization's file may not use, in the named fields or in all."""
    fields = (*item.kind.fields, _AUTH_TYPE) if names is None else names
    used = dict.fromkeys(found for name in fields for found in _credentials(item, name))
    return [name for name in used if not any(fnmatchcase(name, entry) for entry in stack.wiring.get(VARIABLES, ()))]


def _allows_overrides(stack: Stack) -> bool:
    return USER_BUDGETS in stack.wiring.get(VARIABLES, ())


def reserved(stack: Stack, item: Declared, inner: Address) -> bool:
    """Whether the organization's file may not write this key of the object, or with no key the whole of it."""
    if item.address[2:4] == _OVERRIDES:
        return not _allows_overrides(stack)
    steers = not inner or inner[0] in steering(item.kind)
    return bool(_unlisted(stack, item, None if steers else inner[:1]))


def malformed_lists(stacks: dict[str, Stack]) -> Iterator[Problem]:
    for name, stack in stacks.items():
        entries = stack.wiring.get(VARIABLES, [])
        if not isinstance(entries, list) or not all(isinstance(e, str) and re.fullmatch(_ENTRY, e) for e in entries):
            yield Problem.at(
                format_address((ORGANIZATIONS, name, VARIABLES)),
                f"must be a list of names or patterns, such as [{VARIABLE_PREFIX}TEAM_*, {USER_OIDC}].",
                stack.wiring.places[VARIABLES],
            )


class Boundary:
    """Around one organization that has a file. `block` is the result of all its layers."""

    def __init__(self, name: str, stack: Stack, block: Map, root: str) -> None:
        assert stack.file
        self.stack, self.block, self.root, self.file = stack, block, root, stack.file.file
        self.address, self._written = (ORGANIZATIONS, name), stack.file.block
        self._where = f"`{format_address((*self.address, VARIABLES))}` in {root}"

    @cached_property
    def _without_file(self) -> Map:
        return self.stack.merged(without=Role.FILE)

    def decided(self, item: Declared, names: Iterable[str]) -> list[str]:
        """Those of the keys that would be otherwise without the file."""
        ours, theirs = (mapping_at(block, *item.address[2:]) for block in (self.block, self._without_file))
        return [name for name in names if ours.get(name) != theirs.get(name)]

    def steered(self, item: Declared) -> frozenset[str]:
        """The fields by which the file could send a secret elsewhere, or take over the object that has it."""
        names = set(self.decided(item, steering(item.kind)))
        # An earlier commit can rename an object too, and nothing bound that one. So only a rename that another file
        # spells out is not this file's.
        if _PREVIOUSLY in names or item.previously is None:
            names.add(item.kind.key_field)
        return frozenset(names - {_PREVIOUSLY})

    def overrides(self) -> Iterator[Problem]:
        ours, theirs = (mapping_at(block, *_OVERRIDES) for block in (self.block, self._without_file))
        if ours != theirs and not _allows_overrides(self.stack):
            outer, inner = _OVERRIDES
            yield Problem.at(
                format_address((*self.address, *_OVERRIDES)),
                f"{self.file} may not set this, since a user's override counts in every organization. "
                f"To allow that, list {USER_BUDGETS} under {self._where}.",
                place_of(self._written.get(outer), inner, place_of(self._written, outer)),
            )

    def crossings(self, item: Declared) -> Iterator[Problem]:
        if not (foreign := _unlisted(self.stack, item)):
            return
        block = mapping_at(self.block, *item.address[2:])
        decided = self.decided(item, (*item.kind.fields, _AUTH_TYPE))
        naming = [name for name in decided if _unlisted(self.stack, item, [name])]
        for name in naming:
            used = listed(_unlisted(self.stack, item, [name]))
            message = f"{self.file} may not use {used}. To allow that, list it under {self._where}."
            yield Problem.at(f"{item.name}.{name}", message, place_of(block, name, item.place))
        for name in () if naming else self.decided(item, steering(item.kind)):
            message = (
                f"{self.file} may not set `{name}`, since the object gets {listed(foreign)} from another file. "
                f"Write `{name}` in {self.root}, or list the secret under {self._where}."
            )
            yield Problem.at(item.name, message, place_of(block, name, item.place))


def boundaries(stacks: dict[str, Stack], document: Map, root: str) -> dict[str, Boundary]:
    return {
        name: Boundary(name, stack, mapping_at(document, ORGANIZATIONS, name), root)
        for name, stack in stacks.items()
        if stack.file
    }
