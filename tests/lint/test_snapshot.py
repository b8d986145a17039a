import os

import pytest

from tests.lint.files import TOKEN, link, skill, skill_text, write


def test_the_cap_on_one_file(lint):
    skill("fits", size=65_536)
    skill("over", size=65_537)
    write("AGENTS.md", "é" * 32_769)
    assert lint() == ["AGENTS.md:1 file-too-large", "skills/over/SKILL.md:1 file-too-large"]


def test_a_smaller_file_still_fits_after_the_total_overflows(run):
    for number in range(33):
        skill(f"s{number:02}", size=65_000)
    skill("tiny")
    output = run("lint", code=1).stdout
    assert "skills/s32/SKILL.md:1: error [total-too-large]" in output
    assert "drops 1 file," in output


def test_the_caps_on_the_count(lint):
    for number in range(499):
        skill(f"s{number:03}")
    write(".mcp.json", "{}")
    assert lint() == []
    write(".mcp.json", '{"mcpServers": {"a": {"command": "a"}}}')
    assert lint() == [".mcp.json:1 too-many-resources"]
    link(".claude/skills", "../skills")
    assert "skills/s001/SKILL.md:1 too-many-resources" in lint()
    assert ".mcp.json:1 snapshot-refused" not in lint()
    write("AGENTS.md")
    assert ".mcp.json:1 snapshot-refused" in lint()


def test_the_usual_links_are_clean(lint):
    write("docs/agents.md")
    link("AGENTS.md", "docs/agents.md")
    link("CLAUDE.md", "AGENTS.md")
    skill(container=".agents/skills")
    link(".claude/skills", "../.agents/skills")
    link(".codex/skills/x", "../../.agents/skills/x")
    write("shared/y/SKILL.md", skill_text("y"))
    link("skills/y/SKILL.md", "../../shared/y/SKILL.md")
    assert lint() == []


def test_a_fault_behind_two_paths_is_reported_once(lint):
    skill(description="a: b")
    link(".claude/skills", "../skills")
    assert lint() == ["skills/x/SKILL.md:3 skill-frontmatter"]


def test_links_that_coder_does_not_follow(lint):
    skill(container=".shared")
    link("skills/x", "../.shared/x")
    link("AGENTS.md", "missing.md")
    link("CLAUDE.md", "CLAUDE.md")
    link(".cursorrules", "skills")
    link(".claude/skills", "missing")
    paths = (".claude/skills", ".cursorrules", "AGENTS.md", "CLAUDE.md", "skills/x")
    assert lint() == [f"{path}:1 symlink" for path in paths]


def test_nothing_outside_the_repository_is_read(lint):
    skill(container="outside", body=TOKEN)
    write("repo/.git/config", TOKEN)
    link("repo/AGENTS.md", "../outside/x/SKILL.md")
    link("repo/CLAUDE.md", ".git/config")
    link("repo/.mcp.json", "../outside/x/SKILL.md")
    link("repo/skills", "../outside")
    assert lint("repo") == [
        "repo/.mcp.json:1 unchecked-file",
        "repo/AGENTS.md:1 symlink",
        "repo/CLAUDE.md:1 symlink",
        "repo/skills:1 unchecked-file",
    ]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_never_opened(lint):
    skill()
    for path in ("AGENTS.md", "skills/flat.md"):
        os.mkfifo(path)
    link("CLAUDE.md", "AGENTS.md")
    assert lint() == ["AGENTS.md:1 unreadable-file", "CLAUDE.md:1 symlink"]


def test_a_repository_named_skills_holds_skills_itself(run):
    skill()
    assert run("lint", "skills").stdout == "Checked 1 file: no problems.\n"
