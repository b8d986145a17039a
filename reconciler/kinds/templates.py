"""Whether agents may use a template, and the description that they choose it by. Nothing else of it is touched."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast, override
lazy from datetime import datetime

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.words import suggestion
from reconciler.coder.abilities import TEMPLATE_ALLOW_LIST, Need, deployment_need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import segment
from reconciler.kinds import template_allow_list as allow_list
from reconciler.kinds.prompts import still_named
from reconciler.kinds.template_allow_list import ALLOWED, TemplateRow, all_templates, uses_allow_list
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, needs_name, note, refusal
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import OTHERS, Section, Values
from reconciler.resources.spec import Spec, about


class TemplateSpec(Spec):
    agents_allowed: bool | None = about("Whether agents may make workspaces from it. Unmanaged if omitted.")
    description: str | None = about("What agents search to choose a template. Unmanaged if omitted.", max_length=128)


class Templates(Kind):
    path = (ORGANIZATIONS, "*", "templates", "*")
    description = 'Existing templates, by name. The key "*" sets `agents_allowed` for all that are not named.'
    spec = TemplateSpec
    families = (TEMPLATE_ALLOW_LIST,)
    naming = Naming(str.lower)

    @override
    def declared(self, key: str, spec: TemplateSpec) -> Values:
        if key == OTHERS and (spec.description is not None or spec.agents_allowed is None):
            raise ValueError("this key takes `agents_allowed`, and nothing else.")
        return super().declared(key, spec)

    @override
    def unset(self, values: Values) -> Values:
        return {ALLOWED: True, "description": ""}

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        yield organization_need("template", "update" if use.change else "read", live.organization(use.section.address))
        if uses_allow_list(live):
            yield deployment_need("update" if use.change and use.change.touches(ALLOWED) else "read")

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [*allow_list.LISTS, *filter(None, [live.server.route(TEMPLATE_ALLOW_LIST)])]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        organization = live.organization(section.address).id
        listed = allow_list.listed_ids(live) if uses_allow_list(live) else None
        rows = live.memo.once("templates by organization", lambda: _by_organization(all_templates(live)))
        items = [self._parse(live, section, row, listed) for row in rows.get(organization, ())]
        declared = {item.key.lower(): item.values for item in live.declared.get(section, ())}
        if others := declared.get(OTHERS):
            remarks = ('It is named, so "*" does not apply to it. Give it `agents_allowed`.',)
            for index, item in enumerate(items):
                named = declared.get(item.key.lower(), others)
                if ALLOWED not in named and item.values.get(ALLOWED) != others[ALLOWED]:
                    items[index] = replace(item, remarks=remarks)
        return items if listed is None else [*items, self._future(section, listed)]

    def _parse(self, live: Live, section: Section, row: TemplateRow, listed: set[str] | None) -> Found:
        values: Values = {"description": row["description"]}
        if listed is None:
            values = {ALLOWED: live.server.field(row, ALLOWED, bool, "a template")} | values
        elif not row["deprecated"]:  # the list cannot hold a deprecated template, and agents never use one
            values = {ALLOWED: not listed or row["id"] in listed} | values
        item = Found(self, (*section.address, row["name"]), values, id=row["id"], facts=row)
        with suppress(ValueError):
            return replace(item, created_at=datetime.fromisoformat(row.get("created_at") or "").timestamp())
        return item

    def _future(self, section: Section, listed: set[str]) -> Found:
        """With an allow list, "*" is live too: it is what a template added tomorrow would get."""
        return Found(self, (*section.address, OTHERS), {ALLOWED: not listed}, id=OTHERS)

    @override
    def wanted(self, live: Live, section: Section, declared: Sequence[Declared]) -> Sequence[Declared]:
        found = live.items(section)
        named = {item.address: item for item in declared if item.key != OTHERS}
        wanted = list(named.values())
        if others := next((item for item in declared if item.key == OTHERS), None):
            future = others.address in found and (not others.values[ALLOWED] or self._lists_every_template(live))
            rest = (address for address in found if address not in named and (address[-1] != OTHERS or future))
            wanted += [replace(others, address=address, aka=others.address) for address in rest]
        return [item if item.address not in found else _comparable(item, found[item.address]) for item in wanted]

    def _lists_every_template(self, live: Live) -> bool:
        """Whether the allow list blocks only future templates, and nothing in the file wants it to block any."""
        declared = (item for section, items in live.declared.items() if section.kind is self for item in items)
        if any(item.values.get(ALLOWED) is False for item in declared):
            return False
        return allow_list.listed_ids(live) >= {row["id"] for row in all_templates(live) if not row["deprecated"]}

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if change.have and change.have.id != OTHERS:
            yield Trail("template", change.have.id, action="write", columns=frozenset(change.fields))

    @override
    def reset(self, values: Values) -> Values:
        return {ALLOWED: True} if ALLOWED in values else {}

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        if isinstance(item, Declared) and item.values.get(ALLOWED) is False and item.key != OTHERS:
            yield from still_named(item.key, item.address, outlook, "is blocked")

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if change.touches(ALLOWED) and change.after[ALLOWED] and change.before.get(ALLOWED) is False:
            which = "other templates" if change.item.key == OTHERS else "this template"
            yield note(f"Access widens: agents may use {which}.")
            yield needs_name("it would widen access")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if not change.have:
            near = suggestion(change.item.key, (address[-1] for address in live.items(change.item.section)))
            yield refusal(f"there is no such template, and templates are never created here.{near}")
        elif change.touches(ALLOWED) and uses_allow_list(live):
            flips = (other for other in live.changes.values() if other.kind is self and other.touches(ALLOWED))
            if next(other for other in flips if other.have).address == change.address:  # they share one write
                yield from allow_list.new_list(live, self).findings

    @override
    def update(self, live: Live, change: Change) -> Found:
        assert change.have
        body, row, listed = change.wire(), cast(TemplateRow, change.have.facts), None
        if uses_allow_list(live):
            listed = allow_list.listed_ids(live) if body.pop(ALLOWED, None) is None else allow_list.write(live, self)
            if change.have.id == OTHERS:
                return self._future(change.item.section, listed)
        if body:
            answer = live.send("PATCH", f"/api/v2/templates/{segment(change.have.id)}", body)
            row = live.server.shaped(TemplateRow, answer, "a template")
        return replace(self._parse(live, change.item.section, row, listed), address=change.address)


def _by_organization(rows: list[TemplateRow]) -> dict[str, list[TemplateRow]]:
    grouped: dict[str, list[TemplateRow]] = {}
    for row in sorted(rows, key=lambda row: row["name"]):
        grouped.setdefault(row["organization_id"], []).append(row)
    return grouped


def _comparable(item: Declared, found: Found) -> Declared:
    if item.values.keys() <= found.values.keys():
        return item
    return replace(item, values={name: value for name, value in item.values.items() if name in found.values})


TEMPLATES = Templates()
