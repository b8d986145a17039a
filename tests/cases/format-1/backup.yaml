# What was live before a run. undo.txt has the command to restore it.
version: 1
url: https://coder.example.com

system_prompt:
  text: |-
    You help the engineers of Acme.

    ## Conventions
    - Open a pull request for every change.
    - Run the tests before you push.

plan_mode_instructions:
  text: List the risks first, then the steps.

settings:
  workspace_ttl: 8h
  auto_archive_days: 45
  debug_logging: true
  personal_model_overrides: true
  computer_use_provider: openai
  advisor:
    max_uses_per_run: 3

providers:
  anthropic:
    type: anthropic
    base_url: https://api.anthropic.com
    api_keys: ['${RECONCILER_ANTHROPIC_KEY}', '${RECONCILER_ANTHROPIC_SPARE_KEY}']
  aws:
    type: bedrock
    base_url: https://bedrock-runtime.eu-west-1.amazonaws.com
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
      opus:
        provider: anthropic
        model: claude-opus-4-5
        context_limit: 200000
        compression_threshold: 70
        access:
          groups: [platform]
      sonnet:
        provider: anthropic
        model: claude-sonnet-4-5
        display_name: Sonnet
        context_limit: 200000
        compression_threshold: 70
        model_config:
          reasoning_effort:
            default: medium
            max: high
          provider_options:
            anthropic:
              web_search_enabled: true
        access:
          groups: [Everyone]
    model_overrides:
      title_generation:
        model: sonnet
        reasoning_effort: low
      advisor:
        model: opus
    mcp_servers:
      code:
        url: https://code.example.com/mcp
        auth_type: custom_headers
        custom_headers:
          Authorization: Bearer ${RECONCILER_CODE_TOKEN}
          X-Toolsets: repos
        access:
          groups: [Everyone]
      docs:
        url: https://docs.example.com/mcp
        allow_in_plan_mode: true
        access:
          groups: [Everyone]
      ledger:
        url: https://ledger.example.com/mcp
        auth_type: user_oidc
        access:
          groups: [Everyone]
      tickets:
        url: https://tickets.example.com/mcp
        auth_type: oauth2
        oauth2_client_id: coder
        oauth2_auth_url: https://tickets.example.com/authorize
        oauth2_token_url: https://tickets.example.com/token
        oauth2_client_secret: ${RECONCILER_TICKETS_SECRET}
        access:
          groups: [Everyone]
      wiki:
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: Bearer ${RECONCILER_WIKI_TOKEN}
        access:
          groups: [platform]
          users: [auditor]
    projects:
      Billing rewrite:
        description: The move to the new ledger.
        instructions:
          text: Amounts are integer cents.
        skills:
          cut-release:
            text: |
              ---
              name: cut-release
              description: Tag and publish a release.
              ---
              Run the tests, update the changelog, then tag main.
            action: true
        memories:
          freeze-dates:
            description: When deploys stop
            body: No deploys from 18 December.

personal_skills:
  terse-reviews:
    text: |
      ---
      name: terse-reviews
      description: Keep review notes short.
      ---
      Write one sentence for each finding.
