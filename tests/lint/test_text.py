import pytest

from tests.lint.files import TOKEN, skill, write


def test_a_copy_is_sent_twice(lint):
    write("AGENTS.md", "Text.\n")
    write("CLAUDE.md", "Text. \r\n")
    assert lint() == ["CLAUDE.md:1 duplicate-instructions"]


def test_only_an_import_that_loses_text_is_reported(lint):
    write("AGENTS.md", "Use `cat @style.md`, @types/node.js and me@style.md.\n")
    write("CLAUDE.md", "@AGENTS.md\nSee @style.md.\n")
    write("style.md")
    assert lint() == ["CLAUDE.md:2 unexpanded-import"]


@pytest.mark.parametrize(
    ("text", "in_instructions", "in_skill"),
    [
        ("a\U000e0041\U000e0042", True, True),
        ("a\x1b[8m", True, True),
        ("a\u200cb", True, True),
        ("😀\ufe0f\ufe0e\ufe0f", True, True),
        ("a\u200bb\u202e", False, True),
        (
            "⚠\ufe0f 1\ufe0f\u20e3 👩\u200d💻 ❤\ufe0f\u200d🔥 \u0645\u06cc\u200c\u0631\u0648\u0645 a\xa0b\r\n",
            False,
            False,
        ),
        ("🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", False, False),
    ],
    ids=ascii,
)
def test_invisible_characters_are_reported_where_they_reach_the_model(lint, text, in_instructions, in_skill):
    write("AGENTS.md", f"\ufeffFirst.\n{text}")
    skill(body=text)
    expected = ["AGENTS.md:2"] * in_instructions + ["skills/x/SKILL.md:5"] * in_skill
    assert lint() == [f"{place} invisible-character" for place in expected]


def test_text_that_is_not_utf8(lint):
    write("AGENTS.md", "One.\nCafé".encode("latin-1"))
    write("CLAUDE.md", "Text.".encode("utf-16"))
    assert lint() == ["AGENTS.md:2 encoding", "CLAUDE.md:1 encoding"]


@pytest.mark.parametrize(
    "secret",
    [TOKEN, "sk-" + "ant-" + "a1B2" * 8, "AKIA" + "B2" * 8, "-----BEGIN " + "PRIVATE KEY-----\n" + "MIIE" * 16],
    ids=["github", "api key", "aws", "private key"],
)
def test_credentials(lint, secret):
    write("AGENTS.md", f"Use this:\n{secret}\n")
    assert lint() == ["AGENTS.md:2 credential"]


def test_placeholders_are_not_credentials(lint):
    write("AGENTS.md", f"ghp_{'x' * 36} AKIAIOSFODNN7EXAMPLE sk-ant-your-key-goes-here-in-this-place task-{'a' * 40}")
    assert lint() == []
