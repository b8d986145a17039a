"""A stand-in Coder server. It shares only the text and skill rules with the client, so that the two can disagree."""

from reconciler.sandbox.box import Sandbox
from reconciler.sandbox.faults import Fault
from reconciler.sandbox.script import FOREVER, Failure, Reply, ToolCall, Turn, default_reply
from reconciler.sandbox.wire import Request

__all__ = ["FOREVER", "Failure", "Fault", "Reply", "Request", "Sandbox", "ToolCall", "Turn", "default_reply"]
