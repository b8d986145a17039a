import pytest

from tests.support import actions, write

ALL = """
    settings:
      workspace_ttl: 1h 30m
      retention_days: 0
      debug_retention_days: 7
      auto_archive_days: 14
      debug_logging: on
      personal_model_overrides: true
      computer_use_provider: openai
      advisor: {max_output_tokens: 100}
"""


def test_every_setting(coder, run):
    write(ALL)
    plan = run("apply", "--auto-approve").stdout
    assert "! Debug runs of chats older than 7 days will be purged for good." in plan
    assert "Archived chats older" not in plan
    assert coder.call("GET", coder.config_path("workspace-ttl")) == {"workspace_ttl_ms": 5_400_000}
    assert coder.call("GET", coder.config_path("debug-logging"))["allow_users"]
    write(ALL.replace("1h 30m", "90m"))
    assert run("plan").stdout == "No changes.\n"
    write("settings: {retention_days: 3650}")
    assert "Archived chats older than 3650 days will be purged for good" in run("plan").stdout


def test_destroy_purges_only_what_a_target_names(coder, run):
    write(ALL)
    run("apply", "--auto-approve")
    assert (
        "To do it: --target settings.retention_days" in run("destroy", "--auto-approve", "--target", "settings").stdout
    )
    run("destroy", "--auto-approve", "--target", "*.*")
    assert coder.call("GET", coder.config_path("retention-days")) == {"retention_days": 0}
    assert len(actions(run("plan", "--format", "json"))) == 7
    run("destroy", "--auto-approve", "--target", "settings.retention_days")
    assert coder.call("GET", coder.config_path("retention-days")) == {"retention_days": 30}


@pytest.mark.parametrize("version", ["2.36", "2.39"])
def test_an_experiment_that_is_off(start, run, version):
    coder = start(version, experiments=())
    run("import", "--out", "imported")
    assert run("plan", "-c", "imported/coder-agents.yaml").stdout == "No changes.\n"
    write(ALL)
    error = run("apply", "--auto-approve", code=1).stderr
    assert ("'chat-advisor' experiment" in error) == (version != "2.39")
    assert "'chat-virtual-desktop' experiment" in error
    assert coder.writes == []
