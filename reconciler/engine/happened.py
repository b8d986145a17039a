"""Drift tells what somebody did to the server. What undoing that would cause is for a plan to say."""

from dataclasses import replace

from reconciler.resources.change import Change
from reconciler.resources.finding import Sort


def is_waiting(change: Change) -> bool:
    """Whether the difference is one that an apply has yet to make."""
    return change.origin in ("git", "variable")


def as_it_happened(change: Change) -> Change:
    if is_waiting(change):
        return change
    return replace(change, findings=tuple(finding for finding in change.findings if finding.sort is not Sort.NOTE))
