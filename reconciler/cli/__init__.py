"""The process: what is set before any command loads, and how it ends."""

import atexit
import gc
import io
import os
import sys

lazy from reconciler.cli.group import cli


def main() -> None:
    # Start-up allocates much and frees little, so frequent collections only cost time.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    codes: list[int] = []
    atexit.register(_leave, codes)  # before any other, so that it runs after them all
    try:
        cli(prog_name="reconciler")
    except SystemExit as done:
        if isinstance(done.code, int):
            codes.append(done.code)
        raise


def _leave(codes: list[int]) -> None:
    """Spares the interpreter taking every module apart, which is a twentieth of a small run."""
    if codes:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(codes[0])
