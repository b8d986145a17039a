"""Generated configurations, prompts and repositories."""

import random
from functools import cache
from pathlib import Path

import yaml

OBJECTS_PER_ORGANIZATION = 20
SECRETS = {"RECONCILER_KEY": "benchmark-key-0123456789"}
PROMPT_BYTES = 128 * 1024


def organization_names(count: int) -> list[str]:
    """Besides the default one."""
    return [f"team-{number}" for number in range(1, count)]


def write_configuration(folder: Path, organizations: int, objects: int) -> None:
    """A prompt, two providers, and the rest split between models and MCP servers, a third of them with a key."""
    blocks = {name: {"models": {}, "mcp_servers": {}} for name in ["default", *organization_names(organizations)]}
    for number in range(objects - 3):
        block = list(blocks.values())[number // 2 % organizations]
        if number % 2:
            key = {"auth_type": "api_key", "api_key_header": "X-Key", "api_key_value": "${RECONCILER_KEY}"}
            block["mcp_servers"][f"server-{number}"] = {
                "url": f"https://mcp-{number}.example.com/mcp",
                "description": f"Server number {number}.",
                "tool_allow_list": ["search", "read"],
            } | (key if number % 3 == 0 else {})
        else:
            block.setdefault("default_model", f"model-{number}")
            block["models"][f"model-{number}"] = {
                "provider": "openai" if number % 4 else "anthropic",
                "model": f"model-{number}",
                "context_limit": 200_000,
                "model_config": {"max_output_tokens": 8192, "temperature": 0.2},
            }
    providers = {
        name: {"type": name, "base_url": f"https://{name}.example.com", "api_keys": ["${RECONCILER_KEY}"]}
        for name in ("anthropic", "openai")
    }
    file = {"version": 1, "system_prompt": {"file": "prompt.md"}, "providers": providers, "organizations": blocks}
    (folder / "coder-agents.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
    (folder / "prompt.md").write_text("".join(f"- Rule {number}: run the tests.\n" for number in range(600)))


@cache
def prompt_pairs() -> dict[str, tuple[str, str]]:
    """Before and after, each as large as Coder allows."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(2000)]

    def text(pieces: list[str], separator: str) -> str:
        return separator.join(rng.choices(pieces, k=PROMPT_BYTES))[:PROMPT_BYTES].strip()

    def prose() -> str:
        return "\n".join(" ".join(rng.choices(words, k=12)) for _ in range(2000))[:PROMPT_BYTES]

    return {
        "rewritten wholly": (prose(), prose()),
        "on one line": (text(words, " "), text(words, " ")),
        "of repeated lines": (text(["a", "b", "c"], "\n"), text(["a", "b", "c"], "\n")),
    }


def write_skills(folder: Path, count: int) -> None:
    body = "".join(f"{number}. Check the thing, then write down what you saw.\n" for number in range(40))
    for number in range(count):
        path = folder / ".agents" / "skills" / f"skill-{number}" / "SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(f"---\nname: skill-{number}\ndescription: Use it for task {number}.\n---\n{body}")
