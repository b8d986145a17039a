"""The action's first step, run as a script: a virtual environment of its own, outside the checked-out files.

It runs before any dependency is there, so it uses only the standard library.
"""

import hashlib
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path


def install(action: Path, temporary: Path) -> Path:
    """Returns the interpreter. Later steps of the job that use the same action find it ready."""
    folder = temporary / f"reconciler-{hashlib.sha256(os.fsencode(f'{action} {sys.executable}')).hexdigest()[:16]}"
    python = folder / "bin" / "python"
    link = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)})) / "reconciler.pth"
    if not link.exists():
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        # Only pinned wheels, and a link in place of a build, so no unpinned build tool runs beside the secrets.
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:", "--no-compile"]
        requirements = action / "action-requirements.txt"
        subprocess.run([python, "-I", "-m", "pip", "install", *options, "-r", requirements], cwd=folder, check=True)
        link.write_bytes(os.fsencode(action) + b"\n")
    return python


if __name__ == "__main__":
    interpreter = install(Path(__file__).resolve().parents[2], Path(os.environ["RUNNER_TEMP"]))
    with Path(os.environ["GITHUB_OUTPUT"]).open("ab") as outputs:
        outputs.write(os.fsencode(f"python={interpreter}\n"))
