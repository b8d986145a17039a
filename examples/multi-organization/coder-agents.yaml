# yaml-language-server: $schema=../../schemas/config.schema.json
# Two organizations in two environments. Coder 2.37 or later.
version: 1

vars:
  company: Acme

x-sonnet: &sonnet
  provider: anthropic
  model: claude-sonnet-4-5
  context_limit: 200000

system_prompt:
  file: prompts/system-prompt.md.j2

providers:
  anthropic:
    type: anthropic
    base_url: https://api.anthropic.com
    api_keys: ["${RECONCILER_ANTHROPIC_KEY}"]
  bedrock:
    type: bedrock
    base_url: https://bedrock-runtime.eu-west-1.amazonaws.com
    settings:
      region: eu-west-1
      model: eu.anthropic.claude-sonnet-4-5-20250929-v1:0
      small_fast_model: eu.anthropic.claude-haiku-4-5-20251001-v1:0

organizations:
  default:
    default_model: sonnet
    models:
      sonnet: *sonnet
      haiku:
        <<: *sonnet
        model: claude-haiku-4-5
    mcp_servers:
      wiki:
        description: The engineering handbook.
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: Bearer ${RECONCILER_WIKI_TOKEN}
        availability: default_on
        tool_allow_list: [search, read_page]
  payments:
    file: teams/payments.yaml
    variables: [user_oidc]

# Anyone may try out a server in the dashboard under such a name.
unmanaged: ["organizations.*.mcp_servers.trial-*"]

environments:
  staging:
    url: https://coder.staging.example.com
    vars:
      company: Acme (staging)
    organizations:
      payments:
        mcp_servers:
          ledger:
            url: https://ledger.staging.example.com/mcp
  production:
    url: https://coder.example.com
