"""The versions of the project that are timed, each copied and compiled as an installation would be."""

import compileall
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import click

PROJECT = Path(__file__).parents[1]


class Version(NamedTuple):
    name: str
    path: Path
    """For PYTHONPATH."""


def install(source: str, name: str, folder: Path) -> Version:
    """`source` is a checkout's folder, or a commit of this repository."""
    folder.mkdir()
    if (package := Path(source, "reconciler")).is_dir():
        shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        archive = folder / "source.zip"
        git = ["git", "-C", PROJECT, "archive", "--output", archive, "--end-of-options", source, package.name]
        if subprocess.run(git).returncode:
            raise click.UsageError(f"{source} is neither a checkout of this project nor one of its commits.")
        shutil.unpack_archive(archive, folder)
    compileall.compile_dir(folder, quiet=1)
    return Version(name, folder)
