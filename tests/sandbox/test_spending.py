import pytest

from tests.sandbox.helpers import CODER, EXPERIMENTAL, V2, column, refusal, status

PRICES = f"{EXPERIMENTAL}/ai/model-prices"
OVERRIDE = f"{V2}/users/member/ai/budget/override"
PRICE = {
    "provider": "openai",
    "model": "gpt-5",
    "input_price": 1,
    "output_price": 0,
    "cache_read_price": None,
    "cache_write_price": None,
}


def test_a_custom_price_hides_the_default_one(box):
    for amount in (1, 2):
        box.call("POST", PRICES, {"prices": [PRICE | {"input_price": amount}]})

    def sources(source):
        return column(box.call("GET", f"{PRICES}?model=gpt-5&source={source}"), "source")

    assert [sources(name) for name in ("", "default", "all")] == [["custom"], ["default"], ["custom", "default"]]
    (row,) = box.call("GET", f"{PRICES}?source=custom")
    assert row.items() >= (PRICE | {"input_price": 2}).items()
    assert [status(box, "GET", PRICES, user=user) for user in ("org-admin", "auditor")] == [403, 403]


@pytest.mark.parametrize(
    "bad",
    [
        PRICE,
        PRICE | {"provider": "openai-compat"},
        PRICE | {"model": ""},
        PRICE | {"model": "other", "input_price": -1},
        PRICE | {"model": "other", "input_price": None, "output_price": None},
        {"provider": "openai", "model": "other", "input_price": 1},
    ],
)
def test_one_bad_price_refuses_them_all(box, bad):
    assert refusal(box.call, "POST", PRICES, {"prices": [PRICE, bad]}) == (400, "Invalid AI model prices.")
    assert box.call("GET", f"{PRICES}?source=custom") == []


def test_a_groups_budget(start):
    box = start("2.36")
    group = box.add_group("coder", "team", ["member", "auditor"])
    path, spending = f"{V2}/groups/{group}/ai/budget", f"{CODER}/groups/ai/spend?group_ids={group}"

    assert [status(box, method, path) for method in ("GET", "DELETE")] == [404, 404]
    assert [status(box, "PUT", path, {"spend_limit_micros": limit}) for limit in (-1, 10**12 + 1)] == [400, 400]
    box.call("PUT", path, {"spend_limit_micros": 2_500_000}, "org-admin")
    assert [status(box, method, path, {}, "member") for method in ("GET", "PUT", "DELETE")] == [200, 404, 404]
    assert column(box.call("GET", spending)["groups"], "total_spend_limit_micros") == [5_000_000]
    box.call("DELETE", path)
    assert column(box.call("GET", spending)["groups"], "spend_limit_micros") == [None]
    deletion = box.call("GET", f"{V2}/audit?q=resource_type:group_ai_budget")["audit_logs"][0]
    assert (deletion["resource_target"], deletion["diff"]["spend_limit"]["old"]) == ("team", "$2.50")
    assert refusal(box.call, "GET", PRICES) == (404, "Route not found.")


def test_a_users_override(box):
    inside, outside = box.add_group("coder", "team", ["member"]), box.add_group("coder", "others")
    body = {"group_id": inside, "spend_limit_micros": 7}

    assert status(box, "PUT", OVERRIDE, body | {"group_id": outside}) == 400
    assert [status(box, "PUT", OVERRIDE, body, user) for user in ("member", "org-admin", "owner")] == [404, 404, 200]
    assert box.call("GET", OVERRIDE).items() >= body.items()
    assert [status(box, method, OVERRIDE) for method in ("DELETE", "GET", "DELETE")] == [204, 404, 404]


def test_without_a_licence(start):
    box = start(licensed=False)
    budget = f"{V2}/groups/{box.call('GET', CODER)['id']}/ai/budget"

    assert [refusal(box.call, "GET", path) for path in (PRICES, OVERRIDE, budget)] == [
        (403, f"{feature} is a Premium feature. Contact sales!")
        for feature in ("AI Gateway", "AI Gateway", "Template RBAC")
    ]
    assert box.call("GET", f"{V2}/entitlements")["features"]["aibridge"]["enabled"] is False
