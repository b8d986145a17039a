"""Folds live values into existing files, and leaves every other line as it is. It knows no kind by name."""
