"""Deployment-wide settings. Each has its own route, so each is its own object."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, override

from reconciler.coder.abilities import CHAT_CONFIG, COMPUTER_USE, OWNER, OWNER_OR_AUDITOR, Family, Need, Unsupported
from reconciler.coder.audit import Trail
from reconciler.coder.rows import beyond
from reconciler.coder.server import Row
from reconciler.kinds.newer import carried, marked, unwritable
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, lasting, needs_name, note
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import VALUE, Section, Values
from reconciler.resources.spec import Spec, after, described, required

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


def _milliseconds(duration: str) -> int:
    part = r"(\d{1,12}(?:\.\d{1,6})?) *(ms|[dhms]) *"
    if duration != "0" and not re.fullmatch(f"(?:{part})+", duration):
        raise ValueError("write a duration with its unit, such as 8h, 90m or 1d12h, or 0 for none.")
    return round(sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, duration)))


def _duration(milliseconds: int) -> str:
    text = ""
    for unit, size in _UNITS.items():
        number, milliseconds = divmod(milliseconds, size)
        text += f"{number}{unit}" if number else ""
    return text or "0"


def _workspace_ttl(duration: str) -> str:
    milliseconds = _milliseconds(duration.strip().lower())
    if milliseconds and not _UNITS["m"] <= milliseconds <= 30 * _UNITS["d"]:
        raise ValueError("Coder takes 1m to 30d, or 0 for none.")
    return _duration(milliseconds)


class Days(Spec):
    value: int = required("Days.", ge=0, le=3650)


class Switch(Spec):
    value: bool = required("On or off.")


class Duration(Spec):
    value: Annotated[str, after(_workspace_ttl), described(type=["string", "integer"])] = required("A duration.")


class ProviderChoice(Spec):
    value: Literal["anthropic", "openai"] = required("A provider type.")


class Setting(Kind):
    families: tuple[Family, ...] = (CHAT_CONFIG,)
    public = True
    """Whether any token may read it."""
    read_only: tuple[str, ...] = ()

    def __init__(self, key: str, spec: type[Spec], wire: str, default: Any, column: str, description: str) -> None:
        self.path = ("settings", key)
        self.route = "/" + key.replace("_", "-")
        self.spec, self.description = spec, description
        self.wire_name, self.default, self.audit_column = wire, default, column

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        return [OWNER] if use.change else [] if self.public else [OWNER_OR_AUDITOR]

    def url(self, live: Live) -> str:
        return live.server.path(CHAT_CONFIG) + self.route

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self.url(live)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self._found(live, live.server.get_feature(self.url(live), "Coder 2.36 or later"))]

    def _found(self, live: Live, row: Row) -> Found:
        item = Found(self, self.path, self.parse(live, row), facts=row)
        return marked(item, fields=beyond(row, self.known()), values=unwritable(item))

    def known(self) -> tuple[str, ...]:
        """The fields of Coder's answer."""
        return self.wire_name, *self.read_only

    def parse(self, live: Live, row: Row) -> Values:
        return {VALUE: live.server.field(row, self.wire_name, type(self.default), "this setting")}

    def body(self, live: Live, values: Values) -> Values:
        return {self.wire_name: values[VALUE]}

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        columns = frozenset(self.audit_column.format(name) for name in change.fields)
        return [Trail("chat_operational_settings", columns=columns)]

    @override
    def unset(self, values: Values) -> Values:
        return {VALUE: self.default}

    @override
    def update(self, live: Live, change: Change) -> Found:
        url = self.url(live)
        live.send("PUT", url, carried(live, change, url, self.known()) | self.body(live, change.after))
        return self._found(live, live.send("GET", url))


class Permission(Setting):
    public = False
    read_only = ("forced_by_deployment",)


class WorkspaceTtl(Setting):
    @override
    def parse(self, live: Live, row: Row) -> Values:
        return {VALUE: _duration(live.server.field(row, self.wire_name, int, "this setting"))}

    @override
    def body(self, live: Live, values: Values) -> Values:
        return {self.wire_name: _milliseconds(values[VALUE])}


def _shortens(change: Change) -> bool:
    """0 days is for ever. An earlier value that is not known may have been longer."""
    before, after = change.before.get(VALUE, 0), change.after[VALUE]
    return bool(after and (not before or after < before))


class Retention(Setting):
    purges = "archived chats"

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if _shortens(change):
            yield note(f"{self.purges.capitalize()} older than {change.after[VALUE]} days will be purged for good.")
            yield needs_name(f"it would purge {self.purges}")
            yield lasting(f"purged {self.purges}")


class DebugRetention(Retention):
    purges = "debug runs of chats"


class AutoArchive(Setting):
    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if _shortens(change):
            days = change.after[VALUE]
            yield note(f"Chats idle for {days} days are archived, and purged for good once retention ends.")


class Experiment(Setting):
    """Its route is the first of its families."""

    @override
    def url(self, live: Live) -> str:
        return live.server.route_or_oldest(self.families[0]) + self.route


class ComputerUseProvider(Experiment):
    families = (COMPUTER_USE,)

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        if live.server.overrides_computer_use():
            raise Unsupported(
                f"is gone from Coder {live.server.client.version}. Remove it, and name a model in each organization's "
                "`model_overrides.computer_use`."
            )
        return super().read(live, section)


SETTINGS = (
    WorkspaceTtl(
        "workspace_ttl",
        Duration,
        "workspace_ttl_ms",
        "0",
        "workspace_ttl",
        "When a workspace that a chat made stops, if its template does not say: 1m to 30d, or 0 for never.",
    ),
    Retention(
        "retention_days",
        Days,
        "retention_days",
        30,
        "chat_retention_days",
        "Days until archived chats are purged for good. 0 keeps them.",
    ),
    DebugRetention(
        "debug_retention_days",
        Days,
        "debug_retention_days",
        30,
        "chat_debug_retention_days",
        "Days until debug runs are purged for good. 0 keeps them.",
    ),
    AutoArchive(
        "auto_archive_days",
        Days,
        "auto_archive_days",
        0,
        "chat_auto_archive_days",
        "Days until an idle chat is archived. 0 is never.",
    ),
    Permission(
        "debug_logging",
        Switch,
        "allow_users",
        False,
        "debug_logging_allow_users",
        "Whether users may turn on debug logging for their chats.",
    ),
    Permission(
        "personal_model_overrides",
        Switch,
        "allow_users",
        False,
        "personal_model_overrides_enabled",
        "Whether users may set their own model overrides.",
    ),
    ComputerUseProvider(
        "computer_use_provider",
        ProviderChoice,
        "provider",
        "anthropic",
        "computer_use_provider",
        "Whose model drives the virtual desktop. Needs the chat-virtual-desktop experiment.",
    ),
)
