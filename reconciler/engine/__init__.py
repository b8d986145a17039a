"""Plan, apply and export. Nothing here knows a kind by name."""
