"""How a kind tells which object is which. Most go by the key that they have in the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconciler.resources.change import Change
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.shape import Values


class Naming:
    def __init__(self, fold: Callable[[str], str] = lambda key: key) -> None:
        self.fold = fold
        """Keys that fold alike name the same object."""

    def identity(self, item: Item) -> Any:
        """What `previously` would say of it."""
        return item.values.get(item.kind.key_field)

    def may_be_live(self, key: str) -> bool:
        """Whether a reference by this key can mean an object that the file does not declare."""
        return True

    def live_keys(self, items: Sequence[Item], taken: Iterable[str] = ()) -> list[str]:
        """The keys that these objects have when they are live and not declared."""
        return [item.key for item in items]

    def import_keys(self, items: Sequence[Item], taken: Iterable[str]) -> list[str]:
        return [item.key for item in items]

    def rename_hints(self, changes: Sequence[Change]) -> Iterator[tuple[Change, str]]:
        """For a section's changes: where a create and a delete may be meant as a rename."""
        return iter(())

    def pair[T: Item](self, declared: Sequence[Declared], others: Sequence[T]) -> dict[T, Declared]:
        """Which of the others, live or from an earlier commit, is which declared object."""
        by_id = {item.id: item for item in declared if item.id}
        pinned = {other: by_id[other.id] for other in others if other.id in by_id}
        taken = set(pinned.values())
        rest = [other for other in others if other not in pinned]
        return pinned | self._pair([item for item in declared if item not in taken], rest)

    def _pair[T: Item](self, declared: Sequence[Declared], others: Sequence[T]) -> dict[T, Declared]:
        free = {self.fold(o.values.get(o.kind.key_field, o.key)): o for o in reversed(others)}
        pairs = {free.pop(key): item for item in declared if (key := self.fold(item.key)) in free}
        paired = set(pairs.values())
        # A commit that reverts a rename has no `previously`, but the one that it reverts has.
        renamed = {self.fold(o.previously): o.key for o in free.values() if isinstance(o, Declared) and o.previously}
        for item in declared if free else ():
            earlier = (values.get(item.kind.key_field) for values in item.formerly)
            names = () if item in paired else (item.previously, *earlier, renamed.get(self.fold(item.key)))
            if old := next((key for key in map(self.fold, filter(None, names)) if key in free), None):
                pairs[free.pop(old)] = item
        return pairs

    def place(self, declared: Sequence[Declared], found: Sequence[Found]) -> list[Found]:
        """`found`, with each object that is also declared moved to its declared address."""
        pairs = self.pair(declared, found)
        spare = [item for item in found if item not in pairs]
        keys = dict(zip(spare, self.live_keys(spare, (item.key for item in declared)), strict=True))
        return [self._placed(item, pairs[item]) if item in pairs else _with_key(item, keys[item]) for item in found]

    def _placed(self, found: Found, declared: Declared) -> Found:
        return _with_key(found, declared.key)


def _with_key(item: Found, key: str) -> Found:
    return item if item.key == key else replace(item, address=(*item.address[:-1], key))


def identity_text(identity: str | Values) -> str:
    return identity if isinstance(identity, str) else "/".join(identity.values())
