"""What a person does in Coder's dashboard, on the sandbox or on a real, disposable server."""

import httpx

SETTING_DEFAULTS = {
    "workspace-ttl": {"workspace_ttl_ms": 0},
    "retention-days": {"retention_days": 30},
    "debug-retention-days": {"debug_retention_days": 30},
    "auto-archive-days": {"auto_archive_days": 0},
    "debug-logging": {"allow_users": False},
    "personal-model-overrides": {"allow_users": False},
}
PROVIDERS = "/api/v2/ai/providers"
SKILLS = "/api/experimental/users/me/skills"
EXPERIMENTAL = "/api/experimental/chats/config"


class Dashboard:
    """`box` is the sandbox, or None for a real server."""

    def __init__(self, url, tokens, box=None):
        self.url, self.tokens, self.box = url, tokens, box

    @property
    def is_2_36(self):
        return self.call("GET", "/api/v2/buildinfo")["version"].startswith("v2.36")

    def call(self, method, path, body=None, user="owner"):
        if self.box:
            return self.box.call(method, path, body, user=user)
        headers = {"Coder-Session-Token": self.tokens[user]}
        with httpx.Client(trust_env=False, verify=self.url.startswith("https")) as client:
            response = client.request(method, self.url + path, json=body, headers=headers)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def token(self, user):
        """For `run(env=...)`."""
        return {"CODER_SESSION_TOKEN": self.tokens[user]}

    @property
    def writes(self):
        return [request for request in self.box.requests if request.is_write]

    def config_path(self, name):
        return f"{EXPERIMENTAL if self.is_2_36 else '/api/v2/chats/config'}/{name}"

    def moved_path(self, name):
        """For `advisor` and `computer-use-provider`, which left /api/experimental later than the other settings."""
        early = self.call("GET", "/api/v2/buildinfo")["version"].startswith(("v2.36", "v2.37", "v2.38"))
        return f"{EXPERIMENTAL if early else '/api/v2/chats/config'}/{name}"

    def models_path(self, org="default"):
        return "/api/experimental/chats/model-configs" if self.is_2_36 else f"/api/v2/organizations/{org}/chats/models"

    def servers_path(self, org="default"):
        return "/api/experimental/mcp/servers" if self.is_2_36 else f"/api/v2/organizations/{org}/mcp-servers"

    def prompt(self):
        return self.call("GET", self.config_path("system-prompt"))

    def set_prompt(self, text, include_default=True, user="owner"):
        body = {"system_prompt": text, "include_default_system_prompt": include_default}
        self.call("PUT", self.config_path("system-prompt"), body, user)

    def providers(self):
        return {row["name"]: row for row in self.call("GET", PROVIDERS)}

    def add_provider(self, name="claude", **fields):
        body = {"name": name, "type": "anthropic", "base_url": "https://llm.example.com", "enabled": True}
        return self.call("POST", PROVIDERS, body | fields)

    def edit_provider(self, name, **fields):
        return self.call("PATCH", f"{PROVIDERS}/{name}", fields)

    def model_list(self, org="default"):
        answer = self.call("GET", self.models_path(org))
        return answer["models"] if isinstance(answer, dict) else answer

    def models(self, org="default"):
        return {row["model"]: row for row in self.model_list(org)}

    def add_model(self, model, provider="claude", org="default", **fields):
        body = {"ai_provider_id": self.providers()[provider]["id"], "model": model, "context_limit": 200000}
        return self.call("POST", self.models_path(org), body | fields)

    def edit_model(self, name, org="default", **fields):
        return self.call("PATCH", f"{self.models_path(org)}/{self.models(org)[name]['id']}", fields)

    def servers(self, org="default"):
        return {row["slug"]: row for row in self.call("GET", self.servers_path(org))}

    def add_server(self, slug, org="default", user="owner", **fields):
        body = {"slug": slug, "display_name": slug, "url": f"https://{slug}.example.com/mcp", "enabled": True}
        body |= {"transport": "streamable_http", "auth_type": "none", "availability": "default_off"}
        return self.call("POST", self.servers_path(org), body | fields, user)

    def edit_server(self, name, org="default", user="owner", **fields):
        return self.call("PATCH", f"{self.servers_path(org)}/{self.servers(org)[name]['id']}", fields, user)

    def delete_server(self, slug, org="default"):
        self.call("DELETE", f"{self.servers_path(org)}/{self.servers(org)[slug]['id']}")

    def templates(self):
        return {row["name"]: row for row in self.call("GET", "/api/v2/organizations/default/templates")}

    def allowed_templates(self):
        if not self.is_2_36:
            return {name for name, row in self.templates().items() if row["agents_allowed"]}
        ids = self.call("GET", f"{EXPERIMENTAL}/template-allowlist")["template_ids"]
        return {name for name, row in self.templates().items() if not ids or row["id"] in ids}

    def wipe(self):
        """Takes a real server's default organization back to a fresh install."""
        self.set_prompt("")
        self.call("PUT", self.config_path("plan-mode-instructions"), {"plan_mode_instructions": ""})
        for name, body in SETTING_DEFAULTS.items():
            self.call("PUT", self.config_path(name), body)
        self.call("PUT", self.moved_path("advisor"), {})
        self.call("PUT", self.moved_path("computer-use-provider"), {"provider": "anthropic"})
        for context in ("general", "explore", "title_generation", "compaction"):
            per_organization = f"/api/v2/organizations/default/chats/model-overrides/{context}"
            self.call("PUT", self.config_path(f"model-override/{context}") if self.is_2_36 else per_organization, {})
        if self.is_2_36:
            self.call("PUT", f"{EXPERIMENTAL}/template-allowlist", {"template_ids": []})
        for row in self.templates().values():
            self.call("PATCH", f"/api/v2/templates/{row['id']}", {"description": "", "agents_allowed": True})
        for path in (self.models_path(), self.servers_path(), PROVIDERS, SKILLS):
            for row in self.model_list() if path == self.models_path() else self.call("GET", path):
                self.call("DELETE", f"{path}/{row['name' if path == SKILLS else 'id']}")
