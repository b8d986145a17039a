"""Chat models, and the settings that point at one."""
