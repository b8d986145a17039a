"""Personal, project and organization skills."""

from reconciler.coder import skills as rules
from reconciler.sandbox import invocation, roles
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import EXPERIMENTAL, ONLY_MAIN, SINCE_2_39
from reconciler.sandbox.routes import projects
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Skill
from reconciler.sandbox.wire import Json, Refusal, forbidden, not_found

routes = Routes()

_PERSONAL = f"{EXPERIMENTAL}/users/{{user}}/skills"
_PROJECT = f"{projects.ONE}/skills"
ORGANIZATION = f"{EXPERIMENTAL}/organizations/{{org}}/skills"
RESOURCE = "organization_skill"
_SETTINGS = f"{EXPERIMENTAL}/organizations/{{org}}/skill-settings"
_SWITCH = "members_can_disable_skills"
_BODY_CAP = 394_240
_MAX_SKILLS = 100
_FLAGS = ("enabled", "action", "model_invocable")


@routes.on("GET", _PERSONAL)
@routes.on("GET", _PROJECT, SINCE_2_39)
@routes.on("GET", ORGANIZATION, ONLY_MAIN)
def list_skills(call: Call) -> list[Json]:
    return [_summary(call, skill) for _, skill in sorted(_shelf(call).items()) if _readable(call, skill)]


@routes.on("GET", f"{_PERSONAL}/{{name}}")
@routes.on("GET", f"{_PROJECT}/{{name}}", SINCE_2_39)
@routes.on("GET", f"{ORGANIZATION}/{{name}}", ONLY_MAIN)
def read(call: Call) -> Json:
    return _view(call, find(call))


@routes.on("POST", _PERSONAL, status=201)
@routes.on("POST", _PROJECT, SINCE_2_39, status=201)
@routes.on("POST", ORGANIZATION, ONLY_MAIN, status=201)
def create(call: Call) -> Json:
    body = _body(call, ("action", "model_invocable"))
    parsed = _parse(body.setdefault("content", ""))
    shelf = _shelf_to_write(call, "create")
    if len(shelf) >= _MAX_SKILLS:
        kind = _scope(call)
        raise Refusal(409, f"{kind.title()} skill limit reached.", f"There can be at most {_MAX_SKILLS} {kind} skills.")
    if parsed.name in shelf:
        raise Refusal(409, "A skill with that name already exists.")
    body.setdefault("model_invocable", parsed.frontmatter.get(invocation.KEY) is not True)
    skill = Skill(parsed.name, parsed.description, created_at=call.state.now())
    if _scope(call) == "organization":
        skill.groups = frozenset([call.organization.id])
    _store(call, skill, body)
    shelf[skill.name] = skill
    _audit(call, "create", skill, {}, _columns(call, skill))
    return _view(call, skill)


@routes.on("PATCH", f"{_PERSONAL}/{{name}}")
@routes.on("PATCH", f"{_PROJECT}/{{name}}", SINCE_2_39)
@routes.on("PATCH", f"{ORGANIZATION}/{{name}}", ONLY_MAIN)
def update(call: Call) -> Json:
    body = _body(call, _FLAGS)
    if not call.state.release.skill_flags:
        body.setdefault("content", "")
    if not body:
        raise Refusal(400, "No skill fields to update.")
    if "content" in body:
        parsed = _parse(body["content"])
        if parsed.name != call.params["name"]:
            detail = f'path has "{call.params["name"]}", frontmatter has "{parsed.name}"'
            raise Refusal(400, "Skill name in path does not match frontmatter name.", detail)
        body["description"] = parsed.description
        if (implied := invocation.implied_by_edit(call.state.skill_variant, parsed.frontmatter)) is not None:
            body.setdefault("model_invocable", implied)
    if "owner" in call.user.roles or not _is_personal(call):
        find(call)
    _shelf_to_write(call, "update")
    skill = find(call)
    before = _columns(call, skill)
    _store(call, skill, body)
    skill.updated_at = call.state.now()
    _audit(call, "write", skill, before, _columns(call, skill))
    return _view(call, skill)


