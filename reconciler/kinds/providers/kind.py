"""AI providers, which are deployment-wide."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args, override

from reconciler.base import variables
from reconciler.base.errors import Problem
from reconciler.base.words import listed
from reconciler.coder.abilities import CHAT_CONFIG, OWNER_OR_AUDITOR, Need, Right
from reconciler.coder.audit import Trail
from reconciler.coder.server import Row, segment
from reconciler.kinds.providers.seeded import GUARDED, review_seeded, seed_of
from reconciler.kinds.providers.spec import ProviderSpec, ProviderType
from reconciler.resources.item import Change, Credential, Fault, Item, Section, Values
from reconciler.resources.kind import Kind, Stage, Undeclared
from reconciler.resources.live import Live
from reconciler.resources.secrets import UNKNOWN, KeyPool, Secret, mask
from reconciler.resources.urls import Url, url_faults

ROUTE = "/api/v2/ai/providers"
MOST_KEYS = 5
BEDROCK = {"region": "", "model": "", "small_fast_model": "", "protocol": "invoke-model", "role_arn": ""}
AWS_KEYS = ("settings.access_key", "settings.access_key_secret")
SETTINGS = (*(f"settings.{name}" for name in BEDROCK), *AWS_KEYS)
KEYS = KeyPool("api_key")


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
    lost_on_delete = "users' personal keys for deleted providers"

    @override
    def declared(self, key: str, spec: ProviderSpec) -> Values:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", key):
            raise ValueError("a provider's name takes lower-case letters, digits and single hyphens.")
        values: Values = super().declared(key, spec) | {"display_name": spec.display_name or key}
        if settings := values.pop("settings", None):
            values.pop("api_keys", None)
            values["type"] = "bedrock"  # as Coder does to the older anthropic form at its next start
            values |= {f"settings.{name}": value for name, value in settings if value is not None}
        return values

    @override
    def defaults(self, key: str, values: Values) -> Values:
        return self._spec_defaults | {"display_name": key} | {f"settings.{n}": value for n, value in BEDROCK.items()}

    @override
    def block(self, item: Item) -> Values:
        block: Values = super().block(item)
        return block | {"settings": block.get("settings", {})} if item.values["type"] == "bedrock" else block

    @override
    def faults(self, values: Values) -> Iterable[Fault]:
        yield from url_faults(self.fields, values)
        if values.get("base_url") == "":
            yield Fault("Coder needs a `base_url` for every type of provider.", ("base_url",))
        if len(values.get("api_keys", ())) > MOST_KEYS:
            yield Fault(f"Coder's gateway takes at most {MOST_KEYS} keys.", ("api_keys",))
        if values.get("settings.protocol") == "mantle" and not values["settings.region"]:
            yield Fault("The mantle protocol needs `settings.region`.", SETTINGS)
        if (arn := values.get("settings.role_arn")) and not re.fullmatch(r"arn:[^:]*:iam:[^:]*:[^:]*:role/.*", arn):
            yield Fault("`settings.role_arn` must read arn:aws:iam::ACCOUNT:role/NAME.", SETTINGS)

    @override
    def cautions(self, values: Values) -> Iterable[str]:
        if _lacks_models(values):
            yield "Coder cannot use it without `settings.model` and `settings.small_fast_model`."

    @override
    def needs(self, live: Live, section: Section, action: str) -> Iterable[Need]:
        return [Need("an owner", (Right("ai_provider", action),))]

    @override
    def write_needs(self, live: Live, change: Change) -> Iterable[Need]:
        if change.touches(*GUARDED):
            yield OWNER_OR_AUDITOR._replace(role="an owner's unrestricted token, to see whether Coder seeds it")

    @override
    def can_be_undone(self, live: Live, change: Change) -> bool:
        return bool(change.want) or not seed_of(live.server, change.item.key)

    def sees_all(self, live: Live) -> bool:
        return live.server.get_if_allowed(ROUTE) is not None

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [ROUTE]

    @override
    def read(self, live: Live, section: Section) -> list[Item]:
        if self.sees_all(live):
            return [self._parse(row) for row in live.server.rows(ROUTE)]
        # Enough for a model to name its provider. `needs` keeps this partial list from being planned.
        prefix = live.server.path(CHAT_CONFIG).removesuffix("/chats/config")
        rows = (row["provider"] for row in live.server.rows(f"{prefix}/users/me/ai-provider-keys"))
        return [
            Item(self, ("providers", row["name"]), {"type": row["type"], "enabled": row["enabled"]}, id=row["id"])
            for row in rows
            if not row.get("deleted")
        ]

    def _parse(self, row: Row) -> Item:
        values = {
            "type": row["type"],
            "display_name": row.get("display_name") or row["name"],
            "icon": row.get("icon") or "",
            "enabled": row["enabled"],
            "base_url": row.get("base_url") or "",
        }
        settings = row.get("settings") or {}
        if settings.get("_type") == "bedrock" or row["type"] == "bedrock":
            values["type"] = "bedrock"
            values |= {f"settings.{name}": settings.get(name) or default for name, default in BEDROCK.items()}
            values |= dict.fromkeys(AWS_KEYS, UNKNOWN)
        else:
            values["api_keys"] = sorted(key["masked"] for key in row.get("api_keys") or ())
        item = Item(self, ("providers", row["name"]), values, id=row["id"], facts=row)
        if row["type"] not in get_args(ProviderType):
            item.foreign, item.remarks = (
                True,
                (f"Its type, {row['type']}, is newer than this release. It is left alone.",),
            )
        return item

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
    def consequences(self, change: Change) -> Iterable[str]:
        if change.action == "delete":
            yield "Its keys are gone for good, and so are users' personal keys for it."
        elif change.touches("api_keys") and change.before.get("api_keys") and not change.fields["api_keys"].resend:
            yield "The pool is replaced: any stored key that is not one of these is deleted for good."
        if change.touches("settings.role_arn") and change.after["settings.role_arn"]:
            yield "The role's trust policy needs the external id that Coder shows in its dashboard."

    @override
    def credentials(self, values: Values) -> Iterable[Credential]:
        url = values["base_url"]
        if values["type"] == "bedrock":
            yield Credential("settings.access_key", "requests signed with its AWS credentials", url, stored=False)
        elif values.get("api_keys", True):
            yield Credential("api_keys", "its stored API keys", url)
        yield Credential("personal keys", "any personal keys that users stored for it", url)

    @override
    def refusals(self, change: Change) -> Iterable[str]:
        after = change.after
        if change.action == "update" and change.touches("type"):
            yield (
                f"Coder cannot change a provider's type from {change.before['type']} to {after['type']}. Declare a "
                "provider with a new name, point each model at it with `previously`, apply, then remove this one."
            )
        if change.touches("api_keys"):
            keys = [
                key if variables.unset(variables.names(key)) else variables.expand(key) for key in after["api_keys"]
            ]
            if len(set(keys)) < len(keys):
                yield "two of its `api_keys` are the same key, and Coder's gateway would refuse the whole provider."

    @override
    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        for change in changes:
            yield from map(change.item.problem, self._review(live, change))

    def _review(self, live: Live, change: Change) -> Iterator[str]:
        after = change.after
        yield from review_seeded(live.server, change)
        if change.touches(*SETTINGS) and _lacks_models(after) and not live.server.is_2_36():
            yield "Coder needs `settings.model` and `settings.small_fast_model`, unless `protocol` is mantle."
        anchors = ("settings.region", "settings.role_arn", *AWS_KEYS)
        if change.action == "create" and after["type"] == "bedrock" and not any(map(after.get, anchors)):
            yield "Coder needs `settings.region`, a role or an access key."
        if change.want and (sent := [name for name in AWS_KEYS if name in change.fields]):
            pair = [name for name in AWS_KEYS if name in change.want.values]
            unset = variables.unset(variables.names(*(after[name] for name in pair)))
            if unset and sent != pair:
                yield f"its AWS key is only partly set. Set {listed(unset)} too."

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.RETIRE_FOUNDATIONS if change.action == "delete" or change.disables else Stage.FOUNDATIONS

    def url(self, item: Item) -> str:
        return f"{ROUTE}/{segment(item.id)}"

    def _body(self, change: Change) -> Values:
        body = self.wire(change)
        secrets = {name.removeprefix("settings."): body.pop(name) for name in AWS_KEYS if name in body}
        if change.touches(*SETTINGS):
            # Coder replaces the whole object, so it carries every field, even one newer than this release.
            stored = (change.have.facts.get("settings") if change.have else None) or {}
            newer = {k: v for k, v in stored.items() if k != "external_id" and not k.startswith("resolved_")}
            ours = {name: change.after[f"settings.{name}"] for name in BEDROCK}
            body["settings"] = newer | {"_type": "bedrock", "_version": 1} | ours | secrets
        return {name: value for name, value in body.items() if name not in SETTINGS}

    @override
    def create(self, live: Live, change: Change) -> Item:
        body: Values = self._body(change) | {"name": change.item.key}
        return self._order_keys(live, live.send("POST", ROUTE, body), body.get("api_keys", []))

    @override
    def update(self, live: Live, change: Change) -> Item:
        assert change.have
        body, added = self._body(change), []
        if "api_keys" in body:
            pool = change.fields["api_keys"]
            stored = [] if pool.forced or pool.resend else list(change.have.facts["api_keys"])
            entries = []
            for key in body["api_keys"]:
                same = [row for row in stored if row["masked"] == mask(key) != mask("")]
                if len(same) == 1 and sum(mask(other) == mask(key) for other in body["api_keys"]) == 1:
                    entries.append({"id": same[0]["id"]})
                else:
                    added.append(key)
            body["api_keys"] = entries + [{"api_key": key} for key in added]
        return self._order_keys(live, live.send("PATCH", self.url(change.have), body), added)

    def _order_keys(self, live: Live, row: Row, added: list[str]) -> Item:
        """Keys added by one request fail over in random order. Adding each again fixes it, and the pool stays whole."""
        for key in added[1:]:
            same = [stored for stored in row["api_keys"] if stored["masked"] == mask(key)]
            if len(same) == 1:
                others = [{"id": stored["id"]} for stored in row["api_keys"] if stored is not same[0]]
                row = live.send("PATCH", self.url(self._parse(row)), {"api_keys": [*others, {"api_key": key}]})
        return self._parse(row)

    @override
    def delete(self, live: Live, item: Item) -> None:
        live.remove(self.url(item))


PROVIDERS = Providers()
