"""The files as they would be after some edits, and what they would declare."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, override

from reconciler.base.address import Address
from reconciler.base.errors import Problem
from reconciler.config.desired import Desired
from reconciler.config.files import Files
from reconciler.config.layers import compose, environments_of, read_main
from reconciler.config.load import load_from
from reconciler.config.stacks import Stack
from reconciler.fold.edits import Fold
from reconciler.yaml_editor.editor import edited
from reconciler.yaml_editor.source import Source
from reconciler.yaml_text.reader import Map


class Draft(Files):
    """`texts` stand in for the disk, and `originals` are what was read from it. Both go by real path."""

    def __init__(
        self,
        config: Path,
        environment: str | None,
        texts: Mapping[Path, str] | None = None,
        originals: dict[Path, bytes] | None = None,
    ) -> None:
        super().__init__(config)
        self.environment = environment
        self.texts = texts or {}
        self.originals = {} if originals is None else originals
        self._real: dict[str, Path] = {}
        self._sources: dict[Path, Source] = {}

    def real(self, path: str) -> Path:
        if path not in self._real:
            self._real[path] = Path(os.path.realpath(path))
        return self._real[path]

    @override
    def content(self, path: str, suffixes: tuple[str, ...]) -> bytes:
        if "\0" in path or self.real(path) not in self.texts:
            data = super().content(path, suffixes)
            return self.originals.setdefault(self.real(path), data)
        self.inside(self.real(path))
        data = self.texts[self.real(path)].encode()
        self.check_size(len(data))
        return data

    @cached_property
    def _main(self) -> tuple[Map, list[Problem]]:
        problems: list[Problem] = []
        return read_main(self, problems), problems

    @cached_property
    def declared(self) -> dict[str | None, Desired]:
        """For each environment, this one first."""
        main, problems = self._main
        names = dict.fromkeys([self.environment, *environments_of(main)])
        return {name: load_from(self, main, name, list(problems), bound=True) for name in names}

    @cached_property
    def stacks(self) -> dict[str | None, dict[str, Stack]]:
        """For each environment, the layers of each organization."""
        return {name: compose(self._main[0], name, self, []).stacks for name in self.declared}

    @property
    def desired(self) -> Desired:
        return self.declared[self.environment]

    def source(self, path: str) -> Source:
        real = self.real(path)
        if real not in self._sources:
            self._sources[real] = Source(path, self.text(path, exact=True))
        return self._sources[real]

    def after(self, folds: Iterable[Fold]) -> Draft:
        texts = dict(self.texts)
        values: dict[Source, dict[Address, Any]] = {}
        for fold in folds:
            for (file, path), value in fold.writes.items():
                if path:
                    values.setdefault(self.source(file), {})[path] = value
                else:
                    texts[self.real(file)] = value
        texts |= {self.real(source.name): edited(source, changes) for source, changes in values.items()}
        return Draft(self.config, self.environment, texts, self.originals)
