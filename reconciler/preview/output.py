"""Prints a preview. Text is indented, so that it cannot pass for a heading."""

import click

from reconciler.base.secret_forms import mask_credentials
from reconciler.base.terminal import show, visible, visible_line
from reconciler.base.words import count
from reconciler.coder.text import byte_size
from reconciler.preview.layers import Part, Preview


def print_preview(prompt: Preview, template: Preview | None = None) -> None:
    total = sum(byte_size(part.text) for part in prompt.parts)
    summary = f"Total: {count(total, 'byte')} in {count(len(prompt.parts), 'part')}."
    blocks = [*map(_part, prompt.parts), "\n".join([summary, *map(visible_line, prompt.notes)])]
    if template:
        blocks += [*map(_part, template.parts), *map(visible_line, template.notes)]
    show("\n\n".join(blocks))


def _part(part: Part) -> str:
    heading = click.style(f"{part.title} ({count(byte_size(part.text), 'byte')})", bold=True)
    sources = [f"from {visible_line(mask_credentials(source))}" for source in part.sources]
    lines = [f"    {line}" if line else "" for line in visible(mask_credentials(part.text)).split("\n")]
    return "\n".join([heading, *sources, "", *lines])
