"""From any generated deployment, after any apply or destroy: undo gives it back, or had named the difference.

Set UNDO_SEEDS for a longer run.
"""

import json
import os
import random
import shlex
from pathlib import Path

import pytest

from reconciler.base.address import parse_address
from reconciler.base.errors import CoderError
from reconciler.coder.client import Client
from tests.generators import SECRETS, random_deployment, random_file, some
from tests.readable import INSIDE, differences, readable_state
from tests.support import write_data

ENV = SECRETS | {"RECONCILER_REGION": "eu-west-1"}
TOKEN = "Zk8q3LmN0pXr7TbV2cYw"
ODD_URLS = [
    "localhost:8080/mcp",
    "https://a.example.com/mcp?read_only=true&toolsets=repos,issues",
    f"https://me:pw@a.example.com/s/{TOKEN}/mcp?key=abc#x",
    "https://a.example.com/${RECONCILER_S0}/$$/a b$",
    "ftp://a.example.com/eu-west-1",
]
REMADE = ("provider", "its empty display_name")


def make_odd(rng, coder):
    texts = ["***", "eu-west-1", "two\nlines", f"sk-ant-{TOKEN * 2}", coder.tokens["owner"], *SECRETS.values()]

    def text():
        return " and ".join(rng.sample(texts, 2))

    if rng.random() < 0.5:
        coder.set_prompt(text(), include_default=rng.random() < 0.5)
    for slug in some(rng, ["line\nbreak", "*", "$x"]):
        coder.add_server(slug, url=rng.choice(ODD_URLS))
    for slug in some(rng, coder.servers()):
        both = {"tool_allow_list": ["a"], "tool_deny_list": ["a"]}
        coder.edit_server(slug, **rng.choice([{"url": rng.choice(ODD_URLS)}, {"description": text()}, both]))
    usable = {row["id"]: name for name, row in coder.providers().items() if row["enabled"]}
    for row in some(rng, [row for row in coder.model_list() if row["ai_provider_id"] in usable]):
        config = {"provider_options": {"openrouter": {"extra_body": {text(): [text()]}}}}
        odd = rng.choice([{}, {"display_name": text()}, {"model_config": config}])
        coder.add_model(rng.choice([row["model"]] * 3 + ["line\nbreak"]), usable[row["ai_provider_id"]], **odd)


def fail_from(patch, number):
    """Every write from this one on is refused. It is done in the client, so that a real server can be used too."""
    request, writes = Client.request, []

    def failing(self, method, path, *arguments, **options):
        if method != "GET" and not path.endswith("/authcheck"):
            writes.append(path)
            if len(writes) > number:
                raise CoderError("Refused for the test.", 400)
        return request(self, method, path, *arguments, **options)

    patch.setattr(Client, "request", failing)


def named_in(notes, file):
    """Addresses as `readable_state` spells them."""
    models = file["organizations"]["default"]["models"]
    for note in filter(lambda note: note["address"], notes):
        *start, key = parse_address(note["address"])
        if start[-1:] == ["models"]:
            model = models.get(key)
            key = f"{model['provider']}/{model['model']}" if model else key.partition("#")[0]
        yield ".".join([*start, key]), note["text"]


def is_named(address, fields, named, after):
    texts = [text for name, text in named if name == address]
    if address.startswith(f"{INSIDE}.models."):  # a repaired model goes by another provider
        texts = [text for name, text in named if name.partition("/")[2] == address.partition("/")[2]]
    if "default_model" in address or "model_overrides" in address:  # these also differ where their model does
        models = [f"{INSIDE}.models.{row.get('model') or row['model_config_id']}" for row in after.get(address, ())]
        return bool(texts) or any(name in models and text.startswith(REMADE) for name, text in named)
    if not fields or any(text.startswith(("all of it", "it stays")) for text in texts):
        return bool(texts)
    if any("auth_type" in text for text in texts):  # the fields of each type go with it
        fields = {field for field in fields if not field.startswith(("has_", "api_key", "oauth2", "auth_"))}
    return all(field.removeprefix("has_").removesuffix("_secret") in " ".join(texts) for field in fields)


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", "8"))))
def test_undo_gives_back_the_readable_state_or_had_named_the_difference(coder, run, monkeypatch, seed):
    rng = random.Random(seed)
    version = coder.box.version if coder.box else "2.36"
    random_deployment(rng, coder, version, ["default"])
    make_odd(rng, coder)
    command = rng.choice(["apply", "apply", "destroy"])
    file = random_file(rng, version, ["default"])
    write_data(file)
    if command == "destroy":
        run("apply", "--auto-approve", env=ENV, code=None)
    before = readable_state(coder)

    with monkeypatch.context() as patch:
        if rng.random() < 0.5:
            fail_from(patch, rng.randrange(1, 20))
        result = run(command, "--format", "json", input="yes\n", env=ENV, code=None)
    if not result.stdout:
        assert (result.exit_code, readable_state(coder)) == (1, before)
        assert "unexpected" not in result.stderr
        return
    applied = json.loads(result.stdout)
    printed = [result.output, *(path.read_text() for path in Path(".reconciler").rglob("*") if path.is_file())]
    if backup := applied["backup"]:
        asked = {name: f"given-for-{name}-again" for name in backup["variables"]}
        undone = run(*shlex.split(backup["undo"])[1:], "--auto-approve", env=asked | ENV)
        printed.append(undone.output)

    named = list(named_in(applied["lasting"], file))
    after = readable_state(coder)
    left = differences(before, after)
    unnamed = [address for address, fields in left.items() if not is_named(address, fields, named, after)]
    assert not unnamed, str([[(address, before.get(address), after.get(address)) for address in unnamed], named])
    secrets = [TOKEN, coder.tokens["owner"], *(value for name, value in SECRETS.items() if name in str(file))]
    assert [secret for secret in secrets if secret in "".join(printed)] == []
