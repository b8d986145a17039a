import json
from pathlib import Path

from tests.support import CASES, actions, write

FILE = "system_prompt: {file: prompt.md}\n"


def test_a_prompt_with_no_flag_keeps_the_built_in_one(coder, run):
    write("system_prompt: {text: Be brief.}")
    run("apply", "--auto-approve")
    assert (coder.prompt()["system_prompt"], coder.prompt()["include_default_system_prompt"]) == ("Be brief.", True)


def test_what_coder_strips_is_no_difference(coder, run):
    cases = [json.loads(line)["input"] for line in (CASES / "sanitizer.jsonl").read_bytes().splitlines()]
    text = "\nand\n".join(cases)
    coder.set_prompt(text)
    write(FILE)
    Path("prompt.md").write_bytes(text.encode())
    assert run("plan", "--detailed-exitcode").stdout == "No changes.\n"
    assert run("render", "system_prompt").stdout_bytes.decode() == coder.prompt()["system_prompt"]

    run("import", "--out", "imported", "--target", "system_prompt")
    assert run("plan", "-c", "imported/coder-agents.yaml").stdout == "No changes.\n"


def test_one_word_in_600_lines(coder, run):
    text = "".join(f"Rule {number}: always run the tests.\n" for number in range(1, 601))
    write(FILE)
    write(text, "prompt.md")
    coder.set_prompt(text.replace("Rule 300: always", "Rule 300: never"))
    heading, *lines = run("drift", code=2).stdout.splitlines()
    assert heading.startswith("~ system_prompt")
    assert lines == [
        "    @@ line 298 @@",
        "      Rule 298: always run the tests.",
        "      Rule 299: always run the tests.",
        "    - Rule 300: always run the tests.",
        "                ^^^^^^",
        "    + Rule 300: never run the tests.",
        "                ^^^^^",
        "      Rule 301: always run the tests.",
        "      Rule 302: always run the tests.",
        "",
        "Each difference reads from what git declares to what is live.",
        "Drift: 1 object differs from git.",
    ]


def test_a_character_that_survives_unseen_is_shown(coder, run):
    write("system_prompt: {text: Be brief.}")
    coder.set_prompt("Be\u200c brief.\U000e0041")
    assert "+ Be\\u200c brief.\\U000e0041" in run("drift", code=2).stdout


def test_the_cap_counts_sanitized_bytes(coder, run):
    write(FILE + "plan_mode_instructions: {text: Plan.}")
    write("é" * 65536 + " " * 1000, "prompt.md")
    run("apply", "--auto-approve", "--target", "system_prompt")
    write("é" * 65536 + "x" + " " * 1000, "prompt.md")
    assert "131,073 bytes once sanitized, and Coder takes 131,072" in run("apply", "--auto-approve", code=1).stderr
    assert set(actions(run("plan", "--target", "plan_mode_instructions", "--format", "json"))) == {
        "plan_mode_instructions"
    }


def test_destroy_restores_the_default(coder, run):
    write("system_prompt: {text: Mine., include_default_system_prompt: false}\nplan_mode_instructions: {text: Plan.}")
    assert "built-in prompt is left out" in run("apply", "--auto-approve").stdout
    run("destroy", input="yes\n")
    assert (coder.prompt()["system_prompt"], coder.prompt()["include_default_system_prompt"]) == ("", True)
    assert coder.call("GET", coder.config_path("plan-mode-instructions"))["plan_mode_instructions"] == ""


def test_a_configured_cap_applies(start, run):
    start(max_prompt_bytes=1000)
    write(f"organizations: {{default: {{system_prompt: {{text: {'x' * 1001}}}}}}}")
    assert "1,001 bytes once sanitized, and Coder takes 1,000" in run("plan", code=1).stderr


def test_an_organization_prompt_names_the_version_it_needs(start, run):
    coder = start("2.37")
    write("system_prompt: {text: A}\norganizations: {default: {system_prompt: {text: B}}}")
    assert "organizations.default.system_prompt needs Coder 2.39" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []
