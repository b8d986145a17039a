"""Fields that can be read back, yet may hold a variable: URLs and client ids."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, override

from reconciler.base import variables
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import SUSPECT, VARIABLE_PREFIX, conceal, secret_spans
from reconciler.base.secret_forms import (
    Span,
    is_secret_parameter,
    is_token_like,
    is_word,
    masked,
    pieces,
    url_credentials,
    url_parameters,
    url_parts,
)
from reconciler.coder.text import trim
from reconciler.resources.fields import Described, Expanded, NewVariable, Verdict
from reconciler.resources.secrets import TYPED_SECRET, looks_secret
from reconciler.resources.spec import after

_OPAQUE = r"[A-Za-z][A-Za-z0-9+.-]*:[^/$]+"


def origin(url: str) -> str:
    """Scheme, host and port."""
    parts = url_parts(url)
    return (parts[1] + parts[3]).lower()


def _check_url(written: str) -> str:
    """Coder can hold any text as a URL, so a malformed one loads, and fails only when a plan would write it."""
    if re.fullmatch(_OPAQUE, variables.check(written)):
        return written
    parts = url_parts(written)
    if variables.names(parts[3]):
        raise ValueError("a variable cannot stand in a URL's host, since reviewers must see where secrets go.")
    user, _, password = (parts[2] or "").partition(":")
    typed_user = parts[2] and not variables.names(password or user)
    query = [(name, written[start:end]) for name, (start, end, _) in url_parameters(written) if "?" in written[:start]]
    if typed_user or any(looks_secret(name, value) for name, value in query):
        raise ValueError(TYPED_SECRET)
    return written


def malformed(url: str) -> str:
    """Why Coder's parser would refuse a URL, if it would."""
    if not url or re.fullmatch(_OPAQUE, url):
        return ""
    parts = url_parts(re.sub(r"\$\{\w+\}", "x", url))
    if ":" not in parts[1] or (not parts[3] and is_web_url(url)):
        return "is not a whole URL, such as https://example.com/path"
    if not re.fullmatch(r"(\[[0-9A-Fa-f:.]+(%25\w+)?\]|[\w.~!$&'()*+,;=-]*)(:[0-9]*)?", parts[3]):
        return "has a host or port that no URL can have"
    if re.search(r"[\x00-\x1f\x7f]", url) or re.search(r"[^\w.~!$&'()*+,;=:%@-]", parts[2] or "", re.ASCII):
        return "holds a character that must be percent-encoded"
    if re.search("%(?![0-9A-Fa-f]{2})", " ".join([parts[2] or "", parts[4], parts[5].partition("#")[2]])):
        return "holds a % that is not followed by two hex digits"
    return ""


def is_web_url(written: str) -> bool:
    return origin(written).startswith(("http://", "https://"))


ExactUrl = Annotated[str, after(_check_url)]
TrimmedUrl = Annotated[str, after(lambda written: _check_url(trim(written)))]
ClientIdText = Annotated[str, after(lambda written: variables.check(trim(written)))]


