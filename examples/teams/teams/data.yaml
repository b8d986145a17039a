# Changes one option of a baseline's model, and adds a server.
models:
  sonnet:
    model_config:
      max_output_tokens: 16000
mcp_servers:
  warehouse:
    description: Table definitions and sample rows.
    url: https://warehouse.example.com/mcp
    auth_type: api_key
    api_key_header: X-Api-Key
    api_key_value: ${RECONCILER_DATA_WAREHOUSE_KEY}
