"""Runs one process, and takes its time and peak memory."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, and this process holds the sandbox. So a small one does the timing.
_TIMER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def reconciler(*arguments: str) -> list[str]:
    """What the installed command runs. PYTHONPATH can choose the version."""
    return [sys.executable, "-P", "-c", "from reconciler.cli import main; main()", *arguments]


def measure(command: Sequence[str], folder: Path, environment: Mapping[str, str], expected: int = 0) -> Sample:
    timer = [sys.executable, "-S", "-c", _TIMER, *command]
    done = subprocess.run(timer, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    seconds, cpu_seconds, peak, code = done.stdout.split()
    if int(code) != expected:
        raise SystemExit(f"{' '.join(command)} exited with {code}:\n{done.stderr[-2000:]}")
    return Sample(float(seconds), float(cpu_seconds), int(peak) / (1024**2 if sys.platform == "darwin" else 1024))
