"""Runs git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from reconciler.base.errors import ReconcilerError


class Git:
    def __init__(self, root: Path, variables: Mapping[str, str] | None = None) -> None:
        self.root = root
        self._variables = dict(variables or {})

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            ["git", "-C", self.root, "--literal-pathspecs", *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | self._variables,
        )

    def __call__(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode:
            raise ReconcilerError(f"git failed: {os.fsdecode(done.stderr).strip()}")
        return os.fsdecode(done.stdout).strip()

    def ask(self, *arguments: str) -> str:
        """For a question that may have no answer."""
        done = self._run(*arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def reaches(self, later: str, earlier: str) -> bool:
        return not self("rev-list", "--max-count=1", earlier, f"^{later}")
