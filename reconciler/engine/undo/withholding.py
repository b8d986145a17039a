"""Takes secrets out of a backup's texts, and puts them back. A backup may be uploaded, so it holds none.

In a sealed text, a number between two NULs stands for a part that is withheld. A variable's value is read from that
variable again. The token is taken from the run that restores. Whatever else may be a credential is kept privately,
and where a variable is known to stand for it, another machine takes it from there.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reconciler.base import variables
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import (
    VARIABLE_PREFIX,
    also_hide,
    known_secrets,
    known_spans,
    map_texts,
    new_secrets,
    protect,
    spellings,
    texts_in,
)
from reconciler.base.secret_forms import Span, pieces
from reconciler.resources.fields import PLAIN, Field
from reconciler.resources.urls import WithVariables

_MARK = "\0"
_CHECK_LENGTH = 4  # enough to notice another value, and too short to give this one away

type Parts = Sequence[Mapping[str, str]]


class Unavailable(ReconcilerError):
    """A withheld part cannot be had."""


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


class Withheld:
    """`public` goes in the backup and `private` apart from it. Both are by the number of the part."""

    def __init__(self, public: Parts = (), private: Mapping[str, Mapping[str, str]] = frozendict()) -> None:
        self.public, self.private = list(public), dict(private)

    @property
    def variables(self) -> set[str]:
        """Those that restoring needs on this machine too."""
        public = (part for number, part in enumerate(self.public) if str(number) not in self.private)
        return {part["variable"] for part in public if "variable" in part}

    def is_local(self, sealed: Any) -> bool:
        """Whether it can be put back only from the private part."""
        numbers = (number for text in texts_in(sealed) for number in text.split(_MARK)[1::2] if number)
        return any("text" in self.private.get(number, ()) and not self.public[int(number)] for number in numbers)

    def seal(self, value: Any, field: Field = PLAIN, written: Sequence[Any] = ()) -> Any:
        """`written` is how files write the field."""
        if field.secret:
            return value
        return map_texts(value, lambda text: "".join(self._sealed(text, field, written)))

    def _sealed(self, text: str, field: Field, written: Sequence[Any]) -> Iterator[str]:
        known, suspect = known_spans(text), new_secrets(text, written)
        if isinstance(field, WithVariables):
            places = field.variable_spans(text, written)
            known += (place for place in places if variables.value(place.what))
            suspect = [*(places or field.credentials(text, written)), *suspect]
        start = 0
        for piece, name in pieces(text, known):
            end = start + len(piece)
            within = [Span(max(a - start, 0), b - start, what) for a, b, what in suspect if a < end and b > start]
            if name:
                yield self._known(piece, name)
            else:
                for part, what in pieces(piece, within):
                    yield self._suspect(part, what) if what and part else part.replace(_MARK, _MARK * 2)
            start = end

    def _known(self, text: str, name: str) -> str:
        public = _from_variable(text, name)
        return self._add(public, {} if public else {"name": name, "sha256": _digest(text)})

    def _suspect(self, text: str, what: str) -> str:
        return self._add(_from_variable(text, what), {"text": text})

    def _add(self, public: Mapping[str, str], private: Mapping[str, str]) -> str:
        number = str(len(self.public))
        self.public.append(public)
        if private:
            self.private[number] = private
        return _MARK + number + _MARK

    def unseal(self, value: Any) -> Any:
        """Raises Unavailable. What it puts back is hidden in all output from then on."""
        return map_texts(value, self._unsealed)

    def _unsealed(self, sealed: str) -> str:
        parts = sealed.split(_MARK)
        parts[1::2] = withheld = [self._part(number) if number else _MARK for number in parts[1::2]]
        also_hide(*withheld)
        return "".join(parts)

    def _part(self, number: str) -> str:
        public, private = self.public[int(number)], self.private.get(number)
        if private and "text" in private:
            return private["text"]
        if (name := public.get("variable", "")).startswith(VARIABLE_PREFIX):
            for form in spellings(variables.value(name)) - {""}:
                if _digest(form)[:_CHECK_LENGTH] == public["check"]:
                    protect(variables.value(name), name)
                    return form
            raise Unavailable(f"it held the value of {name}. Set that as it was, and undo again.")
        if not private:
            raise Unavailable(
                "it held what may be a credential, which is kept only for the user and machine that made the backup."
            )
        for form in known_secrets():
            if _digest(form) == private["sha256"]:
                return form
        raise Unavailable(f"it held a secret that this run does not have: {private['name']}.")


def _from_variable(text: str, name: str) -> dict[str, str]:
    return {"variable": name, "check": _digest(text)[:_CHECK_LENGTH]} if name.startswith(VARIABLE_PREFIX) else {}
