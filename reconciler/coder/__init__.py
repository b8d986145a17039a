"""Coder as a client sees it: HTTP, credentials, abilities, and its rules for text and skills."""
