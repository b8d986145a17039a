"""The second step: what differs between the file and the server, and which secrets are to be sent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconciler.base import variables
from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Invalid, Problem
from reconciler.base.redact import map_texts
from reconciler.base.words import count, listed
from reconciler.engine.compare import creation, field_change, texts_of
from reconciler.engine.observe import Observation, Pair
from reconciler.engine.plan import Note
from reconciler.engine.scope import require_matches, target_flags
from reconciler.kinds.registry import file_order
from reconciler.resources.change import Change, FieldChange
from reconciler.resources.fields import Verdict
from reconciler.resources.finding import Sort
from reconciler.resources.item import Declared, Found
from reconciler.resources.kind import kind_of
from reconciler.resources.naming import identity_text
lazy from reconciler.engine.record import Record


class Diff(NamedTuple):
    changes: Sequence[Change]
    """In the file's order."""
    warnings: Sequence[Note] = ()
    unverified: Sequence[Note] = ()
    unsent: Sequence[Note] = ()
    skipped: Sequence[Note] = ()
    kept: Sequence[Note] = ()


def diff(seen: Observation) -> Diff:
    if problems := list(_contradictions(seen)):
        raise Invalid(problems)
    rotate = seen.scope.patterns(seen.options.rotate)
    changes, warnings, unverified, unsent = [], list(_odd_in_file(seen)), [], []
    for pair in seen.pairs.values():
        want, have = pair.want, pair.have
        if not (want and have):
            changes.append(creation(want) if want else Change(None, have))
            continue
        fields, unsure = _compare(seen, pair, want, have, rotate=rotate.cover(want.address))
        change = Change(want, have, fields)
        changes += [change] if fields else []
        warnings += (Note(have.name, text) for text in _odd_on_server(seen, change, have))
        if names := [*have.unverified, *unsure]:
            unverified.append(Note(want.name, ", ".join(names)))
        if Verdict.RESEND in unsure.values() and want.variables(unsure) and not seen.options.drift:
            unsent.append(Note(want.name, target_flags([want.address], "--rotate")))
    kept: dict[Address, int] = {}
    for have in seen.others:
        warnings += (Note(have.name, remark) for remark in have.remarks)
        kept[have.section.address] = kept.get(have.section.address, 0) + (not have.foreign)
    counts = [
        Note(format_address(at), f"{count(number, 'other')} not managed") for at, number in kept.items() if number
    ]
    going = {change.address for change in changes if change.action == "delete"}
    changes = sorted((c for c in changes if c.item.holder not in going), key=lambda change: file_order(change.address))
    return Diff(changes, warnings, unverified, unsent, kept=counts)


def _compare(
    seen: Observation, pair: Pair, want: Declared, have: Found, *, rotate: bool
) -> tuple[dict[str, FieldChange], dict[str, Verdict]]:
    """The fields to write, and those of which nothing tells whether they differ."""
    record = seen.base.history.record if seen.base else None
    fields, unsure = {}, dict[str, Verdict]()
    for name, written in want.values.items():
        field, live = want.kind.field(name), have.values.get(name)
        verdict = field.compare(live, written)
        if verdict is Verdict.SAME and not (rotate or field.secret):
            continue
        texts = texts_of(pair.earlier, name) if rotate or verdict is not Verdict.SAME else ()
        forced = rotate and bool(written) and any(field.rotatable(live, text) for text in (written, *texts))
        renewed = _is_renewed(record, pair, want, name) if record else None
        resend = False
        if verdict is Verdict.DIFFERENT or forced:
            pass
        elif renewed is not None or verdict is Verdict.SAME:
            if not (renewed and field.secret):
                continue
        elif all(field.equal(text, written) for text in texts):
            # No commit changed its text, but one may have added it to an object. Without a base, it may be new.
            resend = verdict is Verdict.RESEND and not seen.base
            if not (resend or (verdict is Verdict.RESEND and not texts and any(pair.earlier))):
                unsure[name] = verdict
                continue
        change = field_change(want, have, name, pair.earlier)
        fields[name] = change._replace(resend=resend, forced=forced, renewed=bool(renewed))
    return fields, unsure


def sent_digest(record: Record, want: Declared, name: str) -> str:
    """Of what the field would send. Empty unless it has variables, and all are set."""
    field, written = want.kind.field(name), want.values[name]
    names = field.variables(written)
    if not names or variables.unset(names):
        return ""
    return record.digest(map_texts(written, variables.expand))


