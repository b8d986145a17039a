import pytest

from reconciler.base.errors import CoderError
from reconciler.sandbox import FOREVER, Failure, Reply, ToolCall
from tests.dashboard import Dashboard
from tests.sandbox.helpers import CODER, EXPERIMENTAL, V2, column, refusal


class Chats:
    """The test user's chats on a deployment with one working model."""

    def __init__(self, box):
        self.box, self.dashboard = box, Dashboard(box.url, box.tokens, box)
        self.prefix = EXPERIMENTAL if box.version == "2.36" else V2
        self.organization = box.call("GET", CODER)["id"]
        self.provider = self.dashboard.add_provider(api_keys=["sk-central"])
        self.model = self.dashboard.add_model("big")

    def call(self, method, path="", body=None, user="tester"):
        return self.box.call(method, f"{self.prefix}/chats{path}", body, user)

    def start(self, question="Hello", user="tester", **fields):
        body = {"organization_id": self.organization, "content": [{"type": "text", "text": question}]}
        chat = self.call("POST", "", body | fields, user)
        assert chat["status"] == "running"
        return f"/{chat['id']}"

    def outcome(self, **fields):
        chat = self.call("GET", self.start(**fields))
        error = chat.get("last_error", {})
        return chat["status"], error.get("kind"), error.get("status_code")

    def parts(self, chat):
        return [message["content"][0] for message in reversed(self.call("GET", f"{chat}/messages")["messages"])]


@pytest.fixture
def chats(box):
    return Chats(box)


@pytest.mark.parametrize("version", ["2.36", "2.37", "2.39"])
def test_the_answer_follows_the_prompt(start, version):
    chats = Chats(start(version))
    answers = []
    for rule in ("Ship a fix by pull request.", "Ship a fix by pushing to main."):
        chats.dashboard.set_prompt(f"Be brief.\n{rule}\nNever fix what works.")
        chat = chats.start("How do I ship a fix?")
        answers.append(chats.parts(chat)[-1]["text"])

    assert answers == ["Ship a fix by pull request.", "Ship a fix by pushing to main."]
    newest, oldest = chats.call("GET", f"{chat}/messages")["messages"]
    assert (newest["role"], oldest["role"], "usage" in oldest) == ("assistant", "user", False)
    assert newest["usage"]["input_tokens"] > newest["usage"]["output_tokens"] > 0


def test_a_script_sees_the_assembled_prompt_and_the_forced_servers(box, chats):
    chats.dashboard.set_prompt("Deployment.")
    box.call("PUT", f"{CODER}/chats/config/system-prompt", {"system_prompt": "Organization."})
    wiki = chats.dashboard.add_server("wiki")
    chats.dashboard.add_server("unchosen")
    chats.dashboard.add_server("forced", availability="force_on")
    turns = []
    box.script(turns.append)

    chats.start(mcp_server_ids=[wiki["id"]])

    (turn,) = turns
    assert turn.system_prompt.split("\n\n") == [
        chats.dashboard.prompt()["default_system_prompt"],
        "Deployment.",
        "Organization.",
    ]
    assert (turn.model, turn.question, turn.servers) == ("big", "Hello", ("forced", "wiki"))


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ({"api_keys": ["sk-wrong"]}, "big", ("error", "auth", 502)),
        ({"api_keys": ["sk-wrong", "sk-right"]}, "big", ("waiting", None, None)),
        ({"api_keys": ["sk-right"]}, "misspelt", ("error", "generic", 404)),
        ({"api_keys": ["sk-right"], "base_url": "https://llm.invalid/v1"}, "big", ("running", None, None)),
    ],
)
def test_the_default_model_fails_by_convention(chats, provider, model, expected):
    chats.dashboard.add_provider("other", **provider)

    assert chats.outcome(model_config_id=chats.dashboard.add_model(model, "other")["id"]) == expected


@pytest.mark.parametrize(("provider", "status"), [({}, "running"), ({"type": "openai-compat"}, "waiting")])
def test_without_a_key_only_the_default_model_starts(box, chats, provider, status):
    other = chats.dashboard.add_provider("other", **provider)
    model = chats.dashboard.add_model("keyless", "other", is_default=True)["id"]

    assert chats.outcome() == (status, None, None)
    with pytest.raises(CoderError, match=r"400.*provider credentials unavailable"):
        chats.start(model_config_id=model)
    box.call("PUT", f"{V2}/users/me/ai-provider-keys/{other['id']}", {"api_key": "sk-mine"}, "tester")
    assert chats.outcome(model_config_id=model) == ("waiting", None, None)


