import pytest

from tests.sandbox.helpers import CODER, PAYMENTS, add_server, column, refusal, status

SERVERS = f"{CODER}/mcp-servers"


def test_a_slug_is_unique_within_its_organization_and_free_after_a_rename(box):
    first = add_server(box)
    elsewhere = add_server(box, path=f"{PAYMENTS}/mcp-servers")
    box.call("PATCH", f"{SERVERS}/{first['id']}", {"slug": "docs"})
    add_server(box)

    assert sorted(column(box.call("GET", SERVERS), "slug")) == ["docs", "wiki"]
    assert status(box, "DELETE", f"{SERVERS}/{elsewhere['id']}") == 404


def test_secrets_follow_a_new_url_and_go_with_a_new_auth_type(box):
    path = f"{SERVERS}/{add_server(box, auth_type='api_key', api_key_header='X-Key', api_key_value=' key ')['id']}"

    box.call("PATCH", path, {"url": "https://other.example.com"})
    assert box.mcp_secrets("coder", "wiki") == {
        "api_key_value": "key",
        "custom_headers": {},
        "oauth2_client_secret": "",
    }
    box.call("PATCH", path, {"auth_type": "custom_headers", "custom_headers": {"X-A": " 1 "}})
    assert box.mcp_secrets("default", "wiki") == {
        "api_key_value": "",
        "custom_headers": {"X-A": " 1 "},
        "oauth2_client_secret": "",
    }


def test_discovery_fills_in_a_client_and_discards_the_secret_sent(box):
    server = add_server(box, auth_type="oauth2", oauth2_client_secret="mine", oauth2_scopes="pages")

    assert server["oauth2_client_id"]
    assert (server["oauth2_token_url"], server["oauth2_scopes"]) == ("https://wiki.example.com/oauth/token", "pages")
    assert box.mcp_secrets("coder", "wiki")["oauth2_client_secret"] not in ("", "mine")


def test_failed_discovery_leaves_no_row(box):
    assert refusal(add_server, box, auth_type="oauth2", url="ftp://wiki.example.com")[1].startswith(
        "OAuth2 auto-discovery failed."
    )
    assert box.call("GET", SERVERS) == []


@pytest.mark.parametrize(
    "url", [" https://wiki.example.com", "wiki.example.com/mcp?key=canary", "https://a b/", "https://"]
)
def test_a_rejected_url_is_echoed(box, url):
    response = box.http("PATCH", f"{SERVERS}/{add_server(box)['id']}", {"url": url})

    assert response.json()["validations"] == [
        {"field": "url", "detail": f'Validation failed for tag "url" with value: "{url}"'}
    ]


def test_an_auditor_can_list_a_server_that_it_cannot_read_by_id(box):
    server = add_server(box)
    path = f"{SERVERS}/{server['id']}"
    assert box.call("GET", path, user="member")["transport"] == ""
    box.call("PATCH", f"{path}/acl", {"group_roles": {server["organization_id"]: ""}})

    assert column(box.call("GET", SERVERS, user="auditor"), "url") == [server["url"]]
    assert status(box, "GET", path, user="auditor") == 404


def test_candidates_for_an_acl_need_no_licence(start):
    box = start(licensed=False)
    path = f"{SERVERS}/{add_server(box)['id']}/acl/available"
    page = box.call("GET", f"{path}?limit=2&offset=1", user="org-admin")

    assert (column(page["users"], "username"), column(page["groups"], "name")) == (
        ["member", "org-admin"],
        ["Everyone"],
    )
    assert column(box.call("GET", f"{path}?q=AUD")["users"], "username") == ["auditor"]
