"""Carries out a plan's writes in stages, checks each, and stops at the first failure."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, zip_longest

from reconciler.base.errors import CoderError, NoAnswer, Overtaken, ReconcilerError
from reconciler.base.terminal import say
from reconciler.base.threads import concurrently, in_background
from reconciler.base.words import listed
from reconciler.engine.compare import differing, field_change
from reconciler.engine.findings import by_section
from reconciler.engine.freshness import Watch, counterpart, edits_since
from reconciler.engine.hold import hold_dependents
from reconciler.kinds.registry import kind_at
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, Sort
from reconciler.resources.item import Found
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
lazy from reconciler.base.trees import differences

# A small plan runs in order, so a failure leaves the least behind. Waiting would save little.
ONE_AT_A_TIME_UP_TO = 5
MOST_AT_ONCE = 24
MOST_IN_ONE_SECTION = 10  # they take turns on a lock in Coder, each holding a database connection
CONFLICT = 409
REFUSED = (400, 403, 404, CONFLICT, 413, 422)


@dataclass(eq=False, repr=False)
class Outcome:
    changes: Sequence[Change]
    done: dict[Change, Found | None] = field(default_factory=dict)
    """Each with the object as the server then reported it."""
    failed: dict[Change, str] = field(default_factory=dict)
    without_effect: set[Change] = field(default_factory=set)
    """Of those that were refused or not tried, the ones whose object this run is known not to have changed."""
    interrupted: bool = False
    unconfirmed: str = ""
    """Why the closing read-back could not be made."""
    left: list[Finding] | None = None
    """The interim values that failed writes were seen to leave behind, if that could be read."""

    @property
    def interim(self) -> list[Finding]:
        """Those that may be left."""
        return [finding for change in self.failed for finding in change.interim] if self.left is None else self.left

    def status(self, change: Change) -> str:
        return "failed" if change in self.failed else "done" if change in self.done else "not_tried"

    @property
    def succeeded(self) -> bool:
        return len(self.done) == len(self.changes) and not (self.failed or self.unconfirmed)


class Applier:
    """With `restoring`, a write that Coder refuses stops only what depends on it."""

    def __init__(
        self,
        live: Live,
        changes: Sequence[Change],
        progress: Callable[[Outcome, Change], None],
        *,
        restoring: bool = False,
    ) -> None:
        self.live, self.progress, self.restoring = live.expecting(changes), progress, restoring
        self.watch = Watch(self.live)
        self.outcome = Outcome(changes)
        self.in_flight: set[Change] = set()
        self.refused: set[Change] = set()
        self.stopping = False
        self.lock = threading.Lock()

    def run(self) -> Outcome:
        """Ctrl-C lets the writes under way finish. A second one leaves without their answers."""
        finished = in_background(self._run_stages)
        try:
            try:
                finished.wait()
            except KeyboardInterrupt:
                self.stopping = self.outcome.interrupted = True
                self.live.server.client.stopping.set()
                say("Stopping after the writes under way. Interrupt again to leave now.")
                finished.wait()
        except KeyboardInterrupt:
            self.outcome.failed |= dict.fromkeys(set(self.in_flight), "interrupted before Coder answered.")
        return self.outcome

    def _run_stages(self) -> None:
        try:
            stages: dict[tuple[int, bool], list[Change]] = {}
            for change in self.outcome.changes:
                # Coder keeps such a pointer in the used object's row, and of two writes to one row it may lose one.
                stage = (kind_of(change).stage(self.live, change), not change.kind.falls_back)
                stages.setdefault(stage, []).append(change)
            for _, changes in sorted(stages.items()):
                concurrently(self._run_lane, self._lanes(self._unblocked(changes)), MOST_AT_ONCE)
            if not self.outcome.interrupted:
                self._read_back()
        except Exception as error:
            self.outcome.unconfirmed = _describe(error)

    def _unblocked(self, changes: list[Change]) -> list[Change]:
        if not self.outcome.failed:
            return changes
        marked = [replace(c, held="It failed.") if c in self.outcome.failed else c for c in self.outcome.changes]
        blocked = {change.address for change in hold_dependents(marked) if change.held}
        return [change for change in changes if change.address not in blocked]

    def _lanes(self, changes: list[Change]) -> list[list[Change]]:
        if len(self.outcome.changes) <= ONE_AT_A_TIME_UP_TO:
            return [changes]
        width = MOST_IN_ONE_SECTION
        split = ([group[start::width] for start in range(width)] for group in by_section(changes).values())
        return [lane for lanes in zip_longest(*split) for lane in lanes if lane]

    def _run_lane(self, changes: list[Change]) -> None:
        for change in changes:
            if self.stopping:
                return
            self.in_flight.add(change)
            failure, result = "", None
            live = self.live.guarded(partial(self.watch.guard, change))
            live.written = []
            try:
                result = self._carry_out(live, change)
            except Exception as error:
                failure = _describe(error)
                status = error.status if isinstance(error, CoderError) else 0
                if not live.written and (isinstance(error, Overtaken) or status == CONFLICT):
                    self.outcome.without_effect.add(change)  # what is there is somebody else's doing
                elif not live.written and status in REFUSED:
                    self.refused.add(change)
                if not (self.restoring and _concerns_one_object(error)):
                    self.stopping = True
            with self.lock:
                if failure:
                    self.outcome.failed[change] = failure
                else:
                    self.outcome.done[change] = result
                self.in_flight.discard(change)
                self.progress(self.outcome, change)

    def _carry_out(self, live: Live, change: Change) -> Found | None:
        kind = kind_of(change)
        if change.have and not change.want:
            kind.delete(live, change.have)
            return None
        try:
            result = kind.update(live, change) if change.have else kind.create(live, change)
        except NoAnswer as error:
            if change.have:
                raise
            result = self._look_up(change, error)
        self._verify(change, result)
        live.remember(result)
        return result

    def _look_up(self, change: Change, error: NoAnswer) -> Found:
        """A create whose answer was lost is never repeated: the first may yet land, and leave a twin."""
        want, now = change.want, self.live.again()
        assert want
        now.fetch([want.section])
        found = now.find(want.kind, want.address)
        if not found:
            raise ReconcilerError(f"{error} It was looked up and is not there; applying again is safe.")
        [found] = now.completed([(found, want.values)])
        rest = {name: field_change(want, found, name) for name in differing(want.values, found, change.fields)}
        return kind_of(want).update(self.live, Change(want, found, rest)) if rest else found

    def _verify(self, change: Change, result: Found | None) -> None:
        coder = f"Coder {self.live.server.client.version}"
        if not change.want:
            if result and result.id == change.item.id:
                raise ReconcilerError(
                    f"{coder} still lists it after the delete. The token may not be allowed to delete it."
                )
        elif not result:
            raise ReconcilerError(f"{coder} accepted the write, but does not list the object.")
        elif lost := differing(change.want.values, result, change.fields):
            paths = (path for name in lost for path in _paths(name, result.values.get(name), change.want.values[name]))
            raise ReconcilerError(f"{coder} accepted the write, but reports something else for {listed(paths)}.")

    def _read_back(self) -> None:
        """Once more from the lists, which also show a delete that did nothing, or one write undone by another."""
        now, changes = self.live.again(), self.outcome.changes
        if self.outcome.failed:
            with suppress(ReconcilerError):
                possible = (f for c in self.outcome.failed for f in (*c.interim, *c.found(Sort.UNFINISHED)))
                self.outcome.left = [finding for finding in possible if _is_live(now, finding)]
                # Several changes may share one write, and nothing shows whether a secret alone was stored.
                doubtful = [c for c in changes if self.outcome.status(c) == "not_tried"]
                doubtful += (c for c in self.refused if not c.want or not c.have or _has_readable_field(c))
                now.fetch(by_section(doubtful))
                self.outcome.without_effect |= set(compress(doubtful, concurrently(partial(_is_same, now), doubtful)))
            return
        # Nothing but its id tells a new object from a twin.
        ids = {c.address: item.id for c, item in self.outcome.done.items() if item and not c.have}
        now.declared = {
            section: [replace(item, id=ids[item.address]) if item.address in ids else item for item in items]
            for section, items in now.declared.items()
        }
        now.fetch(by_section(changes))
        found = {c: now.find(c.kind, c.address) if c.want else counterpart(now, c) for c in changes}
        written = {change: item for change, item in found.items() if item and change.want}
        whole = now.completed((item, {name: c.after[name] for name in c.fields}) for c, item in written.items())
        for change, item in (found | dict(zip(written, whole, strict=True))).items():
            try:
                self._verify(change, item)
            except ReconcilerError as error:
                del self.outcome.done[change]
                self.outcome.failed[change] = str(error)


def _has_readable_field(change: Change) -> bool:
    return any(not change.kind.field(name).secret for name in change.fields)


def _is_same(live: Live, change: Change) -> bool:
    details = kind_of(change).details
    return not edits_since(
        live, change, {n: v for n, v in change.before.items() if n not in details or change.touches(n)}
    )


def _concerns_one_object(error: Exception) -> bool:
    return error.status in REFUSED if isinstance(error, CoderError) else isinstance(error, ReconcilerError)


def _is_live(live: Live, interim: Finding) -> bool:
    kind, values = kind_at(interim.about), dict(interim.values)
    item = live.find(kind, interim.about) if kind else None
    if not (item and values):
        return not (item or values)
    return not differing(values, live.completed([(item, values)])[0], values)


def _paths(name: str, live: object, wanted: object) -> list[str]:
    """The leaves that differ, where the value is a tree."""
    if not isinstance(wanted, dict) or not isinstance(live, dict):
        return [name]
    return [".".join((name, *leaf.path)) for leaf in differences(live, wanted)] or [name]


def _describe(error: Exception) -> str:
    """Another exception's message may quote anything that was in memory."""
    return (
        str(error)
        if isinstance(error, ReconcilerError)
        else f"unexpected {type(error).__name__}. This is a bug in reconciler."
    )
