"""What goes into a preview from outside the repository, and what comes out. All of it is plain data."""

from collections.abc import Sequence
from typing import NamedTuple


class Chat(NamedTuple):
    """Where the chat is started, as the user named it."""

    organization: str | None = None
    project: str | None = None


class SourcedText(NamedTuple):
    """`source` tells the reader where to change it: a file, an address or a URL."""

    source: str
    text: str


class Layers(NamedTuple):
    """A skill is a whole SKILL.md, and one that the model may invoke. `notes` says what is missing, and why."""

    built_in: SourcedText | None = None
    include_default: bool = True
    deployment_prompt: SourcedText | None = None
    organization_prompt: SourcedText | None = None
    project_instructions: SourcedText | None = None
    organization_skills: Sequence[SourcedText] = ()
    personal_skills: Sequence[SourcedText] = ()
    project_skills: Sequence[SourcedText] = ()
    notes: Sequence[str] = ()


class Part(NamedTuple):
    title: str
    sources: list[str]
    text: str


class Preview(NamedTuple):
    """`notes` says what is left out, and why."""

    parts: list[Part]
    notes: list[str]
