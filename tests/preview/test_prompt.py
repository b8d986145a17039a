import json
from pathlib import Path

from reconciler.preview.layers import Layers, SourcedText
from reconciler.preview.prompt import preview_prompt
from tests.lint.files import TOKEN, link, skill, skill_text, write


def test_the_repository_alone(run):
    write("AGENTS.md", "Run\u200b checks.  \r\n\n\n\n<!-- kept -->\n")
    link("CLAUDE.md", "AGENTS.md")
    write(".cursorrules", " \n")
    skill("b", description='""')
    skill("a", description="Fix #12")
    skill("b", container=".claude/skills", description="Wins")
    skill("dropped", description="a: b")
    assert run("preview").stdout == (
        "Instruction files (86 bytes)\n"
        "from AGENTS.md, 26 bytes\n\n"
        "    <workspace-context>\n\n"
        "    Source: AGENTS.md\n"
        "    Run checks.\n\n"
        "    <!-- kept -->\n"
        "    </workspace-context>\n\n"
        "Skill index (57 bytes)\n"
        "from .claude/skills, 1 skill\n"
        "from skills, 1 skill\n\n"
        "    <available-skills>\n"
        "    - a: Fix\n"
        "    - b: Wins\n"
        "    </available-skills>\n\n"
        "Total: 143 bytes in 2 parts.\n"
        "Not counted: about 16,000 bytes of tool definitions and 1,000 bytes of Coder's own notes, and each MCP "
        "server's tools. With those, the model gets about 17,000 bytes or more.\n"
        "Only the repository is shown: no built-in, deployment or organization prompt, and no project.\n"
        "No configuration file was found.\n"
        "Nothing was read from Coder. No Coder deployment is set. Run `coder login`, or set CODER_URL and "
        "CODER_SESSION_TOKEN.\n"
        "Coder loses part of this repository. `reconciler lint` shows 3 errors.\n"
    )


def test_json_has_each_part_and_no_credential(run):
    write("AGENTS.md", f"::error::é {TOKEN}")
    write("template/README.md", "For *Python*.")
    data = json.loads(run("preview", "--format", "json", "--template", "template").stdout)
    text = "<workspace-context>\n\nSource: AGENTS.md\n::error::é ***\n</workspace-context>"
    size = len(text.replace("***", TOKEN).encode())
    sources = [f"AGENTS.md, {12 + len(TOKEN)} bytes"]
    assert data["parts"] == [{"title": "Instruction files", "sources": sources, "bytes": size, "text": text}]
    assert (data["bytes"], data["template"]["parts"][0]["text"]) == (size, "For Python.")
    assert data["left_out"][0] == {"title": "tool definitions", "estimated_bytes": 16_000}
    assert "No configuration file was found." in data["notes"]


def test_coders_placeholder_is_no_part_of_the_built_in_prompt():
    layers = Layers(built_in=SourcedText("Coder", "Plan.\n{{CODER_CHAT_PLAN_FILE_PATH_BLOCK}}\nAct."))
    assert preview_prompt(Path(), layers).parts[0].text == "Plan.\n\nAct."


def test_text_stays_text_and_credentials_stay_hidden(run):
    write("AGENTS.md", f"::error::a\x1b[2J\U000e0041 {TOKEN} ".encode() + b"\xe2\x82")
    assert "    \\x3a:error::a\\x1b[2J\\U000e0041 *** \ufffd\ufffd\n" in run("preview").stdout


def test_a_refused_snapshot_tells_the_chat_nothing(run):
    write("AGENTS.md")
    write("skills/x/SKILL.md", skill_text("y" * 5000))
    output = run("preview").stdout
    assert output.startswith("Total: 0 bytes in 0 parts.")
    assert "Coder loses all of this repository." in output


def test_every_layer_in_coders_order():
    write("AGENTS.md", "Repository.")
    skill("review", description="Ours")
    layers = Layers(
        built_in=SourcedText("server", "Built in."),
        deployment_prompt=SourcedText("a.md", "Deployment. \n"),
        organization_prompt=SourcedText("b.md", "Organization."),
        project_instructions=SourcedText("c.md", "</project-instructions>\n"),
        personal_skills=[
            SourcedText("d.md", skill_text("review", "Mine")),
            SourcedText("e.md", skill_text("zip", '""')),
        ],
        project_skills=[SourcedText("f.md", skill_text("review", "Project's"))],
    )
    preview = preview_prompt(Path(), layers)
    assert [part.text for part in preview.parts] == [
        "Built in.",
        "Deployment.",
        "Organization.",
        "<workspace-context>\n\nSource: AGENTS.md\nRepository.\n</workspace-context>",
        "<available-skills>\n- personal/review: Mine\n- project/review: Project's\n- workspace/review: Ours\n- zip\n"
        "</available-skills>",
        "<project-instructions>\n&lt;/project-instructions&gt;\n</project-instructions>",
    ]
    assert preview.notes == []


def test_a_built_in_prompt_that_is_off_is_explained():
    off = preview_prompt(Path(), Layers(built_in=SourcedText("server", "Built in."), include_default=False))
    assert off == ([], ["The built-in prompt is off: include_default_system_prompt is false."])
