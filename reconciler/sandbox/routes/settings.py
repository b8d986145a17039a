"""The deployment's other chat settings. A PUT writes an omitted or misspelt field as zero."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import NIL_UUID, identifier
from reconciler.sandbox.releases import ALL, EXPERIMENTAL, ONLY_2_39, SINCE_2_39, UNTIL_2_37, V2
from reconciler.sandbox.routes import overrides
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.wire import Json, Refusal

routes = Routes()

_ADVISOR = "/chats/config/advisor"
_ADVISOR_LIMITS = {"max_uses_per_run": 0, "max_output_tokens": 0}


def _audit_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True)
class Setting:
    name: str
    key: str
    default: int | bool | str
    column: str
    problem: Callable[[Any], str | None] = lambda value: None
    audit_text: Callable[[Any], str] = _audit_text
    private: bool = False
    experiment: str = ""
    read_only: Json = field(default_factory=dict)

    def serve(self, prefix: str, versions: Collection[str]) -> None:
        routes.on("GET", f"{prefix}/chats/config/{self.name}", versions)(self.get)
        routes.on("PUT", f"{prefix}/chats/config/{self.name}", versions)(self.put)

    def get(self, call: Call) -> Json:
        _need_experiment(call, self.experiment)
        if self.private:
            call.need_or_hide("read", "deployment_config")
        return {self.key: call.state.settings.get(self.name, self.default), **self.read_only}

    def put(self, call: Call) -> None:
        _need_experiment(call, self.experiment)
        entry = call.audit("chat_operational_settings", "write", str(uuid5(NAMESPACE_URL, self.name)))
        call.need("update", "deployment_config")
        kind = type(self.default)
        old, new = self.get(call)[self.key], call.body({self.key: kind}).get(self.key, kind())
        if problem := self.problem(new):
            raise Refusal(400, problem)
        call.state.settings[self.name] = new
        call.audit_if_changed(entry, {self.column: self.audit_text(old)}, {self.column: self.audit_text(new)})


def _need_experiment(call: Call, experiment: str) -> None:
    if experiment and experiment not in call.state.experiments:
        title = experiment.replace("-", " ").title()
        raise Refusal(403, f"{title} functionality requires enabling the '{experiment}' experiment.")


def _days(label: str) -> Callable[[int], str | None]:
    return lambda days: None if 0 <= days <= 3650 else f"{label} must be between 0 and 3650."


def _ttl_problem(milliseconds: int) -> str | None:
    if milliseconds < 0:
        return "Workspace TTL must be non-negative."
    if 0 < milliseconds < 60_000:
        return "Workspace TTL must not be less than 1 minute."
    return "Workspace TTL must not exceed 30 days." if milliseconds > 30 * 86_400_000 else None


def _go_duration(milliseconds: int) -> str:
    hours, minutes, seconds = milliseconds // 3_600_000, milliseconds // 60_000 % 60, milliseconds % 60_000 / 1000
    return f"{hours}h{minutes}m{seconds:g}s".removeprefix("0h").removeprefix("0m")


_SETTINGS = (
    Setting("workspace-ttl", "workspace_ttl_ms", 0, "workspace_ttl", _ttl_problem, _go_duration),
    Setting("retention-days", "retention_days", 30, "chat_retention_days", _days("Retention days")),
    Setting(
        "debug-retention-days",
        "debug_retention_days",
        30,
        "chat_debug_retention_days",
        _days("Chat debug retention days"),
    ),
    Setting("auto-archive-days", "auto_archive_days", 0, "chat_auto_archive_days", _days("Auto-archive days")),
    Setting(
        "debug-logging",
        "allow_users",
        False,
        "debug_logging_allow_users",
        private=True,
        read_only={"forced_by_deployment": False},
    ),
    Setting("personal-model-overrides", "allow_users", False, "personal_model_overrides_enabled", private=True),
)
_COMPUTER_USE = Setting(
    "computer-use-provider",
    "provider",
    "anthropic",
    "computer_use_provider",
    lambda provider: None if provider in ("anthropic", "openai") else "Invalid computer use provider.",
    experiment="chat-virtual-desktop",
)

for _setting in _SETTINGS:
    _setting.serve(CHAT, ALL)
_COMPUTER_USE.serve(EXPERIMENTAL, UNTIL_2_37)
_COMPUTER_USE.serve(V2, ONLY_2_39)


@routes.on("GET", EXPERIMENTAL + _ADVISOR, UNTIL_2_37)
@routes.on("GET", V2 + _ADVISOR, SINCE_2_39)
def read_advisor(call: Call) -> Json:
    _need_experiment(call, call.state.release.advisor_experiment)
    view = {"enabled": True, **call.state.settings.get("advisor", _ADVISOR_LIMITS)}
    if call.state.release.per_organization:
        return view
    return {**view, "model_config_id": NIL_UUID, **call.organization.overrides.get("advisor", {})}


@routes.on("PUT", EXPERIMENTAL + _ADVISOR, UNTIL_2_37)
@routes.on("PUT", V2 + _ADVISOR, SINCE_2_39)
def put_advisor(call: Call) -> None:
    """On 2.36 the advisor's model is part of this value, so a PUT of the limits alone clears it."""
    _need_experiment(call, call.state.release.advisor_experiment)
    call.need("update", "deployment_config")
    body = call.body({**dict.fromkeys(_ADVISOR_LIMITS, int), "model_config_id": identifier, "reasoning_effort": str})
    limits = {name: body.get(name, 0) for name in _ADVISOR_LIMITS}
    for name, value in limits.items():
        if value < 0:
            raise Refusal(400, f"{name} {value} must be non-negative.")
    if body.get("model_config_id") == NIL_UUID:
        del body["model_config_id"]
    if not call.state.release.per_organization:
        unusable = f'model_config_id "{body.get("model_config_id")}" does not match any enabled model config.'
        overrides.store(call, "advisor", body, unusable)
    elif body.keys() - limits.keys():
        raise Refusal(400, "The advisor's model is set per organization, as the advisor model override.")
    old, call.state.settings["advisor"] = call.state.settings.get("advisor", _ADVISOR_LIMITS), limits
    if old != limits and call.state.release.audits_advisor:
        before, after = ({f"advisor_{name}": value for name, value in side.items()} for side in (old, limits))
        call.audit("chat_operational_settings", "write", str(uuid5(NAMESPACE_URL, "advisor"))).compare(before, after)
