"""Dashboard edits that many of these tests start from."""

import pytest

from reconciler.base.errors import CoderError

V2 = "/api/v2"
EXPERIMENTAL = "/api/experimental"
CODER = f"{V2}/organizations/coder"
PAYMENTS = f"{V2}/organizations/payments"
PROVIDERS = f"{V2}/ai/providers"
PROMPT = f"{V2}/chats/config/system-prompt"
RETENTION = f"{V2}/chats/config/retention-days"


def add_provider(box, name="claude", **fields):
    body = {"name": name, "type": "anthropic", "base_url": "https://llm.example.com", "enabled": True}
    return box.call("POST", PROVIDERS, body | fields)


def add_model(box, provider, model="big", path=f"{CODER}/chats/models", **fields):
    return box.call("POST", path, {"ai_provider_id": provider["id"], "model": model, "context_limit": 1000} | fields)


def add_server(box, slug="wiki", path=f"{CODER}/mcp-servers", **fields):
    body = {
        "slug": slug,
        "display_name": slug.title(),
        "url": f"https://{slug}.example.com/mcp",
        "transport": "streamable_http",
        "auth_type": "none",
        "availability": "default_on",
        "enabled": True,
    }
    return box.call("POST", path, body | fields)


def refusal(action, *args, **fields):
    with pytest.raises(CoderError) as caught:
        action(*args, **fields)
    return caught.value.status, caught.value.reason


def status(box, method, path, body=None, user="owner"):
    return box.http(method, path, body, user).status_code


def column(rows, key):
    return [row[key] for row in rows]
