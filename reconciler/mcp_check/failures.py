"""Turns a failed session into a message with the cause and the fix, and with no secret."""

import re

import httpx2
from mcp import MCPError
from mcp.types import PARSE_ERROR
from pydantic import ValidationError

from reconciler.base.errors import ReconcilerError
from reconciler.mcp_check.endpoint import Endpoint
from reconciler.resources.urls import origin

_MOST = 300
_CHECK_ADDRESS = "Check `url` and `transport`."


def explain_status(status: int, endpoint: Endpoint) -> str:
    if status in (401, 403) and endpoint.lent:
        return f"It answered {status}. Check that the token from --token-from is for this server, and has not expired."
    if status in (401, 403):
        return f"It answered {status}. Check `auth_type` and the secret."
    return f"It answered {status}. {_CHECK_ADDRESS if status < 500 and status != 429 else 'Run again later.'}"


def explain_redirect(target: str, endpoint: Endpoint) -> str:
    where = _quoted(target, endpoint)
    return f"It redirects to an address on {where}, which was not followed. If that is right, put the address in `url`."


def explain_timeout(seconds: float, awaits_endpoint: bool = False) -> str:
    if awaits_endpoint:
        return (
            f"Its event stream named no message endpoint on its own origin in {seconds:g} seconds. "
            f"One on another origin is never used. {_CHECK_ADDRESS}"
        )
    return f"It did not list its tools in {seconds:g} seconds. Check the server, or raise --timeout."


def innermost(error: BaseException) -> BaseException:
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def explain_error(error: BaseException, endpoint: Endpoint, timeout: float) -> str:
    error = innermost(error)
    if isinstance(error, ReconcilerError):
        return str(error)
    if isinstance(error, httpx2.TimeoutException):
        return explain_timeout(timeout)
    if isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
        return f"Cannot connect: {_quoted(str(error), endpoint)}. Check `url` and the network."
    # Parsers quote their input cut short or escaped, and then a secret in it is no longer recognised.
    if isinstance(error, ValidationError | httpx2.SSEError) or getattr(error, "code", None) == PARSE_ERROR:
        return f"Its answer is not valid MCP. {_CHECK_ADDRESS}"
    if isinstance(error, MCPError):
        return f"The session failed: {_quoted(error.message, endpoint)}. {_CHECK_ADDRESS}"
    return f"The session failed with {type(error).__name__}. {_CHECK_ADDRESS}"


def _quoted(text: str, endpoint: Endpoint) -> str:
    """A URL is cut to its origin, since its path may hold a secret in any encoding."""
    text = re.sub(r"(?i)https?://\S+", lambda url: origin(url[0]), endpoint.hide(text))
    return " ".join(text.split())[:_MOST].rstrip(".")
