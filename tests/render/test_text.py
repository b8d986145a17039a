import json
import os
import pty
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from reconciler.render.diff import diff_lines
from reconciler.sandbox import Fault
from tests.support import providers, servers, spawn, write, write_data

HOSTILE = "\x1b[2J\x9b\n::error::forged\n  ::set-output name=a::b\n##[error]forged\u202e"


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    with spawn(*arguments, stdout=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while data := os.read(ours, 65536):
                output += data
    os.close(ours)
    return output.decode()


def test_colour_only_on_a_terminal(start, run):
    start().set_prompt("Always run the tests.")
    write("system_prompt: {text: Always run the linter.}")
    assert "\x1b[7mlinter." in on_a_terminal("plan")
    assert "\x1b" not in on_a_terminal("plan", NO_COLOR="1")
    assert "\x1b" not in run("plan").stdout


@pytest.mark.parametrize("format_", ["text", "markdown", "json"])
def test_text_from_a_server_or_a_file_stays_text(start, run, format_):
    coder = start()
    coder.set_prompt(f"A{HOSTILE}\nold")
    coder.add_server(f"a{HOSTILE}", url="https://a.example.com")
    coder.add_server("wiki", description=f"a{HOSTILE}")
    write_data({"system_prompt": {"text": f"A{HOSTILE}\nnew"}} | servers(wiki={"icon_url": HOSTILE}))
    coder.box.inject(Fault(method="DELETE", status=400, body={"message": HOSTILE}))
    result = run("apply", "--format", format_, input="yes\n", code=1)
    assert not any(mark in result.output for mark in ("\x1b", "\x9b", "\u202e", "##["))
    assert [line for line in result.output.splitlines() if line.lstrip().startswith("::")] == []
    if format_ == "json":
        assert "##[error]" in json.loads(result.stdout)["changes"][0]["fields"][0]["after"]


def test_a_long_line_is_cut_around_the_changed_word(start, run):
    words = [f"word{number}" for number in range(5000)]
    start().set_prompt(" ".join(words))
    write_data({"system_prompt": {"text": " ".join(words).replace("word2500 ", "changed ")}})
    output = run("plan").stdout
    assert len(output) < 1000
    assert "word2499 changed word2501" in output


@pytest.mark.parametrize("seed", range(20))
def test_a_diff_holds_every_edit_and_no_line_that_stayed(seed):
    rng = random.Random(seed)
    old = [f"line {number}" for number in range(60)]
    gone = set(rng.sample(old, rng.randrange(10)))
    new = [line for line in old if line not in gone]
    added = [f"added {number}" for number in range(rng.randrange(10))]
    for line in added:
        new.insert(rng.randrange(len(new)), line)
    lines = list(diff_lines("\n".join(old), "\n".join(new)))
    assert [{line.text for line in lines if line.mark == mark} for mark in "-+"] == [gone, set(added)]
    for index, line in enumerate(lines):
        if line.mark == "@":
            shown = next(later.text for later in lines[index:] if later.mark in " +")
            assert new[int(line.text.split()[1]) - 1] == shown


def test_drift_names_who_changed_it_where_the_audit_log_knows(start, run):
    coder = start()
    write_data(servers(edited={}, deleted={}, ours={}) | providers(claude={"api_keys": []}))
    run("apply", "--auto-approve")
    coder.edit_server("edited", user="org-admin", description="By hand")
    coder.edit_server("edited", icon_url="")
    coder.delete_server("deleted")
    coder.edit_provider("claude", api_keys=[{"api_key": "a-key"}])
    write_data(servers(edited={}, deleted={}, ours={"description": "From git"}) | providers(claude={"api_keys": []}))
    changes = json.loads(run("drift", "--format", "json", code=2).stdout)["changes"]
    assert {c["address"].split(".")[-1]: c["changed_by"] and c["changed_by"]["username"] for c in changes} == {
        "claude": "owner",
        "deleted": "owner",
        "edited": "org-admin",
        "ours": None,
    }
    coder.box.inject(Fault(path="/audit", status=403, times=None))
    assert " by " not in run("drift", code=2).stdout


def test_drift_warns_of_a_token_about_to_expire(start, run):
    coder = start()
    write_data(servers())
    coder.box.set_token_expiry("owner", datetime.now(UTC) + timedelta(days=2))
    assert "The token expires at" in run("drift").stdout


def test_drift_tells_what_a_revert_would_cause_only_in_json(start, run):
    start().add_server("extra")
    write_data(servers())
    assert "leaves every chat" not in run("drift", code=2).stdout
    assert json.loads(run("drift", "--format", "json", code=2).stdout)["changes"][0]["notes"] == [
        "It leaves every chat."
    ]
