"""The last step: all that is said about the changes, and every reason to refuse them before the first write."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reconciler.base import variables
from reconciler.base.errors import Invalid, ReconcilerError
from reconciler.base.threads import concurrently, together
from reconciler.base.words import listed
from reconciler.coder.audit import Author, find_authors
from reconciler.engine.compare import outline
from reconciler.engine.destinations import destinations
from reconciler.engine.diff import Diff
from reconciler.engine.findings import by_section, explained
from reconciler.engine.observe import Observation
from reconciler.engine.plan import Destination, Note, Plan
from reconciler.engine.references import check_targets_exist, check_users
from reconciler.engine.rules import with_rules
from reconciler.engine.stored_secrets import guard_stored_secrets
from reconciler.engine.survey import check_rights
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, Sort, note, refusal
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
lazy from reconciler.engine.unmanaging import released


def review(seen: Observation, found: Diff) -> Plan:
    desired, options, base, server = seen.desired, seen.options, seen.base, seen.live.server
    found = guard_stored_secrets(seen, found)
    changes = examined(seen, found.changes)
    changes = list(map(_as_it_happened, changes)) if options.drift else changes
    changes = [change if _would_run(seen, change) else _refusals_as_notes(change) for change in changes]
    if problems := [change.problem(finding.text) for change in changes for finding in change.found(Sort.REFUSAL)]:
        raise Invalid(problems)

    resends = [change for change in changes if change.only_resends and change.fields]
    differences = [change for change in changes if not change.only_resends]
    unverified = list(found.unverified)
    if options.drift:
        unverified += (Note(change.name, ", ".join(change.fields)) for change in resends)
        differences = [c if c.want else replace(c, fields=outline(c.item)) for c in differences]
    plan = Plan(
        desired.name,
        desired.environment,
        server.client.url,
        server.client.version,
        base.history.ref if base else None,
        options,
        changes=differences,
        resends=[] if options.drift else resends,
        destinations=[] if options.destroy else list(_destinations(seen, changes)),
        warnings=found.warnings,
        unverified=unverified,
        unsent=found.unsent,
        skipped=found.skipped,
        kept=found.kept,
        released=list(released(base, desired, seen.scope)) if base else (),
        new_variables=sorted(set(desired.variables()) - set(base.file.variables()))
        if base and not options.writing
        else (),
        owner=server.me()["username"] if any(section.kind.personal for section in seen.sections) else None,
    )
    return with_rules(plan, seen)


def examined(seen: Observation, found: Sequence[Change]) -> list[Change]:
    """The same changes, in the same order, with all their findings."""
    changes = explained(found, seen.live)
    if seen.options.restoring:  # an odd value was live once, so it may be again
        changes = [
            replace(c, findings=tuple(f for f in c.findings if not (f.sort is Sort.REFUSAL and f.fields)))
            for c in changes
        ]
    changes = _asked_of_server(seen, changes)
    if not seen.options.writing:
        return changes
    return [change if change.held else change.adding(_unsendable(change)) for change in changes]


def _asked_of_server(seen: Observation, changes: Sequence[Change]) -> list[Change]:
    """In one round trip."""
    running = [change for change in changes if not change.held]
    live = seen.live.expecting(running)

    def ask(group: list[Change]) -> list[tuple[Change, Finding]]:
        return [(change, finding) for change in group for finding in kind_of(change).review(change, live)]

    _, broken, missing, answers, authors = together(
        lambda: check_rights(live, running) if seen.options.writing and running else None,
        lambda: list(check_users(live, running)),
        lambda: list(check_targets_exist(live, running)),
        lambda: concurrently(ask, by_section(running).values()),
        lambda: {} if seen.options.destroy else authors_of(live, changes),
    )
    findings: dict[Change, list[Finding]] = {}
    for change, finding in (*broken, *missing, *(answer for group in answers for answer in group)):
        findings.setdefault(change, []).append(finding)
    reviewed = []
    for change in changes:
        author, change = authors.get(change), change.adding(findings.get(change, ()))
        unsent = {name for finding in change.found(Sort.UNSENT) for name in finding.fields}
        if author or unsent:
            change = replace(change, author=author, fields={n: f for n, f in change.fields.items() if n not in unsent})
        reviewed.append(change)
    return reviewed


def authors_of(live: Live, changes: Iterable[Change]) -> dict[Change, Author]:
    def differs(change: Change) -> bool:
        return change.action != "update" or not all(f.resend or f.forced or f.renewed for f in change.fields.values())

    trails = {c: list(kind_of(c).trails(live, c)) for c in changes if c.origin != "git" and differs(c)}
    authors = find_authors(live.server, (trail for group in trails.values() for trail in group))
    known = {change: [authors[trail] for trail in group if trail in authors] for change, group in trails.items()}
    return {change: max(found, key=lambda author: author.time) for change, found in known.items() if found}


def _as_it_happened(change: Change) -> Change:
    """Drift tells what somebody did to the server. What undoing that would cause is for a plan to say."""
    if change.is_waiting:
        return change
    findings = (f._replace(sort=Sort.ON_REVERT) if f.sort is Sort.NOTE else f for f in change.findings)
    return replace(change, findings=tuple(findings))


def _would_run(seen: Observation, change: Change) -> bool:
    """Only that is refused. A plan with a base stands for the unattended apply that would hold a dashboard edit."""
    if change.held or seen.options.drift:
        return False
    return seen.options.writing or change.origin not in ("drift", "undeclared")


def _refusals_as_notes(change: Change) -> Change:
    if not change.found(Sort.REFUSAL):
        return change
    findings = (note(f"Apply would refuse this: {f.text}") if f.sort is Sort.REFUSAL else f for f in change.findings)
    return replace(change, findings=tuple(findings))


def _unsendable(change: Change) -> Iterator[Finding]:
    names = list(dict.fromkeys(change.want.variables(change.fields))) if change.want else []
    if unresolved := list(variables.unresolved(names)):
        yield from map(refusal, unresolved)
    elif unset := variables.unset(names):
        fix = "which is not set. Set it" if len(unset) == 1 else "which are not set. Set them"
        yield refusal(f"this change must send {listed(unset)}, {fix}, and apply again.")
    elif names:
        try:
            change.wire()
        except ReconcilerError as error:
            yield refusal(str(error))
        for name in names:
            if not variables.value(name).isprintable():
                yield refusal(f"{name} holds a line break, or another character that cannot be sent.")


def _destinations(seen: Observation, changes: Sequence[Change]) -> Iterator[Destination]:
    """With a base, a variable that is new to an object is announced in a plan even if it is not sent yet."""
    changed = {change.address for change in changes}
    pairs = seen.pairs.values() if seen.base and not seen.options.writing else ()
    quiet = (Change(p.want, p.have) for p in pairs if p.want and p.address not in changed and p.want.variables())
    for change in (*changes, *quiet):
        if not change.held:
            yield from destinations(change, (seen.pairs[change.address].earlier[0] or {}) if seen.base else None)
