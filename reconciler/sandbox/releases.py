"""What differs between the Coder versions on offer."""

from dataclasses import dataclass, replace

from reconciler.base.errors import ReconcilerError

V2 = "/api/v2"
EXPERIMENTAL = "/api/experimental"


@dataclass(frozen=True)
class Release:
    name: str
    chat_prefixes: tuple[str, ...]
    """Where the routes that were promoted out of /api/experimental are served."""
    audited: frozenset[str]
    body_cap: int | None = 4 << 20
    per_organization: bool = True
    """Models and MCP servers belong to organizations, and templates carry `agents_allowed`."""
    bedrock_needs_models: bool = True
    configurable_prompt_cap: bool = False
    skill_flags: bool = False
    audits_advisor: bool = False
    members_can_chat: bool = False
    """Without the role `agents-access`."""
    early_compression: bool = False
    """A model with a very large context compacts at 30 percent by default."""
    advisor_experiment: str = "chat-advisor"
    """Empty once the advisor needs none."""
    claude_platform: bool = False
    reasoning_options: bool = False
    """`model_config` has `reasoning_model` and `reasoning_mode`."""
    unreleased: bool = False
    """Has what is merged into Coder but in no known release."""

    @property
    def build(self) -> str:
        return "v2.40.0-devel+5a9db0c" if self.unreleased else f"v{self.name}.0+5a9db0c"


_AUDITED_2_36 = frozenset(
    {"ai_provider", "ai_provider_key", "group_ai_budget", "template", "user_ai_budget_override", "user_skill"}
)
_AUDITED_2_37 = _AUDITED_2_36 | {
    "chat_instruction_settings",
    "chat_model_config",
    "chat_operational_settings",
    "mcp_server_config",
}
RELEASES = {
    "2.36": Release(
        "2.36", (EXPERIMENTAL,), _AUDITED_2_36, body_cap=None, per_organization=False, bedrock_needs_models=False
    ),
    "2.37": Release("2.37", (EXPERIMENTAL, V2), _AUDITED_2_37),
    "2.39": Release(
        "2.39",
        (V2,),
        _AUDITED_2_37 | {"chat_organization_system_prompt"},
        configurable_prompt_cap=True,
        skill_flags=True,
        audits_advisor=True,
        members_can_chat=True,
        early_compression=True,
        advisor_experiment="",
        claude_platform=True,
        reasoning_options=True,
    ),
}
RELEASES["main"] = replace(
    RELEASES["2.39"], name="main", audited=RELEASES["2.39"].audited | {"organization_skill"}, unreleased=True
)

ALL = tuple(RELEASES)
ONLY_2_36 = ALL[:1]
UNTIL_2_37 = ALL[:2]
SINCE_2_37 = ALL[1:]
SINCE_2_39 = ALL[2:]
ONLY_2_39 = ALL[2:3]
ONLY_MAIN = ALL[3:]


def release_named(version: str) -> Release:
    if version not in RELEASES:
        raise ReconcilerError(f"The sandbox cannot be Coder {version}. Choose one of {', '.join(RELEASES)}.")
    return RELEASES[version]
