"""Random files and random deployments that overlap, so that a plan between them has every kind of change."""

from tests.dashboard import EXPERIMENTAL, PROVIDERS, SKILLS

PROVIDER_TYPES = {"claude": "anthropic", "gpt": "openai", "aws": "bedrock", "router": "openrouter", "gemini": "google"}
MODEL_IDS = ["big", "3.10", "vendor/model:free", "sonnet[1m]", "no"]
SLUGS = ["wiki", "Wiki", "010", "a.b", "null", "x*y"]
PIECES = [
    "Be brief.",
    "  ",
    "\r\n",
    "\n\n\n",
    "\u200b",
    "é漢😀",
    "\u200c",
    "- item",
    "${HOME}",
    "$$",
    "\t",
    ": ",
    "#",
    "\x85",
]
SECRETS = {f"RECONCILER_S{number}": f"s{number}cr-{'x' * 16}-00{number}" for number in range(4)}
EFFORT = {"reasoning_effort": {"default": "low", "max": "high"}}
CONFIGS = [
    {},
    {"temperature": 1.0, "top_k": 0},
    EFFORT | {"max_output_tokens": 8192},
    {"provider_options": {"openai": {"user": "", "store": False, "include": [], "logit_bias": {"50256": -100}}}},
    {"provider_options": {"openrouter": {"extra_body": {"a": [1.0, {}, None, "1e3", "no", True], "b": 1e30}}}},
    {"provider_options": {"google": {"cached_content": "", "safety_settings": [{}, {"category": "x"}]}}},
]
BEDROCK = {"region": "eu-west-1", "model": "big", "small_fast_model": "small"}
CONTEXTS = ["general", "explore", "title_generation", "compaction"]


def some(rng, choices):
    return [choice for choice in choices if rng.random() < 0.55]


def optional(rng, **fields):
    return {name: fields[name] for name in some(rng, fields)}


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(6)))


def flag(rng):
    return rng.random() < 0.7


def skill(rng, name):
    manual = rng.choice(["", "", "disable-model-invocation: true\n"])
    return f"---\nname: {name}\n{manual}---\nStep {rng.randrange(2)}.{rng.choice(['', chr(13)])}\n\n"


def server_fields(rng, slug, secret):
    url = f"https://{rng.choice('ab')}.example.com/mcp"
    auth = rng.choice(
        [
            {"auth_type": "none"},
            {"auth_type": "user_oidc"},
            {"auth_type": "api_key", "api_key_header": rng.choice(["A", "B"]), "api_key_value": secret()},
            {"auth_type": "custom_headers", "custom_headers": {"Authorization": secret(), "X-Set": "repos"}},
            {"auth_type": "oauth2", "oauth2_client_id": rng.choice(["id", "i$d"]), "oauth2_auth_url": f"{url}/a"}
            | {"oauth2_token_url": f"{url}/t"}
            | optional(rng, oauth2_client_secret=secret(), oauth2_scopes="a b", oauth2_revocation_url=f"{url}/r"),
        ]
    )
    return {"url": url + rng.choice(["", "", f"?key={secret()}"]), **auth} | optional(
        rng,
        display_name=f"{slug} {text(rng)}",
        description=text(rng),
        enabled=flag(rng),
        transport=rng.choice(["sse", "streamable_http"]),
        availability=rng.choice(["force_on", "default_on"]),
        tool_allow_list=rng.choices(["a", " b ", "", "no"], k=3),
        tool_deny_list=some(rng, ["c", "1.0"]),
        model_intent=flag(rng),
    )


def model_fields(rng):
    return {"context_limit": rng.choice([1000, 600000])} | optional(
        rng,
        display_name=rng.choice(["One", " Two "]),
        enabled=flag(rng),
        compression_threshold=rng.choice([0, 50]),
        model_config=rng.choice(CONFIGS),
    )


