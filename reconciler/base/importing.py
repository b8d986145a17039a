"""Loads a library without the parts of it that a run does not use."""

import importlib
import sys
import threading
from functools import cache

_switching = threading.Lock()  # the mode is the whole process's


@cache
def import_lightly(name: str) -> None:
    """With its own imports lazy."""
    with _switching:
        mode = sys.get_lazy_imports()
        sys.set_lazy_imports("all")
        try:
            importlib.import_module(name)
        finally:
            sys.set_lazy_imports(mode)
