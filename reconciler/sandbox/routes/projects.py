"""Projects and their instructions."""

from reconciler.coder.text import trim
from reconciler.sandbox import views
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import EXPERIMENTAL, SINCE_2_39
from reconciler.sandbox.routes import prompts
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Project
from reconciler.sandbox.wire import Json, Refusal, forbidden, not_found, require

routes = Routes()

_ALL = f"{EXPERIMENTAL}/organizations/{{org}}/chats/projects"
ONE = f"{_ALL}/{{project}}"
_MAX_PROJECTS = 100
_LENGTHS = {"name": 64, "description": 1024, "icon": 256}
_BODY = dict.fromkeys(_LENGTHS, str)


@routes.on("GET", f"{EXPERIMENTAL}/chats/projects", SINCE_2_39)
def list_projects(call: Call) -> list[Json]:
    """Only the caller's own, whatever their role, and from every organization."""
    projects = sorted(call.user.projects.values(), key=lambda project: (project.name.lower(), project.id))
    return [_view(project) for project in projects]


@routes.on("POST", _ALL, SINCE_2_39, status=201)
def create(call: Call) -> Json:
    """Names are not unique."""
    body = call.body(_BODY)
    require(body, "name")
    fields = _checked(body, blank_name="Name is required.")
    if call.user.id not in call.organization.members and "owner" not in call.user.roles:
        raise forbidden()
    if len(call.user.projects) >= _MAX_PROJECTS:
        raise Refusal(409, f"You can have at most {_MAX_PROJECTS} chat projects. Delete one to create another.")
    project = Project(call.organization.id, call.user.id, **fields, created_at=call.state.now())
    call.state.projects[project.id] = call.user.projects[project.id] = project
    return _view(project)


@routes.on("GET", ONE, SINCE_2_39)
def read(call: Call) -> Json:
    return _view(find(call))


@routes.on("PATCH", ONE, SINCE_2_39)
def update(call: Call) -> Json:
    project = find(call)
    for name, value in _checked(call.body(_BODY), blank_name="Name must not be blank.").items():
        setattr(project, name, value)
    project.updated_at = call.state.now()
    return _view(project)


@routes.on("DELETE", ONE, SINCE_2_39)
def delete(call: Call) -> None:
    project = find(call)
    del call.state.projects[project.id], call.state.users[project.owner_id].projects[project.id]


@routes.on("GET", f"{ONE}/instructions", SINCE_2_39)
def read_instructions(call: Call) -> Json:
    project = find(call)
    unset = {"instructions": "", "updated_by": None, "updated_at": None}
    return {"project_id": project.id, **(project.instructions or unset)}


@routes.on("PUT", f"{ONE}/instructions", SINCE_2_39)
def put_instructions(call: Call) -> Json:
    project, state = find(call), call.state
    body = call.body({"instructions": str}, prompts.body_cap(state))
    require(body, "instructions")
    text = prompts.stored_text(state, body["instructions"], "Instructions exceed maximum length.")
    if not text:
        raise Refusal(400, "Instructions must not be blank.")
    project.instructions = {
        "instructions": text,
        "updated_by": views.minimal_user(call.user),
        "updated_at": state.now(),
    }
    return read_instructions(call)


@routes.on("DELETE", f"{ONE}/instructions", SINCE_2_39)
def delete_instructions(call: Call) -> None:
    find(call).instructions = None


def find(call: Call) -> Project:
    project = call.state.projects.get(call.uuid("project"))
    if project is None or project.organization_id != call.organization.id:
        raise not_found()
    if project.owner_id != call.user.id:
        call.need_or_hide("update", "chat_project", call.organization)
    return project


def _checked(body: Json, blank_name: str) -> Json:
    fields = {name: value if name == "description" else trim(value) for name, value in body.items()}
    if fields.get("name") == "":
        raise Refusal(400, blank_name, validations=[("name", blank_name)])
    for name, limit in _LENGTHS.items():
        if len(fields.get(name, "")) > limit:
            message = f"{name.title()} must be at most {limit} characters."
            raise Refusal(400, message, validations=[(name, message)])
    return fields


def _view(project: Project) -> Json:
    return {name: getattr(project, name) for name in ("id", "organization_id", "owner_id", *_LENGTHS)} | project.times()
