"""The name under which Coder shows an MCP tool to the model."""

import re

MAX_TOOL_NAME = 64


def model_name(server: str, tool: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}")[:MAX_TOOL_NAME]


def leaves_no_room(server: str) -> bool:
    """Whether the cut takes all of every tool's own name."""
    return len(model_name(server, "")) == MAX_TOOL_NAME
