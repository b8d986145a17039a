import json
import random
from pathlib import Path

import pytest
import yaml

from reconciler.kinds.money import from_micros, parse_dollars, to_micros
from reconciler.sandbox import Fault
from tests.support import actions, commit, edit, undo_command, write, write_data

PRICES = "/api/experimental/ai/model-prices"
SONNET = 'model_prices."anthropic/claude-sonnet-4-5"'
TOKENS = ("input", "output", "cache_read", "cache_write")


def stored(coder):
    rows = coder.call("GET", f"{PRICES}?source=custom")
    return {f"{row['provider']}/{row['model']}": [row[f"{name}_price"] for name in TOKENS] for row in rows}


def set_price(coder, key, *micros):
    provider, _, model = key.partition("/")
    prices = {f"{name}_price": price for name, price in zip(TOKENS, micros, strict=True)}
    coder.call("POST", PRICES, {"prices": [{"provider": provider, "model": model} | prices]})


def declare(**prices):
    write_data({"model_prices": {"anthropic/claude-sonnet-4-5": prices}})


@pytest.mark.parametrize(
    ("typed", "micros"),
    [
        ("3", 3_000_000),
        ("0", 0),
        ("0.29", 290_000),
        ("1.005", 1_005_000),
        ("$50", 50_000_000),
        ('"$ 0.50"', 500_000),
        ("1,000", 1_000_000_000),
        ("$12,345.678901", 12_345_678_901),
        (".5", 500_000),
        ("010", 10_000_000),
        ("0.000001", 1),
        ("1e-6", 1),
        ("2.50000000", 2_500_000),
    ],
)
def test_dollars_are_exact_and_survive_an_import(start, run, typed, micros):
    coder = start()
    write(f"model_prices:\n  openai/gpt-5:\n    input: {typed}\n")
    run("apply", "--auto-approve")
    assert stored(coder) == {"openai/gpt-5": [micros, None, None, None]}
    assert run("plan").stdout == "No changes.\n"
    run("import", "--out", "again", "--target", "model_prices")
    assert run("plan", "-c", "again/coder-agents.yaml").stdout == "No changes.\n"


def test_every_amount_goes_through_a_file_unchanged():
    numbers = random.Random(1)
    for _ in range(5000):
        micros = numbers.randrange(10 ** numbers.randrange(1, 13) + 1)
        assert to_micros(parse_dollars(json.dumps(from_micros(micros)))) == micros


@pytest.mark.parametrize(
    ("block", "message"),
    [
        *(
            (f"openai/a: {{input: '{typed}'}}", "must be dollars")
            for typed in (
                "1,5",
                "0,500",
                "1.000,50",
                "-1",
                "€5",
                "5k",
                "50 USD",
                "nan",
                "true",
                "",
                "\uff15",
                "9" * 5000,
            )
        ),
        ("openai/a: {input: [1]}", "must be dollars"),
        ("openai/a: {input: 1,000}", "unknown key"),
        ("openai/a: {input: 0.0000001}", "more than six decimals"),
        ("openai/a: {input: 3000000}", "not the millionths"),
        ("openai/a: {input_price: 3}", "Write `input`, in dollars"),
        ("openai/a: {}", "at least one of"),
        ("gpt-5: {input: 1}", "a provider type, a slash and a model id"),
        ("antropic/a: {input: 1}", "Did you mean anthropic?"),
        ("openai-compat/a: {input: 1}", "no price for the type openai-compat"),
    ],
    ids=lambda text: text[:40],
)
def test_mistakes_name_their_line(run, block, message):
    write(f"model_prices:\n  {block}\n")
    error = run("validate", code=1).stderr
    assert message in error
    assert "coder-agents.yaml:3" in error


