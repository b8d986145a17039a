"""Reads YAML with positions and with scalars as typed, and writes YAML that reads back the same."""
