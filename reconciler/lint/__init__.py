"""The repository layers: what Coder loads from a repository, and what it drops without a word."""
