# yaml-language-server: $schema=../../schemas/config.schema.json
version: 1

system_prompt:
  file: system-prompt.md

providers:
  anthropic:
    type: anthropic
    base_url: https://api.anthropic.com
    api_keys: ["${RECONCILER_ANTHROPIC_KEY}"]

organizations:
  default:
    default_model: sonnet
    models:
      sonnet:
        provider: anthropic
        model: claude-sonnet-4-5
        context_limit: 200000
    mcp_servers:
      docs:
        url: https://docs.example.com/mcp
        availability: default_on
