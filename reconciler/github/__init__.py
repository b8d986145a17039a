"""GitHub: workflow commands, comments and issues."""
