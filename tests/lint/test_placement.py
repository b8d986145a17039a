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
