"""From Coder 2.36 to 2.37."""

import re
from pathlib import Path

import pytest

from tests.support import actions, edit, models, providers, write, write_data

OVERRIDE = "organizations.default.model_overrides.title_generation"


def test_the_same_file_keeps_working_or_the_error_gives_the_edit(start, run):
    coder = start("2.36")
    coder.add_provider()
    model = coder.add_model("big", model_config={"top_k": 1, "cost": {"input_price_per_million_tokens": 3}})
    server = coder.add_server("wiki")
    coder.call("PUT", coder.config_path("model-override/title_generation"), {"model_config_id": model["id"]})
    coder.call("PUT", coder.config_path("template-allowlist"), {"template_ids": [coder.templates()["docker"]["id"]]})
    run("import")

    coder.box.upgrade("2.37")
    error = run("plan", code=1).stderr
    assert "coder-agents.yaml:" in error
    assert "Coder 2.37 removed `model_config.cost`" in error
    assert "Delete the `cost` block" in error
    edit("          cost:\n            input_price_per_million_tokens: '3'\n", "")
    assert actions(run("apply", "--auto-approve", "--format", "json")) == {OVERRIDE: "update"}
    assert (coder.models()["big"]["id"], coder.servers()["wiki"]["id"]) == (model["id"], server["id"])
    assert coder.allowed_templates() == {"docker"}


@pytest.mark.parametrize("others", [{}, {"top_k": 1}])
def test_cost_blocks_become_model_prices(start, run, others):
    coder = start("2.36")
    cost = {"input_price_per_million_tokens": "30", "cache_read_price_per_million_tokens": "0.0312505"}
    write_data(providers(claude={}) | models(big={"model": "big: 4.5", "model_config": {"cost": cost} | others}))
    run("apply", "--auto-approve")

    coder.box.upgrade("2.37")
    prices = re.search("`(model_prices: .*)`", run("plan", code=1).stderr)[1]
    assert prices == 'model_prices: {"anthropic/big: 4.5": {input: 30, cache_read: 0.031251}}'
    run("import", "--update")
    file = Path("coder-agents.yaml").read_text()
    assert ("cost" in file, "top_k" in file) == (False, bool(others))
    assert run("plan").stdout == "No changes.\n"

    write(file + prices)
    run("apply", "--auto-approve")
    [row] = coder.call("GET", "/api/experimental/ai/model-prices?source=custom")
    assert (row["model"], row["input_price"], row["cache_read_price"]) == ("big: 4.5", 30_000_000, 31_251)


def test_2_36_has_models_only_for_the_default_organization(start, run):
    coder = start("2.36", organizations=("payments",))
    run("import", "--out", "imported")
    run("plan", "-c", "imported/coder-agents.yaml", "--detailed-exitcode")
    write("system_prompt: {text: A}\norganizations: {payments: {mcp_servers: {}}}")
    assert (
        "organizations.payments.mcp_servers needs Coder 2.37 or later" in run("apply", "--auto-approve", code=1).stderr
    )
    assert coder.writes == []
