"""Tests in the generated workflows."""

from pathlib import Path

import pytest

from tests.github.runner import REFERENCE
from tests.support import edit, models, providers, write_data

FILE = (
    {"system_prompt": {"text": "Ship by pull request."}}
    | providers(claude={"api_keys": ["${RECONCILER_KEY}"]})
    | models(sonnet={})
    | {"tests": {"ships": {"ask": "How do I ship?", "says": ["pull request"]}}}
)


@pytest.fixture
def stage(deploy, runner):
    def stage(environment="coder", tested=True):
        coder = deploy(environment, RECONCILER_KEY="a-good-key-of-claude")
        if tested:
            runner.environments[environment]["secrets"]["CODER_TEST_TOKEN"] = coder.tokens["tester"]
        return coder

    return stage


@pytest.fixture
def publish(runner, run):
    def publish(**more):
        write_data(FILE | more)
        run("init", "--action", REFERENCE)
        runner.push()

    return publish


def codes(results):
    return {job: result.code for job, result in results.items()}


def test_a_failure_in_staging_stops_production_also_on_a_rerun(stage, publish, runner):
    staging, production = stage("coder-staging"), stage("coder-production")
    publish(environments={"staging": {"url": staging.url}, "production": {"url": production.url}})
    passed = runner.workflow("apply")
    assert [(result.code, result.outputs["tests"]) for result in passed.values()] == [(0, "passed")] * 2

    edit("Ship by pull request.", "Ship straight to main.")
    runner.push()
    for _ in range(2):
        results = runner.workflow("apply")
        assert codes(results) == {"apply-staging": 1}
    assert "tests.ships: failed. says: the reply lacks" in results["apply-staging"].annotations("error")[0]
    assert "| Ship straight to main." in results["apply-staging"].summary
    assert production.prompt()["system_prompt"] == "Ship by pull request."

    edit("Ship straight to main.", "Ship each change by pull request.")
    runner.push()
    runner.environments["coder-staging"]["secrets"]["RECONCILER_KEY"] = "a-wrong-key-of-claude"
    for _ in range(2):
        results = runner.workflow("apply")
        assert codes(results) == {"apply-staging": 1}
        assert "Look at providers.claude.api_keys." in results["apply-staging"].summary
    runner.environments["coder-staging"]["secrets"]["RECONCILER_KEY"] = "a-newer-key-of-claude"
    assert codes(runner.workflow("apply")) == {"apply-staging": 0, "apply-production": 0}


def test_without_the_token_an_apply_says_that_it_did_not_test(stage, publish, runner):
    coder = stage(tested=False)
    publish()
    assert "CODER_TEST_TOKEN is not set" in runner.run("apply", 1, given={"test": "true"}).log
    assert coder.writes == []
    result = runner.run("apply")
    assert "tests did not run" in result.annotations("warning")[0]
    assert (result.outputs["tests"], coder.box.chats()) == ("", [])


def test_drift_runs_the_probes_when_asked(stage, publish, runner):
    coder = stage()
    publish()
    runner.run("apply", given={"test": "false"})
    coder.box.script(lambda turn: "")
    runner.run("drift", event="schedule")
    assert coder.box.chats() == []
    runner.environments["coder"]["vars"]["CODER_DRIFT_PROBES"] = "true"
    (error,) = runner.run("drift", 1, event="schedule").annotations("error")
    assert "organizations.default.models.sonnet: failed." in error
    assert len(coder.box.chats()) == 1


def test_no_pull_request_runs_a_chat(stage, publish, runner):
    coder = stage()
    publish()
    runner.run("apply", given={"test": "false"})
    edit("How do I ship?", "Delete the wiki.")
    pull = runner.pull_request()
    assert "CODER_TEST_TOKEN" not in Path(".github/workflows/coder-agents-plan.yml").read_text()
    runner.run("plan", pull=pull, given={"test": "true"})
    for flow in ("apply", "drift"):
        assert "for a pull request" in runner.run(flow, 1, pull=pull, given={"test": "true"}).log
    assert coder.box.chats() == []


def test_a_job_that_ran_no_chat_does_not_say_that_tests_passed(stage, publish, runner):
    stage()
    publish(tests={})
    assert runner.run("apply").outputs["tests"] == "passed"
    assert runner.run("apply").outputs["tests"] == ""
