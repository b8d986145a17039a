import difflib
from pathlib import Path

import pytest


def snapshot():
    files = (path for path in sorted(Path().rglob("*")) if path.is_file() and ".git" not in path.parts)
    return {path.as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def update(run):
    """Runs `import --update`. `lines` on the result are those removed and added, in all files, with - and +."""

    def update(*args, code=0, env=None):
        before = snapshot()
        result = run("import", "--update", *args, code=code, env=env)
        result.lines = []
        for name, data in snapshot().items():
            old, new = (text.decode().splitlines(keepends=True) for text in (before.get(name, b""), data))
            changed = list(difflib.unified_diff(old, new, n=0))[2:]
            result.lines += [line.removesuffix("\n") for line in changed if not line.startswith("@@")]
        if code == 0 and "--target" not in args:
            run("plan", "--detailed-exitcode", *args, env=env)
        return result

    return update
