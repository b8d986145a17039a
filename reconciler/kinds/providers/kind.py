"""AI providers, which are deployment-wide."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import cast, override

from reconciler.base import variables
from reconciler.base.words import listed
from reconciler.coder.abilities import OWNER_OR_AUDITOR, Need, Right
from reconciler.coder.audit import Trail
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row, segment
from reconciler.kinds.checks import knock_on, malformed_urls
from reconciler.kinds.newer import lost_with, marked, outside
from reconciler.kinds.providers import endpoint, settings
from reconciler.kinds.providers.row import PersonalKeyRow, ProviderRow, personal_keys_url
from reconciler.kinds.providers.seeded import GUARDED, review_seeded
from reconciler.kinds.providers.settings import AWS_KEYS, SETTINGS, WORKSPACE
from reconciler.kinds.providers.spec import BEDROCK, TYPES, ProviderSpec
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, lasting, note, refusal
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Credential, Kind, Stage, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.secrets import KeyPool, Secret, mask
from reconciler.resources.shape import Section, Undeclared, Values
from reconciler.resources.urls import Url

ROUTE = "/api/v2/ai/providers"
MOST_KEYS = 5
KEYS = KeyPool("api_key")


def _row(item: Found) -> ProviderRow:
    return cast(ProviderRow, item.facts)


def _lacks_models(values: Values) -> bool:
    names = ("settings.model", "settings.small_fast_model")
    return values.get("settings.protocol") == "invoke-model" and not all(values[name] for name in names)


class Providers(Kind):
    path = ("providers", "*")
    description = "AI providers, by name."
    spec = ProviderSpec
    fields = {
        "base_url": Url("url"),
        "api_keys": KEYS,
        "settings.access_key": Secret("access_key"),
        "settings.access_key_secret": Secret("access_key_secret"),
    }
    undeclared = Undeclared.DELETED

    @override
    def declared(self, key: str, spec: ProviderSpec) -> Values:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", key):
            raise ValueError("a provider's name takes lower-case letters, digits and single hyphens.")
        values: Values = super().declared(key, spec) | {"display_name": spec.display_name or key}
        block = values.pop("settings", None)
        if block and block.workspace_id:
            values |= {"settings.region": block.region, WORKSPACE: block.workspace_id}
        elif block:
            values.pop("api_keys", None)
            values["type"] = "bedrock"  # as Coder does to the older anthropic form at its next start
            values |= {f"settings.{name}": value for name, value in vars(block).items() if value is not None}
        return values

    @override
    def defaults(self, key: str, values: Values) -> Values:
        return self._spec_defaults | {"display_name": key} | {f"settings.{n}": value for n, value in BEDROCK.items()}

    @override
    def block(self, key: str, values: Values) -> Values:
        block: Values = super().block(key, values)
        return block | {"settings": block.get("settings", {})} if values["type"] == "bedrock" else block

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        values = item.values
        yield from malformed_urls(item)
        if values.get("base_url") == "":
            yield refusal("Coder needs a `base_url` for every type of provider.", "base_url")
        if len(values.get("api_keys", ())) > MOST_KEYS:
            yield refusal(f"Coder's gateway takes at most {MOST_KEYS} keys.", "api_keys")
        if values.get("settings.protocol") == "mantle" and not values["settings.region"]:
            yield refusal("The mantle protocol needs `settings.region`.", *SETTINGS)
        if (arn := values.get("settings.role_arn")) and not re.fullmatch(r"arn:[^:]*:iam:[^:]*:[^:]*:role/.*", arn):
            yield refusal("`settings.role_arn` must read arn:aws:iam::ACCOUNT:role/NAME.", *SETTINGS)
        if _lacks_models(values):
            yield note("Coder cannot use it without `settings.model` and `settings.small_fast_model`.")
        if isinstance(item, Declared):
            yield from map(note, endpoint.cautions(values, outlook.url))

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        yield Need("an owner", (Right("ai_provider", use.action),))
        if use.change and use.change.touches(*GUARDED):
            yield Need("an owner's unrestricted token, to see whether Coder seeds it", OWNER_OR_AUDITOR.rights)

    def sees_all(self, live: Live) -> bool:
        return live.server.get_if_allowed(ROUTE) is not None

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [ROUTE]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        if self.sees_all(live):
            return [self._parse(live, row) for row in live.server.rows(ROUTE)]
        # Enough for a model to name its provider. `needs` keeps this partial list from being planned.
        keys = live.server.shaped_rows(PersonalKeyRow, personal_keys_url(live.server), "a user's provider")
        rows = (key["provider"] for key in keys)
        return [
            Found(self, ("providers", row["name"]), {"type": row["type"], "enabled": row["enabled"]}, id=row["id"])
            for row in rows
            if not row.get("deleted")
        ]

    def _parse(self, live: Live, answer: Row) -> Found:
        row = live.server.shaped(ProviderRow, answer, "a provider")
        values = {
            "type": row["type"],
            "display_name": row.get("display_name") or row["name"],
            "icon": row.get("icon") or "",
            "enabled": row["enabled"],
            "base_url": row["base_url"],
        }
        stored = settings.read(live.server, row)
        if stored.values.get("type") != "bedrock":
            values["api_keys"] = sorted(key["masked"] for key in row.get("api_keys") or ())
        item = Found(self, ("providers", row["name"]), values | stored.values, id=row["id"], facts=row)
        declared = live.declaration(item.address)
        if WORKSPACE in item.values and declared and WORKSPACE not in declared.values:
            remark = "It is Claude Platform for AWS. Declare its `settings.region` and `settings.workspace_id`."
            item = replace(item, remarks=(remark,))
        unknown = beyond(row, names_of(ProviderRow)) | stored.unknown
        return marked(item, fields=unknown, values=outside(row, {"type": TYPES}) | stored.too_new)

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if not change.have:
            return [Trail("ai_provider", target=change.item.key, action="delete")]
        if not change.want:
            return [Trail("ai_provider", change.have.id, action="create")]
        columns = frozenset(name.partition(".")[0] for name in change.fields)
        keys = [Trail("ai_provider_key", holding=("provider_id", change.have.id))] if "api_keys" in columns else []
        return [Trail("ai_provider", change.have.id, action="write", columns=columns), *keys]

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        after = change.after
        yield from (*lost_with(change), *settings.platform_consequences(change), *knock_on(change, outlook))
        if change.action == "delete":
            yield note("Its keys are gone for good, and so are users' personal keys for it.")
            yield lasting("users' personal keys for deleted providers")
        elif change.touches("api_keys"):
            if change.before.get("api_keys") and not change.fields["api_keys"].resend:
                yield note("The pool is replaced: any stored key that is not one of these is deleted for good.")
            keys = [k if variables.unset(variables.names(k)) else variables.expand(k) for k in after["api_keys"]]
            if len(set(keys)) < len(keys):
                yield refusal(
                    "two of its `api_keys` are the same key, and Coder's gateway would refuse the whole provider."
                )
        if change.touches("settings.role_arn") and after["settings.role_arn"]:
            yield note("The role's trust policy needs the external id that Coder shows in its dashboard.")
        if change.action == "update" and change.touches("type"):
            yield refusal(
                f"Coder cannot change a provider's type from {change.before['type']} to {after['type']}. Declare a "
                "provider with a new name, point each model at it with `previously`, apply, then remove this one."
            )

    @override
    def credentials(self, values: Values) -> Iterable[Credential]:
        url = values["base_url"]
        if values["type"] == "bedrock":
            yield Credential("settings.access_key", "requests signed with its AWS credentials", url, stored=False)
        elif values.get("api_keys", True):
            yield Credential("api_keys", "its stored API keys", url)
        if WORKSPACE in values and not values.get("api_keys"):
            yield Credential(WORKSPACE, "requests signed with the server's AWS identity", url, stored=False)
        yield Credential("personal keys", "any personal keys that users stored for it", url)

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        after = change.after
        yield from review_seeded(live.server, change)
        yield from settings.review_platform(live.server, change)
        if change.touches(*SETTINGS) and _lacks_models(after) and not live.server.is_2_36():
            yield refusal("Coder needs `settings.model` and `settings.small_fast_model`, unless `protocol` is mantle.")
        anchors = ("settings.region", "settings.role_arn", *AWS_KEYS)
        if change.action == "create" and after["type"] == "bedrock" and not any(map(after.get, anchors)):
            yield refusal("Coder needs `settings.region`, a role or an access key.")
        if change.want and (sent := [name for name in AWS_KEYS if name in change.fields]):
            pair = [name for name in AWS_KEYS if name in change.want.values]
            missing = variables.unset(variables.names(*(after[name] for name in pair)))
            if missing and sent != pair:
                yield refusal(f"its AWS key is only partly set. Set {listed(missing)} too.")

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.RETIRE_FOUNDATIONS if change.action == "delete" or change.disables else Stage.FOUNDATIONS

    def url(self, item: Found) -> str:
        return f"{ROUTE}/{segment(item.id)}"

    def _body(self, change: Change) -> Values:
        body = change.wire(*SETTINGS)
        if change.touches(*SETTINGS):
            body["settings"] = settings.body(change, (change.have and _row(change.have).get("settings")) or {})
        return body

    @override
    def create(self, live: Live, change: Change) -> Found:
        body: Values = self._body(change) | {"name": change.item.key}
        return self._order_keys(live, live.send("POST", ROUTE, body), body.get("api_keys", []))

    @override
    def update(self, live: Live, change: Change) -> Found:
        assert change.have
        body, added = self._body(change), []
        if "api_keys" in body:
            pool = change.fields["api_keys"]
            stored = [] if pool.forced or pool.resend or pool.renewed else _row(change.have).get("api_keys") or []
            entries = []
            for key in body["api_keys"]:
                same = [row for row in stored if row["masked"] == mask(key) != mask("")]
                if len(same) == 1 and sum(mask(other) == mask(key) for other in body["api_keys"]) == 1:
                    entries.append({"id": same[0]["id"]})
                else:
                    added.append(key)
            body["api_keys"] = entries + [{"api_key": key} for key in added]
        return self._order_keys(live, live.send("PATCH", self.url(change.have), body), added)

    def _order_keys(self, live: Live, answer: Row, added: list[str]) -> Found:
        """Keys added by one request fail over in random order. Adding each again fixes it, and the pool stays whole."""
        item = self._parse(live, answer)
        for key in added[1:]:
            pool = _row(item).get("api_keys") or []
            same = [stored for stored in pool if stored["masked"] == mask(key)]
            if len(same) == 1:
                others = [{"id": stored["id"]} for stored in pool if stored is not same[0]]
                item = self._parse(live, live.send("PATCH", self.url(item), {"api_keys": [*others, {"api_key": key}]}))
        return item

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(self.url(item))


PROVIDERS = Providers()
