"""From any generated deployment to any generated file. Set CONVERGENCE_SEEDS for a longer run."""

import json
import os
import random

import pytest

from reconciler.coder.text import sanitize, trim
from tests.generators import SECRETS, random_deployment, random_file
from tests.support import actions, write_data


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONVERGENCE_SEEDS", "8"))))
def test_one_apply_converges_and_import_round_trips(coder, run, seed):
    rng = random.Random(seed)
    version = coder.box.version if coder.box else "2.36"
    random_deployment(rng, coder, version, ["default"])
    run("import", "--out", "before")
    assert actions(run("plan", "-c", "before/coder-agents.yaml", "--format", "json")) == {}

    file = random_file(rng, version, ["default"])
    write_data(file)
    run("apply", input="yes\n", env=SECRETS)

    assert actions(run("plan", "--format", "json", env=SECRETS)) == {}
    assert actions(run("drift", "--format", "json")) == {}
    assert_live(coder, file)
    run("import", "--out", "after")
    assert actions(run("plan", "-c", "after/coder-agents.yaml", "--format", "json")) == {}


@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("CONVERGENCE_SEEDS", "4"))))
@pytest.mark.parametrize("options", [{"model_acl_shape": "maps", "skill_variant": "B"}, {"skill_variant": "C"}])
def test_from_one_file_to_another_across_organizations(start, run, seed, options):
    rng, organizations = random.Random(seed), ["default", "payments"]
    coder = start("2.39", organizations=("payments",), **options)
    random_deployment(rng, coder, "2.39", organizations)
    for _ in range(2):
        file = random_file(rng, "2.39", organizations)
        write_data(file)
        applied = run("apply", "--auto-approve", "--allow-delete", "*", "--format", "json", env=SECRETS)
        assert json.loads(applied.stdout)["failed"] == []
        assert actions(run("plan", "--format", "json", env=SECRETS)) == {}
        assert_live(coder, file)


def assert_live(coder, file):
    """Asks the server itself, so that a plan that is blind to a field cannot pass."""
    if "system_prompt" in file:
        assert coder.prompt()["system_prompt"] == sanitize(file["system_prompt"]["text"])
    providers = coder.providers()
    assert {name: row["enabled"] for name, row in providers.items()} == {
        name: block.get("enabled", True) for name, block in file["providers"].items()
    }
    for organization, block in file["organizations"].items():
        assert sorted(
            (row["ai_provider_id"], row["model"], row["context_limit"], row["enabled"], row["is_default"])
            for row in coder.model_list(organization)
        ) == sorted(
            (
                providers[m["provider"]]["id"],
                m["model"],
                m["context_limit"],
                m.get("enabled", True),
                alias == block["default_model"],
            )
            for alias, m in block["models"].items()
        )
        if "mcp_servers" in block:
            assert {
                slug: (row["auth_type"], row["description"]) for slug, row in coder.servers(organization).items()
            } == {
                slug: (server["auth_type"], trim(server.get("description", "")))
                for slug, server in block["mcp_servers"].items()
            }
