"""All that an owner can read of the default organization's configuration, asked of the server and not of reconciler."""

import json

from tests.dashboard import SETTING_DEFAULTS, SKILLS
from tests.generators import CONTEXTS

BASE = "/api/v2/organizations/default"
PROJECTS = "/api/experimental/organizations/default/chats/projects"
INSIDE = "organizations.default"
# An object that is made anew gets new ones.
GENERATED = {"id", "created_at", "updated_at", "created_by", "updated_by", "project_id", "external_id"}


def readable_state(coder):
    """Each object's fields by its address. Twins share an address, so each entry is a sorted list."""
    state = {}

    def add(address, row, **more):
        fields = {name: value for name, value in (row | more).items() if name not in GENERATED and value}
        state.setdefault(address, []).append(fields)

    def access(path, row):
        if coder.is_2_36:
            return {}
        acl = coder.call("GET", f"{path}/{row['id']}/acl")
        return {name: sorted(entry["id"] if isinstance(entry, dict) else entry for entry in acl[name]) for name in acl}

    add("system_prompt", coder.prompt())
    add("plan_mode_instructions", coder.call("GET", coder.config_path("plan-mode-instructions")))
    for name in SETTING_DEFAULTS:
        add(f"settings.{name.replace('-', '_')}", coder.call("GET", coder.config_path(name)))
    add("settings.advisor", coder.call("GET", coder.moved_path("advisor")))

    providers, models = {}, {}
    for name, row in coder.providers().items():
        providers[row["id"]] = name
        settings = {key: value for key, value in (row.get("settings") or {}).items() if key not in GENERATED}
        settings = {"protocol": "invoke-model"} | {key: value for key, value in settings.items() if value}
        add(f"providers.{name}", row, settings=settings, api_keys=sorted(key["masked"] for key in row["api_keys"]))
    for row in coder.model_list():
        provider = providers.get(row["ai_provider_id"], row["ai_provider_id"])
        models[row["id"]] = name = f"{provider}/{row['model']}"
        add(f"{INSIDE}.models.{name}", row, ai_provider_id=None, is_default=None, **access(coder.models_path(), row))
        if row["is_default"]:
            add(f"{INSIDE}.default_model", {"model": name, "display_name": row["display_name"]})
    if coder.is_2_36:
        overrides = [coder.call("GET", coder.config_path(f"model-override/{context}")) for context in CONTEXTS]
    else:
        overrides = coder.call("GET", f"{BASE}/chats/model-overrides")["overrides"]
    for row in overrides:
        if row.get("model_config_id"):
            model = models.get(row["model_config_id"], row["model_config_id"])
            add(f"{INSIDE}.model_overrides.{row['context']}", row, model_config_id=model)
    for slug, row in coder.servers().items():
        tools = {name: sorted(set(row[name] or ())) for name in ("tool_allow_list", "tool_deny_list")}
        add(f"{INSIDE}.mcp_servers.{slug}", row, **tools, **access(coder.servers_path(), row))
    allowed = coder.allowed_templates()
    for name, row in coder.templates().items():
        add(f"{INSIDE}.templates.{name}", {"description": row["description"], "agents_allowed": name in allowed})
    for row in coder.call("GET", SKILLS):
        add(f"personal_skills.{row['name']}", coder.call("GET", f"{SKILLS}/{row['name']}"))
    if coder.box and coder.box.version == "2.39":
        add(f"{INSIDE}.system_prompt", coder.call("GET", f"{BASE}/chats/config/system-prompt"))
        for project in coder.call("GET", "/api/experimental/chats/projects"):
            address, path = f"{INSIDE}.projects.{project['name']}", f"{PROJECTS}/{project['id']}"
            add(address, project, instructions=coder.call("GET", f"{path}/instructions")["instructions"])
            for row in coder.call("GET", f"{path}/skills"):
                add(f"{address}.skills.{row['name']}", coder.call("GET", f"{path}/skills/{row['name']}"))
            for row in coder.call("GET", f"{path}/memories"):
                add(f"{address}.memories.{row['name']}", row)
    return {address: sorted(rows, key=lambda row: json.dumps(row, sort_keys=True)) for address, rows in state.items()}


def differences(before, after):
    """Each address that differs, with the names of the fields that do. None stands for the whole object."""
    found = {}
    for address in before.keys() | after.keys():
        old, new = before.get(address, []), after.get(address, [])
        if len(old) == len(new) == 1 and old != new:
            found[address] = {name for name in old[0] | new[0] if old[0].get(name) != new[0].get(name)}
        elif old != new:
            found[address] = None
    return found
