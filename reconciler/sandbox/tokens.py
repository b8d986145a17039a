"""Session tokens: making them, and finding whose a request carries."""

import re
import secrets
import string
from datetime import UTC, datetime

from reconciler.sandbox.state import State, User, timestamp
from reconciler.sandbox.wire import Refusal, Request

_NAME = "coder_session_token"


def new_token() -> str:
    characters = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(32))
    return f"{characters[:10]}-{characters[10:]}"


def token_id(token: str) -> str:
    return token.partition("-")[0]


def presented(request: Request) -> str:
    cookie = re.search(rf"(?:^|;\s*){_NAME}=([^;]+)", request.headers.get("Cookie", ""))
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    places = (
        cookie and cookie[1],
        request.query.get(_NAME),
        request.headers.get("Coder-Session-Token"),
        scheme.lower() == "bearer" and bearer,
        request.query.get("access_token"),
    )
    return next((token for token in places if token), "")


def holder(state: State, request: Request) -> User | None:
    """Whose token this is, expired or not."""
    token = presented(request)
    user = state.users_by_token_id.get(token_id(token))
    return user if user and user.token == token else None


def authenticate(state: State, request: Request) -> User:
    token = presented(request)
    user = state.users_by_token_id.get(token_id(token))
    if not token:
        detail = f'Cookie "{_NAME}" or query parameter must be provided.'
    elif [len(part) for part in token.split("-")] != [10, 22]:
        detail = "Invalid API key format: expected an id of 10 characters and a secret of 22"
    elif user is None:
        detail = "API key is invalid."
    elif user.token != token:
        detail = "API key secret is invalid."
    elif user.token_expiry <= datetime.now(UTC):
        detail = f'API key expired at "{timestamp(user.token_expiry)}".'
    else:
        return user
    raise Refusal(401, "You are signed out or your session has expired. Please sign in again to continue.", detail)