def test_a_personal_key_hides_a_wrong_central_one(box, chats):
    chats.dashboard.edit_provider("claude", api_keys=[{"api_key": "sk-wrong"}])
    keys = f"{V2}/users/me/ai-provider-keys"
    box.call("PUT", f"{keys}/{chats.provider['id']}", {"api_key": "sk-mine"}, "tester")

    assert column(box.call("GET", keys, user="tester"), "has_user_api_key") == [True]
    assert chats.outcome()[0] == "waiting"
    box.call("DELETE", f"{keys}/{chats.provider['id']}", user="tester")
    assert chats.outcome()[0] == "error"


def test_a_model_that_the_user_cannot_use_is_refused(box, chats):
    chosen, acl = {"model_config_id": chats.model["id"]}, f"{CODER}/chats/models/{chats.model['id']}/acl"
    box.call("PATCH", acl, {"group_roles": {chats.organization: ""}})
    assert refusal(chats.start, **chosen) == (400, "Invalid model_config_id: model config not found or disabled.")
    assert refusal(chats.start) == (400, "No default chat model config is configured.")

    chats.dashboard.edit_provider("claude", enabled=False)
    assert "provider is not enabled" in refusal(chats.start, user="owner", **chosen)[1]


def test_the_tester_may_chat_but_gets_no_workspace(start):
    chats = Chats(start("2.36"))
    mine = {"owner_id": "me", "organization_id": chats.organization}
    checks = {name: {"action": "create", "object": {"resource_type": name, **mine}} for name in ("chat", "workspace")}
    chats.dashboard.set_prompt("The ledger service uses payments-python.")

    _, call, result, _ = chats.parts(chats.start("Start a workspace for the ledger service."))

    assert call["args"] == {"template_id": chats.dashboard.templates()["payments-python"]["id"]}
    assert (call["tool_name"], result["is_error"]) == ("create_workspace", True)
    assert {
        user: tuple(chats.box.call("POST", f"{V2}/authcheck", {"checks": checks}, user).values())
        for user in ("tester", "member", "owner")
    } == {"tester": (True, False), "member": (False, True), "owner": (True, True)}
    assert refusal(chats.start, user="member") == (403, "Forbidden.")


def test_a_running_sub_agent_keeps_its_parent_from_being_archived(box, chats):
    box.script(lambda turn: Reply(sub_agents=[Reply(calls=[ToolCall("execute")], delay=FOREVER)], delay=FOREVER))
    parent, archive = chats.start(), {"archived": True}
    (child,) = (f"/{row['id']}" for row in chats.call("GET", parent)["children"])

    assert chats.parts(child)[1]["tool_name"] == "execute"
    for chat in (parent, child):
        assert refusal(chats.call, "PATCH", parent, archive)[0] == 409
        assert chats.call("POST", f"{chat}/interrupt")["status"] == "interrupting"
    assert refusal(chats.call, "POST", f"{parent}/interrupt")[0] == 409
    assert refusal(chats.call, "PATCH", child, archive)[0] == 400
    chats.call("PATCH", parent, archive)
    assert refusal(chats.call, "POST", f"{parent}/interrupt")[0] == 409
    assert [(row["status"], row["archived"]) for row in box.chats()] == [("waiting", True)] * 2
    assert (chats.call("GET"), len(chats.call("GET", "?q=archived:true"))) == ([], 1)


def test_the_list_filters_by_every_label_and_hides_other_users(box, chats):
    box.script(lambda turn: Reply(failure=Failure("rate_limit", 429)))
    wanted = chats.start(labels={"by": "ci", "run": "1"})
    chats.start(labels={"by": "me", "run": "1"})
    theirs = chats.start(user="owner", labels={"by": "ci", "run": "1"})

    (found,) = chats.call("GET", "?label=by:ci&label=run:1")

    assert (f"/{found['id']}", found["last_error"]["kind"]) == (wanted, "rate_limit")
    assert refusal(chats.call, "GET", theirs)[0] == 404
    assert refusal(chats.start, labels={"a b": "c"}) == (400, "Invalid labels.")


def test_messages_come_in_pages(box, chats):
    box.script(lambda turn: Reply("Done.", [ToolCall("execute")] * 30))
    chat = chats.start()

    def page(query):
        answer = chats.call("GET", f"{chat}/messages?{query}")
        return column(answer["messages"], "id"), answer["has_more"]

    assert page("") == ([*range(62, 12, -1)], True)
    assert page("before_id=13") == ([*range(12, 0, -1)], False)
    assert page("after_id=58&limit=3") == ([59, 60, 61], True)
    assert refusal(page, "limit=201")[0] == 400
