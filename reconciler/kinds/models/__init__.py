"""Chat models, the settings that point at one, and the advisor."""
