"""Coder 2.36 keeps one list of the templates that agents may use, for all organizations. Empty means all."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from reconciler.base.errors import ReconcilerError
from reconciler.base.words import count
from reconciler.coder.abilities import TEMPLATE_ALLOW_LIST
from reconciler.resources.finding import Finding, note, refusal
from reconciler.resources.kind import Kind
from reconciler.resources.live import Live
from reconciler.resources.shape import OTHERS

ALLOWED = "agents_allowed"
LISTS = ("/api/v2/templates", "/api/v2/templates?q=deprecated:true")


class TemplateRow(TypedDict):
    """Of its many fields, those that concern agents."""

    id: str
    name: str
    organization_id: str
    description: str
    deprecated: bool
    created_at: NotRequired[str]
    agents_allowed: NotRequired[bool]


class AllowList(TypedDict):
    template_ids: list[str] | None


def all_templates(live: Live) -> list[TemplateRow]:
    """Of every organization that the token may read. Deprecated ones take a request of their own."""
    rows = (row for path in LISTS for row in live.server.rows(path))
    return live.memo.once(LISTS, lambda: [live.server.shaped(TemplateRow, row, "a template") for row in rows])


def _ids(live: Live, answer: Any) -> set[str]:
    return set(live.server.shaped(AllowList, answer, "the template allow list")["template_ids"] or ())


def uses_allow_list(live: Live) -> bool:
    return live.server.route(TEMPLATE_ALLOW_LIST) is not None


def listed_ids(live: Live) -> set[str]:
    url = live.server.path(TEMPLATE_ALLOW_LIST)
    return live.memo.once(url, lambda: _ids(live, live.server.get(url)))


class NewList(NamedTuple):
    ids: list[str]
    findings: Sequence[Finding] = ()


def new_list(live: Live, kind: Kind) -> NewList:
    """The list that the plan's changes add up to."""
    changes = [change for change in live.changes.values() if change.kind is kind and change.touches(ALLOWED)]
    wanted = {change.have.id: change.after[ALLOWED] for change in changes if change.have}
    current = listed_ids(live)
    usable = [row["id"] for row in all_templates(live) if not row["deprecated"]]
    ids = [id_ for id_ in usable if wanted.get(id_, not current or id_ in current)]

    declared = (item for section, items in live.declared.items() if section.kind is kind for item in items)
    others = {item.values.get(ALLOWED) for item in declared if item.key == OTHERS and not live.destroying}
    others |= {wanted[OTHERS]} if OTHERS in wanted else set()
    if len(ids) == len(usable) and others == {True}:
        return NewList([], [note("Coder 2.36's allow list is emptied, so templates added later are allowed too.")])
    if not ids:
        why = "Coder 2.36 cannot block every template: an empty allow list allows them all. Leave one allowed."
        return NewList(ids, [refusal(why)])
    if wanted.get(OTHERS):
        return NewList(ids, [refusal("Coder 2.36 cannot allow future templates while it blocks a present one.")])
    if not current:
        return NewList(
            ids, [note("Coder 2.36 now keeps an allow list, so it blocks new templates in every organization.")]
        )
    stale = len(current - set(usable))
    return NewList(
        ids, [note(f"{count(stale, 'deleted or deprecated template')} will leave the allow list.")] if stale else []
    )


def write(live: Live, kind: Kind) -> set[str]:
    """Writes the list once for all changes, and returns what Coder then holds."""

    def put() -> set[str]:
        url = live.server.path(TEMPLATE_ALLOW_LIST)
        if _ids(live, live.send("GET", url)) != listed_ids(live):
            raise ReconcilerError("not written, as the allow list was edited since it was read.")
        live.send("PUT", url, {"template_ids": new_list(live, kind).ids})
        return _ids(live, live.send("GET", url))

    return live.memo.once("allow list written", put)
