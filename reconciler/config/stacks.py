"""The layers that make each organization's block: its baselines, its file, the keys beside that, the environment."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Invalid, Place, Problem
from reconciler.base.words import suggestion
from reconciler.config import limits
from reconciler.config.files import YAML_SUFFIXES, Files, Unreadable
from reconciler.config.merging import merge
from reconciler.yaml_text.reader import MOST_VALUES, Map, mapping_at, read_yaml

BASELINES = "baselines"
ENVIRONMENTS = "environments"
EXTENDS, FILE, VARIABLES = WIRING = ("extends", "file", "variables")
"""Keys that say how a block is put together. They are no part of it, and only the root file has them."""

_ROOT_ONLY = (*WIRING, BASELINES, "rules")


class Role(Enum):
    BASELINE = auto()
    FILE = auto()  # the organization's own file, which its team may be alone in reviewing
    ROOT = auto()
    ENVIRONMENT = auto()


class Layer(NamedTuple):
    """`block` is written in `file`, under `path`."""

    role: Role
    block: Map
    file: str
    path: Address = ()


class Stack(NamedTuple):
    """An organization's layers, lowest first. `wiring` is what the root file says under the keys of WIRING."""

    layers: Sequence[Layer]
    wiring: Map

    @property
    def file(self) -> Layer | None:
        return next((layer for layer in self.layers if layer.role is Role.FILE), None)

    def merged(self, without: Role | None = None) -> Map:
        merged = Map()
        for layer in self.layers:
            if layer is self.layers[0] and layer.role not in (Role.BASELINE, without):
                merged = layer.block  # nothing lies below, so a null in it is left to be reported
            elif layer.role is not without and layer.block:
                merged = merge(merged, layer.block, claim=layer.role is not Role.ENVIRONMENT)
        return merged


