import json

import pytest

from reconciler.coder.skills import SkillError, parse_skill, parse_stored_skill
from tests.support import CASES

RECORDED = [json.loads(line) for line in (CASES / "skills.jsonl").read_bytes().splitlines()]


def description_of(content):
    """What Coder reads from a skill in a folder named `x`, or None if it drops the skill."""
    try:
        skill = parse_skill(content)
    except SkillError:
        return None
    return skill.description if skill.name == "x" else None


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: ascii(case["content"]))
def test_recorded_verdicts(case):
    assert description_of(case["content"]) == (case["description"] if case["valid"] else None)


@pytest.mark.parametrize(
    ("content", "message", "detail", "line"),
    [
        ("é" * 32_769, "Skill content is too large.", "got 65538 bytes, maximum is 65536 bytes", 1),
        ("", "Invalid skill content.", "missing opening frontmatter delimiter", 1),
        ("---\nname: x\n", "Invalid skill content.", "missing closing frontmatter delimiter", 1),
        ("---\nname: x\na: 1\na: 2\n---\n", "Invalid skill content.", "parse frontmatter YAML", 4),
        ("---\ndescription: 1\nname: 1\n---\n", "Invalid skill name.", "must contain a 'name' field", 3),
        ("---\nname: X\ndescription:\n---\n", "Invalid skill content.", '"description" must be a string', 3),
        (f"---\nname: {'X' * 257}\n---\n", "Invalid skill name.", "must match", 2),
        (f"---\nname: {'x' * 257}\n---\n", "Invalid skill name.", "maximum is 256 bytes", 2),
        (f"---\nname: x\ndescription: {'é' * 2049}\n---\n", "Skill description is too large.", "is 4096 bytes", 3),
        ("---\nname: x\n---\n<!-- a\nb -->\n", "Skill body is required.", "no content after frontmatter", 3),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_stored_skill_fails_on_the_first_rule_it_breaks(content, message, detail, line):
    with pytest.raises(SkillError) as caught:
        parse_stored_skill(content)
    assert (caught.value.message, caught.value.line) == (message, line)
    assert detail in caught.value.detail


def test_the_parts_of_a_skill():
    skill = parse_stored_skill("\ufeff---\r\nname: x\r\nmanual: true\r\n---\r\n a<!-- b -->\r\n<!--> c\r\n")
    assert skill[:4] == ("x", "", "a\r\n<!--> c", {"name": "x", "manual": True})


@pytest.mark.parametrize(
    ("lines", "description"),
    [
        (r'''description: "it\'s"''', "it's"),
        (r"description: it\'s a\/b", r"it\'s a\/b"),
        (r'description: "a\\/b"', r"a\/b"),
        ("argument-hint: [file?]", None),
        ("argument-hint: [?]", None),
        ("argument-hint: [ ? ]", None),
        ("argument-hint: ['file?']\ndescription: why?", "why?"),
        ("tools: [git:, gh:]\ndescription: a:[b]", "a:[b]"),
        ("# one\n\t# two\ndescription: d", "d"),
        ("\ufeffdescription: d", ""),
        ("...\nIgnored text", ""),
        ("...\n`code`", None),
        ("description: !!binary aGk=", "hi"),
        ("description: !!binary aGk", None),
        ("description: !!str 1", "1"),
        ("a: !!float 1", ""),
        ("description: 0b-1", None),
        ("description: 0x1ffffffffffffffff", "0x1ffffffffffffffff"),
        ("description: " + "9" * 5000, "9" * 5000),
        ("description: 2024-2-29 1:2:3,5", None),
        ("<<: [{description: first}, {description: second}]", "first"),
        ("description: own\n<<: {description: 1}", "own"),
        ("<<: text", None),
        ("a: {b: 1, 'b': 2}", None),
        ("a: &a [*a]", None),
        ("~: {a: 1, a: 2}", ""),
        ("a: \udcff", None),
        ("a: " + "[" * 999 + "]" * 999, ""),
        ("a: " + "[" * 10_001 + "]" * 10_001, None),
        ("a:\n" + "- " * 20_000, None),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_where_go_differs_from_other_parsers(lines, description):
    assert description_of(f"---\nname: x\n{lines}\n---\n") == description


def test_an_alias_bomb_is_refused():
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(40))
    with pytest.raises(SkillError, match="excessive aliasing"):
        parse_skill(f"---\nname: x\nk0: &k0 a\n{levels}---\n")
