"""Prints a preview as text or JSON. Text is indented, so that it cannot pass for a heading."""

from typing import Any
lazy import json

import click

from reconciler.base.redact import hide
from reconciler.base.secret_forms import mask_credentials
from reconciler.base.terminal import show, visible, visible_line
from reconciler.base.words import count, listed
from reconciler.coder.text import byte_size
from reconciler.preview.layers import Part, Preview

# What else the model got in a chat on Coder 2.36 with no workspace, in round bytes. No API gives these texts.
LEFT_OUT = frozendict({"tool definitions": 16_000, "Coder's own notes": 1_000})


def print_preview(prompt: Preview, template: Preview | None, form: str) -> None:
    total = sum(byte_size(part.text) for part in prompt.parts)
    if form == "json":
        left_out = [{"title": title, "estimated_bytes": size} for title, size in LEFT_OUT.items()]
        data = {"format_version": 1, "bytes": total, **_as_data(prompt), "left_out": left_out}
        show(json.dumps(data | {"template": template and _as_data(template)}, indent=2))
        return
    extras = listed(f"{size:,} bytes of {title}" for title, size in LEFT_OUT.items())
    summary = [
        f"Total: {count(total, 'byte')} in {count(len(prompt.parts), 'part')}.",
        f"Not counted: about {extras}, and each MCP server's tools. "
        f"With those, the model gets about {round(total + sum(LEFT_OUT.values()), -3):,} bytes or more.",
    ]
    blocks = [*map(_part, prompt.parts), "\n".join([*summary, *map(visible_line, prompt.notes)])]
    if template:
        blocks += [*map(_part, template.parts), *map(visible_line, template.notes)]
    show("\n\n".join(blocks))


def _as_data(preview: Preview) -> dict[str, Any]:
    parts = [
        {
            "title": part.title,
            "sources": [mask_credentials(source) for source in part.sources],
            "bytes": byte_size(part.text),
            "text": hide(mask_credentials(part.text)),
        }
        for part in preview.parts
    ]
    return {"parts": parts, "notes": preview.notes}


def _part(part: Part) -> str:
    heading = click.style(f"{part.title} ({count(byte_size(part.text), 'byte')})", bold=True)
    sources = [f"from {visible_line(mask_credentials(source))}" for source in part.sources]
    lines = [f"    {line}" if line else "" for line in visible(mask_credentials(part.text)).split("\n")]
    return "\n".join([heading, *sources, "", *lines])
