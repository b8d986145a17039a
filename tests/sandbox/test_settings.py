import pytest

from tests.sandbox.helpers import CODER, EXPERIMENTAL, PAYMENTS, PROMPT, V2, add_model, add_provider, refusal, status

ADVISOR = f"{EXPERIMENTAL}/chats/config/advisor"


def test_a_configured_prompt_cap(start):
    box = start(max_prompt_bytes=100)

    assert box.call("GET", f"{V2}/deployment/config")["config"]["ai"]["chat"]["max_prompt_bytes"] == 100
    assert [status(box, "PUT", PROMPT, {"system_prompt": "a" * size}) for size in (100, 101, 200)] == [204, 400, 413]


def test_an_organizations_prompt(start, box):
    here, there = (f"{organization}/chats/config/system-prompt" for organization in (CODER, PAYMENTS))
    box.call("PUT", here, {"system_prompt": "Be\u200b brief. \n"}, "org-admin")

    assert [box.call("GET", path)["system_prompt"] for path in (here, there)] == ["Be brief.", ""]
    assert [status(box, "GET", here, user=user) for user in ("auditor", "member")] == [200, 404]
    assert [status(box, "PUT", here, {}, "member"), status(box, "PUT", there, {}, "org-admin")] == [403, 404]
    assert refusal(start("2.37").call, "GET", here) == (404, "Route not found.")


@pytest.mark.parametrize(("version", "prefix", "other"), [("2.37", EXPERIMENTAL, V2), ("2.39", V2, EXPERIMENTAL)])
def test_the_computer_use_provider(start, version, prefix, other):
    box, path = start(version, experiments=["chat-virtual-desktop"]), f"{prefix}/chats/config/computer-use-provider"

    assert box.call("GET", f"{V2}/experiments", user="member") == ["chat-virtual-desktop"]
    assert box.call("GET", path) == {"provider": "anthropic"}
    assert [status(box, "PUT", path, body) for body in ({"provider": "openai"}, {})] == [204, 400]
    assert box.call("GET", path, user="member") == {"provider": "openai"}
    assert status(box, "GET", path.replace(prefix, other)) == 404


def test_the_advisors_limits(start):
    box = start("2.37", experiments=["chat-advisor"])
    box.call("PUT", ADVISOR, {"enabled": False, "max_uses_per_run": 3})

    assert box.call("GET", ADVISOR) == {"enabled": True, "max_uses_per_run": 3, "max_output_tokens": 0}
    assert refusal(box.call, "PUT", ADVISOR, {"max_output_tokens": -1}) == (
        400,
        "max_output_tokens -1 must be non-negative.",
    )


@pytest.mark.parametrize("version", ["2.39", "main"])
def test_the_advisor_moved_and_needs_no_experiment(start, version):
    box, moved = start(version), ADVISOR.replace(EXPERIMENTAL, V2)
    box.call("PUT", moved, {"max_uses_per_run": 3})

    assert box.call("GET", moved)["max_uses_per_run"] == 3
    assert status(box, "PUT", f"{CODER}/chats/model-overrides/advisor", {}) == 200
    assert refusal(box.call, "GET", ADVISOR) == (404, "Route not found.")


def test_on_2_36_the_limits_alone_clear_the_advisors_model(start):
    box = start("2.36", experiments=["chat-advisor"])
    model = add_model(box, add_provider(box), path=f"{EXPERIMENTAL}/chats/model-configs")

    box.call("PUT", ADVISOR, {"model_config_id": model["id"]})
    assert box.call("GET", ADVISOR)["model_config_id"] == model["id"]
    box.call("PUT", ADVISOR, {"max_uses_per_run": 3})
    assert box.call("GET", ADVISOR)["model_config_id"] == "00000000-0000-0000-0000-000000000000"
