"""Changes keys in a YAML text, and keeps its comments, order, quotes and line endings."""
