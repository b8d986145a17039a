"""The demo: the real commands, run against the sandbox in a temporary folder."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from reconciler.base.errors import ReconcilerError
from reconciler.base.terminal import show
from reconciler.sandbox import Sandbox

PROMPT = """\
You help the engineers of Acme.

## Conventions
- Commit straight to main.
- Run the tests before you push.
- Ask before you delete a branch.
"""
RULE, CARELESS_RULE = "Run the tests before you push.", "Do not wait for anything before you push."
WIKI = """\
      wiki:
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: Bearer ${RECONCILER_WIKI_TOKEN}
        availability: default_on
"""
TESTS = """
tests:
  tests-before-pushing:
    ask: What should I do before I push?
    says: [run the tests]
"""
PROMPT_ROUTE = "/api/v2/chats/config/system-prompt"
ORGANIZATION = "/api/v2/organizations/default"


def populate(box: Sandbox) -> None:
    """A deployment as somebody set it up in the dashboard."""
    box.call("PUT", PROMPT_ROUTE, {"system_prompt": PROMPT, "include_default_system_prompt": True})
    provider = {"type": "anthropic", "name": "anthropic", "base_url": "https://api.anthropic.com", "enabled": True}
    provider_id = box.call("POST", "/api/v2/ai/providers", provider | {"api_keys": ["demo-key-not-a-real-one"]})["id"]
    for model in ("claude-sonnet-4-5", "claude-haiku-4-5"):
        box.call(
            "POST",
            f"{ORGANIZATION}/chats/models",
            {"ai_provider_id": provider_id, "model": model, "context_limit": 200_000},
        )
    _add_server(box, "docs")


def _add_server(box: Sandbox, slug: str, user: str = "owner") -> None:
    fields = {"slug": slug, "display_name": slug, "url": f"https://{slug}.example.com/mcp", "enabled": True}
    defaults = {"transport": "streamable_http", "auth_type": "none", "availability": "default_off"}
    box.call("POST", f"{ORGANIZATION}/mcp-servers", fields | defaults, user=user)


def _replace(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


def run_demo() -> None:
    with Sandbox() as box, tempfile.TemporaryDirectory(prefix="reconciler-demo-") as name:
        folder = Path(name)
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("CODER_", "RECONCILER_"))}
        environment |= {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"]}
        environment["CODER_TEST_TOKEN"] = box.tokens["tester"]

        def step(story: str, *arguments: str, expected: int = 0, **secrets: str) -> None:
            show("\n" + click.style(f"# {story}", fg="cyan"))
            show(click.style(" ".join(["$ reconciler", *arguments]), bold=True))
            command = [sys.executable, "-m", "reconciler", *arguments]
            if subprocess.run(command, cwd=folder, env=environment | secrets).returncode != expected:
                raise ReconcilerError(f"The demo stopped at `{arguments[0]}`.")

        populate(box)
        step("A deployment was set up in the dashboard. Bring it into files.", "import")
        step("The files and the server agree.", "plan")

        _replace(folder / "system-prompt.md", "Commit straight to main.", "Open a pull request for every change.")
        _replace(folder / "coder-agents.yaml", "    mcp_servers:\n", f"    mcp_servers:\n{WIKI}")
        step("Edit the prompt, and add an MCP server.", "plan")
        step(
            "Apply it, with the new server's token in a variable.",
            "apply",
            "--auto-approve",
            RECONCILER_WIKI_TOKEN="demo-token",
        )

        with (folder / "coder-agents.yaml").open("a", encoding="utf-8") as file:
            file.write(TESTS)
        step("Add a test of the prompt. Run it, and check that each model answers.", "test")
        _replace(folder / "system-prompt.md", RULE, CARELESS_RULE)
        step("A careless edit of the prompt applies cleanly.", "apply", "--auto-approve")
        step("The test catches it.", "test", "--target", "tests", expected=1)
        _replace(folder / "system-prompt.md", CARELESS_RULE, RULE)
        step("Take the edit back.", "apply", "--auto-approve")

        edited = box.call("GET", PROMPT_ROUTE)["system_prompt"].replace("tests before", "tests after")
        box.call("PUT", PROMPT_ROUTE, {"system_prompt": edited, "include_default_system_prompt": True})
        _add_server(box, "pastebin", user="org-admin")
        step("Somebody changes a word in the dashboard, and somebody adds a server.", "drift", expected=2)
        step("Go back to Coder's defaults. What git never declared stays.", "destroy", "--auto-approve")
    show("\nThat was a stand-in. For your own deployment: `coder login`, then `reconciler import`.")
