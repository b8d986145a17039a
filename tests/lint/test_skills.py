import json

import pytest

from tests.lint.files import skill, skill_text, write
from tests.support import CASES

FILE = "skills/x/SKILL.md"


def test_a_skill_is_reported_as_dropped_exactly_when_coder_dropped_it(lint):
    for line in (CASES / "skills.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        write(FILE, case["content"])
        assert any(found.endswith(("skill-frontmatter", "skill-name")) for found in lint()) != case["valid"], case


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Use when: x", "3 skill-frontmatter"),
        ('"never closed\nother: 1', "3 skill-frontmatter"),
        ("one\nunindented\nother: 1", "4 skill-frontmatter"),
        ("d\nargument-hint: [a] [b]", "4 skill-frontmatter"),
        ("Fix #12 now", "3 description-cut"),
        ("Use # for headings", "3 description-cut"),
        ("Éé 😀\n  fix #12", "4 description-cut"),
        ("Fix\r\n  #12 now", "4 description-cut"),
        ("!important thing", "3 description-cut"),
        ("|\n  one\n  ---\n  two", "5 description-cut"),
        ('""', "3 description-missing"),
        ("C# code", None),
        ('"Fix #12" # quoted', None),
        ("|\n  Fix #12", None),
        ("Text  # a remark", None),
        ("Text\n# a remark", None),
    ],
)
def test_descriptions(lint, description, expected):
    skill(description=description)
    assert lint() == ([f"{FILE}:{expected}"] if expected else [])


def test_names(lint):
    write("skills/a/SKILL.md", skill_text("b"))
    skill("My_Skill")
    skill("123")
    assert lint() == [f"skills/{name}/SKILL.md:2 skill-name" for name in ("123", "My_Skill", "a")]


def test_a_name_too_long_for_coders_error_costs_the_whole_snapshot(lint):
    write(FILE, skill_text("y" * 5000))
    assert lint() == [f"{FILE}:2 skill-name", f"{FILE}:2 snapshot-refused"]


def test_only_a_different_skill_of_the_same_name_is_shadowed(lint):
    skill(container=".agents/skills")
    skill(container=".claude/skills")
    skill(body="Other.")
    assert lint() == [f"{FILE}:2 skill-shadowed"]


def test_an_invalid_skill_shadows_nothing(lint):
    skill(container=".agents/skills", description="a: b")
    skill()
    assert lint() == [f".agents/{FILE}:3 skill-frontmatter"]


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("```html\n<!-- a -->\n```\n", 6),
        ("~~~~\r\n~~~\r\n<!-- a -->\r\n~~~~\r\n", 7),
        ("Start with `<!--`.\n\nEnd with `-->`.", 5),
        ("```\ncode\n```\n<!-- a note for `people` -->", None),
        ("`<!--` is never closed", None),
    ],
)
def test_comments_in_code(lint, body, line):
    skill(body=body)
    assert lint() == ([f"{FILE}:{line} comment-in-code"] if line else [])


def test_a_linked_file_that_is_cut(lint):
    skill(body="[a](a.md)\n[b](./b.md#top)\n")
    write("skills/x/a.md", "x" * 524_288)
    write("skills/x/b.md", "x" * 524_289)
    assert lint() == [f"{FILE}:6 supporting-file"]


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (skill_text().encode("utf-16"), "The file is UTF-16."),
        (skill_text().replace("\n", "\r"), "The lines end in a bare CR."),
        (skill_text().replace(" ", "\xa0"), "This line has U+00A0 (no-break space)."),
        (skill_text(description="Café").encode("latin-1"), "This line has a byte that is not UTF-8."),
        (skill_text(description="a\x1b[0m"), "This line has U+001B (a control character)."),
        (f"\n{skill_text()}", "Start the file with `---`"),
        ("---\r\nname: x\r\n", "End the frontmatter"),
        (skill_text(description="Use when: asked").replace("\n", "\r\n"), "Write each field once"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_file_as_people_save_it_gets_its_own_fix(run, content, fix):
    write(FILE, content)
    assert f"Fix: {fix}" in run("lint", code=1).stdout
