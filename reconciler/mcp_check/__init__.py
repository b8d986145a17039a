"""Asks the declared MCP servers for their tools, and checks the file against the answers."""
