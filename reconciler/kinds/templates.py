"""Whether agents may use a template, and the description that they choose it by. Nothing else of it is touched."""

from collections.abc import Iterable, Sequence
from typing import override

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.errors import Problem
from reconciler.base.words import suggestion
from reconciler.coder.abilities import TEMPLATE_ALLOW_LIST, Need, deployment_need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import Row, segment
from reconciler.kinds import template_allow_list as allow_list
from reconciler.kinds.template_allow_list import ALLOWED, OTHERS, all_templates, uses_allow_list
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Kind
from reconciler.resources.live import Live
from reconciler.resources.spec import Spec, about


class TemplateSpec(Spec):
    agents_allowed: bool | None = about("Whether agents may make workspaces from it. Left alone if omitted.")
    description: str | None = about("What agents search to choose a template. Left alone if omitted.", max_length=128)


class Templates(Kind):
    path = (ORGANIZATIONS, "*", "templates", "*")
    description = 'Existing templates, by name. The key "*" sets `agents_allowed` for all that are not named.'
    spec = TemplateSpec
    families = (TEMPLATE_ALLOW_LIST,)

    @override
    def fold(self, key: str) -> str:
        return key.lower()

    @override
    def declared(self, key: str, spec: TemplateSpec) -> Values:
        if key == OTHERS and (spec.description is not None or spec.agents_allowed is None):
            raise ValueError("this key takes `agents_allowed`, and nothing else.")
        return super().declared(key, spec)

    @override
    def needs(self, live: Live, section: Section, action: str) -> Iterable[Need]:
        need = organization_need(
            "template", "read" if action == "read" else "update", live.organization(section.address)
        )
        return [need, deployment_need("read")] if uses_allow_list(live) else [need]

    @override
    def write_needs(self, live: Live, change: Change) -> Iterable[Need]:
        if uses_allow_list(live) and change.touches(ALLOWED):
            yield deployment_need("update")

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [*allow_list.LISTS, *filter(None, [live.server.route(TEMPLATE_ALLOW_LIST)])]

    @override
    def read(self, live: Live, section: Section) -> list[Item]:
        organization = live.organization(section.address).id
        listed = allow_list.listed_ids(live) if uses_allow_list(live) else None
        rows = live.memo.once("templates by organization", lambda: _by_organization(all_templates(live)))
        items = [self._parse(section, row, listed) for row in rows.get(organization, ())]
        return items if listed is None else [*items, self._future(section, listed)]

    def _parse(self, section: Section, row: Row, listed: set[str] | None) -> Item:
        values = {"description": row["description"]}
        if listed is None:
            values = {ALLOWED: row[ALLOWED]} | values
        elif not row["deprecated"]:  # the list cannot hold a deprecated template, and agents never use one
            values = {ALLOWED: not listed or row["id"] in listed} | values
        return Item(self, (*section.address, row["name"]), values, id=row["id"], facts=row)

    def _future(self, section: Section, listed: set[str]) -> Item:
        """With an allow list, "*" is live too: it is what a template added tomorrow would get."""
        return Item(self, (*section.address, OTHERS), {ALLOWED: not listed}, id=OTHERS)

    @override
    def wanted(self, live: Live, section: Section, declared: list[Item]) -> list[Item]:
        found = live.items(section)
        named = {item.address: item for item in declared if item.key != OTHERS}
        wanted = list(named.values())
        if others := next((item for item in declared if item.key == OTHERS), None):
            # Under `"*": false` an allowed template is taken for a new one, so blocking it is never held.
            aka = others.address if others.values[ALLOWED] else None
            rest = (address for address in found if address not in named and address[-1] != OTHERS)
            wanted += [Item(self, address, others.values, aka=aka, place=others.place) for address in rest]
            if others.address in found and (not others.values[ALLOWED] or self._lists_every_template(live)):
                wanted.append(others)
            for address, item in named.items():
                if (
                    ALLOWED not in item.values
                    and found.get(address, others).values.get(ALLOWED) != others.values[ALLOWED]
                ):
                    found[address].remarks = ('It is named, so "*" does not apply to it. Give it `agents_allowed`.',)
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
    def must_be_named(self, change: Change) -> str:
        return "it would widen access"

    @override
    def consequences(self, change: Change) -> Iterable[str]:
        if change.touches(ALLOWED) and change.after[ALLOWED] and change.before.get(ALLOWED) is False:
            which = "other templates" if change.item.key == OTHERS else "this template"
            yield f"Access widens: agents may use {which}."

    @override
    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        for change in changes:
            if not change.have:
                near = suggestion(change.item.key, (address[-1] for address in live.items(section)))
                yield change.item.problem(f"there is no such template, and templates are never created here.{near}")
        flips = [change for change in changes if change.have and change.touches(ALLOWED)]
        if flips and uses_allow_list(live):
            outcome = allow_list.outcome(live, self)
            if outcome.refusal:
                yield flips[0].item.problem(outcome.refusal)
            flips[0].notes += filter(None, [outcome.note])

    @override
    def update(self, live: Live, change: Change) -> Item:
        assert change.have
        body, row, listed = self.wire(change), change.have.facts, None
        if uses_allow_list(live):
            listed = allow_list.listed_ids(live) if body.pop(ALLOWED, None) is None else allow_list.write(live, self)
            if change.have.id == OTHERS:
                return self._future(change.item.section, listed)
        if body:
            row = live.send("PATCH", f"/api/v2/templates/{segment(change.have.id)}", body)
        item = self._parse(change.item.section, row, listed)
        item.address = change.address
        return item


def _by_organization(rows: list[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row["name"]):
        grouped.setdefault(row["organization_id"], []).append(row)
    return grouped


def _comparable(item: Item, found: Item) -> Item:
    if item.values.keys() <= found.values.keys():
        return item
    values = {name: value for name, value in item.values.items() if name in found.values}
    return Item(item.kind, item.address, values, aka=item.aka, place=item.place)


TEMPLATES = Templates()
