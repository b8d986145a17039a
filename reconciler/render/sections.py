"""What is said about a plan or a result as a whole."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconciler.base.terminal import visible, visible_line
from reconciler.base.words import count, listed
from reconciler.engine.plan import Note, Plan
from reconciler.render.alike import joined_notes
from reconciler.render.lines import SIGNS, has_happened
from reconciler.resources.change import Change
lazy from reconciler.engine.apply import Outcome
lazy from reconciler.engine.undo.backup import Backup

MOST_UNVERIFIED = 3


class Block(NamedTuple):
    """`title` is ours; `entries` may hold anything, and are printable."""

    title: str
    entries: list[str]
    failed: bool = False


def summary(plan: Plan) -> str:
    counts = plan.counts
    if plan.options.drift:
        verb = "differs" if len(plan.changes) == 1 else "differ"
        found = [f"Drift: {count(len(plan.changes), 'object')} {verb} from git."] if plan.changes else []
        if breaking := len({note.address for note in plan.violations}):
            found.append(f"{count(breaking, 'live object')} {'breaks' if breaking == 1 else 'break'} a rule.")
        return " ".join(found) or "No drift."
    text = "No changes."
    if plan.changes:
        text = f"Plan: {counts['create']} to add, {counts['update']} to change, {counts['delete']} to delete."
    if plan.held:
        text += f" {len(plan.held)} held."
    if resent := sum(len(change.fields) for change in plan.resends if not change.held):
        text += f" {count(resent, 'secret')} will be sent again."
    return text


def note_lines(notes: Iterable[Note], *, named: bool = True) -> list[str]:
    joined = joined_notes(notes, named=named)
    return [visible_line(f"{note.address}: {note.text}" if note.address else note.text) for note in joined]


def opening_blocks(plan: Plan) -> list[Block]:
    """What a reviewer must see before any change."""
    return [Block("Rules that this change alters", note_lines(plan.rules_changed)), _credentials(plan)]


def violations(plan: Plan) -> Block:
    return Block("Live objects that break a rule", note_lines(plan.violations))


def _credentials(plan: Plan) -> Block:
    notes = joined_notes(Note(found.address, f"{found.credential} -> {found.host}") for found in plan.destinations)
    entries = [visible_line(f"{note.text}  ({note.address})") for note in notes]
    return Block("Credentials that will go to a new host", [] if plan.options.drift else entries)


def warnings(plan: Plan) -> Block:
    return Block("Warnings", note_lines(plan.warnings))


def closing_blocks(plan: Plan) -> list[Block]:
    resends = [Note(change.name, _sources(change)) for change in plan.resends if not change.held]
    unverified = note_lines(plan.unverified, named=False)
    if len(unverified) > MOST_UNVERIFIED:
        unverified[MOST_UNVERIFIED:] = [f"and {len(unverified) - MOST_UNVERIFIED:,} more, which --format json lists"]
    blocks = [
        Block("Secrets sent again, since Coder cannot show whether they changed", note_lines(resends)),
        Block("Secrets not sent. If one has a new value, apply with its flag", note_lines(plan.unsent)),
        Block("No longer managed, still live", list(_released(plan))),
        Block("Skipped", note_lines(plan.skipped)),
        Block("Yours, and unmanaged", note_lines(plan.kept)),
        Block("Not verified, since Coder hides the value or its variable is not set", unverified),
        Block("Secret variables that this change newly needs", list(plan.new_variables)),
        Block("An undo cannot bring back", note_lines(plan.lasting)),
    ]
    return [block for block in blocks if block.entries]


def _sources(change: Change) -> str:
    names = change.want.variables(change.fields) if change.want else []
    return ", ".join(change.fields) + (f" from {listed(names)}" if names else "")


def _released(plan: Plan) -> Iterator[str]:
    for address, removal in plan.released:
        yield visible_line(address) + ("  To remove it, write:" if removal else "")
        yield from (f"    {line}" for line in visible(removal).splitlines())


def context(plan: Plan) -> list[str]:
    """Sentences on what was compared."""
    sentences = []
    if not plan.server_version:
        sentences.append(f"This compares the files with {plan.base}. It did not look at the server.")
    if any(has_happened(change, plan) for change in plan.changes):
        sentences.append("Each difference reads from what git declares to what is live.")
    if plan.options.drift and not all(has_happened(change, plan) for change in plan.changes):
        sentences.append("What is from git or from a variable is not applied yet, and reads as in a plan.")
    if any(change.origin in ("drift", "undeclared") for change in plan.changes) and not plan.options.writing:
        sentences.append("An unattended apply holds what is marked as drift.")
    if plan.owner:
        sentences.append(f"Projects and personal skills are those of {plan.owner}, whose token this is.")
    return [visible_line(sentence) for sentence in sentences]


def undo_lines(backup: Backup) -> list[str]:
    lines = [f"Backup: {backup.path}", "To undo this run:", f"  {backup.undo}"]
    if backup.variables:
        lines.append(f"Undoing it needs {listed(backup.variables)}.")
    return [visible_line(line) for line in lines]


def outcome_blocks(outcome: Outcome) -> list[Block]:
    """Lists are given only when something went wrong."""
    if outcome.succeeded:
        return []
    blocks = {
        "done": Block("Done", []),
        "failed": Block("Failed", [], failed=True),
        "not_tried": Block("Not tried", []),
    }
    for change in outcome.changes:
        why = f": {outcome.failed[change]}" if change in outcome.failed else ""
        blocks[outcome.status(change)].entries.append(visible_line(f"{SIGNS[change.action]} {change.name}{why}"))
    unconfirmed = [visible_line(outcome.unconfirmed)] if outcome.unconfirmed else []
    return [
        block for block in (*blocks.values(), Block("The result could not be read back", unconfirmed)) if block.entries
    ]


def outcome_summary(plan: Plan, outcome: Outcome) -> str:
    if not outcome.succeeded:
        done, failed = len(outcome.done), len(outcome.failed)
        return (
            f"{'Interrupted' if outcome.interrupted else 'Stopped'}: {done} done, {failed} failed, "
            f"{len(outcome.changes) - done - failed} not tried. Running it again is safe."
        )
    counts = plan.counts
    text = f"Applied: {counts['create']} added, {counts['update']} changed, {counts['delete']} deleted."
    sent = sum(
        bool(change.kind.field(name).secret and field.after)
        for change in outcome.changes
        for name, field in change.fields.items()
    )
    text += f" {count(sent, 'secret')} sent." if sent else ""
    return text + (f" {len(plan.held)} held." if plan.held else "")