@routes.on("DELETE", f"{_PERSONAL}/{{name}}")
@routes.on("DELETE", f"{_PROJECT}/{{name}}", SINCE_2_39)
@routes.on("DELETE", f"{ORGANIZATION}/{{name}}", ONLY_MAIN)
def delete(call: Call) -> None:
    skill = find(call)
    del _shelf_to_write(call, "delete")[skill.name]
    _audit(call, "delete", skill, _columns(call, skill), {})


@routes.on("GET", _SETTINGS, ONLY_MAIN)
def read_settings(call: Call) -> Json:
    return {_SWITCH: call.organization.members_can_disable_skills}


@routes.on("PUT", _SETTINGS, ONLY_MAIN)
def put_settings(call: Call) -> Json:
    call.need("update", RESOURCE, call.organization)
    call.organization.members_can_disable_skills = call.body({_SWITCH: bool}).get(_SWITCH, False)
    return read_settings(call)


def _scope(call: Call) -> str:
    return "personal" if "user" in call.params else "project" if "project" in call.params else "organization"


def _is_personal(call: Call) -> bool:
    return _scope(call) == "personal"


def _shelf(call: Call) -> dict[str, Skill]:
    if _scope(call) == "organization":
        return call.organization.skills
    if _scope(call) == "project":
        return projects.find(call).skills
    if call.subject is not call.user:
        call.need_or_hide("read", "user_skill")
    return call.subject.skills


def _shelf_to_write(call: Call, action: str) -> dict[str, Skill]:
    """An owner can read and delete another user's skills, but not write them."""
    if _scope(call) == "organization":
        call.need(action, RESOURCE, call.organization)
    elif _is_personal(call) and call.subject is not call.user and action != "delete":
        raise forbidden()
    return _shelf(call)


def _readable(call: Call, skill: Skill) -> bool:
    return (
        _scope(call) != "organization"
        or call.can("read", RESOURCE, call.organization)
        or roles.granted(call.user, call.organization, skill)
    )


def find(call: Call) -> Skill:
    skill = _shelf(call).get(call.params["name"])
    if skill is None or not _readable(call, skill):
        raise not_found()
    return skill


def _flags(call: Call) -> list[str]:
    release = call.state.release
    if not release.skill_flags:
        return []
    return [flag for flag in _FLAGS if flag != "enabled" or release.unreleased or not _is_personal(call)]


def _body(call: Call, writable: tuple[str, ...]) -> Json:
    if _scope(call) == "project":
        projects.find(call)
    body = call.body({"content": str, **{flag: bool for flag in _flags(call) if flag in writable}}, _BODY_CAP)
    if body.get("action") and _scope(call) != "project":
        raise Refusal(400, "Only project skills can be actions.")
    return body


def _parse(content: str) -> rules.Skill:
    try:
        return rules.parse_stored_skill(content)
    except rules.SkillError as error:
        raise Refusal(400, error.message, error.detail) from None


def _store(call: Call, skill: Skill, fields: Json) -> None:
    if call.state.release.skill_flags:
        content, invocable = fields.get("content", skill.content), fields.get("model_invocable", skill.model_invocable)
        fields["content"] = invocation.stored_content(call.state.skill_variant, content, invocable)
    for name, value in fields.items():
        setattr(skill, name, value)


def _summary(call: Call, skill: Skill) -> Json:
    names = ("id", "name", "description", *_flags(call))
    return {name: getattr(skill, name) for name in names} | skill.times()


def _view(call: Call, skill: Skill) -> Json:
    return {**_summary(call, skill), "content": skill.content}


def _columns(call: Call, skill: Skill) -> Json:
    return {name: getattr(skill, name) for name in ("id", "name", "description", "content", *_flags(call))}


def _audit(call: Call, action: str, skill: Skill, before: Json, after: Json) -> None:
    if _is_personal(call):
        call.audit("user_skill", action, skill.id, skill.name).compare(before, after)
    elif _scope(call) == "organization":
        call.audit(RESOURCE, action, skill.id, skill.name, call.organization).compare(before, after)
