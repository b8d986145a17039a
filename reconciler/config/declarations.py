"""Walks a document's sections, and validates each block as its kind's."""

from functools import cached_property
from typing import Any

lazy from pydantic_core import ValidationError

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Invalid, Place, Problem
from reconciler.coder.text import is_name
from reconciler.config.desired import Desired
from reconciler.config.files import TEXT_SUFFIXES, Files, Unreadable
from reconciler.config.messages import NO_VALUE, explain, unknown_key
from reconciler.config.stacks import WIRING
from reconciler.kinds.registry import ROOT, Level
from reconciler.resources.item import Declared
from reconciler.resources.kind import Kind
from reconciler.resources.shape import VALUE, Section
from reconciler.yaml_text.reader import Map, place_of
lazy from reconciler.config.templating import TextRenderer

HEADER_KEYS = ("version", "url", "vars", "unmanaged", "absent", "environments", "tests", "baselines", "rules")
_ORGANIZATION = ROOT.children[ORGANIZATIONS].children["*"]
_MISPLACED = dict.fromkeys(_ORGANIZATION.children, "It belongs under `organizations.default`, or another organization.")


def _keys(kind: Kind) -> set[str]:
    return {info.key for info in kind.spec.spec_fields.values()}


class Declarations:
    """Without `files`, as for a saved plan, a block may not name one."""

    def __init__(self, desired: Desired, files: Files | None, problems: list[Problem]):
        self.desired, self.files, self.problems = desired, files, problems
        self.broken: set[Address] = set()
        self._templated: list[tuple[Level, Any, Address, Place | None]] = []
        self._rendered: dict[str, str] = {}
        self._names: dict[str, Any] | None = None

    def read(self, document: dict[str, Any]) -> None:
        self._children(ROOT, Map.of(document, *HEADER_KEYS), (), None)
        # Templates come last, as they may read everything else. With an error so far they would fail for no reason.
        if self._templated and not self.problems:
            self._names = self._template_names()
            for arguments in self._templated:
                self._item(*arguments)
        self.broken.update(address for _, _, address, _ in self._templated)

    def _complain(self, address: Address, message: str, place: Place | None) -> None:
        self.problems.append(Problem.at(format_address(address), message, place))

    def _walk(self, node: Level, value: Any, address: Address, place: Place | None) -> None:
        if node.kind:
            self.broken.add(address)
        if value is None:
            empty = "has no value. Write {} for none, or remove the line to leave it unmanaged."
            self._complain(address, NO_VALUE if node.kind else empty, place)
        elif node.kind and node.kind.is_scalar:
            self._item(node, {VALUE: value}, address, place)
        elif not isinstance(value, dict):
            text = " such as `file: prompt.md` or `text: ...`" if node.kind and node.kind.text_block == () else ""
            if node.kind and node.kind.uses and _keys(node.kind) - {node.kind.uses_field} and not text:
                text = f" such as `{node.kind.uses_field}: ...`"
            self._complain(address, f"must be a mapping of `key: value` lines{text}.", place)
        elif node.kind:
            self._item(node, Map.of(value, *node.children) if node.children else value, address, place)
            for key in node.children.keys() & value.keys():
                self._walk(node.children[key], value[key], (*address, key), place_of(value, key, place))
        else:
            self._children(node, value, address, place)

    def _children(self, node: Level, block: dict[str, Any], address: Address, place: Place | None) -> None:
        members = node.children.get("*")
        if members and members.kind:
            self.desired.sections[Section(members.kind, address)] = []
        seen: dict[str, str] = {}
        for key, value in block.items():
            here, child = place_of(block, key, place), node.child(key)
            if not child:
                known = [*node.children, *(WIRING if node is _ORGANIZATION else () if address else HEADER_KEYS)]
                self._complain((*address, key), unknown_key(key, known, None if address else _MISPLACED), here)
                continue
            if (
                members
                and (first := seen.setdefault(members.kind.naming.fold(key) if members.kind else key.lower(), key))
                != key
            ):
                self._complain((*address, key), f"names the same thing as `{first}`. Keep one.", here)
            if address == (ORGANIZATIONS,):
                self.desired.organizations[key] = here
                if not is_name(key):
                    self._complain(
                        (*address, key), "write an organization's name, not its display name, or `default`.", here
                    )
            self._walk(child, value, (*address, key), here)

    def _item(self, node: Level, block: dict[str, Any], address: Address, place: Place | None) -> None:
        kind = node.kind
        assert kind
        known = len(self.problems)
        if None in block.values():
            for key in [key for key, value in block.items() if value is None and key in _keys(kind)]:
                self._complain((*address, key), NO_VALUE, place_of(block, key, place))
        try:
            resolved = self._with_text(kind, block, address)
            if resolved is None:
                self._templated.append((node, block, address, place))
                return
            spec = kind.spec.parse(resolved)
            values = kind.declared(address[-1], spec)
        except Invalid as error:
            self.problems += error.problems
        except ValidationError as error:
            self.problems += explain(error, kind.spec, block, address, place, node.children)
        except ValueError as error:
            self._complain(address, str(error), place)
        if len(self.problems) == known:
            previously = vars(spec).get("previously")
            previously = previously if isinstance(previously, str | None) else previously.dump()
            item = Declared(kind, address, values, place=place, previously=previously)
            self.desired.sections.setdefault(item.section, []).append(item)
            self.broken.discard(address)

    def _with_text(self, kind: Kind, block: dict[str, Any], address: Address) -> dict[str, Any] | None:
        """The block with `text` in place of `file`. None if that must wait for the rest of the document."""
        if kind.text_block is None:
            return block
        source = block.get(kind.text_block[0]) if kind.text_block else block
        if not isinstance(source, dict) or not isinstance(source.get("file"), str) or "text" in source:
            return block
        place = place_of(source, "file")
        if not self.files or not place:
            raise ValueError("it cannot name a file here.")
        path = self.files.locate(source["file"], place.file)
        try:
            text = self.files.text(path, TEXT_SUFFIXES, exact=kind.exact_text)
        except Unreadable as error:
            raise Invalid([Problem.at(format_address(address), f"{path} {error}", place)]) from None
        if path.lower().endswith(".j2"):
            if self._names is None:
                return None
            if path not in self._rendered:  # a baseline's template serves many organizations
                self._rendered[path] = self._templates.render(path, self._names)
            text = self._rendered[path]
        resolved = {**Map.of(source, "file"), "text": text}
        return {**block, kind.text_block[0]: resolved} if kind.text_block else resolved

    @cached_property
    def _templates(self) -> TextRenderer:

        assert self.files
        return TextRenderer(self.files)

    def _template_names(self) -> dict[str, Any]:
        """Each organization has every collection, and each object every default, so that a loop needs no guard."""
        collections = [key for key, node in _ORGANIZATION.children.items() if "*" in node.children]
        organizations: dict[str, Any] = {name: {key: {} for key in collections} for name in self.desired.organizations}
        for item in self.desired.items():
            if item.address[0] == ORGANIZATIONS:
                holder = organizations
                for key in item.address[1:-1]:
                    holder = holder.setdefault(key, {})
                holder[item.key] = item.values[VALUE] if item.kind.is_scalar else dict(item.values)
        built_in = {
            "vars": self.desired.vars,
            "environment": self.desired.environment or "",
            ORGANIZATIONS: organizations,
        }
        return built_in | self.desired.vars
