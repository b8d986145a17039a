# yaml-language-server: $schema=../../schemas/config.schema.json
# Every kind once, with newer.yaml. It needs Coder 2.39 with the chat-advisor and chat-virtual-desktop experiments.
version: 1

system_prompt:
  file: system-prompt.md
plan_mode_instructions:
  text: List the risks first, then the steps.

settings:
  workspace_ttl: 8h
  retention_days: 90
  debug_retention_days: 60
  auto_archive_days: 45
  debug_logging: true
  personal_model_overrides: true
  computer_use_provider: openai
  advisor: {max_uses_per_run: 3}

providers:
  anthropic:
    type: anthropic
    base_url: https://api.anthropic.com
    api_keys: ["${RECONCILER_ANTHROPIC_KEY}", "${RECONCILER_ANTHROPIC_SPARE_KEY}"]
  aws:
    type: bedrock
    base_url: https://bedrock-mantle.eu-west-1.api.aws/anthropic
    settings:
      region: eu-west-1
      protocol: mantle
      access_key: ${RECONCILER_AWS_KEY_ID}
      access_key_secret: ${RECONCILER_AWS_SECRET}

organizations:
  default:
    system_prompt:
      text: Prefer the payments-python template for services.
    default_model: sonnet
    models:
      sonnet:
        provider: anthropic
        model: claude-sonnet-4-5
        display_name: Sonnet
        context_limit: 200000
        model_config:
          reasoning_effort: {default: medium, max: high}
          provider_options:
            anthropic: {web_search_enabled: true}
      opus:
        provider: anthropic
        model: claude-opus-4-5
        context_limit: 200000
        access: {groups: [platform]}
    model_overrides:
      title_generation: {model: sonnet, reasoning_effort: low}
      advisor: {model: opus}
    mcp_servers:
      docs:
        url: https://docs.example.com/mcp
        allow_in_plan_mode: true
      wiki:
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: Bearer ${RECONCILER_WIKI_TOKEN}
        access: {groups: [platform], users: [auditor]}
      code:
        url: https://code.example.com/mcp
        auth_type: custom_headers
        custom_headers:
          Authorization: Bearer ${RECONCILER_CODE_TOKEN}
          X-Toolsets: repos
      tickets:
        url: https://tickets.example.com/mcp
        auth_type: oauth2
        oauth2_client_id: coder
        oauth2_client_secret: ${RECONCILER_TICKETS_SECRET}
        oauth2_auth_url: https://tickets.example.com/authorize
        oauth2_token_url: https://tickets.example.com/token
      ledger:
        url: https://ledger.example.com/mcp
        auth_type: user_oidc
    templates:
      payments-python: {agents_allowed: true, description: Python services for payments.}
      "*": {agents_allowed: false}
    projects:
      Billing rewrite:
        description: The move to the new ledger.
        instructions:
          text: Amounts are integer cents.
        skills:
          cut-release: {file: skills/cut-release/SKILL.md, action: true}
        memories:
          freeze-dates: {description: When deploys stop, body: No deploys from 18 December.}

personal_skills:
  terse-reviews: {file: skills/terse-reviews/SKILL.md}
