"""Where a key of the merged document is written, and who else reads it from there."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.trees import MISSING
from reconciler.base.words import listed
from reconciler.config.stacks import ENVIRONMENTS, Role
from reconciler.fold.draft import Draft
from reconciler.fold.edits import Spot, Unfoldable
from reconciler.yaml_editor.source import Anchored

Reader = tuple[str | None, Address]
"""An environment, and a path in its merged document."""


class Spots:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.main = draft, str(draft.config)

    def get(self, spot: Spot) -> Any:
        return self.draft.source(spot.file).get(spot.path)

    def has(self, spot: Spot) -> bool:
        return self.get(spot) not in (MISSING, None)

    def missing(self, spot: Spot) -> int:
        """How many levels would have to be added."""
        return len(spot.path) - self.draft.source(spot.file).reach(spot.path)[0]

    def roles(self, environment: str | None, path: Address) -> dict[Spot, Role]:
        """Where the key may be, from the environment's overlay down to the first baseline."""
        if path[0] == ORGANIZATIONS and (stack := self.draft.stacks[environment].get(path[1])):
            return {Spot(layer.file, (*layer.path, *path[2:])): layer.role for layer in reversed(stack.layers)}
        overlay = {Spot(self.main, (ENVIRONMENTS, environment, *path)): Role.ENVIRONMENT} if environment else {}
        return overlay | {Spot(self.main, path): Role.ROOT}

    def layers(self, environment: str | None, path: Address) -> list[Spot]:
        return list(self.roles(environment, path))

    def open_layers(self, environment: str | None, path: Address) -> Iterator[Spot]:
        """The layers, down to the first that hides the others."""
        for spot in self.layers(environment, path):
            yield spot
            if not isinstance(self.draft.source(spot.file).reach(spot.path)[1], dict):
                return

    def written(self, environment: str | None, path: Address) -> list[Spot]:
        """The layers that give the key its value."""
        return list(filter(self.has, self.open_layers(environment, path)))

    def text_file(self, environment: str | None, holder: Address) -> str | None:
        spots = self.written(environment, (*holder, "file"))
        return self.draft.locate(self.get(spots[0]), spots[0].file) if spots else None

    @cached_property
    def _file_readers(self) -> dict[Path, list[Reader]]:
        """For each file of an organization, a baseline or a text, the blocks that name it."""
        readers: dict[Path, list[Reader]] = {}
        for environment, desired in self.draft.declared.items():
            for key, stack in self.draft.stacks[environment].items():
                for file in {layer.file for layer in stack.layers} - {self.main}:
                    readers.setdefault(self.draft.real(file), []).append((environment, (ORGANIZATIONS, key)))
            for item in desired.items():
                holder = item.kind.text_block
                if holder is not None and (text := self.text_file(environment, (*item.address, *holder))):
                    readers.setdefault(self.draft.real(text), []).append((environment, item.address))
        return readers

    def check_text_file(self, file: str, address: Address) -> None:
        self._refuse_others(f"{file} is", self._file_readers[self.draft.real(file)], address)

    def check_key(self, spot: Spot, path: Address, new: Any) -> None:
        """Raises Unfoldable unless writing there changes this environment's `path` and nothing else."""
        if spot.file == self.main:
            readers: list[Reader] = [(environment, path) for environment in self.draft.declared]
        else:
            readers = [(name, (*block, *spot.path)) for name, block in self._file_readers[self.draft.real(spot.file)]]
        source = self.draft.source(spot.file)

        def reads(reader: Reader) -> bool:
            return any((self.draft.source(f), p) == (source, spot.path) for f, p in self.open_layers(*reader))

        self._refuse_others(f"Its value in {spot.file} is", list(filter(reads, readers)), path)
        try:
            source.check_own(spot.path, new)
        except Anchored as error:
            raise Unfoldable(str(error)) from None

    def _refuse_others(self, subject: str, readers: list[Reader], path: Address) -> None:
        others = dict.fromkeys(
            format_address(other) if environment == self.draft.environment else f"the environment {environment}"
            for environment, other in readers
            if (environment, other) != (self.draft.environment, path)
        )
        if others:
            raise Unfoldable(f"{subject} shared with {listed(others)}.")
