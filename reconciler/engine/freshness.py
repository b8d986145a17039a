"""Whether an object is still as the plan saw it. Coder has no ETags, so writes go out on recent reads."""

import threading
import time
from collections.abc import Iterator

from reconciler.base.errors import Invalid, Overtaken, Problem
from reconciler.base.words import listed
from reconciler.coder.server import Server
from reconciler.engine.compare import differing
from reconciler.engine.references import inside, live_users
from reconciler.resources.change import Change
from reconciler.resources.item import Found
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Values

FRESH_SECONDS = 3.0
MOST_READS = 3  # in a row, if each has to wait as well


def stale(reasons: list[str]) -> Invalid:
    return Invalid([*map(Problem, reasons), Problem("The plan is stale, so nothing was written. Plan again.")])


def other_server(server: Server, deployment: str, version: str | None) -> Iterator[str]:
    if server.deployment_id() != deployment:
        yield f"{server.client.url} is now another deployment."
    elif server.client.version != version:
        yield f"The server was Coder {version}, and is now {server.client.version}."


def counterpart(live: Live, change: Change) -> Found | None:
    """The change's live object in another look. In a collection it goes by id, as its name may have changed."""
    section = change.item.section
    if not (change.have and section.kind.is_collection):
        return live.items(section).get(change.address)
    by_id = live.memo.once((section, "by id"), lambda: {item.id: item for item in list(live.items(section).values())})
    return by_id.get(change.have.id)


def edits_since(live: Live, change: Change, compared: Values) -> str:
    """What happened to the object since it was planned, if anything did to the fields in `compared`."""
    now = counterpart(live, change)
    if not (now and change.have):
        return "" if now is change.have else "was deleted since" if change.have else "was created since"
    [now] = live.completed([(now, compared)])
    field = change.kind.field
    edited = [name for name, value in compared.items() if not field(name).equal(now.values.get(name), value)]
    return f"was edited since: {listed(edited)}" if edited else ""


def contents(live: Live, item: Found) -> Values:
    """All that would be deleted with it."""
    return {"/".join(inner.address[-2:]): inner.values for inner in inside(live, [item])}


def edits_inside(planned: Live, live: Live, change: Change) -> str:
    if change.want or not change.have or not (now := counterpart(live, change)):
        return ""
    before, after = contents(planned, change.have), contents(live, now)
    edited = [name for name in before | after if before.get(name) != after.get(name)]
    return f"was edited since: {listed(edited)}" if edited else ""


class Watch:
    """Reads a section's list again after any wait, and every few seconds. Safe to share between threads."""

    def __init__(self, live: Live) -> None:
        self._planned = self._look = live
        self._lock = threading.Lock()
        self._users = live_users(live, [change for change in live.changes.values() if not change.want])

    def guard(self, change: Change, method: str) -> None:
        """Raises if a try of one of the change's writes would lose somebody's edit."""
        if not change.have and (method != "POST" or not change.kind.is_collection):
            return  # it is the later part of a create, or a pointer that our own writes may have set
        look = self._fresh(change.item.section)
        if look is self._planned:
            return
        now = counterpart(look, change)
        if not now and not (change.want and change.have):
            return
        compared = change.before
        if change.want and now:
            # A field may be as wanted already, by an earlier try or request. Details count only if they are written.
            unwritten = set(kind_of(change).details).difference(change.fields, kind_of(change).texts)
            names = [name for name in change.want.values if name not in unwritten]
            [now] = look.completed([(now, dict.fromkeys(names))])
            compared = {name: change.before.get(name) for name in differing(change.want.values, now, names)}
            compared |= {name: change.before[name] for name in change.dropped if name in now.values}
        happened = edits_since(look, change, compared) or edits_inside(self._planned, look, change)
        if happened := happened or self._new_users(look, change):
            raise Overtaken(f"not written, as it {happened}. The next run will show that edit.")

    def _new_users(self, look: Live, change: Change) -> str:
        if change.want:
            return ""
        # A pointer that Coder moves off one deleted object may land on the next.
        known = {user.address for user in self._users[change.address]}
        known |= {user.address for users in self._users.values() for user in users if user.kind.falls_back}
        new = [user.name for user in live_users(look, [change])[change.address] if user.address not in known]
        return f"is now used by {listed(new)}" if new else ""

    def _fresh(self, section: Section) -> Live:
        client = self._planned.server.client
        for _ in range(MOST_READS):
            with self._lock:
                if self._look.since < max(client.waited_until, time.monotonic() - FRESH_SECONDS):
                    self._look = self._look.again()
                look = self._look
            look.items(section)
            if look.since >= client.waited_until:
                break
        return look
