"""Turns a failed request into a message with the cause and the fix."""

from collections.abc import Iterable
from typing import Any

from reconciler.base.redact import redact
from reconciler.coder.answers import Answer
from reconciler.coder.wire import Silence

_MOST = 600
_FIXES = {
    401: "Run `coder login`, or put a new token in CODER_SESSION_TOKEN. An owner's token lasts 7 days by default.",
    404: "Coder also answers so if the token lacks a role or a scope; use one without scopes.",
    413: "Make the value smaller, or raise the limit of the proxy in front of Coder.",
    429: "Wait a minute and run again, or raise CODER_API_RATE_LIMIT on the server.",
}


def explain_silence(error: Silence, url: str, timeout: float, secrets: Iterable[str]) -> str:
    cause = redact(str(error), secrets)[:_MOST]
    if error.tls_failed:
        return (
            f"TLS with {url} failed: {cause}. For a private authority set CODER_CLIENT_TLS_CA_FILE; "
            "for mutual TLS set CODER_CLIENT_TLS_CERT_FILE and CODER_CLIENT_TLS_KEY_FILE."
        )
    if error.timed_out:
        return f"timed out: {url} did not answer in {timeout:g} seconds. Check the deployment, or raise --timeout."
    if error.unsent:
        return f"cannot connect to {url}: {cause}. Check CODER_URL and the network."
    fix = "Run again. If it keeps happening, check any proxy in front of Coder."
    return f"the connection to {url} was dropped before an answer came ({cause}). {fix}"


def explain_answer(response: Answer, body: Any, secrets: Iterable[str]) -> str:
    """`body` is the parsed answer, or None. Text that is not Coder's own error body is never quoted."""
    status = response.status
    if 300 <= status < 400:
        place = redact(response.headers.get("location", "nowhere"), secrets)[:200]
        text = (
            f"a redirect ({status}) to {place}, which is never followed with a token. Set CODER_URL to the "
            "deployment's access URL; if a proxy wants a sign-in, give its header in CODER_HEADER."
        )
    elif not isinstance(body, dict) or "message" not in body:
        what = "HTML" if "html" in response.headers.get("content-type", "") else "something else"
        fix = "Check that Coder is up, and run again." if status >= 500 else "Check CODER_URL, and CODER_HEADER."
        text = f"{status} with {what} where Coder's JSON was expected, as from a proxy or a wrong URL. {fix}"
    else:
        checks = [f"{check.get('field')}: {check.get('detail')}" for check in body.get("validations") or ()]
        parts = filter(None, (str(part).strip() for part in (body["message"], body.get("detail", ""), *checks)))
        said = redact(" ".join(part if part[-1] in ".!?:" else f"{part}." for part in parts), secrets)
        fix = _FIXES.get(status, "See Coder's log, and run again." if status >= 500 else "")
        text = f"{status}: {' '.join(said.split())[:_MOST]} {fix}".strip()
    request_id = response.headers.get("x-coder-request-id")
    return f"answered {text}" + (f" (request id {request_id[:64]})" if request_id else "")