class WithVariables(Expanded):
    @override
    def compare(self, live: Any, written: Any) -> Verdict:
        if live is None:
            return Verdict.DIFFERENT
        if not variables.unset(variables.names(written)):
            return Verdict.SAME if live == variables.expand(written) else Verdict.DIFFERENT
        return Verdict.UNVERIFIED if self._fits(live, written, variables.value) else Verdict.DIFFERENT

    def _fits(self, live: str, written: str, value: Callable[[str], str] = lambda _: "") -> re.Match[str] | None:
        """Whether some values for the variables that `value` does not know would give the live text."""
        pattern = seen = ""
        for literal, name in variables.split(written):
            seen += literal
            pattern += re.escape(literal) + (name and f"({re.escape(value(name)) or self._any_value(seen)})")
        return re.fullmatch(pattern, live, re.DOTALL)

    def variable_spans(self, live: str, known: Sequence[str]) -> list[Span]:
        """Where each variable stands in the live text, if one of the files' texts fits it."""
        for written in known:
            if variables.names(written) and (fit := self._fits(live, written, variables.value)):
                names = (name for _, name in variables.split(written) if name)
                return [Span(*fit.span(number), name) for number, name in enumerate(names, 1)]
        return []

    def _any_value(self, preceding: str) -> str:
        return ".+"

    @override
    def shown(self, live: Any, known: Sequence[Any]) -> Any:
        if not live:
            return live
        fitting = next((written for written in known if variables.names(written) and self._fits(live, written)), None)
        if fitting:
            differs = self.compare(live, fitting) is Verdict.DIFFERENT
            return Described(f"{fitting} (another value)", fitting) if differs else fitting
        return masked(live, [*secret_spans(live), *self.credentials(live, known)])

    @override
    def outline(self, live: Any) -> Any:
        return None

    @override
    def exported(self, live: Any, known: Sequence[Any], new_variable: NewVariable) -> Any:
        same = (written for written in known if self.compare(live, written) is not Verdict.DIFFERENT)
        return next(same, None) or (live and self._with_variables(live, known, new_variable))

    @override
    def rotatable(self, live: Any, written: Any) -> bool:
        return bool(live and variables.names(written) and self._fits(live, written))

    def credentials(self, live: str, known: Sequence[str]) -> list[Span]:
        """What may be one because of where it stands, each with the words for its variable."""
        return [Span(0, len(live), self.words)] if variables.names(*known) else []

    def _with_variables(self, live: str, known: Sequence[str], new_variable: NewVariable) -> str:
        def written(piece: str, what: str) -> str:
            if not what:
                return variables.escape(piece)
            if what.startswith(VARIABLE_PREFIX) and variables.value(what) == piece:
                return variables.reference(what)
            return new_variable(what if what.startswith(self.words) else f"{self.words}_secret")

        spans = sorted([*secret_spans(live), *self.credentials(live, known)], key=lambda span: span.what == SUSPECT)
        return "".join(written(piece, what) for piece, what in pieces(live, spans))


class Url(WithVariables):
    @override
    def outline(self, live: Any) -> Any:
        """Some services put the credential in the path."""
        shown = conceal(live)
        return origin(shown) if shown.rstrip("/").lower() == origin(shown) else f"{origin(shown)}/..."

    @override
    def secret_variables(self, written: Any) -> list[str]:
        """A word outside a credential's place, such as a team's name, is no secret."""
        if not (names := self.variables(written)):
            return names
        url = "".join(literal + (name and variables.value(name)) for literal, name in variables.split(written))
        credentials = " ".join(url[start:end] for start, end, _ in url_credentials(url))
        return [name for name in names if not is_word(value := variables.value(name)) or value in credentials]

    @override
    def tokens(self, live: Any) -> list[str]:
        return [token for start, end, _ in url_credentials(live) if is_token_like(token := live[start:end])]

    @override
    def _any_value(self, preceding: str) -> str:
        """A variable stays within its part of the URL, so that an edit beside it is seen."""
        return "[^&]+" if "?" in preceding else "[^/?#]+" if preceding.count("/") < 3 else "[^?]+"

    @override
    def credentials(self, live: str, known: Sequence[str]) -> list[Span]:
        """Besides what looks like one, whatever stands where the file has a variable."""
        ours, parts = list(map(url_parts, known)), url_parts(live)
        spelt = {piece for url in known for piece in re.split("[/?&=#]", url)}
        spans = [
            span
            for span in url_credentials(live)
            if (text := live[span.start : span.end]) not in spelt or is_secret_parameter(span.what, text)
        ]
        variable = {name for url in known for name, (a, b, _) in url_parameters(url) if variables.names(url[a:b])}
        spans += (value for name, value in url_parameters(live) if name in variable and value.end > value.start)
        if len(parts[4]) > 1 and any(variables.names(found[4]) for found in ours):
            spans.append(Span(parts.start(4) + 1, parts.end(4), "path"))
        return [span._replace(what=f"{self.words}_{span.what}") for span in spans]

    @override
    def wire(self, written: Any) -> Any:
        url = variables.expand(written)
        names = ", ".join(variables.names(written))
        if names and origin(url) != origin(written):
            raise ReconcilerError(f"the value of {names} would change the URL's host. Percent-encode it.")
        if names and (why := malformed(url)):
            raise ReconcilerError(f"with the value of {names}, the URL {why}.")
        return url