def _is_renewed(record: Record, pair: Pair, want: Declared, name: str) -> bool | None:
    """Whether the field's variables give other values than were last sent. None if that is not known."""
    sent = pair.lineage.entry.secrets.get(name) if pair.lineage else None
    digest = sent_digest(record, want, name) if sent else ""
    return digest != sent.value if sent and digest else None


def _odd_on_server(seen: Observation, change: Change, have: Found) -> Iterator[str]:
    """What will stay so."""
    yield from () if change.touches(have.kind.uses_field) else have.remarks
    for finding in kind_of(have).check(have, seen.live):
        if finding.sort is Sort.REFUSAL and not change.touches(*finding.fields):
            yield finding.text


def _odd_in_file(seen: Observation) -> Iterator[Note]:
    for want, *_ in () if seen.options.destroy else seen.pairs.values():
        if want:
            yield from (Note(want.name, text) for text in _partly_set(want))
    everywhere = [(ORGANIZATIONS, key) for key in seen.live.organizations]
    for text in seen.desired.unmanaged:
        if text.startswith(f"{ORGANIZATIONS}.") and not any(map(seen.scope.patterns([text]).reach, everywhere)):
            yield Note("unmanaged", f"{text} names no organization that this token can see.")


def _partly_set(item: Declared) -> Iterator[str]:
    for name in item.kind.fields.keys() & item.values.keys():
        names = item.variables([name]) if item.kind.field(name).secret else []
        if (unset := variables.unset(names)) and len(unset) < len(names):
            yield f"`{name}` is only partly set, and is sent whole or not at all. Set {listed(unset)} too."


def _contradictions(seen: Observation) -> Iterator[Problem]:
    """What the file asks for that cannot be planned at all."""
    unmanaged, options = seen.scope.unmanaged, seen.options
    for want, have, *_ in seen.pairs.values():
        if not want:
            continue
        if options.writing and not options.destroy:
            yield from map(want.problem, _partly_set(want))
        if not have:
            continue
        yield from map(want.problem, have.remarks if have.foreign else ())
        old = have.values.get(have.kind.key_field)
        # Under a pattern that covers both names, the collection is shared and this is a rename within our part.
        if old is not None and unmanaged.cover((*want.address[:-1], old)) and not unmanaged.cover(want.address):
            yield want.problem(f"this would take over {old}, which is `unmanaged`. Remove one of the two.")
        if want.previously and not options.drift and _both_exist(seen, want, have):
            old = identity_text(want.previously)
            yield want.problem(f"both it and `previously` ({old}) exist. Remove `previously`, or delete one of them.")
    for item in seen.desired.items() if unmanaged else ():
        if item.key != "*" and unmanaged.cover_literally(item.address):
            yield item.problem("is both declared and `unmanaged`. Remove one of the two.")


def _both_exist(seen: Observation, want: Declared, have: Found) -> bool:
    identity = kind_of(want).naming.identity
    lineage = seen.pairs[want.address].lineage
    if lineage and any(identity(item) == identity(have) == identity(want) for item in lineage.applied):
        return False  # the rename was applied, so what has the old name now is somebody else's
    spare = (item for item in seen.live.items(want.section).values() if not seen.live.declaration(item.address))
    return identity(have) != want.previously and any(identity(item) == want.previously for item in spare)


def check_flags(seen: Observation) -> None:
    options, scope = seen.options, seen.scope
    if not (options.targets or options.allow_delete or options.overwrite or options.rotate):
        return
    found = (item for section in seen.sections for item in seen.live.items(section).values())
    items = [*seen.desired.items(), *found, *(pair.have for pair in seen.pairs.values() if pair.have)]
    known: list[Address] = [*(section.address for section in seen.sections), *seen.desired.absent]
    known += (address for item in items for address in (item.address, item.aka) if address)
    require_matches("--target", scope.targets, known)
    require_matches("--allow-delete", scope.patterns(options.allow_delete), known)
    require_matches("--overwrite", scope.patterns(options.overwrite), known)
    secret = [pair.address for pair in seen.pairs.values() if pair.want and pair.want.has_secret]
    require_matches("--rotate", scope.patterns(options.rotate), secret, "nothing that has a secret")
