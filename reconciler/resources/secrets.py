"""Fields that Coder takes and never gives back."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, override

from reconciler.base import variables
from reconciler.base.secret_forms import is_secret_parameter
from reconciler.base.words import count
from reconciler.coder.text import is_header_name
from reconciler.resources.fields import Described, Expanded, NewVariable, Verdict
from reconciler.resources.spec import after
from reconciler.yaml_text.values import Stub

UNKNOWN = "unknown"
"""The live value of a secret for which Coder does not even say whether it is set. Others are True or False."""

TYPED_SECRET = (
    "a secret is typed into the file. Write ${RECONCILER_NAME} and set that variable; if it was committed, rotate it."
)


def looks_secret(name: str, written: str) -> bool:
    """Whether a header or query parameter with no variable in it seems to hold a credential."""
    return not variables.names(written) and is_secret_parameter(name, written)


def _from_variable(written: str) -> str:
    written = variables.check(written.strip())
    if written and not variables.names(written):
        raise ValueError(TYPED_SECRET)
    return written


def _headers(headers: dict[str, str]) -> dict[str, str]:
    if len({name.lower() for name in headers}) < len(headers):
        raise ValueError("a header is given twice. Names ignore case.")
    for name, written in headers.items():
        if not is_header_name(name):
            raise ValueError("a header's name may hold only letters, digits and hyphens. Write `Name: value`.")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", variables.check(written)):
            raise ValueError(f"{name} holds a line break or another control character, which no header can.")
        if looks_secret(name, written):
            raise ValueError(f"in {name}, {TYPED_SECRET}")
    return headers


SecretText = Annotated[str, after(_from_variable)]
HeaderMap = Annotated[dict[str, str], after(_headers)]


class Secret(Expanded):
    secret = True

    def __init__(self, words: str) -> None:
        super().__init__(words, "secret")

    @override
    def compare(self, live: Any, written: Any) -> Verdict:
        if live == UNKNOWN or (live and written):
            return Verdict.UNVERIFIED if variables.unset(self.variables(written)) else Verdict.RESEND
        return Verdict.DIFFERENT if live or written else Verdict.SAME

    @override
    def shown(self, live: Any, known: Sequence[Any]) -> Any:
        return Described("(unknown)" if live == UNKNOWN else "(stored)") if live else None

    @override
    def exported(self, live: Any, known: Sequence[Any], new_variable: NewVariable) -> Any:
        if not live:
            return None
        if written := next(filter(None, known), None):
            return written
        return self._guess(live, new_variable)

    def _guess(self, live: Any, new_variable: NewVariable) -> Any:
        reference = new_variable(self.words)
        return Stub(reference, "Coder does not say whether this is set.") if live == UNKNOWN else reference


class Headers(Secret):
    @override
    def _guess(self, live: Any, new_variable: NewVariable) -> Any:
        why = (
            "Coder has headers for this server, and does not give even their names. Left out, a live server keeps them."
        )
        return Stub({"Authorization": f"Bearer {new_variable(self.words)}"}, why)

    @override
    def templates(self, written: Any) -> list[str]:
        return list(written.values())

    @override
    def wire(self, written: Any) -> Any:
        return {name: variables.expand(value) for name, value in written.items()}


FULL_MASK = len("abcd...wxyz")


def mask(key: str) -> str:
    """A provider's key as Coder reports it."""
    shown = 4 if len(key) >= 20 else 2 if len(key) >= 10 else 1 if len(key) >= 5 else 0
    return f"{key[:shown]}...{key[len(key) - shown :]}"


class KeyPool(Secret):
    """The live value is the masks. They hold the ends of each key, so they are never shown either."""

    @override
    def equal(self, one: Any, other: Any) -> bool:
        return sorted(one or ()) == sorted(other or ())

    @override
    def compare(self, live: Any, written: Any) -> Verdict:
        if len(live or ()) != len(written):
            return Verdict.DIFFERENT
        if variables.unset(self.variables(written)):
            return Verdict.UNVERIFIED
        masks = self.echo(written)
        if masks != sorted(live or ()):
            return Verdict.DIFFERENT
        return Verdict.RESEND if mask("") in masks else Verdict.SAME

    @override
    def shown(self, live: Any, known: Sequence[Any]) -> Any:
        return Described(f"({count(len(live), 'stored key')})") if live else None

    @override
    def exported(self, live: Any, known: Sequence[Any], new_variable: NewVariable) -> Any:
        fitting = (written for written in known if self.compare(live, written) is not Verdict.DIFFERENT)
        return next(fitting, None) or [new_variable(self.words) for _ in live]

    def as_stored(self, live: Sequence[str], keys: Sequence[str]) -> list[str]:
        """Those of the written keys that make up the live pool. Empty unless each mask is of exactly one of them."""
        values = {variables.expand(key): key for key in keys if not variables.unset(variables.names(key))}
        pool = [key for value, key in values.items() if mask(value) in live and mask(value) != mask("")]
        return pool if self.compare(live, pool) is Verdict.SAME else []

    @override
    def templates(self, written: Any) -> list[str]:
        return list(written)

    @override
    def wire(self, written: Any) -> Any:
        return [variables.expand(key) for key in written]

    @override
    def echo(self, written: Any) -> Any:
        return sorted(map(mask, self.wire(written)))
