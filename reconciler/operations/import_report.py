"""What `import` says."""

import sys
from dataclasses import replace

from reconciler.base.terminal import say, show, visible_line, wants_colour
from reconciler.base.words import count
from reconciler.engine.plan import Plan
from reconciler.render.text import Text
from reconciler.resources.finding import note
lazy from reconciler.operations.import_ import Imported
lazy from reconciler.operations.import_update import Updated

_DONE_IN_FILES = {"delete": "added", "update": "changed", "create": "removed"}


def show_imported(imported: Imported) -> None:
    for address, text in imported.warnings:
        say(visible_line(f"Warning: {address}: {text}"))
    lines = [f"Imported {count(imported.objects, 'object')} into:", *(f"  {path}" for path in imported.files)]
    lines += _variable_lines(imported.variables)
    if imported.stubs:
        lines += [
            "",
            "Coder shows too little of these secrets, so each is a commented stub:",
            *(f"  {address}: {fields}" for address, fields in imported.stubs),
            "The live object keeps them. Fill a stub in before its object is made anew, as by a revert of its delete.",
        ]
    show("\n".join(map(visible_line, lines)))


def show_updated(updated: Updated) -> None:
    lines = ["Nothing was folded." if updated.left else "The files already say what is live."]
    if updated.folded:
        lines = [f"Folded {count(len(updated.folded), 'change')}:"]
        lines += [f"  {_DONE_IN_FILES[change.action]:<7} {change.name}" for change in updated.folded]
        lines += ["", "Written:", *(f"  {path}" for path in updated.files), *_variable_lines(updated.variables)]
    show("\n".join(map(visible_line, lines)))
    if updated.left:
        found = updated.plan
        changes = [replace(change, findings=(note(f"Not folded. {reason}"),)) for change, reason in updated.left]
        left = Plan(found.file, server_version=found.server_version, options=found.options, changes=changes)
        show(f"\nNot folded:\n\n{Text(wants_colour(sys.stdout)).plan(left)}")


def _variable_lines(names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        "",
        "Coder does not give secrets back, so the file names a variable for each:",
        *(f"  {name}" for name in names),
        "Set one only to create its object or to change the secret. `plan` needs none.",
    ]
