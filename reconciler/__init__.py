"""Prompt-as-code for Coder Agents."""

__version__ = "0.2.0"
