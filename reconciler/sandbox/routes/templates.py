"""Templates, and the allow list that 2.36 has in place of `agents_allowed`."""

from collections.abc import Callable, Iterable

from reconciler.sandbox import views
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import as_uuid
from reconciler.sandbox.releases import EXPERIMENTAL, ONLY_2_36, V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import State, Template
from reconciler.sandbox.wire import Json, Refusal, internal_error, not_found

routes = Routes()

_IN_ORGANIZATION = f"{V2}/organizations/{{org}}/templates"
_ONE = f"{V2}/templates/{{id}}"
_ALLOWLIST = f"{EXPERIMENTAL}/chats/config/template-allowlist"
_MAX_DESCRIPTION = 128
_BOOLEANS = {"true": True, "false": False}


@routes.on("GET", f"{V2}/templates")
def list_templates(call: Call) -> list[Json]:
    return _search(call, call.state.templates.values())


@routes.on("GET", _IN_ORGANIZATION)
def list_in_organization(call: Call) -> list[Json]:
    return _search(call, call.organization.templates.values())


@routes.on("GET", f"{_IN_ORGANIZATION}/{{name}}")
def read_by_name(call: Call) -> Json:
    return _view(call.state, _readable(call, call.organization.templates.get(call.params["name"].lower())))


@routes.on("GET", _ONE)
def read(call: Call) -> Json:
    return _view(call.state, _readable(call, call.state.templates.get(call.uuid("id"))))


@routes.on("PATCH", _ONE)
def update(call: Call) -> Json:
    """Permission and length are left to the database layer, so both failures are 500s."""
    state = call.state
    template = _readable(call, state.templates.get(call.uuid("id")))
    organization = state.organizations[template.organization_id]
    entry = call.audit("template", "write", template.id, template.name, organization)
    flag = {"agents_allowed": bool} if state.release.per_organization else {}
    body = call.body({"name": str, "description": str, "deprecation_message": str, **flag})
    name, description = body.get("name") or template.name, body.get("description", template.description)
    if not call.can("update", "template", organization):
        raise internal_error("update template metadata: unauthorized: rbac: forbidden")
    if description[_MAX_DESCRIPTION:].strip(" "):
        raise internal_error(
            f"update template metadata: pq: value too long for type character varying({_MAX_DESCRIPTION})"
        )
    if organization.templates.get(name.lower(), template) is not template:
        raise Refusal(409, f'Template with name "{name}" already exists.')

    before = _columns(template)
    organization.templates[name.lower()] = organization.templates.pop(template.name.lower())
    template.name, template.description, template.updated_at = name, description[:_MAX_DESCRIPTION], state.now()
    template.agents_allowed = body.get("agents_allowed", template.agents_allowed)
    template.deprecated = bool(body.get("deprecation_message", template.deprecated))
    entry.compare(before, _columns(template))
    return _view(state, template)


@routes.on("GET", _ALLOWLIST, ONLY_2_36)
def read_allowlist(call: Call) -> Json:
    call.need_or_hide("read", "deployment_config")
    return {"template_ids": call.state.template_allowlist}


@routes.on("PUT", _ALLOWLIST, ONLY_2_36)
def put_allowlist(call: Call) -> None:
    call.need_or_hide("update", "deployment_config")
    templates, ids = call.state.templates, []
    for text in call.body({"template_ids": [str]}).get("template_ids", []):
        template_id = as_uuid(text)
        if template_id is None:
            raise Refusal(400, "Invalid template ID in allowlist.", f'"{text}" is not a valid UUID.')
        ids.append(template_id)
    if missing := [key for key in ids if key not in templates or templates[key].deprecated]:
        raise Refusal(
            400, "One or more templates not found or deprecated.", f"Missing template IDs: {', '.join(missing)}"
        )
    call.state.template_allowlist = list(dict.fromkeys(ids))


def _can_read(call: Call, template: Template) -> bool:
    organization = call.state.organizations[template.organization_id]
    return call.can("read", "template", organization) or (template.shared and call.user.id in organization.members)


def _readable(call: Call, template: Template | None) -> Template:
    if template is None or not _can_read(call, template):
        raise not_found()
    return template


def _search(call: Call, templates: Iterable[Template]) -> list[Json]:
    """Deprecated templates are listed only when asked for, and then alone."""
    terms = {"deprecated": "false"}
    for word in call.request.query.get("q", "").lower().split():
        key, value = word.split(":", 1) if ":" in word else ("name", word)
        terms[key] = value.strip('"')
    tests = [_test(call.state, key, value) for key, value in terms.items()]
    found = [template for template in templates if _can_read(call, template) and all(test(template) for test in tests)]
    return [
        _view(call.state, template) for template in sorted(found, key=lambda template: (template.name, template.id))
    ]


def _test(state: State, key: str, value: str) -> Callable[[Template], bool]:
    tests: dict[str, Callable[[Template], bool]] = {
        "name": lambda template: value in template.name.lower(),
        "exact_name": lambda template: value == template.name.lower(),
        "ids": lambda template: template.id in value.split(","),
        "author": lambda template: value == "owner",
    }
    if organization := state.find_organization(value):
        tests["organization"] = lambda template: template.organization_id == organization.id
    if value in _BOOLEANS:
        tests["deprecated"] = lambda template: template.deprecated == _BOOLEANS[value]
        tests["deleted"] = lambda template: not _BOOLEANS[value]
        if state.release.per_organization:
            tests["agents-allowed"] = lambda template: template.agents_allowed == _BOOLEANS[value]
    if key not in tests:
        raise Refusal(400, "Invalid template search query.", validations=[(key, f'"{key}:{value}" is not valid')])
    return tests[key]


def _columns(template: Template) -> Json:
    return {name: getattr(template, name) for name in ("name", "description", "agents_allowed", "deprecated")}


def _view(state: State, template: Template) -> Json:
    view = {
        "id": template.id,
        **views.organization_fields(state.organizations[template.organization_id]),
        **_columns(template),
        "display_name": "",
        "icon": "",
        "deprecation_message": "This template is deprecated." if template.deprecated else "",
        "deleted": False,
        "provisioner": "terraform",
        "active_user_count": 0,
        "default_ttl_ms": 0,
        "created_by_name": "owner",
        **template.times(),
    }
    if not state.release.per_organization:
        del view["agents_allowed"]
    return view
