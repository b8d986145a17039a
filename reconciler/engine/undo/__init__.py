"""Undo: `capture` notes what a run touches, `backup` keeps it, and `restore` plans its way back."""
