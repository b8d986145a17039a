from contextlib import ExitStack

import httpx
import pytest

from reconciler.sandbox import Sandbox


@pytest.fixture
def start():
    """Starts a sandbox. Its `http(method, path, body, user)` sends a real request, where `call` stays in process."""
    with ExitStack() as stack:

        def start(*args, **options):
            box = stack.enter_context(Sandbox(*args, **options))
            client = stack.enter_context(httpx.Client(base_url=box.url, verify=False))

            def http(method, path, body=None, user="owner", headers=(), **extra):
                token = {"Coder-Session-Token": box.tokens[user]} if user else {}
                return client.request(method, path, json=body, headers=token | dict(headers), **extra)

            box.http = http
            return box

        yield start


@pytest.fixture
def box(start):
    return start(organizations=["payments"])
