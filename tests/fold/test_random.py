"""Random dashboard edits on an imported file with a comment on every line."""

import random
import re
from pathlib import Path

import pytest

from tests.support import VERSIONS

WORDS = [
    "plain",
    "two words",
    "a: b",
    "# no comment",
    "yes",
    "3.10",
    "é😀",
    "it's",
    "line\nbreak",
    "[x]",
    "${HOME}",
    "",
]


def dashboard_edit(pick, coder, number):
    """Returns the key of the object that it changed."""
    slug, model = pick.choice(sorted(coder.servers())), pick.choice(sorted(coder.models()))
    word = pick.choice(WORDS)
    match pick.randrange(8):
        case 0:
            coder.edit_server(slug, description=word, enabled=pick.random() < 0.5)
        case 1:
            coder.edit_server(slug, tool_deny_list=pick.sample(["a", "b", "c,d", "no"], pick.randrange(4)))
        case 2:
            coder.delete_server(slug)
        case 3:
            coder.add_server(
                f"new{number}", description=word, auth_type="api_key", api_key_header="K", api_key_value="v"
            )
            return f"new{number}"
        case 4:
            options = {"temperature": 0.25, "top_k": 3, "provider_options": {"anthropic": {"send_reasoning": True}}}
            coder.edit_model(model, model_config=dict(pick.sample(list(options.items()), pick.randrange(1, 4))))
            return model
        case 5:
            coder.add_model(f"new{number}", display_name=word)
            return f"new{number}"
        case 6:
            coder.edit_model(model, is_default=True)
            return "default_model"
        case 7:
            coder.edit_provider("claude", display_name=word or "Claude")
            return "claude"
    return slug


def untouched(text, keys):
    """The numbered lines outside the blocks of those keys."""
    lines, inside = [], None
    for line in text.splitlines(keepends=True):
        depth = len(line) - len(line.lstrip(" "))
        if inside is None or depth <= inside:
            inside = depth if line.strip().partition(":")[0] in keys else None
        if inside is None and "# line" in line:
            lines.append(line)
    return lines


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_is_empty_and_other_lines_are_identical(start, run, update, seed):
    pick = random.Random(seed)
    coder = start(VERSIONS[seed % 3])
    coder.add_provider()
    for number in range(7):
        coder.add_server(f"s{number}", description="Old", tool_deny_list=["a", "b"])
    for number in range(3):
        coder.add_model(f"m{number}", model_config={"temperature": 1, "max_output_tokens": 5})
    run("import")
    config, width, newline = Path("coder-agents.yaml"), pick.choice([1, 2]), pick.choice(["\n", "\r\n"])
    lines = (re.sub("^ *", lambda found: found[0] * width, line) for line in config.read_text().splitlines())
    before = "".join(f"{line}  # line {number}{newline}" for number, line in enumerate(lines))
    config.write_bytes(before.encode())
    touched = {dashboard_edit(pick, coder, number) for number in range(6)}

    update()

    after = config.read_bytes().decode()
    assert after != before
    assert untouched(after, touched) == untouched(before, touched)
    assert after.count("\n") == after.count(newline)
