"""What can be said of declared objects and of changes without a server."""

from collections.abc import Iterable, Iterator, Sequence

from reconciler.base.errors import Problem
from reconciler.config.desired import Desired
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, Sort, note
from reconciler.resources.item import Declared
from reconciler.resources.kind import kind_of
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section


def by_section(changes: Iterable[Change]) -> dict[Section, list[Change]]:
    grouped: dict[Section, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.item.section, []).append(change)
    return grouped


def warnings_about(desired: Desired) -> list[Problem]:
    """What is odd but may be live already, so that only a plan that would write it fails."""
    outlook = Outlook(desired.sections, desired.url)
    return [
        item.problem(f"{text} A plan that writes this is refused." if sort is Sort.REFUSAL else text)
        for item in desired.items()
        for sort, text, *_ in _checked(item, outlook)
    ]


def explained(changes: Sequence[Change], outlook: Outlook) -> list[Change]:
    outlook = outlook.expecting(change for change in changes if not change.held)
    hints: dict[Change, list[Finding]] = {}
    for section, group in by_section(changes).items():
        for change, hint in kind_of(section).naming.rename_hints(group):
            hints.setdefault(change, []).append(note(hint))

    def findings(change: Change) -> Iterator[Finding]:
        yield from kind_of(change).consequences(change, outlook)
        if change.want and not change.only_resends:
            yield from (f for f in _checked(change.want, outlook) if not f.fields or change.touches(*f.fields))
        yield from hints.get(change, ())

    return [change.adding(findings(change)) for change in changes]


def _checked(item: Declared, outlook: Outlook) -> Iterator[Finding]:
    yield from kind_of(item).check(item, outlook)
    for name, value in item.values.items():
        if isinstance(value, str) and "${RECONCILER_" in value and not item.kind.field(name).templates(value):
            yield note(f"`{name}` is sent as it is written: variables work only in secrets, client ids and URLs.")
