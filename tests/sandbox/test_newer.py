"""Making the sandbox answer as a Coder that nobody has seen yet."""

from tests.sandbox.helpers import CODER, PROVIDERS, RETENTION, V2, add_model, add_provider, add_server, status


def test_a_rewrite_changes_the_answer_and_not_the_row(box):
    box.rewrite(lambda method, path, body: {**body, "seen": f"{method} {path}"})
    assert box.http("GET", RETENTION).json() == {"retention_days": 30, "seen": f"GET {RETENTION}"}
    assert box.call("GET", RETENTION) == {"retention_days": 30}

    box.rewrite(lambda method, path, body: body.clear())
    assert box.http("GET", RETENTION).json() == {}
    assert status(box, "PUT", RETENTION, {"retention_days": 1}) == 204


def test_planted_values_survive_until_a_patch_names_another(box):
    server, planted = add_server(box), {"availability": "on_request", "timeout": 30}
    path = f"{CODER}/mcp-servers/{server['id']}"
    box.plant(server, planted)

    for body in ({"description": "New."}, planted):
        assert box.http("PATCH", path, body).json().items() >= planted.items()
    assert status(box, "PATCH", path, {"availability": "never"}) == 400
    assert box.call("GET", f"{CODER}/mcp-servers")[0].items() >= planted.items()
    row = box.call("PATCH", path, {"availability": "force_on"})
    assert (row["availability"], row["timeout"]) == ("force_on", 30)


def test_a_nested_value_is_kept_only_by_a_client_that_sends_it_back(box):
    model = add_model(box, add_provider(box), model_config={"reasoning_effort": {"default": "low", "max": "high"}})
    path = f"{CODER}/chats/models/{model['id']}"
    box.plant(model, {"model_config.reasoning_effort.max": "ultra", "model_config.speed": "fast"})

    config = box.call("PATCH", path, {"context_limit": 5})["model_config"] | {"top_k": 1}
    assert config == {"reasoning_effort": {"default": "low", "max": "ultra"}, "speed": "fast", "top_k": 1}
    assert box.call("PATCH", path, {"model_config": config})["model_config"] == config
    assert box.call("PATCH", path, {"model_config": {"top_k": 2}})["model_config"] == {"top_k": 2}


def test_a_row_that_is_patched_by_name(box):
    settings = {"_type": "upstream-headers", "_version": 1}
    box.plant(add_provider(box), {"settings": settings})

    assert box.call("PATCH", f"{PROVIDERS}/claude", {"enabled": False, "settings": settings})["settings"] == settings
    assert add_provider(box, "other")["settings"] is None


def test_a_put_loses_what_it_leaves_out(box):
    path = f"{V2}/chats/config/advisor"
    box.plant(path, {"max_cost": 5})

    box.call("PUT", path, {"max_uses_per_run": 1, "max_cost": 5})
    assert box.call("GET", path)["max_cost"] == 5
    box.call("PUT", path, {"max_uses_per_run": 1})
    assert "max_cost" not in box.call("GET", path)
