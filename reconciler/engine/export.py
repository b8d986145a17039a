"""dump(live): live objects as a file would declare them, with a variable wherever a secret is."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from reconciler.base import variables
from reconciler.base.address import Patterns, format_address, organization_of
from reconciler.base.redact import VARIABLE_PREFIX, conceal, secret_in, texts_in
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.plan import Note
from reconciler.engine.scope import DEFAULT, Scope, key_organizations, open_server, require_matches, spellings
from reconciler.engine.survey import survey
from reconciler.kinds.registry import all_kinds, child_sections
from reconciler.resources.finding import Sort
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.secrets import FULL_MASK, KeyPool
from reconciler.resources.shape import Section, Undeclared, Values

_ROTATE = "Remove the secret in the dashboard, and rotate it."


class VariableNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def new(self, item: Item, words: str) -> str:
        """A reference to a variable that is not in use. Nothing of a name that holds a secret goes into it."""
        organization = organization_of(item.address)
        parts = [organization if organization != DEFAULT else None, conceal(item.key), words]
        stem = VARIABLE_PREFIX + re.sub(r"[^A-Z0-9]+", "_", "_".join(filter(None, parts)).upper()).strip("_")
        name, number = stem, 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        return variables.reference(name)


class Exporter:
    """`known` gives the ways in which files have written an object, so that its variables keep their names."""

    def __init__(self, known: Callable[[Found], Sequence[Values]] = lambda _: (), taken: Iterable[str] = ()) -> None:
        self.known, self.names = known, VariableNames(taken)
        self.keys: dict[str, str] = {}
        """The variable of each provider key so far, by its mask."""

    def item(self, live: Found) -> Declared:
        known, values = self.known(live), {}
        for name, value in live.values.items():
            field, texts = live.kind.field(name), [earlier[name] for earlier in known if name in earlier]
            if isinstance(field, KeyPool) and not texts:
                written: Any = [self._key(live, field, mask, value) for mask in value]
            else:
                written = field.exported(value, texts, lambda words: self.names.new(live, words))
            if written is not None:
                values[name] = written
        return Declared(live.kind, live.address, live.kind.exported(values))

    def _key(self, live: Found, field: KeyPool, mask: str, pool: list[str]) -> str:
        """Providers share a variable where the mask shows enough of the key to tell that it is the same."""
        if len(mask) < FULL_MASK or pool.count(mask) > 1:
            return self.names.new(live, field.words)
        if mask not in self.keys:
            self.keys[mask] = self.names.new(live, field.words)
        return self.keys[mask]

    def sections(
        self, live: Live, sections: Iterable[Section], chosen: Callable[[Found], bool] = lambda _: True
    ) -> Desired:
        """What is not chosen, or is beyond this release, is listed as unmanaged so that no plan deletes it."""
        result = Desired(url=live.server.client.url)
        for section in sections:
            items = list(live.items(section).values())
            exported = [self.item(item) for item in items if chosen(item) and not item.foreign]
            if exported or section.kind.is_collection:
                result.sections[section] = exported
            if section.kind.undeclared is Undeclared.DELETED:
                left = (item for item in items if item.foreign or not chosen(item))
                result.unmanaged += map(_unmanaged, left)
        return result


def import_live(server: Server, targets: Sequence[str]) -> tuple[Desired, list[Note]]:
    """The deployment's configuration, and what is odd about it. A person's own things come only by name."""
    aimed = Patterns(targets)
    kinds = [kind for kind in all_kinds() if (not aimed or aimed.fit(kind.path)) and (targets or not kind.personal)]
    kinds += {kind.parent for kind in kinds if kind.parent and kind.parent not in kinds}
    organizations = key_organizations(open_server(server, kinds), Desired())
    scope = Scope(targets, (), spellings(organizations))
    live = Live(server, organizations, {}, importing=True)

    def is_wanted(section: Section) -> bool:
        return scope.targets.enter(section.address) if section.kind.personal else scope.reaches(section)

    def is_named(section: Section) -> bool:
        by_name = scope.targets.name(section.address) and scope.targets.cover_literally(section.address)
        return by_name or bool(targets and section.kind.personal)

    def is_chosen(item: Item) -> bool:
        return scope.aims_at(item) or scope.targets.enter(item.address)

    sections = [section for kind in kinds if not kind.parent for section in live.sections(kind) if is_wanted(section)]
    named = [section for section in sections if is_named(section)]
    survey(live, named, lambda _: [None], {})  # naming what the server lacks is an error; the rest is skipped
    sections = survey(live, sections, lambda _: [None], {}, skip_unsupported=True)
    holders = [
        item for section in sections for item in live.items(section).values() if is_chosen(item) and not item.foreign
    ]
    inner = [section for item in holders for section in child_sections(item) if scope.reaches(section)]
    sections += survey(live, inner, lambda _: [None], {}, skip_unsupported=True)

    found = [item for section in sections for item in live.items(section).values()]
    addresses = [
        *(section.address for section in sections),
        *(a for item in found for a in (item.address, item.aka) if a),
    ]
    require_matches("--target", scope.targets, addresses)
    chosen = list(filter(is_chosen, found))
    for item in live.completed((item, None) for item in chosen):
        live.remember(item)

    whole = {section for section in sections if not targets or scope.targets.cover(section.address)}
    filled = {item.section for item in chosen}
    result = Exporter().sections(live, [section for section in sections if section in whole | filled], is_chosen)
    left_out = list(_leave_out_secrets(live, result))
    _name_what_is_left_out(live, result)
    left_out += _leave_out_secrets(live, result)  # what an alias hid may be in the name that replaces it
    odd = (
        Note(item.name, text)
        for item in chosen
        for text in (*item.remarks, *(f.text for f in kind_of(item).check(item, live) if f.sort is Sort.REFUSAL))
    )
    return result, [*left_out, *odd]


def _unmanaged(item: Found) -> str:
    """The mask of a secret in its name is a pattern too."""
    pattern: str = conceal(format_address(item.aka or item.address))
    return pattern


def _leave_out_secrets(live: Live, result: Desired) -> Iterator[Note]:
    """A field that holds one goes, or the whole object if a file cannot do without that field."""
    gone, secret_in_text = set(), cache(secret_in)  # most names and values come many times

    def held_by(value: Any) -> str:
        return next(filter(None, map(secret_in_text, texts_in(value))), "")

    for section, items in list(result.sections.items()):
        kind, kept = section.kind, []
        for item in items:
            found = live.items(section)[item.address]
            holding = {name: what for name, value in item.values.items() if (what := held_by(value))}
            in_name = held_by(found.aka or found.address)
            defaults = kind.defaults(item.key, item.values) if holding and kind.is_collection else {}
            if in_name or holding.keys() - defaults.keys():
                gone.add(item.address)
                result.unmanaged += [_unmanaged(found)] if kind.undeclared is Undeclared.DELETED else []
                what = in_name or next(iter(holding.values()))
                yield Note(_unmanaged(found), f"It holds {what}, so it is left out and stays unmanaged. {_ROTATE}")
                continue
            for name, what in holding.items():
                item.values[name] = defaults[name]
                yield Note(item.name, f"`{name}` holds {what}, so it is left out. Check the next plan. {_ROTATE}")
            kept.append(item)
        result.sections[section] = kept
        if not (kept or kind.is_collection) or secret_in(section.address) or section.address[:-1] in gone:
            del result.sections[section]


def _name_what_is_left_out(live: Live, result: Desired) -> None:
    """An alias means something only in a file that declares it."""
    declared = {item.address for item in result.items()}
    for item in result.items():
        kind, address = kind_of(item), item.reference
        if kind.uses and address and address not in declared and not kind.uses.naming.may_be_live(address[-1]):
            used = live.find(kind.uses, address)
            if used and used.aka:
                item.values[kind.uses_field] = used.aka[-1]
