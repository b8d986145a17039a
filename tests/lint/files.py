"""Builds repositories in the working folder."""

from pathlib import Path

# In two pieces, so that secret scanners leave this file alone.
TOKEN = "ghp" + "_" + "a1B2c3" * 6


def write(path, content="Text.\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(target)


def skill_text(name="x", description="Does a thing", body="Body.\n"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def skill(name="x", container="skills", size=0, **parts):
    write(f"{container}/{name}/SKILL.md", skill_text(name, **parts).ljust(size, "x"))