def random_file(rng, version, organizations):
    def secret():
        return f"${{{rng.choice(list(SECRETS))}}}"

    def access():
        grants = {"groups": some(rng, ["Everyone", "platform"]), "users": some(rng, ["member", "auditor"])}
        return {} if version == "2.36" else optional(rng, access=grants)

    providers = {}
    for name in some(rng, PROVIDER_TYPES) or ["gpt"]:
        providers[name] = {"type": PROVIDER_TYPES[name], "base_url": f"https://{rng.choice('ab')}.example.com/"}
        providers[name] |= optional(rng, enabled=flag(rng), display_name=text(rng), icon="/icon.svg")
        if name == "aws":
            keys = rng.choice([{}, {"access_key": secret(), "access_key_secret": secret()}])
            providers[name]["settings"] = BEDROCK | keys | optional(rng, role_arn="arn:aws:iam::1:role/r")
        else:
            providers[name] |= optional(rng, api_keys=[f"${{{name}}}" for name in some(rng, SECRETS)])

    blocks = {}
    for organization in organizations:
        models = {
            f"m.{index}": {"provider": rng.choice(list(providers)), "model": model} | model_fields(rng) | access()
            for index, model in enumerate(some(rng, MODEL_IDS))
        }
        block = {"models": models, "model_overrides": {context: {} for context in CONTEXTS}}
        if models:
            block["default_model"] = rng.choice(list(models))
            for context in some(rng, CONTEXTS):
                alias = rng.choice(list(models))
                effort = "reasoning_effort" in models[alias].get("model_config", {})
                block["model_overrides"][context] = {"model": alias} | ({"reasoning_effort": "low"} if effort else {})
        servers = {slug: server_fields(rng, slug, secret) | access() for slug in some(rng, SLUGS)}
        blocks[organization] = block | optional(rng, mcp_servers=servers)
        if version == "2.39":
            project = optional(
                rng,
                description=text(rng),
                instructions={"text": text(rng)},
                skills={
                    n: {"text": skill(rng, n)} | optional(rng, enabled=flag(rng), action=True) for n in some(rng, "ab")
                },
                memories={n: {"description": f"d {text(rng)}", "body": f"b{text(rng)}"} for n in some(rng, "ab")},
            )
            blocks[organization] |= optional(rng, system_prompt={"text": text(rng)}, projects={"A project": project})
    templates = {"docker": {"agents_allowed": True} | optional(rng, description=text(rng))}
    blocks["default"] |= optional(rng, templates=templates | optional(rng, **{"*": {"agents_allowed": flag(rng)}}))

    return {"providers": providers, "organizations": blocks} | optional(
        rng,
        system_prompt={"text": text(rng)} | optional(rng, include_default_system_prompt=flag(rng)),
        plan_mode_instructions={"text": text(rng)},
        settings=optional(
            rng, workspace_ttl="90m", retention_days=0, debug_logging=True, advisor={"max_uses_per_run": 2}
        ),
        personal_skills={name: {"text": skill(rng, name)} for name in some(rng, "ab")},
    )


def random_deployment(rng, coder, version, organizations):
    """Made as the dashboard would, with what the dashboard can leave behind: orphans, dead overrides, odd values."""

    def secret():
        return rng.choice([*SECRETS.values(), "typed-in-the-dashboard"])

    call = coder.call
    call("PUT", coder.config_path("system-prompt"), {"system_prompt": text(rng)})
    call("PUT", coder.config_path("workspace-ttl"), {"workspace_ttl_ms": rng.choice([0, 60001, 5400000])})
    names = some(rng, PROVIDER_TYPES)
    for name in names:
        keys = {"api_keys": some(rng, SECRETS.values())}
        settings = {"settings": {"_type": "bedrock", "_version": 1, **BEDROCK}}
        coder.add_provider(name, type=PROVIDER_TYPES[name], **settings if name == "aws" else keys)
    for organization in organizations:
        base = f"/api/v2/organizations/{organization}"
        made = [
            (
                coder.models_path(organization),
                coder.add_model(model, rng.choice(names), organization, **model_fields(rng)),
            )
            for model in (some(rng, MODEL_IDS) if names else ())
        ]
        usable = [row["id"] for _, row in made if row["enabled"]]
        for context in some(rng, CONTEXTS) if usable else ():
            path = coder.config_path("model-override") if version == "2.36" else f"{base}/chats/model-overrides"
            call("PUT", f"{path}/{context}", {"model_config_id": rng.choice(usable)})
        if made and rng.random() < 0.3:
            path, row = made.pop()
            call("DELETE", f"{path}/{row['id']}")
        for slug in some(rng, SLUGS):
            row = coder.add_server(slug, organization, **server_fields(rng, slug, secret))
            made.append((coder.servers_path(organization), row))
        for path, row in some(rng, made) if version != "2.36" else ():
            grants = {"group_roles": {call("GET", base)["id"]: ""}}
            call(
                "PATCH",
                f"{path}/{row['id']}/acl",
                grants | {"user_roles": {call("GET", "/api/v2/users/member")["id"]: "read"}},
            )
        if version == "2.39" and flag(rng):
            projects = f"/api/experimental/organizations/{organization}/chats/projects"
            project = f"{projects}/{call('POST', projects, {'name': 'A project'})['id']}"
            for name in some(rng, "abc"):
                call("POST", f"{project}/skills", {"content": skill(rng, name)})
                call("POST", f"{project}/memories", {"name": name, "description": "d", "body": "b"})
    for name in names:
        if rng.random() < 0.15:
            call("DELETE", f"{PROVIDERS}/{name}")
        elif rng.random() < 0.25:
            coder.edit_provider(name, enabled=False)
    for name in some(rng, "abc"):
        call("POST", SKILLS, {"content": skill(rng, name)})
    blocked = rng.choice([None, *coder.templates().values()])
    if blocked and version == "2.36":
        others = [row["id"] for row in coder.templates().values() if row["id"] != blocked["id"]]
        call("PUT", f"{EXPERIMENTAL}/template-allowlist", {"template_ids": others})
    elif blocked:
        call("PATCH", f"/api/v2/templates/{blocked['id']}", {"agents_allowed": False})
