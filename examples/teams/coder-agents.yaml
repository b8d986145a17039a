# yaml-language-server: $schema=../../schemas/config.schema.json
# A platform team owns this file and the baseline. Each other team owns one file in teams/. Coder 2.37 or later.
version: 1

vars:
  approved_providers: [anthropic]

system_prompt:
  file: prompts/system-prompt.md

providers:
  anthropic:
    type: anthropic
    base_url: https://api.anthropic.com
    api_keys: ["${RECONCILER_ANTHROPIC_KEY}"]

baselines:
  engineering:
    file: baselines/engineering.yaml

organizations:
  default:
    extends: engineering
  payments:
    extends: engineering
    file: teams/payments.yaml
    variables: [RECONCILER_PAYMENTS_*, user_oidc]
  data:
    extends: engineering
    file: teams/data.yaml
    variables: [RECONCILER_DATA_*]
  mobile:
    extends: engineering
    file: teams/mobile.yaml

rules:
  approved-providers:
    each: organizations.*.models.*
    require: provider in vars.approved_providers
    message: Ask the platform team before using another provider.
  forced-servers-are-ours:
    each: organizations.*.mcp_servers.*
    when: availability == "force_on"
    require: (url | host) is like("*.example.com")
    message: Ask the security team before forcing an outside server on.
  outside-servers-list-their-tools:
    each: organizations.*.mcp_servers.*
    when: (url | host) is not like("*.example.com")
    require: tool_allow_list
    message: List the tools that agents may use. `reconciler check-mcp` prints the read-only ones.
  security-server-stays:
    each: organizations.*
    require: >-
      mcp_servers.security.enabled
      and mcp_servers.security.availability == "force_on"
      and not mcp_servers.security.tool_allow_list
      and not mcp_servers.security.tool_deny_list
      and mcp_servers.security.access.groups == ["Everyone"]
      and (mcp_servers.security.url | host) is like("security.example.com", "security.staging.example.com")
    message: Every organization keeps the baseline's security server as it is.

environments:
  staging:
    url: https://coder.staging.example.com
    baselines:
      engineering:
        mcp_servers:
          security:
            url: https://security.staging.example.com/mcp
  production:
    url: https://coder.example.com
