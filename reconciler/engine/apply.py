"""Carries out a plan's writes in stages, checks each, and stops at the first failure."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from reconciler.base.errors import NoAnswer, ReconcilerError
from reconciler.base.terminal import say
from reconciler.base.threads import concurrently
from reconciler.base.words import listed
from reconciler.engine.compare import differing, field_change
from reconciler.engine.review import by_section
from reconciler.resources.item import Change, Item
from reconciler.resources.live import Live

# A small plan runs in order, so a failure leaves the least behind. Waiting would save little.
ONE_AT_A_TIME_UP_TO = 10
MOST_AT_ONCE = 24
MOST_IN_ONE_SECTION = 10  # they take turns on a lock in Coder, each holding a database connection


@dataclass
class Outcome:
    changes: Sequence[Change]
    done: set[Change] = field(default_factory=set)
    failed: dict[Change, str] = field(default_factory=dict)
    interrupted: bool = False
    unconfirmed: str = ""
    """Why the closing read-back could not be made."""

    def status(self, change: Change) -> str:
        return "failed" if change in self.failed else "done" if change in self.done else "not_tried"

    @property
    def succeeded(self) -> bool:
        return len(self.done) == len(self.changes) and not (self.failed or self.unconfirmed)


class Applier:
    def __init__(self, live: Live, changes: Sequence[Change], progress: Callable[[Outcome, Change], None]) -> None:
        self.live, self.progress = live, progress
        self.outcome = Outcome(changes)
        self.in_flight: set[Change] = set()
        self.stopping = False
        self.lock = threading.Lock()

    def run(self) -> Outcome:
        """Ctrl-C lets the writes under way finish. A second one leaves without their answers."""
        finished = threading.Event()
        threading.Thread(target=self._run_stages, args=[finished], daemon=True).start()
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

    def _run_stages(self, finished: threading.Event) -> None:
        try:
            stages: dict[int, list[Change]] = {}
            for change in self.outcome.changes:
                stages.setdefault(change.kind.stage(self.live, change), []).append(change)
            for _, changes in sorted(stages.items()):
                concurrently(self._run_lane, self._lanes(changes), MOST_AT_ONCE)
            if not self.outcome.interrupted:
                self._read_back()
        except Exception as error:
            self.outcome.unconfirmed = _describe(error)
        finally:
            finished.set()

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
            failure = ""
            try:
                self._carry_out(change)
            except Exception as error:
                self.stopping, failure = True, _describe(error)
            with self.lock:
                if failure:
                    self.outcome.failed[change] = failure
                else:
                    self.outcome.done.add(change)
                self.in_flight.discard(change)
                self.progress(self.outcome, change)

    def _carry_out(self, change: Change) -> None:
        kind, live = change.kind, self.live
        if not change.want:
            kind.delete(live, change.item)
            return
        try:
            result = kind.update(live, change) if change.have else kind.create(live, change)
        except NoAnswer as error:
            if change.have:
                raise
            result = self._look_up(change, error)
        self._verify(change, result)
        live.remember(result)

    def _look_up(self, change: Change, error: NoAnswer) -> Item:
        """A create whose answer was lost is never repeated: the first may yet land, and leave a twin."""
        want, now = change.item, self.live.again()
        now.fetch([want.section])
        found = now.find(want.kind, want.address)
        if not found:
            raise ReconcilerError(f"{error} It was looked up and is not there; applying again is safe.")
        now.read_details([(found, want.values)])
        rest = {name: field_change(want, found, name) for name in differing(want.values, found, change.fields)}
        return want.kind.update(self.live, Change("update", want, found, rest)) if rest else found

    def _verify(self, change: Change, result: Item | None) -> None:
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
        if self.outcome.failed:
            return
        now, changes = self.live.again(), self.outcome.changes
        now.fetch(by_section(changes))
        found = {change: now.find(change.kind, change.address) for change in changes}
        wanted = {change: {name: change.after[name] for name in change.fields} for change in changes}
        now.read_details((item, wanted[change]) for change, item in found.items() if item and change.want)
        ids = {section: {item.id: item for item in now.items(section).values()} for section in by_section(changes)}
        for change in changes:
            try:
                self._verify(change, found[change] if change.want else ids[change.item.section].get(change.item.id))
            except ReconcilerError as error:
                self.outcome.done.discard(change)
                self.outcome.failed[change] = str(error)


def _paths(name: str, live: object, wanted: object) -> list[str]:
    """The leaves that differ, where the value is a tree."""
    if not isinstance(wanted, dict) or not isinstance(live, dict):
        return [name]
    keys = sorted(key for key in wanted.keys() | live.keys() if wanted.get(key) != live.get(key))
    return [path for key in keys for path in _paths(f"{name}.{key}", live.get(key, {}), wanted.get(key))] or [name]


def _describe(error: Exception) -> str:
    """Another exception's message may quote anything that was in memory."""
    return (
        str(error)
        if isinstance(error, ReconcilerError)
        else f"unexpected {type(error).__name__}. This is a bug in reconciler."
    )
