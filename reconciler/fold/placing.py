"""From an edit of the merged document to what is written, in which file."""

import os
from pathlib import Path
from typing import Any

from reconciler.base.address import Address, organization_of
from reconciler.base.trees import MISSING, Difference
from reconciler.config.boundary import reserved
from reconciler.config.desired import Desired
from reconciler.config.dump import document
from reconciler.config.stacks import Role
from reconciler.config.texts import move_texts_out
from reconciler.fold.draft import Draft
from reconciler.fold.edits import Spot, Unfoldable
from reconciler.fold.locations import Spots
from reconciler.fold.prose import reword
from reconciler.resources.item import Declared

Writes = dict[Spot, Any]


class Placer:
    """Each method raises Unfoldable for what cannot be written without changing something else.

    A baseline is never written: what differs from it goes into one of the organization's own layers.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, self.environment, self.spots = draft, draft.environment, Spots(draft)
        self._new_files: set[str] = set()

    def keys_at(self, path: Address) -> set[str]:
        """In every layer, so also those that this environment removes."""
        blocks = map(self.spots.get, self.spots.layers(self.environment, path))
        return {key for block in blocks if isinstance(block, dict) for key in block}

    def add(self, item: Declared) -> Writes:
        """An object that other environments would also get goes into this one's overlay."""
        block = item.block()
        spot = self._first_free(self._trusted(item, item.address, self._own(item.address)), item.address, block)
        texts: Writes = {}
        if item.kind.text_block == () and (named := self._new_text_file(item, spot)):
            block, texts = {"file": named[0]} | {key: part for key, part in block.items() if key != "text"}, named[1]
        return texts | {spot: self._over_baselines(spot, item.address, block)}

    def remove(self, path: Address) -> Writes:
        if not self.spots.written(self.environment, path):
            return {}
        if self._inherited(path):
            return self._hide(path)
        spots = list(filter(self.spots.has, self._own(path)))
        try:
            return self._checked(dict.fromkeys(spots, MISSING), path)
        except Unfoldable:
            if len(spots) == 1:
                raise
            return self._checked({spots[0]: None}, path)  # in an overlay, null removes what is below

    def change(self, item: Declared, edit: Difference) -> Writes:
        """`item` is the object as it will be."""
        path, old, new = edit
        kind, inner = item.kind, path[len(item.address) :]
        is_text = kind.text_block is not None and inner == (*kind.text_block, "text")
        if is_text and (file := self.spots.text_file(self.environment, path[:-1])):
            return self._rewrite(file, item, path, new)
        written = self.spots.written(self.environment, path)
        if new is MISSING:
            # A switch or a choice that is back at its default keeps its line, and the comment on it.
            new = kind.defaults(item.key, item.values).get(".".join(inner))
            if not written or not (new or new is False):
                return self.remove(path)
        if not written or written[0] not in self._own(path):
            spot = self._first_free(self._trusted(item, path, self._holders(item, path)), path, new)
            if is_text and not written and (named := self._new_text_file(item, spot)):
                return named[1] | {Spot(spot.file, (*spot.path[:-1], "file")): named[0]}
            return {spot: self._over_baselines(spot, path, new)}
        current = self.spots.get(written[0])
        if new == {} and isinstance(current, dict):
            return {}
        if isinstance(current, str) and inner and kind.field(inner[0]).style == "text" and not kind.exact_text:
            new = reword(current, new)
        elif isinstance(current, list) and isinstance(old, list) and isinstance(new, list):
            new = _in_written_order(current, old, new)
        return self._checked({written[0]: new}, path)

    def _own(self, path: Address) -> list[Spot]:
        """The layers that may be written, highest first."""
        roles = self.spots.roles(self.environment, path)
        return [spot for spot, role in roles.items() if role is not Role.BASELINE]

    def _trusted(self, item: Declared, path: Address, spots: list[Spot]) -> list[Spot]:
        """Without the team's file, if that may not say this and another layer can."""
        stack = self.draft.stacks[self.environment].get(organization_of(path) or "")
        if not (stack and stack.file and reserved(stack, item, path[len(item.address) :])):
            return spots
        roles = self.spots.roles(self.environment, path)
        return [spot for spot in spots if roles[spot] is not Role.FILE] or spots

    def _inherited(self, path: Address) -> bool:
        roles = self.spots.roles(self.environment, path)
        return any(role is Role.BASELINE and self.spots.has(spot) for spot, role in roles.items())

    def _holders(self, item: Declared, path: Address) -> list[Spot]:
        """The layers in which an object may get a new key: those that have it, or any if a baseline has it."""
        if self._inherited(item.address):
            return self._own(path)
        layers = zip(self._own(path), self._own(item.address), strict=True)
        return [spot for spot, holder in layers if not self.spots.missing(holder)]

    def _hide(self, path: Address) -> Writes:
        """Puts null over what a baseline gives, in or above each layer that adds to it."""
        own = self._own(path)
        filled = [index for index, spot in enumerate(own) if self.spots.has(spot)]
        return {self._first_free(own[: filled[0] + 1] if filled else own, path, None): None}

    def _over_baselines(self, spot: Spot, path: Address, value: Any) -> Any:
        """What to write for the value to come out. It may replace a null, and so uncover a baseline's keys."""
        if not (isinstance(value, dict) and self._inherited(path)):
            return value
        layers = self.spots.layers(self.environment, path)
        for block in map(self.spots.get, layers[layers.index(spot) + 1 :]):
            value = _with_nulls(value, block)
        return value

    def _checked(self, writes: Writes, path: Address) -> Writes:
        for spot, value in writes.items():
            self.spots.check_key(spot, path, value)
        return writes

    def _first_free(self, spots: list[Spot], path: Address, value: Any) -> Spot:
        """The layer that needs the fewest new levels, of those that nothing else reads.

        An organization's file comes before the keys beside it.
        """
        open_layers = list(self.spots.open_layers(self.environment, path))
        roles = self.spots.roles(self.environment, path)
        beside = [spot for spot in spots if roles[spot] is Role.ROOT and Role.FILE in roles.values()]
        refusals = []
        for spot in sorted(filter(open_layers.__contains__, spots), key=lambda s: (s in beside, self.spots.missing(s))):
            try:
                self.spots.check_key(spot, path, value)
                return spot
            except Unfoldable as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _rewrite(self, file: str, item: Declared, path: Address, text: str) -> Writes:
        if file.lower().endswith(".j2"):
            raise Unfoldable(f"It is rendered from the template {file}. Make the change there.")
        naming = (*path[:-1], "file")
        if self.spots.written(self.environment, naming)[0] not in self._own(naming):
            spot = self._first_free(self._own(naming), naming, "")
            if named := self._new_text_file(item, spot):
                return named[1] | {spot: named[0]}
            return {spot: None, Spot(spot.file, (*spot.path[:-1], "text")): text}
        self.spots.check_text_file(file, item.address)
        return {Spot(file): text if item.kind.exact_text else reword(self.draft.text(file, exact=True), text)}

    def _new_text_file(self, item: Declared, named_at: Spot) -> tuple[str, Writes] | None:
        """The name to write, and the file that `import` would make. None if that name is taken."""
        alone = Desired(sections={item.section: [item]})
        for name, text in move_texts_out(alone, document(alone)).items():
            file = self.draft.locate(name, str(self.draft.config))
            if not (os.path.lexists(file) or file in self._new_files or self.draft.real(file) in self.draft.texts):
                self._new_files.add(file)
                return Path(os.path.relpath(file, Path(named_at.file).parent)).as_posix(), {Spot(file): text}
        return None


def _with_nulls(value: Any, below: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(below, dict)):
        return value
    return {key: _with_nulls(value.get(key), below.get(key)) for key in value | below}


def _in_written_order(written: list[Any], old: list[Any], new: list[Any]) -> list[Any]:
    """A list of names that was sorted or respelt on loading has no order that matters, so the file's stays."""
    if written == old or not all(isinstance(name, str) for name in (*written, *old, *new)):
        return new
    before, after = set(old), set(new)
    gone = {name.lower() for name in before - after}
    kept = [name for name in written if name in after or name.strip().lower() not in gone]
    return kept + [name for name in new if name not in before]
