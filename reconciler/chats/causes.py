"""Why a chat got no answer, and which field of the file to look at."""

import re
from typing import NamedTuple

from reconciler.base.address import format_address
from reconciler.base.errors import CoderError
from reconciler.base.secret_forms import HIDDEN, is_token_like
from reconciler.chats.conversation import Transcript
from reconciler.chats.suite import Route


class Diagnosis(NamedTuple):
    """`cause` is a fixed word for programs. `said` is what Coder and the provider said, so it may hold a secret."""

    cause: str
    message: str
    look_at: tuple[str, ...] = ()
    said: str = ""


# By Coder's `kind` of error: what happened, and whether the key, the URL, the model's id or its options may be why.
_KINDS = {
    "auth": ("The provider refused the key.", ("key",)),
    "missing_key": ("The provider has no key that Coder can use.", ("key",)),
    "config": ("The model or its provider is set up wrongly.", ("id", "url")),
    "provider_disabled": ("The provider is disabled.", ("enabled",)),
    "usage_limit": ("A quota or budget is used up, at the provider or for this user in Coder.", ()),
    "rate_limit": ("The provider's rate limit was reached.", ()),
    "overloaded": ("The provider is overloaded.", ()),
    "timeout": ("The provider did not answer.", ("url",)),
    "stream_silence_timeout": ("The provider stopped in the middle of its answer.", ("url",)),
    "content_filter": ("The provider's content filter refused the chat.", ()),
    "hook_denied": ("A hook of this deployment refused the chat.", ()),
    "hook_dispatch_failed": ("A hook of this deployment could not be reached.", ()),
}
_STATUSES = {
    404: ("not_found", "The provider has no model with this id, or its URL has the wrong path.", ("id", "url")),
    400: ("bad_request", "The provider refused the request, as it does for a wrong id or option.", ("id", "options")),
}


def find_fault(transcript: Transcript, route: Route) -> Diagnosis | None:
    def fault(cause: str, message: str, suspects: tuple[str, ...], said: str = "") -> Diagnosis:
        return Diagnosis(cause, message, tuple(_field(suspect, route) for suspect in suspects), said)

    answered = transcript.reply or transcript.calls
    if (error := transcript.error) is not None:
        kind, status = str(error.get("kind")), error.get("status_code") or 0
        # A provider that refuses a key is apt to quote it, in a form that nothing could recognise.
        parts = (error.get("message"), None if kind == "auth" else error.get("detail"), status and f"(HTTP {status})")
        said = _without_keys(" ".join(str(part) for part in parts if part))
        if kind in _KINDS:
            return fault(kind, *_KINDS[kind], said)
        return fault(*_STATUSES.get(status, ("error", "The chat failed.", ("url", "id"))), said)
    if transcript.timed_out:
        waited = f"after {transcript.seconds:.0f} s, so it was interrupted"
        if answered:
            return fault("unfinished", f"The agent was still at work {waited}. Ask less, or use `test --timeout`.", ())
        if route.provider.lacks_key:
            return fault("missing_key", f"The chat had no answer {waited}. The provider has no key.", ("key",))
        likely = "Most likely Coder cannot reach the provider, and keeps trying. If it is slow, use `test --timeout`."
        return fault("no_answer", f"The chat had no answer {waited}. {likely}", ("url",))
    if transcript.model_id not in (None, route.model.id):
        return fault("other_model", "Coder gave the chat to another model.", ())
    if not answered:
        return fault(
            "empty_reply", "The reply was empty. A low limit on output tokens can do that.", ("options", "url")
        )
    return None


def refusal_fault(error: CoderError, route: Route) -> Diagnosis:
    if error.status == 400 and route.provider.lacks_key:
        return Diagnosis("missing_key", "The provider has no key.", (_field("key", route),), str(error))
    return Diagnosis("request", "A request to Coder failed.", said=str(error))


def _field(suspect: str, route: Route) -> str:
    provider = ("providers", route.provider.name)
    fields = {
        "key": (*provider, "settings" if route.provider.type == "bedrock" else "api_keys"),
        "url": (*provider, "base_url"),
        "enabled": (*provider, "enabled"),
        "id": (*route.model.address, "model"),
        "options": (*route.model.address, "model_config"),
    }
    return format_address(fields[suspect])


def _without_keys(text: str) -> str:
    """A key that was set in the dashboard is in no variable, so any word that looks like one goes."""
    return re.sub(r"[\w+=/-]+", lambda word: HIDDEN if is_token_like(word[0]) else word[0], text)
