"""Which model is which. Coder has no key for a model and allows twins; the file has aliases that Coder never sees."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import override

from reconciler.base.words import slug
from reconciler.coder.text import is_id
from reconciler.resources.change import Change
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.naming import Naming
from reconciler.resources.shape import Values


def _identity(values: Values) -> tuple[str, str]:
    return values["provider"], values["model"]


def _display_name(item: Item) -> str:
    return str(item.values.get("display_name", ""))


class ByProviderAndModel(Naming):
    @override
    def identity(self, item: Item) -> Values:
        return {name: item.values[name] for name in ("provider", "model")}

    @override
    def may_be_live(self, key: str) -> bool:
        return "/" in key

    @override
    def live_keys(self, items: Sequence[Item], taken: Iterable[str] = ()) -> list[str]:
        used = Counter(taken)
        keys = []
        for item in items:
            key = "/".join(_identity(item.values))
            used[key] += 1
            keys.append(key if used[key] == 1 else f"{key}#{used[key]}")
        return keys

    @override
    def import_keys(self, items: Sequence[Item], taken: Iterable[str]) -> list[str]:
        """The model's own name, with its provider's where two would be alike. A bare number would read as a version."""
        used = set(taken)
        short = [slug(item.values["model"].rpartition("/")[2]) or "model" for item in items]
        repeats = Counter([*short, *used])
        keys = []
        for item, stem in zip(items, short, strict=True):
            if repeats[stem] > 1 and not is_id(item.values["provider"]):
                stem = f"{item.values['provider']}-{stem}"
            key, number = stem, 0
            while key in used:
                number += 1
                key = f"{stem}-twin" if number == 1 else f"{stem}-twin-{number}"
            used.add(key)
            keys.append(key)
        return keys

    @override
    def rename_hints(self, changes: Sequence[Change]) -> Iterator[tuple[Change, str]]:
        created = [change for change in changes if change.action == "create"]
        deleted = [change for change in changes if change.action == "delete" and change.before]
        if created and deleted:
            identity = self.identity(deleted[0].item).items()
            old = ", ".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in identity)
            yield (
                created[0],
                f"If this replaces a deleted model, keep its chats and access by adding `previously: {{{old}}}`.",
            )
        first: dict[tuple[str, ...], Change] = {}
        for change in created:
            twin = first.setdefault((*_identity(change.after), _display_name(change.item)), change)
            if twin is not change:
                yield change, f"It repeats {twin.item.key}. Give twins each its own `display_name`."

    @override
    def _pair[T: Item](self, declared: Sequence[Declared], others: Sequence[T]) -> dict[T, Declared]:
        matching = _Matching(declared, others)
        names = {o.facts.get("ai_provider_id"): o.values["provider"] for o in others if isinstance(o, Found)}

        def sought(values: Values | None) -> object:
            return (names.get(values["provider"], values["provider"]), values["model"]) if values else None

        def own(other: Item) -> tuple[str, str]:
            return _identity(other.values)

        matching.claim(lambda item: sought(item.values), own)
        matching.claim(lambda item: sought(item.previously), own)
        for age in range(max((len(item.formerly) for item in matching.waiting), default=0)):
            earlier = {item: sought(item.formerly[age]) for item in matching.waiting if age < len(item.formerly)}
            matching.claim(earlier.get, own)
        # An earlier commit's model may have the same alias, or be what this commit's revert goes back from.
        matching.claim(lambda item: item.key, lambda other: isinstance(other, Declared) and other.key)
        matching.claim(own, lambda other: isinstance(other, Declared) and sought(other.previously))
        # A live one's provider may be gone, or hidden from this token.
        matching.claim(
            lambda item: item.values["model"],
            lambda other: isinstance(other, Found) and "nameless" in other.facts and other.values["model"],
        )
        return matching.pairs

    @override
    def _placed(self, found: Found, declared: Declared) -> Found:
        placed = replace(found, address=declared.address, aka=found.address)
        provider = declared.values["provider"]
        visible = found.facts.get("nameless")  # the names that this token can see, if the provider may be hidden
        if provider == found.facts.get("ai_provider_id"):
            return replace(placed, values=found.values | {"provider": provider})
        if visible is not None and provider not in visible:
            return replace(placed, values=found.values | {"provider": provider}, unverified=("provider",))
        return placed


class _Matching[T: Item]:
    def __init__(self, declared: Sequence[Declared], others: Sequence[T]) -> None:
        self.waiting, self.free = dict.fromkeys(declared), dict.fromkeys(others)
        self.pairs: dict[T, Declared] = {}

    def claim(self, sought: Callable[[Declared], object], offered: Callable[[T], object]) -> None:
        """Pairs those for which the two agree: first under the same display name, then whatever is left."""
        for label in (_display_name, lambda _: ""):
            groups: dict[object, tuple[list[Declared], list[T]]] = {}
            for item in self.waiting if self.free else ():
                if key := sought(item):
                    groups.setdefault((key, label(item)), ([], []))[0].append(item)
            for other in self.free if groups else ():
                if group := groups.get((offered(other), label(other))):
                    group[1].append(other)
            for group in groups.values():
                self._settle(*group)

    def _settle(self, group: list[Declared], twins: list[T]) -> None:
        """The best matches first. Equals go in order, except that a default model is never the one left over."""
        if len(twins) > len(group):
            twins.sort(key=lambda twin: not (isinstance(twin, Found) and twin.facts.get("is_default")))
        options = [(item, twin) for item in group for twin in twins]
        for item, twin in sorted(options, key=lambda option: _distance(*option)) if len(options) > 1 else options:
            if item in self.waiting and twin in self.free:
                self.pairs[twin] = item
                del self.waiting[item], self.free[twin]


def _distance(declared: Declared, other: Item) -> tuple[int, ...]:
    """Among twins, a file's goes by its alias, and a live one by how it was last applied."""

    def differing(values: Values) -> int:
        return sum(other.values.get(name, value) != value for name, value in values.items())

    renamed = declared.key != other.key
    earlier = (
        renamed if isinstance(other, Declared) else min(map(differing, declared.formerly), default=len(declared.values))
    )
    return earlier, differing(declared.values), renamed
