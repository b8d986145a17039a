# One organization's block, so that CODEOWNERS can give it to its team.
default_model: sonnet-eu
models:
  sonnet-eu:
    provider: bedrock
    model: eu.anthropic.claude-sonnet-4-5-20250929-v1:0
    context_limit: 200000
    model_config:
      max_output_tokens: 8192
mcp_servers:
  ledger:
    description: Read-only queries on the ledger.
    url: https://ledger.example.com/mcp
    auth_type: user_oidc
    tool_deny_list: [post_entry]
