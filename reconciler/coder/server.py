"""One look at a deployment: each read is made once, and what the server and token can do is asked, not assumed."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NotRequired, TypedDict, cast
from urllib.parse import quote

from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.base.threads import Memo, concurrently
from reconciler.coder import AUTHCHECK
from reconciler.coder.abilities import COMPUTER_USE, MCP_SERVERS, MODELS, Family, Need, Organization, Unsupported
from reconciler.coder.rows import lack, misfit
from reconciler.coder.text import DEFAULT_PROMPT_CAP
lazy from reconciler.coder.client import Client

Row = dict[str, Any]


class OrganizationRow(TypedDict):
    id: str
    name: str
    is_default: bool


class UserRow(TypedDict):
    id: str
    username: str
    organization_ids: list[str]


class BuildInfo(TypedDict):
    deployment_id: NotRequired[str]


@cache
def segment(text: str) -> str:
    """Text as one segment of a URL's path."""
    return quote(text, safe="").replace(".", "%2E")


def lacks_route(error: CoderError) -> bool:
    """Under /chats, Coder takes an unknown word for a chat's id."""
    return (error.status, error.reason) == (404, "Route not found.") or (
        error.status == 400 and error.reason.startswith("Invalid UUID")
    )


class Server:
    def __init__(self, client: Client, routes: Memo | None = None) -> None:
        self.client = client
        self._routes = routes or Memo()
        self._reads = Memo()

    def again(self) -> Server:
        """A new look, for after something may have changed."""
        return Server(self.client, self._routes)

    def get(self, path: str) -> Any:
        return self._reads.once(path, lambda: self.client.request("GET", path))

    def prefetch(self, paths: Iterable[str]) -> None:
        """Gets the paths side by side. `get` then returns each answer, or raises each error."""

        def attempt(path: str) -> None:
            try:
                self.get(path)
            except CoderError as error:
                if not error.status:
                    raise  # the rest would wait as long, and fail too

        concurrently(attempt, [path for path in paths if path not in self._reads])

    def get_if_allowed(self, path: str) -> Any:
        """None where the token or the licence is refused."""
        try:
            return self.get(path)
        except CoderError as error:
            if error.status != 403:
                raise
            return None

    def get_feature(self, path: str, needs: str) -> Any:
        """Reads a route that some servers lack, or keep behind an experiment."""
        try:
            return self.get(path)
        except CoderError as error:
            if lacks_route(error):
                raise self.unsupported(needs) from None
            if error.status == 403 and "experiment" in error.reason:
                raise Unsupported(f"needs an experiment that is off (CODER_EXPERIMENTS): {error.reason}") from None
            raise

    def rows(self, path: str, key: str = "") -> list[Row]:
        """A list, bare or under `key`. Anything else is an error, never an empty list."""
        answer = self.get(path)
        rows = answer.get(key) if isinstance(answer, dict) else answer
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise CoderError(f"GET {path} did not answer with a list, as Coder {self.client.version} should.")
        return rows

    def shaped[T](self, shape: type[T], row: Any, what: str) -> T:
        """The row itself, if it has what the TypedDict says. `what` is such as "a model"."""
        if missing := misfit(shape, row):
            raise self._misshapen(what, missing)
        return cast(T, row)

    def shaped_rows[T](self, shape: type[T], path: str, what: str, key: str = "") -> list[T]:
        return [self.shaped(shape, row, what) for row in self.rows(path, key)]

    def field[T](self, row: Any, name: str, kind: type[T], what: str) -> T:
        """Like `shaped`, for a field whose name is not fixed."""
        if type(row) is not dict or type(row.get(name)) is not kind:
            raise self._misshapen(what, lack(row, name, kind))
        return cast(T, row[name])

    def _misshapen(self, what: str, missing: str) -> CoderError:
        return CoderError(
            f"Coder {self.client.version} gave {what} without {missing}, which this release needs. Upgrade reconciler."
        )

    def unsupported(self, needs: str) -> Unsupported:
        return Unsupported(f"needs {needs}, and this is Coder {self.client.version}.")

    def me(self) -> UserRow:
        return self.shaped(UserRow, self.get("/api/v2/users/me"), "the token's user")

    def deployment_id(self) -> str:
        return self.shaped(BuildInfo, self.get("/api/v2/buildinfo"), "its build").get("deployment_id") or ""

    def has_experiment(self, name: str) -> bool:
        return name in self.get("/api/v2/experiments")

    def deployment_config(self) -> Row:
        """Empty for a token that may not read it."""
        return self.get_if_allowed("/api/v2/deployment/config") or {}

    def prompt_cap(self) -> int:
        settings = self.deployment_config()
        chat = ((settings.get("config") or {}).get("ai") or {}).get("chat") or {}
        flags = (
            row.get("value") for row in settings.get("options") or () if row.get("flag") == "chat-max-prompt-bytes"
        )
        return int(chat.get("max_prompt_bytes") or next(flags, None) or DEFAULT_PROMPT_CAP)

    def organizations(self) -> list[Organization]:
        """Those that the token may read, the default one first."""
        rows = self.shaped_rows(OrganizationRow, "/api/v2/organizations", "an organization")
        found = [Organization(row["id"], row["name"], row["is_default"]) for row in rows]
        return sorted(found, key=lambda organization: (not organization.is_default, organization.name.lower()))

    def route(self, family: Family) -> str | None:
        return self._routes.once(family, lambda: self._probe(family))

    def route_or_oldest(self, family: Family) -> str:
        """For a read that should get Coder's own answer where the route is missing or switched off."""
        return self.route(family) or family.paths[-1]

    def probes(self, family: Family) -> list[str]:
        """The paths that `route` has yet to get, so that they can go out with other reads."""
        return [] if family in self._routes else list(family.probes("default").values())

    def per_organization(self, family: Family) -> bool:
        return "{org}" in (self.route(family) or "")

    def is_2_36(self) -> bool:
        """For rules that came with 2.37 and have no route of their own to probe."""
        return self._routes.once("2.36", lambda: not any(concurrently(self.per_organization, (MODELS, MCP_SERVERS))))

    def is_before(self, major: int, minor: int) -> bool:
        """For what no read can show. A build that gives no release is taken to be new."""
        release = re.match(r"v([1-9]\d*)\.(\d+)\.", self.client.version)
        return release is not None and (int(release[1]), int(release[2])) < (major, minor)

    def overrides_computer_use(self) -> bool:
        """Whether an organization's `computer_use` override has replaced the deployment's setting."""
        return self.route(COMPUTER_USE) is None and self.per_organization(MODELS)

    def path(self, family: Family, organization: Organization | None = None) -> str:
        route = self.route(family)
        if route is None:
            raise ReconcilerError(
                f"{self.client.url} has no route for {family.name} (404). It says it is Coder {self.client.version}; "
                "2.36 or later is needed."
            )
        if organization is None:
            return route
        if "{org}" not in route and not organization.is_default:
            raise self.unsupported(f"Coder 2.37 or later for {family.name} outside the default organization")
        return route.format(org=segment(organization.in_path))

    def _probe(self, family: Family, organization: str = "default") -> str | None:
        paths = family.probes(organization)
        self.prefetch(paths.values())
        for route, path in paths.items():
            try:
                self.get(path)
            except CoderError as error:
                if lacks_route(error):
                    continue
                if error.status == 404 and "{org}" in route:
                    # An organization is checked before its routes, so this says nothing yet. Try one we can read.
                    own = self.organizations()
                    if organization == "default" and own and not own[0].is_default:
                        return self._probe(family, segment(own[0].id))
                    raise
                if error.status not in (403, 404) or not error.reason:
                    raise
            return route
        return None

    def unmet(self, needs: Iterable[Need]) -> set[Need]:
        """Those that the token's roles and scopes do not meet, in one request."""
        wanted = set(needs)
        rights = sorted({right for need in wanted for right in (*need.rights, need.instead) if right})
        if not rights:
            return set()
        checks = {
            str(index): {
                "object": {"resource_type": resource} | ({"organization_id": organization} if organization else {}),
                "action": action,
            }
            for index, (resource, action, organization) in enumerate(rights)
        }
        answer = self.client.request("POST", AUTHCHECK, {"checks": checks})
        granted = {right for index, right in enumerate(rights) if answer.get(str(index)) is True}
        return {need for need in wanted if need.instead not in granted and not granted.issuperset(need.rights)}
