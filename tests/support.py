import json
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import yaml

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
RECORD = Path(".git/record.json")
VERSIONS = ("2.36", "2.37", "2.39")
EXPERIMENTS = ("chat-advisor", "chat-virtual-desktop")


def write(text, name="coder-agents.yaml"):
    """Writes a file from indented text. The main file gets its version line."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = textwrap.dedent(text).lstrip("\n")
    header = "version: 1\n" if path.name == "coder-agents.yaml" and not text.startswith("version") else ""
    path.write_bytes((header + text).encode())
    return path


def write_data(data, name="coder-agents.yaml"):
    return write(yaml.safe_dump({"version": 1} | data, sort_keys=False, allow_unicode=False), name)


def edit(old, new, name="coder-agents.yaml"):
    text = Path(name).read_bytes().decode()
    assert old in text
    Path(name).write_bytes(text.replace(old, new).encode())


def actions(result):
    """From `--format json` output: each address with its action."""
    return {change["address"]: change["action"] for change in json.loads(result.stdout)["changes"]}


def git(*arguments):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "init.defaultBranch=main"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit(message="Change"):
    """Commits everything, in a new repository if there is none, and returns the commit."""
    if not Path(".git").exists():
        git("init")
    git("add", "--all")
    git("commit", "--allow-empty", "--message", message)
    return git("rev-parse", "HEAD")


def spawn(*arguments, **options):
    """The CLI as a process of its own."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-m", "reconciler", *arguments], **pipes | options)


def example(name):
    """Copies an example here. Returns a value for each variable that it uses."""
    shutil.copytree(ROOT / "examples" / name, ".", dirs_exist_ok=True)
    names = dict.fromkeys(re.findall(r"RECONCILER_\w+", Path("coder-agents.yaml").read_text()))
    return {name: f"{index:04}-canary-of-{name[11:].lower()}-{index:04}" for index, name in enumerate(names)}


def org(**block):
    """A file with this block for the default organization."""
    return {"organizations": {"default": block}}


def servers(**blocks):
    """A file with these MCP servers in the default organization. Each gets a URL unless it has one."""
    full = {slug: {"url": f"https://{slug}.example.com/mcp"} | block for slug, block in blocks.items()}
    return {"organizations": {"default": {"mcp_servers": full}}}


def models(default_model=None, **blocks):
    """A file with these models. Each is its alias on the provider `claude`, unless it says otherwise."""
    full = {
        alias: {"provider": "claude", "model": alias, "context_limit": 200000} | block
        for alias, block in blocks.items()
    }
    return {
        "organizations": {"default": {"models": full} | ({"default_model": default_model} if default_model else {})}
    }


def providers(**blocks):
    return {
        "providers": {
            name: {"type": "anthropic", "base_url": "https://llm.example.com"} | block for name, block in blocks.items()
        }
    }


def combined(*files):
    """One file with the default organization's sections of each."""
    blocks = (file["organizations"]["default"] for file in files)
    return {"organizations": {"default": {key: value for block in blocks for key, value in block.items()}}}


def keyed(variable="RECONCILER_KEY"):
    return {"auth_type": "api_key", "api_key_header": "Authorization", "api_key_value": f"Bearer ${{{variable}}}"}


def undo_command(result):
    """The arguments of the command that an apply printed."""
    return shlex.split(re.search(r"reconciler (apply -c .*)", result.stdout)[1])
