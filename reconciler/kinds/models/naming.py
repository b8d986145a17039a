"""Which live model is which declared one. Coder has no key for a model, and allows twins."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from reconciler.base.errors import Invalid
from reconciler.coder.text import is_id
from reconciler.resources.item import Item, Values

Identity = tuple[str, str]


def identity(values: Values) -> Identity:
    return values["provider"], values["model"]


def natural_keys(items: Sequence[Item], taken: Iterable[str] = ()) -> list[str]:
    used = Counter(taken)
    keys = []
    for item in items:
        key = "/".join(identity(item.values))
        used[key] += 1
        keys.append(key if used[key] == 1 else f"{key}#{used[key]}")
    return keys


def readable_keys(items: Sequence[Item], taken: Iterable[str]) -> list[str]:
    """The model's own name; with its provider's where two would be alike."""

    def slug(text: str) -> str:
        return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or "model"

    used = set(taken)
    short = [slug(item.values["model"].rpartition("/")[2]) for item in items]
    repeats = Counter([*short, *used])
    keys = []
    for item, stem in zip(items, short, strict=True):
        if repeats[stem] > 1 and not is_id(item.values["provider"]):
            stem = f"{item.values['provider']}-{stem}"
        key, number = stem, 1
        while key in used:
            number += 1
            key = f"{stem}-{number}"
        used.add(key)
        keys.append(key)
    return keys


class _Matching:
    def __init__(self, declared: Sequence[Item], found: Sequence[Item]) -> None:
        self.waiting = dict.fromkeys(declared)
        self.pairs: dict[Item, Item] = {}  # found -> declared
        self.free: dict[Identity, list[Item]] = {}
        for item in found:
            self.free.setdefault(identity(item.values), []).append(item)
        names = {item.facts.get("ai_provider_id"): item.values["provider"] for item in found}
        self.provider_name: Callable[[str], str] = lambda provider: names.get(provider, provider)

    def candidates(self, values: Values) -> list[Item]:
        provider, model = identity(values)
        return self.free.get((self.provider_name(provider), model), [])

    def pair(self, declared: Item, found: Item) -> None:
        self.pairs[found] = declared
        del self.waiting[declared]
        self.free[identity(found.values)].remove(found)

    def claim(self, sought: Callable[[Item], Values | None]) -> None:
        """Pairs each waiting item with the model that `sought` describes. Other values tell twins apart."""
        groups: dict[Identity, list[Item]] = {}
        for item in self.waiting:
            if (values := sought(item)) and self.candidates(values):
                groups.setdefault(identity(values), []).append(item)
        for group in groups.values():
            self.settle(group, list(self.candidates(sought(group[0]) or {})))

    def settle(self, group: list[Item], twins: list[Item], *, guess: bool = True) -> None:
        for alike, exact in ((_same_display_name, False), (_same_values, True), (_same_display_name, False)):
            for item in list(group) if len(group) > 1 or len(twins) > 1 else ():
                fitting = [twin for twin in twins if alike(item, twin)]
                rivals = [other for other in group if fitting and alike(other, fitting[0])]
                # Twins that are equal in every value can be taken in order, if none would be left to delete.
                if fitting and (len(fitting) == len(rivals) == 1 or (exact and guess and len(fitting) <= len(rivals))):
                    self.pair(item, fitting[0])
                    group.remove(item)
                    twins.remove(fitting[0])
        if len(group) == len(twins) == 1:
            self.pair(group[0], twins[0])
        elif group and twins:
            names = ", ".join(repr(twin.values.get("display_name", "")) for twin in twins)
            message = (
                f"cannot tell which model this is. {'/'.join(identity(twins[0].values))} is live as {names}. Set "
                "`display_name` to one of those, or give the twins different names in the dashboard."
            )
            raise Invalid([item.problem(message) for item in group])


def _same_display_name(declared: Item, found: Item) -> bool:
    return bool(declared.values.get("display_name", "") == found.values.get("display_name", ""))


def _same_values(declared: Item, found: Item) -> bool:
    shared = (declared.values.keys() & found.values.keys()) - {"provider"}
    return _same_display_name(declared, found) and all(declared.values[name] == found.values[name] for name in shared)


def match_models(declared: Sequence[Item], found: Sequence[Item]) -> list[Item]:
    matching = _Matching(declared, found)
    matching.claim(lambda item: item.values)
    for item in matching.pairs.values():
        if item.previously and matching.candidates(item.previously):
            old = "/".join(identity(item.previously))
            raise Invalid(
                [item.problem(f"both it and `previously` ({old}) exist. Remove `previously`, or delete one.")]
            )
    matching.claim(lambda item: item.previously)
    for age in range(max((len(item.formerly) for item in matching.waiting), default=0)):
        matching.claim({item: item.formerly[age] for item in matching.waiting if age < len(item.formerly)}.get)

    # What is left may be an alias from an earlier commit, or a model whose provider is gone or hidden.
    by_alias = {item.address: item for item in found if not item.id and item not in matching.pairs}
    for item in [item for item in matching.waiting if item.address in by_alias]:
        matching.pair(item, by_alias[item.address])
    reverted = {identity(item.previously): item.values for item in found if item.previously}
    matching.claim(lambda item: reverted.get(identity(item.values)))
    nameless: dict[str, list[Item]] = {}
    for item in found:
        if "nameless" in item.facts and item not in matching.pairs:
            nameless.setdefault(item.values["model"], []).append(item)
    for model, twins in nameless.items():
        matching.settle([item for item in matching.waiting if item.values["model"] == model], twins, guess=False)

    spare = [item for item in found if item not in matching.pairs]
    keys = dict(zip(spare, natural_keys(spare, (item.key for item in declared)), strict=True))
    return [_placed(item, matching.pairs.get(item), keys.get(item, "")) for item in found]


def _placed(found: Item, declared: Item | None, natural_key: str) -> Item:
    if not declared:
        return replace(
            found, address=(*found.address[:-1], natural_key), aka=None if found.id else found.aka or found.address
        )
    placed = replace(found, address=declared.address, aka=found.address if found.id else None)
    provider = declared.values["provider"]
    visible = found.facts.get("nameless")  # the names that this token can see, if the provider may be hidden from it
    if provider == found.facts.get("ai_provider_id"):
        placed.values = found.values | {"provider": provider}
    elif visible is not None and provider not in visible:
        placed.values, placed.unverified = found.values | {"provider": provider}, ("provider",)
    return placed
