"""Plans and results as text, Markdown and JSON."""
