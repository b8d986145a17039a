"""GitHub: what the action does for each command, and the workflows that `init` writes."""
