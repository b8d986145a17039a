"""Puts a draft on disk."""

import os
import stat
from pathlib import Path

from reconciler.base.errors import ReconcilerError
from reconciler.base.writing import write_new, write_private
from reconciler.fold.draft import Draft


def save(draft: Draft) -> list[Path]:
    """Returns the files that changed or are new. A link stays a link, and the file behind it is replaced."""
    originals = draft.originals
    changed = {path: text for path, text in draft.texts.items() if text.encode() != originals.get(path)}
    existing = [path for path in changed if path in originals]
    for path in existing:
        if path.read_bytes() != originals[path]:
            raise ReconcilerError(f"{path} changed during the update, so nothing was written. Run it again.")
    # New files come first, so that no YAML file ever names one that is missing.
    write_new({path: text for path, text in changed.items() if path not in originals})
    for path in existing:
        mode = stat.S_IMODE(path.stat().st_mode)
        write_private(path, changed[path], mode)
    return sorted(path if draft.config.is_absolute() else Path(os.path.relpath(path)) for path in changed)
