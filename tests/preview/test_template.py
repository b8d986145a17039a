import textwrap

import pytest

from tests.lint.files import link, write


@pytest.fixture
def excerpt(run):
    def excerpt(readme):
        write("t/README.md", readme)
        output = run("preview", "--template", "t").stdout
        return textwrap.dedent(output.partition("from t/README.md\n\n")[2].split("\n\n")[0]).rstrip("\n")

    return excerpt


@pytest.mark.parametrize(
    ("readme", "expected"),
    [
        ("\ufeff\n--- \r\nname: a\r\n---\r\n# Title\r\n", "Title"),
        ("---\nNever closed", "Never closed"),
        ("[text](https://a.example) ![alt](a.png) <https://b.example>", "text https://b.example"),
        ("Use <name> &amp; `<code>` ~~now~~<!-- hidden -->", "Use & <code> ~~now~~"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a\nb\n1\n2"),
        ("- one\n- two\n\n```\n  x   y\n\nz\n```", "one\ntwo\nx y\nz"),
        ("<style>p {}</style>\n\n<div><![odd]>kept</div>", "kept"),
        ("<div>kept\n" + "<a " * 20_000, "kept"),
        ("<div>R&D", "R&D"),
        ("é" * 1000, "é" * 1000),
        ("é" * 1001, "é" * 999 + "…"),
        ("Start <!--" + "a" * 65_536 + "-->", "Start <!--" + "a" * 989 + "…"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_the_excerpt(excerpt, readme, expected):
    assert excerpt(readme) == expected


def test_a_readme_with_no_text(run):
    write("t/README.md", "![badge](a.svg)")
    assert "has no text once it is rendered" in run("preview", "--template", "t").stdout


def test_a_readme_outside_the_template_is_not_read(run):
    write("private.md")
    link("t/README.md", "../private.md")
    assert "has no file named exactly README.md" in run("preview", "--template", "t", code=1).stderr
