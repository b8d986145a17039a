"""Where `fold.draft` looks for `Map`."""

from reconciler.yaml_text.reader import Map

__all__ = ["Map"]