class Stacks:
    """`root` is the root file, and `overlay` its block for the environment."""

    def __init__(self, root: Map, overlay: Map, environment: str | None, files: Files, problems: list[Problem]) -> None:
        self.root, self.overlay, self.environment = root, overlay, environment
        self.files, self.problems = files, problems
        self._contents: dict[str, Map] = {}
        self._sizes: dict[str, int] = {}
        self._inherited = 0
        self._baselines = {name: self._own((BASELINES, name)) for name in self._names(BASELINES)}
        self._lineages: dict[str, list[str]] = {}
        for name, baseline in self._baselines.items():
            self._lineage(name, ())
            if VARIABLES in baseline.wiring:
                message = "a baseline may use any variable. List these under each organization that has a file."
                self._complain((BASELINES, name, VARIABLES), message, baseline.wiring.places[VARIABLES])

    def organizations(self) -> dict[str, Stack]:
        return {name: self._organization(name) for name in self._names(ORGANIZATIONS)}

    def _complain(self, address: Address, message: str, place: Place) -> None:
        self.problems.append(Problem.at(format_address(address), message, place))

    def _names(self, section: str) -> Iterator[str]:
        """Those whose block is a mapping. The walk over the document reports an organization that is none."""
        if section in self.overlay and not isinstance(self.overlay[section], Map):
            holder = self.overlay
            entries = Map()
        else:
            holder = self.root
            entries = Map.of(mapping_at(self.root, section))
        if section == BASELINES and holder.get(section) is not None and not isinstance(holder[section], Map):
            self._complain((section,), "must be a mapping of names.", holder.places[section])
        above = mapping_at(self.overlay, section)
        for name in above:
            entries.take(above, name)
        for name, block in entries.items():
            if isinstance(block, Map):
                yield name
            elif section == BASELINES and (block is not None or name not in above):
                message = "must be an organization's block, or `file: PATH`."
                self._complain((section, name), message, entries.places[name])

    def _organization(self, name: str) -> Stack:
        own = self._own((ORGANIZATIONS, name))
        ancestors = self._ancestors((ORGANIZATIONS, name), own.wiring, ())
        inherited = [
            layer._replace(role=Role.BASELINE) for ancestor in ancestors for layer in self._baselines[ancestor].layers
        ]
        self._inherited += sum(map(self._size, ancestors))
        if self._inherited > MOST_VALUES:
            message = f"with baselines expanded, the organizations are past the limit of {MOST_VALUES:,} values."
            raise Invalid([Problem(message, own.wiring.places[EXTENDS])])
        return Stack([*inherited, *own.layers], own.wiring)

    def _size(self, baseline: str) -> int:
        if baseline not in self._sizes:
            self._sizes[baseline] = sum(_values_in(layer.block) for layer in self._baselines[baseline].layers)
        return self._sizes[baseline]

    def _own(self, address: Address) -> Stack:
        """A block's layers, without what it extends."""
        main = str(self.files.config)
        below, above = mapping_at(self.root, *address), mapping_at(self.overlay, *address)
        wiring = merge(*(Map.of(block, *block.keys() - WIRING) for block in (below, above)))
        layers = []
        if FILE in wiring and (layer := self._file(address, wiring[FILE], wiring.places[FILE])):
            layers.append(layer)
        # An environment that names a file for a block written in place means the file instead of that block.
        if FILE in below or above.get(FILE) is None:
            layers.append(Layer(Role.ROOT, Map.of(below, *WIRING), main, address))
        if self.environment is not None:
            path = (ENVIRONMENTS, self.environment, *address)
            layers.append(Layer(Role.ENVIRONMENT, Map.of(above, *WIRING), main, path))
        return Stack(layers, wiring)

    def _file(self, address: Address, written: Any, place: Place) -> Layer | None:
        if not isinstance(written, str):
            self._complain(address, "`file` takes a path.", place)
            return None
        path = self.files.locate(written, place.file)
        if path not in self._contents:
            try:
                self._contents[path] = self._read(path)
            except Unreadable as error:
                self._complain(address, f"{path} {error}", place)
            except Invalid as error:
                self.problems += error.problems
        if path in self._contents:
            return Layer(Role.FILE, self._contents[path], path)
        if address[0] == BASELINES:  # without it, what extends it would seem incomplete
            raise Invalid(self.problems)
        return None

    def _read(self, path: str) -> Map:
        content = read_yaml(self.files.text(path, YAML_SUFFIXES), path, self.problems)
        if not isinstance(content, Map):
            message = "this file must hold one organization's block. For none, write {}."
            raise Invalid([Problem(message, Place(path, 1))])
        for key in content.keys() & _ROOT_ONLY:
            self._complain((key,), f"only {self.files.config} may say this. Move it there.", content.places[key])
        return without_extensions(Map.of(content, *_ROOT_ONLY))

    def _ancestors(self, address: Address, wiring: Map, heirs: tuple[str, ...]) -> list[str]:
        """Lowest first. A baseline that is reached twice counts where it came first, so it undoes no later one."""
        written = wiring.get(EXTENDS, [])
        names = [written] if isinstance(written, str) else written
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            self._complain((*address, EXTENDS), "must be a baseline's name, or a list of them.", wiring.places[EXTENDS])
            return []
        found: dict[str, None] = {}
        for name in dict.fromkeys(names):
            if name not in self._baselines:
                near = suggestion(name, self._baselines) or f" Declare it under `{BASELINES}`."
                self._complain((*address, EXTENDS), f"there is no baseline {name}.{near}", wiring.places[EXTENDS])
            elif name in heirs:
                circle = " extends ".join([*heirs[heirs.index(name) :], name])
                self._complain((*address, EXTENDS), f"this goes in a circle: {circle}.", wiring.places[EXTENDS])
            elif len(heirs) < limits.BASELINES:
                found |= dict.fromkeys(self._lineage(name, heirs))
            if len(heirs) >= limits.BASELINES or len(found) > limits.BASELINES:
                message = f"{format_address(address)}: it is past the limit of {limits.BASELINES} baselines in a row."
                raise Invalid([Problem(message, wiring.places[EXTENDS])])
        return list(found)

    def _lineage(self, name: str, heirs: tuple[str, ...]) -> list[str]:
        if name not in self._lineages:
            address, wiring = (BASELINES, name), self._baselines[name].wiring
            self._lineages[name] = [*self._ancestors(address, wiring, (*heirs, name)), name]
        return self._lineages[name]


def without_extensions(document: Map) -> Map:
    return Map.of(document, *(key for key in document if key.startswith("x-")))


def _values_in(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_values_in, parts))
