"""Prompt-as-code for Coder Agents."""

__version__ = "0.1.0"
