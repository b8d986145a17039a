"""An organization's MCP servers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import override

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.base.words import listed
from reconciler.coder import abilities
from reconciler.coder.abilities import OWNER, Need, Right
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row
from reconciler.coder.text import trim
from reconciler.kinds.access import ACCESS
from reconciler.kinds.checks import malformed_urls
from reconciler.kinds.mcp_servers import oauth
from reconciler.kinds.mcp_servers.oauth import REGISTRATION, lacks_client
from reconciler.kinds.mcp_servers.row import ServerRow
from reconciler.kinds.mcp_servers.spec import (
    AUTH_FIELDS,
    CHOICES,
    NEEDED_SECRET,
    OAUTH_CLIENT,
    OAUTH_EXTRAS,
    RESOURCE,
    SIGNING_SECRET,
    McpServerSpec,
)
from reconciler.kinds.newer import lost_with, marked, outside
from reconciler.kinds.prompts import still_named
from reconciler.kinds.shareable import Shareable
from reconciler.resources.change import Change
from reconciler.resources.fields import NAMES, TREE, Verdict
from reconciler.resources.finding import Finding, kept_credential, lasting, note, refusal
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Credential, Use
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.secrets import Headers, Secret
from reconciler.resources.shape import Section, Values
from reconciler.resources.urls import Url, WithVariables, is_web_url, origin

DISCOVERY_SECONDS = 200
SIGN_IN_AGAIN = "Every user must sign in to this server again."
TOKENS_KEPT = "Coder 2.36 does not make users sign in again: their tokens are used with the new settings."
TOOL_LISTS = ("tool_allow_list", "tool_deny_list")
STORED_FLAGS = {
    "api_key_value": "has_api_key",
    "custom_headers": "has_custom_headers",
    "oauth2_client_secret": "has_oauth2_secret",
    SIGNING_SECRET: "has_signing_secret",
}
_CHOICES = CHOICES | {REGISTRATION: ("dynamic",)}
ENDS_SIGN_INS = ("url", "auth_type", "oauth2_client_id", "oauth2_token_url", "oauth2_revocation_url", RESOURCE)
SHOWN_BY = {SIGNING_SECRET: "has_signing_secret", RESOURCE: REGISTRATION}
"""Fields that an older Coder drops without a word, each with what a newer one has in every server's row."""


def _ends_sign_ins(change: Change) -> bool:
    return change.before.get("auth_type") == "oauth2" and (change.action == "delete" or change.touches(*ENDS_SIGN_INS))


class BySlug(Naming):
    @override
    def rename_hints(self, changes: Sequence[Change]) -> Iterator[tuple[Change, str]]:
        going = {change.before.get("url"): change.item.key for change in changes if change.action == "delete"}
        for change in changes:
            if change.action == "create" and (old := going.get(change.after["url"])):
                yield change, f"If this renames {old}, keep its sign-ins and access with `previously: {old}`."

    @override
    def _placed(self, found: Found, declared: Declared) -> Found:
        """The secret of a client that Coder registered is nobody's to restore. It counts once a file gives a client."""
        if (
            REGISTRATION in found.values
            and REGISTRATION not in declared.values
            and "oauth2_client_id" in declared.values
        ):
            found = replace(found, values=found.values | {"oauth2_client_secret": found.facts["has_oauth2_secret"]})
        return super()._placed(found, declared)


