import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from reconciler.base.errors import ReconcilerError
from reconciler.config.load import load
from reconciler.engine.offline import plan_offline
from reconciler.engine.plan import Note, Options
from reconciler.operations.history import history_of
from reconciler.render.markdown import code, fenced, render_error, render_plan
from tests.support import commit, servers, write_data

HOSTILE = [
    "```\n@canary",
    "  ````` \n~~~\n@canary",
    "`" * 300 + "\n@canary",
    "</code></summary></details>@canary",
    "\r```\r@canary",
    "\u2028```\n<!-- canary -->",
    "[canary](https://example.com) **canary** www.example.com",
]


def plan_between(before, after):
    write_data(before)
    base = commit()
    write_data(after)
    desired = load(Path("coder-agents.yaml"))
    return plan_offline(desired, history_of(desired, base), Options())


def outside_code(markdown):
    return re.sub(r"(?s)<code[ >].*?</code>", "", MarkdownIt().render(markdown))


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text(text):
    plan = plan_between(servers(), {"system_prompt": {"text": text}} | servers(wiki={"description": text}))
    plan = plan._replace(warnings=[Note("", text)])
    for markdown in (render_plan(plan), code(text), render_error("Failed.", ReconcilerError(text), 2000)):
        assert "canary" in markdown
        assert "canary" not in outside_code(markdown)


def test_inline_code_holds_nothing_to_link():
    assert code("@a https://b www.c") == "<code>&#64;a https&#58;//b www&#46;c</code>"


def test_a_cut_block_says_how_much_is_missing():
    assert fenced(["one", "two", "three"], room=5) == "```text\none\n… cut here, with 2 more lines\n```"


@pytest.mark.parametrize("limit", [5_000, 65_000])
def test_a_large_plan_keeps_its_summary_deletes_and_warnings(limit):
    old = servers(**{f"old-{number}": {} for number in range(20)})
    new = servers(**{f"new-{number}": {"description": "é" * 200} for number in range(300)})
    plan = plan_between(old, new | {"system_prompt": {"text": "語" * 40_000}})
    plan = plan._replace(warnings=[Note("url", "Mind this.")])
    text = render_plan(plan, limit, "See the rest.")
    assert len(text.encode()) <= limit
    assert text.startswith("**Plan: 301 to add, 0 to change, 20 to delete.**")
    assert all(f"old-{number} " in text for number in range(20))
    assert text.index("Mind this.") < text.index("<details>")
    assert outside_code(text).endswith("<p>This is cut short. See the rest.</p>\n")


def test_times_are_absolute(start, run):
    start().set_prompt("Edited.")
    write_data({"system_prompt": {"text": "Ours."}})
    shown = run("drift", "--format", "markdown", code=2).stdout
    assert re.search(r"changed in the dashboard by owner at \d{4}-\d\d-\d\d \d\d:\d\d UTC</code>", shown)
