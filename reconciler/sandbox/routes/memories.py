"""A project's memories. They cannot be edited."""

import re

from reconciler.coder.text import byte_size, one_line, sanitize, trim
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import SINCE_2_39
from reconciler.sandbox.routes import projects
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import new_id
from reconciler.sandbox.wire import Json, Refusal, not_found, require

routes = Routes()

_ALL = f"{projects.ONE}/memories"
_ONE = f"{_ALL}/{{memory}}"
_NAME = "^[a-z0-9][a-z0-9_-]{0,63}$"
_MAX_MEMORIES = 200


@routes.on("GET", _ALL, SINCE_2_39)
def list_memories(call: Call) -> list[Json]:
    return sorted(projects.find(call).memories.values(), key=lambda memory: memory["name"])


@routes.on("POST", _ALL, SINCE_2_39, status=201)
def create(call: Call) -> Json:
    project = projects.find(call)
    sent = call.body({"name": str, "description": str, "body": str})
    require(sent, "name", "description", "body")
    name, description, body = trim(sent["name"]).lower(), one_line(sent["description"]), sanitize(sent["body"])
    if problem := _problem(name, description, body):
        raise Refusal(400, "Invalid chat project memory.", problem)
    if any(memory["name"] == name for memory in project.memories.values()):
        raise Refusal(409, "A chat project memory with this name already exists.")
    if len(project.memories) >= _MAX_MEMORIES:
        raise Refusal(409, "Chat project memory limit reached.")
    memory = {
        "id": new_id(),
        "project_id": project.id,
        "organization_id": project.organization_id,
        "name": name,
        "description": description,
        "body": body,
        "created_by": call.user.id,
        "created_by_username": call.user.name,
        "created_at": call.state.now(),
    }
    project.memories[memory["id"]] = memory
    return memory


@routes.on("GET", _ONE, SINCE_2_39)
def read(call: Call) -> Json:
    memory = projects.find(call).memories.get(call.uuid("memory"))
    if memory is None:
        raise not_found()
    return memory


@routes.on("DELETE", _ONE, SINCE_2_39)
def delete(call: Call) -> None:
    del projects.find(call).memories[read(call)["id"]]


def _problem(name: str, description: str, body: str) -> str | None:
    if not re.fullmatch(_NAME, name):
        return f"name must match {_NAME}"
    if not description:
        return "description is required"
    if len(description) > 150:
        return "description must be at most 150 characters"
    if not body:
        return "body is required"
    return "body must be at most 8192 bytes" if byte_size(body) > 8192 else None
