"""What `import` says."""

from typing import TYPE_CHECKING

from reconciler.terminal import say, show, visible_line
from reconciler.words import count

if TYPE_CHECKING:
    from reconciler.operations.importing import Imported


def show_imported(imported: "Imported") -> None:
    for address, text in imported.warnings:
        say(visible_line(f"Warning: {address}: {text}"))
    lines = [f"Imported {count(imported.objects, 'object')} into:", *(f"  {path}" for path in imported.files)]
    if imported.variables:
        lines += ["", "Coder does not give secrets back, so the file names a variable for each:"]
        lines += [f"  {name}" for name in imported.variables]
        lines += ["Set one only to create its object or to change the secret. `plan` needs none."]
    show("\n".join(map(visible_line, lines)))
