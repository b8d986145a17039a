version: 1

# What holds in every chat on the deployment.
system_prompt:
  file: system-prompt.md
  include_default_system_prompt: true

organizations:
  default:
    # Knowledge that changes without a commit, behind a credential that stays out of the repository.
    mcp_servers:
      wiki:
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: Bearer ${RECONCILER_WIKI_TOKEN}
        availability: default_on
        tool_allow_list: [search, read_page]
