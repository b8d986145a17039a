"""Chats with Coder's agent, to prove that the models answer and that the prompt does its job."""

TOKEN_VARIABLE = "CODER_TEST_TOKEN"
