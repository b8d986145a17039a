# Picks another default model, and does without the wiki.
default_model: haiku
mcp_servers:
  wiki: null
