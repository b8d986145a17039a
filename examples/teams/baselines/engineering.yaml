# What every organization starts from.
default_model: sonnet
models:
  sonnet:
    provider: anthropic
    model: claude-sonnet-4-5
    context_limit: 200000
  haiku:
    provider: anthropic
    model: claude-haiku-4-5
    context_limit: 200000
mcp_servers:
  security:
    description: Scans a change for secrets and known vulnerabilities.
    url: https://security.example.com/mcp
    availability: force_on
    auth_type: api_key
    api_key_header: Authorization
    api_key_value: Bearer ${RECONCILER_SECURITY_TOKEN}
    access:
      groups: [Everyone]
  wiki:
    description: The engineering handbook.
    url: https://wiki.example.com/mcp
    availability: default_on
