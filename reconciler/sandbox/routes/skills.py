"""Personal and project skills."""

from reconciler.coder import skills as rules
from reconciler.sandbox import invocation
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import EXPERIMENTAL, SINCE_2_39
from reconciler.sandbox.routes import projects
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Skill
from reconciler.sandbox.wire import Json, Refusal, forbidden, not_found

routes = Routes()

_PERSONAL = f"{EXPERIMENTAL}/users/{{user}}/skills"
_PROJECT = f"{projects.ONE}/skills"
_BODY_CAP = 394_240
_MAX_SKILLS = 100
_FLAGS = ("enabled", "action", "model_invocable")


@routes.on("GET", _PERSONAL)
@routes.on("GET", _PROJECT, SINCE_2_39)
def list_skills(call: Call) -> list[Json]:
    return [_summary(call, skill) for _, skill in sorted(_shelf(call).items())]


@routes.on("GET", f"{_PERSONAL}/{{name}}")
@routes.on("GET", f"{_PROJECT}/{{name}}", SINCE_2_39)
def read(call: Call) -> Json:
    return _view(call, _find(call))


@routes.on("POST", _PERSONAL, status=201)
@routes.on("POST", _PROJECT, SINCE_2_39, status=201)
def create(call: Call) -> Json:
    body = _body(call, ("action", "model_invocable"))
    parsed = _parse(body.setdefault("content", ""))
    shelf = _own_shelf(call)
    if len(shelf) >= _MAX_SKILLS:
        kind = "personal" if _is_personal(call) else "project"
        raise Refusal(409, f"{kind.title()} skill limit reached.", f"There can be at most {_MAX_SKILLS} {kind} skills.")
    if parsed.name in shelf:
        raise Refusal(409, "A skill with that name already exists.")
    body.setdefault("model_invocable", parsed.frontmatter.get(invocation.KEY) is not True)
    skill = Skill(parsed.name, parsed.description, created_at=call.state.now())
    _store(call, skill, body)
    shelf[skill.name] = skill
    _audit(call, "create", skill, {}, _columns(skill))
    return _view(call, skill)


@routes.on("PATCH", f"{_PERSONAL}/{{name}}")
@routes.on("PATCH", f"{_PROJECT}/{{name}}", SINCE_2_39)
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
    if "owner" in call.user.roles:
        _find(call)
    _own_shelf(call)
    skill = _find(call)
    before = _columns(skill)
    _store(call, skill, body)
    skill.updated_at = call.state.now()
    _audit(call, "write", skill, before, _columns(skill))
    return _view(call, skill)


@routes.on("DELETE", f"{_PERSONAL}/{{name}}")
@routes.on("DELETE", f"{_PROJECT}/{{name}}", SINCE_2_39)
def delete(call: Call) -> None:
    skill = _shelf(call).pop(_find(call).name)
    _audit(call, "delete", skill, _columns(skill), {})


def _is_personal(call: Call) -> bool:
    return "user" in call.params


def _shelf(call: Call) -> dict[str, Skill]:
    if not _is_personal(call):
        return projects.find(call).skills
    if call.subject is not call.user:
        call.need_or_hide("read", "user_skill")
    return call.subject.skills


def _own_shelf(call: Call) -> dict[str, Skill]:
    """An owner can read and delete another user's skills, but not write them."""
    if _is_personal(call) and call.subject is not call.user:
        raise forbidden()
    return _shelf(call)


def _find(call: Call) -> Skill:
    skill = _shelf(call).get(call.params["name"])
    if skill is None:
        raise not_found()
    return skill


def _body(call: Call, flags: tuple[str, ...]) -> Json:
    if not _is_personal(call):
        projects.find(call)
    body = call.body(
        {"content": str, **dict.fromkeys(flags if call.state.release.skill_flags else (), bool)}, _BODY_CAP
    )
    if body.get("action") and _is_personal(call):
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
    names = ("id", "name", "description", *(_FLAGS if call.state.release.skill_flags else ()))
    return {name: getattr(skill, name) for name in names} | skill.times()


def _view(call: Call, skill: Skill) -> Json:
    return {**_summary(call, skill), "content": skill.content}


def _columns(skill: Skill) -> Json:
    return {name: getattr(skill, name) for name in ("id", "name", "description", "content")}


def _audit(call: Call, action: str, skill: Skill, before: Json, after: Json) -> None:
    if _is_personal(call):
        call.audit("user_skill", action, skill.id, skill.name).compare(before, after)