def test_other_prices_are_left_alone_and_coders_own_are_not_imported(start, run):
    coder = start()
    set_price(coder, "openrouter/meta/llama-4.1", 0, 1, None, None)
    declare(input=3, output=15)
    result = run("apply", "--auto-approve")
    assert "With no price for cache_read and cache_write" in result.stdout
    assert "Coder cannot delete a price" in result.stdout
    run("import", "--out", "again")
    assert yaml.safe_load(Path("again/coder-agents.yaml").read_text())["model_prices"] == {
        "anthropic/claude-sonnet-4-5": {"input": 3, "output": 15},
        "openrouter/meta/llama-4.1": {"input": 0, "output": 0.000001},
    }


def test_undo_restores_a_price_and_destroy_says_that_it_stays(start, run):
    coder = start()
    set_price(coder, "anthropic/claude-sonnet-4-5", 2_900_001, None, 7, None)
    before = stored(coder)
    declare(input=3, output=15)
    result = run("apply", "--auto-approve")
    assert stored(coder) == {"anthropic/claude-sonnet-4-5": [3_000_000, 15_000_000, None, None]}
    assert "Coder cannot delete a price, so it stays." in run("destroy", "--auto-approve").output
    run(*undo_command(result), "--auto-approve")
    assert stored(coder) == before


def test_an_edit_is_held_reported_and_folded(start, run):
    coder = start()
    write_data({"model_prices": {}})
    empty = commit()
    declare(input=3, output=15)
    base = commit()
    run("apply", "--auto-approve", "--base", empty)
    set_price(coder, "anthropic/claude-sonnet-4-5", 2_750_000, None, 1, None)
    assert "Held." in run("apply", "--auto-approve", "--base", base, code=None).stdout
    assert actions(run("drift", "--format", "json", code=None)) == {SONNET: "update"}
    run("import", "--update")
    assert run("plan").stdout == "No changes.\n"
    edit("2.75", "2.5")
    assert "input: 2.75 -> 2.5" in run("plan").stdout


def test_a_saved_plan_writes_the_same_amount(start, run):
    coder = start()
    declare(input="0.000001", output="$1,000.10")
    run("plan", "--out", "plan.json")
    run("apply", "plan.json")
    assert stored(coder) == {"anthropic/claude-sonnet-4-5": [1, 1_000_100_000, None, None]}


def test_a_write_that_is_not_kept_fails(start, run):
    coder = start()
    declare(input=3)
    coder.box.inject(Fault(writes=True, status=204))
    assert "does not list the object" in run("apply", "--auto-approve", code=1).output


def test_prices_beyond_this_release_are_left_out_of_an_import(start, run):
    coder = start()
    set_price(coder, "openai/gpt-5", 1_000_000, None, None, None)

    def more(method, path, body):
        if not (path.endswith("model-prices") and isinstance(body, list)):
            return body
        own = body[0] | {"provider_id": "an-id", "input_price": 9}
        return [*body, body[0] | {"provider": "newer"}, own, own | {"model": "o3"}]

    coder.box.rewrite(more)
    said = run("import").stderr
    remark = "Coder has a price for this model on the provider an-id alone. That one is not managed."
    assert "newer/gpt-5" in said
    assert f'model_prices."openai/gpt-5": {remark}' in said
    assert f'model_prices."openai/o3 on an-id": {remark}' in said
    assert yaml.safe_load(Path("coder-agents.yaml").read_text())["model_prices"] == {"openai/gpt-5": {"input": 1}}
    assert run("plan").stdout == f'Warnings:\n  model_prices."openai/gpt-5": {remark}\n\nNo changes.\n'


@pytest.mark.parametrize(
    ("options", "user", "message"),
    [
        ({"version": "2.36"}, "owner", "model_prices needs Coder 2.37 or later"),
        ({"licensed": False}, "owner", "model_prices needs a Coder licence with the AI Gateway"),
        ({}, "org-admin", "cannot read all of model_prices. That takes an owner."),
    ],
)
def test_what_is_missing_is_named(start, run, options, user, message):
    coder = start(**options)
    declare(input=3)
    assert message in run("apply", "--auto-approve", code=1, env=coder.token(user)).stderr
    assert coder.writes == []
