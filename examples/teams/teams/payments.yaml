# Adds two servers to the baseline's.
mcp_servers:
  ledger:
    description: Read-only queries on the ledger.
    url: https://ledger.example.com/mcp
    availability: force_on
    auth_type: user_oidc
  processor:
    description: The card processor's documentation and test data.
    url: https://mcp.processor.example/mcp
    auth_type: api_key
    api_key_header: Authorization
    api_key_value: Bearer ${RECONCILER_PAYMENTS_PROCESSOR_KEY}
    tool_allow_list: [search_documentation, list_test_cards]
