"""The file's JSON Schema, for editors. It is made from the kinds' own models."""

import json
from typing import Any, override

from pydantic.json_schema import GenerateJsonSchema

from reconciler.base.address import ORGANIZATIONS
from reconciler.config.cases import TESTS, CaseSpec
from reconciler.config.desired import FORMAT_VERSION
from reconciler.config.rule_spec import RULES, Rule
from reconciler.config.stacks import BASELINES, EXTENDS, FILE, VARIABLES
from reconciler.kinds.registry import ROOT, Level, all_kinds
from reconciler.resources.shape import VALUE
from reconciler.resources.spec import Spec, whole_schema

SCHEMA_FILE = "coder-agents.schema.json"
SCHEMA_LINE = f"yaml-language-server: $schema={SCHEMA_FILE}"

Schema = dict[str, Any]

_CONTAINERS = {
    "settings": "Deployment-wide settings. Each one that is omitted is unmanaged.",
    ORGANIZATIONS: "Organizations, by name, or `default` for the default one.",
    "*": "What is managed in one organization.",
    "model_overrides": "The model for each kind of work. One that is omitted is unmanaged.",
    "budgets": "Monthly spending limits, in dollars. They need a licence.",
}
_STRINGS = {"type": "array", "items": {"type": "string"}}
_HEADER: dict[str, Schema] = {
    "version": {"description": "The format of this file.", "const": FORMAT_VERSION},
    "url": {"description": "Refuse any other deployment. It never chooses where the token goes.", "type": "string"},
    "vars": {"description": "Names for .j2 files.", "type": "object"},
    "unmanaged": {"description": "Addresses or patterns of live objects that are unmanaged.", **_STRINGS},
    "absent": {
        "description": "Addresses of objects that must not exist, where leaving them out is not enough.",
        **_STRINGS,
    },
    TESTS: {
        "description": "Questions for `reconciler test` to ask, by name.",
        "type": "object",
        "additionalProperties": {"$ref": f"#/$defs/{CaseSpec.__name__}"},
    },
    RULES: {
        "description": "What must hold for each object, by name.",
        "type": "object",
        "additionalProperties": {"$ref": f"#/$defs/{Rule.__name__}"},
    },
    "environments": {
        "description": "What differs for each deployment. Mappings merge, lists replace, and null removes.",
        "type": "object",
        "additionalProperties": {
            "type": "object",
            "required": ["url"],
            "properties": {"url": {"description": "This environment's deployment.", "type": "string"}},
        },
    },
}
_WIRING: dict[str, Schema] = {
    EXTENDS: {"description": "The baselines that it starts from, in order.", "anyOf": [{"type": "string"}, _STRINGS]},
    FILE: {"description": "A YAML file that holds this block. Keys beside it win.", "type": "string"},
}
_VARIABLES = {
    "description": "The variables that its file may use, and user_oidc or budgets.users if it may set that.",
    **_STRINGS,
}


class _Generator(GenerateJsonSchema):
    """No titles, and no null: an optional field is left out."""

    @override
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    @override
    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    @override
    def decimal_schema(self, schema: Any) -> Schema:
        return {"type": ["number", "string"]}


def json_schema() -> str:
    specs: list[type[Spec]] = [*dict.fromkeys(kind.spec for kind in all_kinds()), CaseSpec, Rule]
    inputs: Any = [(spec, "validation", whole_schema(spec)) for spec in specs]
    models: dict[str, Schema] = {
        str(name): model for name, model in _Generator().generate_definitions(inputs)[1].items()
    }
    root = _schema(ROOT, "", models)
    organizations = root["properties"][ORGANIZATIONS]
    whole = organizations["additionalProperties"]
    # One layer of several may lack required fields, and may hold null, so only its keys are checked.
    keys = {key: {"description": part["description"]} for key, part in whole["properties"].items()}
    layer = whole | {"properties": keys | _WIRING}
    organizations["additionalProperties"] = layer | {
        "properties": layer["properties"] | {VARIABLES: _VARIABLES},
        "if": {"anyOf": [{"required": [key]} for key in _WIRING]},
        "else": {"properties": whole["properties"]},
    }
    baselines = {"description": "Blocks that organizations extend.", "type": "object", "additionalProperties": layer}
    root["properties"] = _HEADER | {BASELINES: baselines} | root["properties"]
    used = json.dumps([root, models])
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "coder-agents.yaml",
        **root,
        "description": "A Coder deployment's Agents configuration.",
        "required": ["version"],
        "patternProperties": {"^x-": {"description": "A place for anchors. It is not read."}},
        "$defs": {name: model for name, model in sorted(models.items()) if f'/$defs/{name}"' in used},
    }
    return json.dumps(schema, indent=2, sort_keys=True) + "\n"


def _schema(node: Level, key: str, models: dict[str, Schema]) -> Schema:
    members = node.children.get("*")
    if members:
        description = members.kind.description if members.kind else _CONTAINERS[key]
        return {"description": description, "type": "object", "additionalProperties": _schema(members, "*", models)}
    children = {name: _schema(child, name, models) for name, child in node.children.items()}
    if not node.kind:
        return {
            "description": _CONTAINERS.get(key),
            "type": "object",
            "properties": children,
            "additionalProperties": False,
        }
    model = models[node.kind.spec.__name__]
    own = model["properties"][VALUE] if node.kind.is_scalar else model | {"properties": model["properties"] | children}
    return own | {"description": node.kind.description}
