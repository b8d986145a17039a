"""Coder as a client sees it: HTTP, credentials, abilities, and its rules for text and skills."""

USER_AGENT = "coder-reconciler"
AUTHCHECK = "/api/v2/authcheck"
