"""Users and their tokens."""

from reconciler.sandbox import tokens, views
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import timestamp
from reconciler.sandbox.wire import Json, not_found

routes = Routes()


@routes.on("GET", f"{V2}/users/{{user}}")
def read(call: Call) -> Json:
    return views.full_user(call.subject)


@routes.on("GET", f"{V2}/users/{{user}}/keys/{{key}}")
def read_key(call: Call) -> Json:
    user = call.subject
    if call.params["key"] != tokens.token_id(user.token) or not (user is call.user or "owner" in call.user.roles):
        raise not_found()
    return {
        "id": call.params["key"],
        "user_id": user.id,
        "login_type": "token",
        "token_name": "sandbox",
        "scopes": ["coder:all"],
        "allow_list": ["*:*"],
        "expires_at": timestamp(user.token_expiry),
        **user.times(),
    }
