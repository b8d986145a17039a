from tests.sandbox.helpers import CODER, EXPERIMENTAL, V2, column, refusal, status


def names(box, path, user="owner"):
    return column(box.call("GET", path, user=user), "name")


def test_deprecated_templates_are_listed_apart(box):
    box.add_template("coder", "old", deprecated=True, description="Legacy.")

    assert names(box, f"{CODER}/templates") == ["docker", "payments-python"]
    assert names(box, f"{CODER}/templates?q=deprecated:true") == ["old"]
    assert box.call("GET", f"{CODER}/templates/OLD")["description"] == "Legacy."


def test_lists_hold_what_the_caller_may_read(box):
    box.add_template("payments", "go")
    box.add_template("coder", "admins", shared=False)

    assert names(box, f"{V2}/templates", "org-admin") == ["admins", "docker", "payments-python"]
    assert names(box, f"{V2}/templates", "member") == ["docker", "go", "payments-python"]
    assert names(box, f"{V2}/templates?q=organization:payments+agents-allowed:true") == ["go"]
    assert refusal(box.call, "GET", f"{V2}/templates?q=colour:red") == (400, "Invalid template search query.")


def test_a_rename_keeps_the_id(box):
    path = f"{V2}/templates/{box.add_template('coder', 'go')}"

    assert status(box, "PATCH", path, {"name": "Docker"}) == 409
    assert box.call("PATCH", path, {"name": "golang"}) == box.call("GET", f"{CODER}/templates/golang")
    assert status(box, "GET", f"{CODER}/templates/go") == 404


def test_an_allow_list_can_go_stale(start):
    box, path = start("2.36"), f"{EXPERIMENTAL}/chats/config/template-allowlist"
    template = box.add_template("coder", "go")
    box.call("PUT", path, {"template_ids": [template.upper()]})
    box.call("PATCH", f"{V2}/templates/{template}", {"deprecation_message": "Use docker."})

    assert box.call("GET", path) == {"template_ids": [template]}
    assert status(box, "PUT", path, {"template_ids": [template]}) == 400
