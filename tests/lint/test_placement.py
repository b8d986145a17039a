import pytest

from tests.lint.files import skill, skill_text, write


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("agents.md", "wrong-case"),
        (".MCP.json", "wrong-case"),
        ("skills/x/skill.md", "wrong-case"),
        (".agents/Skills/x/SKILL.md", "wrong-case"),
        ("SKILL.md", "misplaced-file"),
        ("skills/SKILL.md", "misplaced-file"),
        ("skills/x.md", "misplaced-file"),
        ("skills/x/SKILLS.md", "misplaced-file"),
        (".agents/skills/group/x/SKILL.md", "misplaced-file"),
        (".agent/skills/x/SKILL.md", "misplaced-file"),
        (".coder/skills/x/SKILL.md", "misplaced-file"),
        ("AGENT.md", "misplaced-file"),
        (".claude/CLAUDE.md", "misplaced-file"),
        ("mcp.json", "misplaced-file"),
        (".agents/skills/.mcp.json", "misplaced-file"),
        (".vscode/mcp.json", "unread-file"),
        ("web/AGENTS.md", "unread-file"),
        ("web/.mcp.json", "unread-file"),
        ("web/.agents/skills/x/SKILL.md", "unread-file"),
        ("docs/agents.md", None),
        ("CLAUDE.local.md", None),
        ("node_modules/a/AGENTS.md", None),
        ("tests/skills/x/SKILL.md", None),
    ],
)
def test_a_file_where_coder_does_not_look(lint, path, rule):
    write(path, skill_text())
    assert lint() == ([f"{path}:1 {rule}"] if rule else [])


def test_files_for_other_tools_are_left_alone_once_coder_has_its_own(lint):
    write("AGENTS.md", "In web/, read web/AGENTS.md first.")
    write(".mcp.json", "{}")
    skill()
    skill(container=".cursor/skills")
    skill("sample", container="skills/x/assets")
    for path in (".claude/CLAUDE.md", "mcp.json", "web/AGENTS.md", "web/CLAUDE.md", "skills/README.md"):
        write(path)
    write("submodule/.git")
    write("submodule/AGENTS.md")
    assert lint() == []


def test_a_folder_of_unread_files_is_one_finding(run, lint):
    for number in range(243):
        skill(f"s{number:03}", container=f"plugins/p{number % 27:02}/skills")
    for name in "ab":
        skill(name, container=".coder/skills")
    write("plugins/AGENTS.md")
    assert lint() == [
        ".coder/skills/a/SKILL.md:1 misplaced-file",
        "plugins/AGENTS.md:1 unread-file",
        "plugins/p00/skills/s000/SKILL.md:1 unread-file",
    ]
    output = run("lint", code=1).stdout
    assert "The same goes for 1 more file in .coder/skills/: b/SKILL.md." in output
    assert "The same goes for 242 more files in plugins/: p00/skills/s027/SKILL.md, " in output
