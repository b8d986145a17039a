"""Puts the layers in Coder's order, each in Coder's wrapper."""

import re
from collections import Counter
from pathlib import Path

from reconciler.base.words import count
from reconciler.coder.skills import parse_stored_skill
from reconciler.coder.text import byte_size, sanitize
from reconciler.lint.check import check
from reconciler.lint.repository import Repository, as_received
from reconciler.lint.snapshot import Category, Resource, Snapshot
from reconciler.preview.layers import Layers, Part, Preview, SourcedText

# Coder puts a note on the workspace's plan file in its place, or nothing.
_PLAN_PATH = "{{CODER_CHAT_PLAN_FILE_PATH_BLOCK}}"


def preview_prompt(root: Path, layers: Layers) -> Preview:
    snapshot = Snapshot(Repository(root))
    errors = {finding for finding in check(snapshot) if finding.level == "error"}
    refused = any(finding.rule == "snapshot-refused" for finding in errors)
    notes = list(layers.notes)
    if not layers.include_default:
        notes.append("The built-in prompt is off: include_default_system_prompt is false.")
    if errors:
        lost = "all" if refused else "part"
        notes.append(f"Coder loses {lost} of this repository. `reconciler lint` shows {count(len(errors), 'error')}.")
    built_in = layers.built_in if layers.include_default else None
    parts = (
        built_in and Part("Built-in prompt", [built_in.source], built_in.text.replace(_PLAN_PATH, "")),
        _prompt("Deployment prompt", layers.deployment_prompt),
        _prompt("Organization prompt", layers.organization_prompt),
        _instructions([] if refused else snapshot.loaded(Category.INSTRUCTIONS)),
        _skill_index([] if refused else list(snapshot.skills().values()), layers),
        _project(layers.project_instructions),
    )
    return Preview([part for part in parts if part and part.text], notes)


def _prompt(title: str, prompt: SourcedText | None) -> Part | None:
    return Part(title, [prompt.source], sanitize(prompt.text)) if prompt else None


def _instructions(resources: list[Resource]) -> Part | None:
    files = [SourcedText(as_received(file.source), sanitize(as_received(file.text or ""))) for file in resources]
    files = [file for file in files if file.text]
    if not files:
        return None
    sources = [f"{file.source}, {count(byte_size(file.text), 'byte')}" for file in files]
    text = "\n".join(f"\nSource: {file.source}\n{file.text}" for file in files)
    return Part("Instruction files", sources, _wrap("workspace-context", text))


def _skill_index(workspace: list[Resource], layers: Layers) -> Part | None:
    stored = {"personal": layers.personal_skills, "org": layers.organization_skills, "project": layers.project_skills}
    listed = [
        (scope, content.source, parse_stored_skill(content.text))
        for scope, contents in stored.items()
        for content in contents
    ]
    listed += [("workspace", file.source.rpartition("/")[0] or ".", file.skill) for file in workspace if file.skill]
    if not listed:
        return None
    uses = Counter(skill.name for _, _, skill in listed)
    lines = []
    for scope, _, skill in sorted(listed, key=lambda entry: entry[2].name):
        alias = f"{scope}/{skill.name}" if uses[skill.name] > 1 else skill.name
        lines.append(f"- {alias}: {skill.description}" if skill.description else f"- {alias}")
    sources = [f"{source}, {count(n, 'skill')}" for source, n in sorted(Counter(entry[1] for entry in listed).items())]
    return Part("Skill index", sources, _wrap("available-skills", "\n".join(lines)))


def _project(instructions: SourcedText | None) -> Part | None:
    if not instructions or not (text := sanitize(instructions.text)):
        return None
    text = re.sub(r"<(/?project-instructions)>", r"&lt;\1&gt;", text)
    return Part("Project instructions", [instructions.source], _wrap("project-instructions", text))


def _wrap(tag: str, text: str) -> str:
    return f"<{tag}>\n{text}\n</{tag}>"
