"""Chats with Coder's agent, to prove that the models answer and that the prompt does its job."""

import os

TOKEN_VARIABLE = "CODER_TEST_TOKEN"


def tester_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()