class McpServers(Shareable):
    path = (ORGANIZATIONS, "*", "mcp_servers", "*")
    description = "The organization's MCP servers, by slug."
    spec = McpServerSpec
    fields = {
        "url": Url("url"),
        "api_key_value": Secret("api_key"),
        "custom_headers": Headers("token"),
        "oauth2_client_id": WithVariables("client_id"),
        "oauth2_client_secret": Secret("client_secret"),
        "oauth2_auth_url": Url("auth_url"),
        "oauth2_token_url": Url("token_url"),
        "oauth2_revocation_url": Url("revocation_url"),
        RESOURCE: oauth.ResourceUrl("resource"),
        SIGNING_SECRET: Secret("signing_secret"),
        "tool_allow_list": NAMES,
        "tool_deny_list": NAMES,
        ACCESS: TREE,
    }
    key_field = "slug"
    family = abilities.MCP_SERVERS
    families = (family,)
    resource = "mcp_server_config"
    audit_key = "slug"
    naming = BySlug(trim)

    @override
    def declared(self, key: str, spec: McpServerSpec) -> Values:
        values = {"slug": trim(key), "display_name": trim(key)} | super().declared(key, spec)
        if spec.oauth2_client_id is not None:  # with discovery, these are the server's to fill in
            values |= {name: "" for name in OAUTH_EXTRAS if name not in values}
        return values

    @override
    def defaults(self, key: str, values: Values) -> Values:
        extras = dict.fromkeys(OAUTH_EXTRAS, "") if "oauth2_client_id" in values else {}
        return self._spec_defaults | extras | {"slug": key, "display_name": key}

    @override
    def exported(self, values: Values) -> Values:
        # A client that Coder registered is its own. With no client yet, only its discovery would give one.
        coders = AUTH_FIELDS["oauth2"] if lacks_client(values) else oauth.CLIENT if REGISTRATION in values else ()
        return {
            name: values[name] for name in ("slug", *self.spec.spec_fields) if name in values and name not in coders
        }

    @override
    def applies(self, name: str, values: Values) -> bool:
        if name == REGISTRATION:
            return bool(values["auth_type"] == "oauth2")
        return name in AUTH_FIELDS.get(values["auth_type"], ()) or not any(
            name in names for names in AUTH_FIELDS.values()
        )

    @override
    def wanted(self, live: Live, section: Section, declared: Sequence[Declared]) -> Sequence[Declared]:
        def without_coders(item: Declared) -> Declared:
            have = live.find(self, item.address)
            return replace(item, values=oauth.left_to_coder(item.values, have.values if have else {}))

        items = super().wanted(live, section, declared)
        return [without_coders(item) if REGISTRATION in item.values else item for item in items]

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        values = item.values
        yield from malformed_urls(item)
        for name in ("slug", "display_name", "url"):
            if not values[name]:
                yield refusal(f"Its `{name}` is empty.", name)
        if values["url"] and not is_web_url(values["url"]):
            yield refusal("Coder can reach only an http or https `url`.", "url")
        if values.get("api_key_header") == "":
            yield refusal("Its `api_key_header` is empty, so no key is sent.", "api_key_header")
        if not lacks_client(values) and (empty := [name for name in OAUTH_CLIENT if values.get(name) == ""]):
            yield refusal(f"Its OAuth client lacks {listed(empty)}.", *empty)
        if (revocation := values.get("oauth2_revocation_url")) and not re.fullmatch(
            r"https://.*|http://(localhost|127(\.(1?\d?\d|2[0-4]\d|25[0-5])){3}|\[::1\])(:\d+)?", origin(revocation)
        ):
            yield refusal("Coder needs https for `oauth2_revocation_url`.", "oauth2_revocation_url")
        if both := [tool for tool in values["tool_deny_list"] if tool in values["tool_allow_list"]]:
            yield refusal(
                f"{listed(both)} is in both tool lists, and so is exposed: Coder ignores the deny list when an allow "
                "list is set. Take it out of `tool_allow_list`.",
                *TOOL_LISTS,
            )
        elif all(values[name] for name in TOOL_LISTS):
            yield note("Coder ignores `tool_deny_list` while `tool_allow_list` is set.")
        if starred := [tool for name in TOOL_LISTS for tool in values[name] if "*" in tool]:
            yield note(f"Coder matches tool names exactly, so {listed(starred)} is no wildcard.")
        if (resource := values.get(RESOURCE)) and re.search("#|^[^/]*//[^/]*@", resource):
            yield refusal(f"Coder takes no fragment or user part in `{RESOURCE}`.", RESOURCE)
        if values.get(SIGNING_SECRET) and not values["forward_coder_headers"]:
            yield note(f"Coder uses `{SIGNING_SECRET}` only with `forward_coder_headers: true`.")
        if isinstance(item, Declared) and not values["enabled"]:
            yield from still_named(item.key, item.address, outlook, "is disabled")

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        need, *others = super().needs(live, use)
        if change := use.change:
            forwards = "user_oidc" in (change.before.get("auth_type"), change.after.get("auth_type"))
            if forwards and change.fields.keys() - {ACCESS}:
                others.append(OWNER._replace(role="an owner, because of `auth_type: user_oidc`"))
        elif self.has_access_lists(live):
            # Coder lists every server only to those who may update them, or who may read the audit log.
            organization = live.organization(use.section.address).id
            update = Right(self.resource, "update", organization)
            need = need._replace(rights=(*need.rights, update), instead=Right("audit_log", "read", organization))
        return [need, *others]

    @override
    def unset(self, values: Values) -> Values:
        return super().unset(values) | dict.fromkeys((*OAUTH_CLIENT, *oauth.ADVERTISED), "")

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        rows = live.server.rows(self.list_url(live, section.address))
        if any(row.get("transport") == "" for row in rows):
            raise CoderError("Coder blanked the list of MCP servers, so this token has only a partial view of it.")
        return sorted((self.parse(live, section, row) for row in rows), key=lambda item: item.key)

    @override
    def parse(self, live: Live, section: Section, row: Row) -> Found:
        server = live.server.shaped(ServerRow, row, "an MCP server")
        values: Values = {"slug": server["slug"], "display_name": server["display_name"], "url": server["url"]}
        values |= {name: server.get(name) or type(default)() for name, default in self._spec_defaults.items()}
        values |= {name: list(dict.fromkeys(values[name])) for name in TOOL_LISTS}
        # Fields of another auth type may be stored too. Coder does not use them.
        for name in (*AUTH_FIELDS.get(server["auth_type"], ()), SIGNING_SECRET):
            if name != RESOURCE or name in server or REGISTRATION in server:
                values[name] = bool(server.get(STORED_FLAGS[name])) if name in STORED_FLAGS else server.get(name) or ""
        if server["auth_type"] == "oauth2" and server.get(REGISTRATION) not in (None, "", "manual"):
            values |= {REGISTRATION: server.get(REGISTRATION), "oauth2_client_secret": False}
        item = Found(self, (*section.address, server["slug"]), values, id=server["id"], facts=server)
        return marked(item, fields=beyond(server, names_of(ServerRow)), values=outside(values, _CHOICES))

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from (*super().consequences(change, outlook), *lost_with(change), *oauth.consequences(change))
        before, after = change.before, change.after
        if change.action == "delete":
            keyless = before.get("auth_type", "none") == "none" and not before.get(SIGNING_SECRET)
            yield note("It leaves every chat" + ("." if keyless else ", and its credentials are lost."))
            yield lasting("the choice of deleted MCP servers in existing chats")
            yield from still_named(change.item.key, change.address, outlook, "is deleted")
        elif change.action == "update":
            if _ends_sign_ins(change) and after["auth_type"] == "oauth2":
                keeps_tokens = isinstance(outlook, Live) and not self.has_access_lists(outlook)
                yield note(TOKENS_KEPT if keeps_tokens else SIGN_IN_AGAIN)
                yield from [kept_credential("users' OAuth tokens")] if keeps_tokens else ()
            if change.touches("auth_type") and AUTH_FIELDS[before["auth_type"]]:
                yield note(f"Its {before['auth_type']} credentials are deleted for good.")
            if change.touches("slug"):
                yield note(f"Its tools are renamed to {after['slug']}__<tool>.")
                yield from still_named(before["slug"], change.address, outlook, "is renamed")
            if change.touches("tool_allow_list") and not after["tool_allow_list"]:
                yield note("With no allow list, every tool that is not denied is offered.")
            undenied = [tool for tool in before["tool_deny_list"] if tool not in after["tool_deny_list"]]
            if undenied and not after["tool_allow_list"]:
                yield note(f"Agents are now offered {listed(undenied)}.")
        if _ends_sign_ins(change):
            yield lasting("users' sign-ins to OAuth servers")

    @override
    def credentials(self, values: Values) -> Iterable[Credential]:
        url, auth_type = values["url"], values["auth_type"]
        if values.get(SIGNING_SECRET):
            yield Credential(SIGNING_SECRET, "requests signed with its signing secret", url)
        if auth_type == "api_key" and values.get("api_key_value", True):
            yield Credential("api_key_value", "its stored API key", url)
        elif auth_type == "custom_headers" and values.get("custom_headers", True):
            yield Credential("custom_headers", "its stored headers", url)
        elif auth_type == "user_oidc":
            yield Credential("user_oidc", "every user's OIDC token", url, stored=False)
        elif auth_type == "oauth2":
            yield Credential("oauth2", "users' OAuth tokens", url, stored=False)
            for endpoint in filter(None, map(values.get, ("oauth2_token_url", "oauth2_revocation_url"))):
                yield Credential("oauth2", "users' OAuth tokens", endpoint)
                if values.get("oauth2_client_secret", True):
                    yield Credential("oauth2_client_secret", "its stored client secret", endpoint)
            for endpoint in filter(None, map(values.get, ("oauth2_auth_url", "oauth2_token_url"))):
                yield Credential("oauth2_client_id", "", endpoint)

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        yield from super().review(change, live)
        for name, sign in SHOWN_BY.items():
            if change.touches(name) and change.after[name] and not self._shows(live, change, sign):
                yield refusal(self._would_drop(live, change, name))
        # Coder checks none of this on an update, and would store a server that cannot sign in.
        if not change.want or not change.touches("auth_type"):
            return
        secret = NEEDED_SECRET.get(change.after["auth_type"])
        if secret and not change.want.values.get(secret):
            yield refusal(f"Coder has no secret for it. Give `{secret}`, with a ${{RECONCILER_NAME}} variable.")
        if change.have and lacks_client(change.want.values) and REGISTRATION not in change.have.facts:
            yield refusal(
                f"Coder discovers OAuth settings only for a new server. Give {listed(OAUTH_CLIENT)}, or remove "
                "the server, apply, and add it again."
            )

    def _shows(self, live: Live, change: Change, sign: str) -> bool:
        """Any server's row tells. With none, only a Coder of the newest generation is known to have the field."""
        others = live.items(change.item.section).values()
        return any(sign in item.facts for item in others) if others else live.server.overrides_computer_use()

    def _would_drop(self, live: Live, change: Change, name: str) -> str:
        coder = f"Coder {live.server.client.version}"
        if live.items(change.item.section) or live.server.is_before(2, 38):
            return f"`{name}` needs a newer Coder: {coder} would drop it."
        return (
            f"{coder} may drop `{name}`, and only an existing server shows whether it does. Apply without it and with "
            "`enabled: false` first, then add it."
        )

    @override
    def body(self, live: Live, change: Change) -> Values:
        manual = {REGISTRATION: "manual"} if REGISTRATION in change.before and oauth.takes_over(change) else {}
        return super().body(live, change) | manual

    @override
    def send(self, live: Live, change: Change, method: str, url: str, body: Values) -> Row:
        row: Row = live.send(method, url, body, patience=DISCOVERY_SECONDS if oauth.registers(change) else 0)
        if not (change.want and oauth.registers(change)):
            return row
        item = self.parse(live, change.item.section, row)
        if lacks_client(item.values):
            raise ReconcilerError(f"Coder {live.server.client.version} stored it, but registered no OAuth client.")
        # Discovery replaces what the request did not change, also where the file gives it.
        given = ((name, self.field(name), change.want.values.get(name)) for name in oauth.ADVERTISED)
        again = {
            name: field.wire(written)
            for name, field, written in given
            if written is not None and field.compare(item.values.get(name), written) is Verdict.DIFFERENT
        }
        return live.send("PATCH", self.url(live, item), again, guarded=False) if again else row


MCP_SERVERS = McpServers()
