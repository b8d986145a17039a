"""Follows a page as its reader would. docs/contributing-docs.md describes what a page may hold."""

import hashlib
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

from tests.support import write

STEP = re.compile(r"(?ms)^<!-- test:(?P<code>.*?)-->|^```(?P<language>\w+)\n(?P<body>.*?)^```$")
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)\n")
FILE_NAME = re.compile(r"# ([\w./-]+)\n")
NOT_RUN = "**Not run"
QUESTION = "Type yes to go on: "
NEEDS_SHELL = re.compile(r"[|&;<>$\\]")
BACKUP = re.compile(r"\d{8}T\d{6}\.\d{3}Z-\w{8}")
COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b")
TIMES = {
    r"\b\d+\.\d s\b": "0.3 s",
    r"\b\d{4}-\d\d-\d\dT[\d:.]+Z": "2027-01-05T10:15:00Z",
}


class Reader:
    def __init__(self, run, monkeypatch):
        self.run, self.monkeypatch = run, monkeypatch
        self.names = {"run": run, "shell": _bash, "export": monkeypatch.setenv, "write": write, "real": self._real}
        self.shown = {}
        """What the page says in place of each origin and backup name of this run."""
        self.commits = []

    def serves(self, port, origin):
        self.shown[origin] = f"http://127.0.0.1:{port}"

    def follow(self, text):
        """Returns the page with the output of this run."""
        return STEP.sub(self._step, text)

    def _step(self, found):
        if found["code"]:
            exec(textwrap.dedent(found["code"]), self.names)
        elif NOT_RUN in found.string[: found.start()].rstrip().rpartition("\n\n")[2]:
            pass
        elif found["language"] == "console":
            commands = COMMAND.findall(found["body"])
            return f"```console\n{''.join(f'$ {line}\n{self._output(line)}' for line in commands)}```"
        else:
            named = FILE_NAME.match(found["body"])
            assert named, f"This block is not a console or a file, and is not marked as not run:\n{found[0]}"
            body = self._real(found["body"])
            if found["language"] == "diff":
                _patch(Path(named[1]), body.splitlines(keepends=True)[1:])
            else:
                write(body, named[1])
        return found[0]

    def _output(self, line):
        expected = re.search(r"# exits (\d+)$", line)
        code, output = self._execute(self._real(line))
        assert code == (int(expected[1]) if expected else 0), f"$ {line}\n{output}"
        output = output.replace(QUESTION, f"{QUESTION}yes")
        return self._steady(output.removesuffix("\n") + "\n") if output else ""

    def _execute(self, line):
        line = line.replace("\\\n", "")
        words = shlex.split(line, comments=True)
        if words[0] == "reconciler" and not NEEDS_SHELL.search(line):
            result = self.run(*words[1:], code=None, input="yes\n")
            return result.exit_code, result.output
        if words[0] == "export":
            for name in re.findall(r" ([A-Z_]+)=", line):
                self.monkeypatch.setenv(name, _bash(f'{line}\nprintf %s "${name}"')[1])
            return 0, ""
        return _bash(line)

    def _real(self, text):
        for real, shown in self.shown.items():
            text = text.replace(shown, real)
        return text

    def _steady(self, output):
        """Ports, times, commit ids and backup names are all that differs from run to run."""
        for name in BACKUP.findall(output):
            count = sum(map(bool, map(BACKUP.match, self.shown)))
            self.shown.setdefault(name, f"20270105T10{15 + count}00.000Z-{_made_up(f'backup {count}')[:8]}")
        for real, shown in self.shown.items():
            output = output.replace(real, shown)
        for pattern, shown in TIMES.items():
            output = re.sub(pattern, shown, output)
        return re.sub(r"(?m) +$", "", COMMIT.sub(self._commit, output))

    def _commit(self, found):
        code, commit = _bash(f"git rev-parse --quiet --verify '{found[0]}^{{commit}}'")
        if code:
            return found[0]
        if commit not in self.commits:
            self.commits.append(commit)
        return _made_up(f"commit {self.commits.index(commit)}")[: len(found[0])]


def _made_up(seed):
    return hashlib.sha1(seed.encode()).hexdigest()


def _bash(line):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        input="yes\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def _patch(path, lines):
    """A diff with no old lines adds to the end of the file."""
    old, new = ("".join(line[1:] or "\n" for line in lines if line[0] != other) for other in "+-")
    text = path.read_text()
    assert not old or text.count(old) == 1, f"{path} does not have these lines once:\n{old}\nIt is:\n{text}"
    path.write_text(text.replace(old, new) if old else text + new)
