"""The sandbox as tests and the demo use it."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from email.message import Message
from typing import Any, Self

from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.coder.text import DEFAULT_PROMPT_CAP
from reconciler.sandbox import api, conversation, provisioning, tokens
from reconciler.sandbox.faults import Fault, Faults
from reconciler.sandbox.newer import Plantings
from reconciler.sandbox.rate_limit import RateLimit
from reconciler.sandbox.releases import release_named
from reconciler.sandbox.routes import bedrock, chats, mcp_servers
from reconciler.sandbox.script import Script
from reconciler.sandbox.server import HOST, Listener
from reconciler.sandbox.state import State, User, new_id
from reconciler.sandbox.wire import Json, Request, Response, internal_error

type Rewrite = Callable[[str, str, Any], Any]

_BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


class Sandbox:
    """A Coder deployment in memory. It listens on 127.0.0.1 while its `with` block runs."""

    def __init__(
        self,
        version: str = "2.39",
        organizations: Iterable[str] = (),
        latency_ms: float = 0,
        port: int = 0,
        experiments: Iterable[str] = (),
        licensed: bool = True,
        model_acl_shape: str = "lists",
        skill_variant: str = "A",
        max_prompt_bytes: int | None = None,
        rate_limit: int | None = 512,
    ) -> None:
        release = release_named(version)
        provisioning.check_choice("model ACL shape", model_acl_shape, ("lists", "maps"))
        provisioning.check_choice("skill variant", skill_variant, ("A", "B", "C"))
        if max_prompt_bytes and not release.configurable_prompt_cap:
            raise ReconcilerError(f"Coder {version} has a fixed prompt cap. max_prompt_bytes needs 2.39 or later.")
        cap = max_prompt_bytes or DEFAULT_PROMPT_CAP
        self._state = State(release, tuple(experiments), licensed, model_acl_shape, skill_variant, cap)
        provisioning.install(self._state, organizations)

        self.latency_ms = latency_ms
        self.tokens = {user.name: user.token for user in self._state.users.values()}
        self.requests: list[Request] = []
        self._port = port
        self._lock = threading.RLock()
        self._faults = Faults()
        self._plantings = Plantings()
        self._rewrite: Rewrite | None = None
        self._rate_limit = RateLimit(rate_limit or 0)
        self._crash: BaseException | None = None

    def __enter__(self) -> Self:
        try:
            self._server = Listener(self._port, self._respond)
        except OSError as error:
            raise ReconcilerError(
                f"Cannot listen on {HOST}:{self._port}: {error.strerror}. Choose another port, or 0 for a free one."
            ) from error
        self._state.url = f"http://{HOST}:{self._server.port}"
        return self

    def __exit__(self, *exception: object) -> None:
        """Raises what a hook or a handler raised, which would otherwise be lost with its thread."""
        self._server.stop()
        if self._crash:
            raise self._crash

    @property
    def url(self) -> str:
        return self._state.url

    @property
    def version(self) -> str:
        return self._state.release.name

    def call(self, method: str, path: str, body: Any = None, user: str = "owner") -> Any:
        """A request from the dashboard: not in `requests`, and subject to no fault, latency or rate limit."""
        headers = Message()
        headers["User-Agent"] = _BROWSER
        raw = b"" if body is None else json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        request = Request.parse(method.upper(), path, headers, raw)
        response = self._handle(request, new_id(), user=provisioning.user_named(self._state, user))
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise ReconcilerError(f"{path} is not an API path. Start it with /api/v2 or /api/experimental.")
        result = response.parsed()
        if response.status >= 400:
            reason = result["message"] if result else ""
            raise CoderError(f"{method} {path} answered {response.status}: {result}", response.status, reason)
        return result

    def inject(self, fault: Fault) -> None:
        self._faults.add(fault)

    def clear_faults(self) -> None:
        self._faults.clear()

    def rewrite(self, hook: Rewrite | None) -> None:
        """Passes each JSON answer over HTTP, errors too, through `hook(method, path, body)`. None removes the hook.

        The hook returns the new body, or changes `body` in place and returns None. What is stored stays as it is, and
        `call` still shows it.
        """
        self._rewrite = hook

    def plant(self, target: Json | str, values: Mapping[str, Any]) -> None:
        """Stores fields or enum values that only a newer Coder would know.

        `target` is a row with an `id`, as `call` returned it, or the path of a setting. Keys may be dotted.

            box.plant(server, {"availability": "on_request", "timeout_seconds": 30})
            box.plant(model, {"model_config.provider_options.anthropic.speed": "fast"})
            box.plant("/api/v2/chats/config/advisor", {"max_output_tokens": 2**31})

        A value shows in every answer with its row, to `call` too, and an update may send it back. It is lost to a
        PATCH that names its top-level field without it, and to a PUT without it.
        """
        with self._lock:
            if isinstance(target, str):
                self._plantings.add(target, self.call("GET", target), values)
            else:
                self._plantings.add(target["id"], target, values)

    def script(self, model: Script | None) -> None:
        """Decides how the model answers each new chat. None goes back to the default model.

        `model` is given a `Turn`: its `model` id, `system_prompt`, `question`, `servers` and more. It returns a
        `Reply`, a string as the reply's text, or None to leave this chat to the default model.

            box.script(lambda turn: "Open a pull request." if "ship" in turn.question else None)
            box.script(lambda turn: Reply("Done.", [ToolCall("execute", {"command": "ls"})]))
            box.script(lambda turn: Reply(sub_agents=[Reply(calls=[ToolCall("execute")], delay=FOREVER)], delay=1))
            box.script(lambda turn: Reply(failure=Failure("rate_limit", 429, "Slow down.")))

        It runs while the chat is created and other requests wait, so give a `delay` and do not sleep.
        """
        self._state.script = model

    def chats(self) -> list[Json]:
        """Every user's chats as the API shows them, oldest first, with sub-agents and archived ones."""
        with self._lock:
            for chat in self._state.chats.values():
                conversation.catch_up(self._state, chat)
            return [chats.view(chat) for chat in self._state.chats.values()]

    def upgrade(self, version: str) -> None:
        with self._lock:
            provisioning.upgrade(self._state, release_named(version))

    def add_user(
        self, name: str, roles: Iterable[str] = (), org_roles: Mapping[str, str | Iterable[str]] | None = None
    ) -> str:
        with self._lock:
            self.tokens[name] = provisioning.add_user(self._state, name, roles, org_roles or {}).token
        return self.tokens[name]

    def add_group(self, org_name: str, name: str, members: Iterable[str] = ()) -> str:
        with self._lock:
            return provisioning.add_group(self._state, org_name, name, members).id

    def add_template(
        self, org_name: str, name: str, deprecated: bool = False, description: str = "", shared: bool = True
    ) -> str:
        with self._lock:
            return provisioning.add_template(self._state, org_name, name, deprecated, description, shared).id

    def seed_provider(self, name: str, type: str, base_url: str, keys: Iterable[str] = ()) -> None:
        with self._lock:
            provisioning.seed_provider(self._state, name, type, base_url, keys)

    def set_token_expiry(self, user: str, expiry: datetime) -> None:
        with self._lock:
            provisioning.user_named(self._state, user).token_expiry = expiry.astimezone(UTC)

    def provider_keys(self, name: str) -> list[str]:
        with self._lock:
            return [key.secret for key in self._state.providers_by_name[name].keys]

    def bedrock_secrets(self, name: str) -> dict[str, str]:
        with self._lock:
            settings = self._state.providers_by_name[name].settings or {}
            return {field: settings.get(field, "") for field in bedrock.SECRETS}

    def mcp_secrets(self, org_name: str, slug: str) -> Json:
        with self._lock:
            server = provisioning.organization_named(self._state, org_name).servers_by_slug[slug]
            return {
                field: server.fields[field] for field in mcp_servers.known(mcp_servers.SECRETS, self._state.release)
            }

    def _respond(self, request: Request) -> Response | None:
        user = tokens.holder(self._state, request)
        request.user = user.name if user else None
        self.requests.append(request)
        response: Response | None
        try:
            response = self._answer_with_faults(request, self._faults.take(request))
        except BaseException as error:  # pytest's own failures are not Exceptions
            self._crash = self._crash or error
            response = internal_error(f"sandbox: {type(error).__name__}").response()
        request.status = response.status if response else 0
        request.finished = time.monotonic()
        return response

    def _answer_with_faults(self, request: Request, faults: list[Fault]) -> Response | None:
        request_id = new_id()
        replacement = next((fault for fault in faults if fault.replaces_answer), None)
        response = None
        self._sleep(self.latency_ms / 1000)
        self._strike(request, [fault for fault in faults if not fault.after_commit])
        if replacement is None or replacement.after_commit:
            response = self._answer(request, request_id, [fault.ignore_field for fault in faults if fault.ignore_field])
        self._strike(request, [fault for fault in faults if fault.after_commit])
        if replacement:
            response = replacement.answer(request)
        if response is None:
            return None
        if not (replacement and isinstance(replacement.body, str)):  # a proxy's page has none of Coder's headers
            response.headers |= {"X-Coder-Build-Version": self._state.release.build, "X-Coder-Request-Id": request_id}
        for fault in faults:
            response.headers |= fault.headers
        return response

    def _answer(self, request: Request, request_id: str, ignored_fields: list[str]) -> Response:
        response, headers = self._rate_limit.admit(request, tokens.holder(self._state, request))
        if response is None:
            response = self._handle(request, request_id, ignored_fields)
        if self._rewrite and (body := response.parsed()) is not None:
            rewritten = self._rewrite(request.method, request.path, body)
            response = response.with_json(body if rewritten is None else rewritten)
        response.headers |= headers
        return response

    def _handle(
        self, request: Request, request_id: str, ignored_fields: Sequence[str] = (), user: User | None = None
    ) -> Response:
        with self._lock:
            return self._plantings.around(
                request, lambda known: api.answer(self._state, known, request_id, ignored_fields, user)
            )

    def _strike(self, request: Request, faults: list[Fault]) -> None:
        for fault in faults:
            if fault.hook:
                fault.hook(request)
            self._sleep(fault.delay)

    def _sleep(self, seconds: float) -> None:
        """Cut short when the sandbox stops."""
        if seconds > 0:
            self._server.stopping.wait(seconds)
