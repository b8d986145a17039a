import pytest

from reconciler.base.errors import ReconcilerError
from tests.sandbox.helpers import CODER, EXPERIMENTAL, PAYMENTS, V2, add_model, add_provider, add_server, column, status


def test_from_2_36(start):
    box, config = start("2.36", ["payments"]), f"{EXPERIMENTAL}/chats/config"
    priced = {"cost": {"input_price_per_million_tokens": 3}}
    model = add_model(box, add_provider(box), path=f"{EXPERIMENTAL}/chats/model-configs", model_config=priced)
    server = add_server(box, path=f"{EXPERIMENTAL}/mcp/servers", auth_type="custom_headers", custom_headers={"A": "b"})
    box.call("PUT", f"{config}/model-override/general", {"model_config_id": model["id"]})
    box.call("PUT", f"{config}/template-allowlist", {"template_ids": [box.add_template("payments", "go")]})

    box.upgrade("2.37")

    [moved] = box.call("GET", f"{CODER}/chats/models", user="member")["models"]
    assert (moved["id"], moved["is_default"], "model_config" in moved) == (model["id"], True, False)
    assert column(box.call("GET", f"{CODER}/mcp-servers", user="member"), "id") == [server["id"]]
    assert box.mcp_secrets("coder", "wiki")["custom_headers"] == {"A": "b"}
    assert box.call("GET", f"{PAYMENTS}/mcp-servers") == []
    assert box.call("GET", f"{CODER}/chats/model-overrides") == {"overrides": []}
    assert [it["name"] for it in box.call("GET", f"{V2}/templates") if it["agents_allowed"]] == ["go"]
    assert status(box, "GET", f"{EXPERIMENTAL}/mcp/servers") == 404
    assert box.http("GET", f"{V2}/buildinfo").headers["X-Coder-Build-Version"].startswith("v2.37.")


def test_an_empty_allow_list_allows_everything(start):
    box = start("2.36")
    box.upgrade("2.39")

    assert column(box.call("GET", f"{V2}/templates"), "agents_allowed") == [True, True]


def test_no_downgrade(box):
    with pytest.raises(ReconcilerError, match="cannot be downgraded"):
        box.upgrade("2.37")
