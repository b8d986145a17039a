"""The safety net: edits are kept only if the edited files declare what was meant, and nothing else changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconciler.base.address import Address, format_address
from reconciler.base.errors import Invalid
from reconciler.base.trees import same
from reconciler.config.desired import Desired
from reconciler.fold.draft import Draft
from reconciler.fold.edits import Fold
from reconciler.resources.item import Declared
from reconciler.yaml_text.values import Stub

MOST_TRIALS = 48  # each one loads every file again

Failure = tuple[str, str]
"""The address that is wrong in this environment, or empty, and the reason."""


def sift(draft: Draft, folds: Sequence[Fold]) -> tuple[Draft, list[Fold], dict[Fold, str]]:
    """The draft with the folds that pass, those folds, and why each other one fails."""
    result, trials = draft, 0
    passed: list[Fold] = []
    failed: dict[Fold, str] = {}
    groups = [list(folds)]
    while groups:
        if not (group := groups.pop()):
            continue
        trials += 1
        trial = draft.after([*passed, *group])
        failures = dict(_failures(draft, trial, [*passed, *group]))
        if not failures:
            result = trial
            passed += group
        elif blamed := {fold: why for fold in group if (why := failures.get(format_address(fold.address)))}:
            failed |= blamed
            groups.append([fold for fold in group if fold not in blamed])
        elif len(group) == 1:
            failed[group[0]] = next(iter(failures.values()))
        elif trials < MOST_TRIALS:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        else:
            why = next(iter(failures.values()))
            failed |= dict.fromkeys(group, f"It was tried only with others; --target tries it alone. {why}")
    return result, passed, failed


def _failures(before: Draft, after: Draft, folds: Sequence[Fold]) -> Iterator[Failure]:
    try:
        declared = after.declared
    except Invalid as error:
        for problem in error.problems:
            yield problem.address, f"The files would not be valid: {problem.message}"
        return
    meant = {fold.address: fold.item for fold in folds}
    for environment, earlier in before.declared.items():
        ours = environment == before.environment
        for address in _unexpected(earlier, declared[environment], meant if ours else {}):
            name = format_address(address)
            if ours and address in meant:
                yield name, "The edited file would not declare exactly what is live. Make this change by hand."
            else:
                yield "", f"It would also change {name}{'' if ours else f' in the environment {environment}'}."


def _unexpected(before: Desired, after: Desired, meant: dict[Address, Declared | None]) -> Iterator[Address]:
    gone = {address for address, item in meant.items() if not item}

    def stays(address: Address) -> bool:
        return not any(address[:end] in gone for end in range(1, len(address) + 1))

    found = {item.address: item for item in after.items()}
    expected = {item.address: item for item in before.items()} | meant
    for address in expected | found:
        want, have = expected.get(address) if stays(address) else None, found.get(address)
        if (want or have) and not (want and have and same(_block(want), _block(have))):
            yield address
    sections = {section.address for section in before.sections if stays(section.address)}
    yield from sorted(sections ^ {section.address for section in after.sections})
    yield from ((key,) for key in ("url", "unmanaged", "absent") if getattr(before, key) != getattr(after, key))


def _block(item: Declared) -> Any:
    values = {name: value for name, value in item.values.items() if not isinstance(value, Stub)}
    return replace(item, values=values).block()
