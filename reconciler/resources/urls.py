"""Fields that can be read back, yet may hold a variable: URLs and client ids."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, override

from pydantic import AfterValidator

from reconciler.base import variables
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import HIDDEN
from reconciler.coder.text import trim
from reconciler.resources.fields import Field, NewVariable, Verdict
from reconciler.resources.item import Fault, Values
from reconciler.resources.secrets import TYPED_SECRET, looks_secret

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*://)(?:([^/?#]*)@)?([^/?#]*)([^?]*)(?:\?(.*))?", re.DOTALL)
_SHORTEST_TOKEN = 16


def origin(url: str) -> str:
    """Scheme, host and port."""
    parts = _URL.fullmatch(url)
    return (parts[1] + parts[3]).lower() if parts else url.partition(":")[0]


def _check_url(written: str) -> str:
    written = variables.check(written)
    parts = _URL.fullmatch(written)
    if not written or (not parts and re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:[^/$]+", written)):
        return written  # Coder can hold these, so they fail only when a plan would write them
    if (not parts and written.startswith("${")) or (parts and re.search(r"\$[${]", parts[3])):
        raise ValueError("a variable cannot stand in a URL's host, since reviewers must see where secrets go.")
    if not parts or (not parts[3] and is_web_url(written)) or re.search(r"[\s\\]", parts[3]):
        raise ValueError("write a whole URL, such as https://example.com/path.")
    user, _, password = (parts[2] or "").partition(":")
    typed_user = parts[2] and not variables.names(password or user)
    if typed_user or any(looks_secret(*pair.partition("=")[::2]) for pair in (parts[5] or "").split("&")):
        raise ValueError(TYPED_SECRET)
    return written


def malformed(url: str) -> str:
    """Why Coder's parser would refuse a URL, if it would."""
    parts = _URL.fullmatch(re.sub(r"\$\{\w+\}", "x", url))
    if not parts:
        return ""
    if not re.fullmatch(r"(\[[0-9A-Fa-f:.]+(%25\w+)?\]|[\w.~!$&'()*+,;=-]*)(:[0-9]*)?", parts[3]):
        return "has a host or port that no URL can have"
    if re.search(r"[\x00-\x1f\x7f]", url) or re.search(r"[^\w.~!$&'()*+,;=:%@-]", parts[2] or "", re.ASCII):
        return "holds a character that must be percent-encoded"
    if re.search("%(?![0-9A-Fa-f]{2})", " ".join([parts[2] or "", parts[4], (parts[5] or "").partition("#")[2]])):
        return "holds a % that is not followed by two hex digits"
    return ""


def url_faults(fields: Mapping[str, Field], values: Values) -> Iterator[Fault]:
    for name in fields.keys() & values.keys():
        if isinstance(fields[name], Url) and (why := malformed(values[name])):
            yield Fault(f"Its `{name}` {why}.", (name,))


def is_web_url(written: str) -> bool:
    return origin(written).startswith(("http://", "https://"))


ExactUrl = Annotated[str, AfterValidator(_check_url)]
TrimmedUrl = Annotated[str, AfterValidator(lambda written: _check_url(trim(written)))]
ClientIdText = Annotated[str, AfterValidator(lambda written: variables.check(trim(written)))]


class WithVariables(Field):
    def __init__(self, words: str) -> None:
        super().__init__()
        self.words = words

    @override
    def compare(self, live: Any, written: Any) -> Verdict:
        if live is None:
            return Verdict.DIFFERENT
        if not variables.unset(variables.names(written)):
            return Verdict.SAME if live == variables.expand(written) else Verdict.DIFFERENT
        return Verdict.UNVERIFIED if self._fits(live, written, variables.value) else Verdict.DIFFERENT

    def _fits(self, live: str, written: str, value: Callable[[str], str] = lambda _: "") -> bool:
        """Whether some values for the variables that `value` does not know would give the live text."""
        pattern = seen = ""
        for literal, name in variables.split(written):
            seen += literal
            pattern += re.escape(literal) + (name and (re.escape(value(name)) or self._any_value(seen)))
        return re.fullmatch(pattern, live, re.DOTALL) is not None

    def _any_value(self, preceding: str) -> str:
        return ".+"

    @override
    def shown(self, live: Any, known: Sequence[Any]) -> Any:
        if not live:
            return live
        fitting = next((written for written in known if variables.names(written) and self._fits(live, written)), None)
        if fitting:
            return fitting if self.compare(live, fitting) is not Verdict.DIFFERENT else f"{fitting} (another value)"
        return self._conceal(live, known, lambda _: HIDDEN, lambda literal: literal)

    @override
    def outline(self, live: Any) -> Any:
        return None

    @override
    def exported(self, live: Any, known: Sequence[Any], new_variable: NewVariable) -> Any:
        same = (written for written in known if self.compare(live, written) is not Verdict.DIFFERENT)
        return next(same, None) or (live and self._conceal(live, known, new_variable, variables.escape))

    @override
    def rotatable(self, live: Any, written: Any) -> bool:
        return bool(live and variables.names(written)) and self._fits(live, written)

    def _conceal(self, live: str, known: Sequence[str], hide: NewVariable, keep: Callable[[str], str]) -> str:
        return hide(self.words) if variables.names(*known) else _keep_unless_from_variable(live, keep)

    @override
    def templates(self, written: Any) -> list[str]:
        return [written]

    @override
    def wire(self, written: Any) -> Any:
        return variables.expand(written)


class Url(WithVariables):
    @override
    def outline(self, live: Any) -> Any:
        """Some services put the credential in the path."""
        return origin(live) if live.rstrip("/").lower() == origin(live) else f"{origin(live)}/..."

    @override
    def _any_value(self, preceding: str) -> str:
        """A variable stays within its part of the URL, so that an edit beside it is seen."""
        return "[^&]+" if "?" in preceding else "[^/?#]+" if preceding.count("/") < 3 else "[^?]+"

    @override
    def _conceal(self, live: str, known: Sequence[str], hide: NewVariable, keep: Callable[[str], str]) -> str:
        parts = _URL.fullmatch(live)
        if not parts:
            return keep(live)
        ours = [found for found in map(_URL.fullmatch, known) if found]
        path = _keep_unless_from_variable(parts[4], keep)
        if len(parts[4]) > 1 and any(variables.names(found[4]) for found in ours):
            path = parts[4][0] + hide(f"{self.words}_path")
        # A parameter that the file spells out is no credential, nor is a short new value for it. Any other may be.
        spelt = [pair for found in ours for pair in (found[5] or "").split("&")]
        variable = {pair.partition("=")[0] for pair in spelt if variables.names(pair)}
        plain = {pair.partition("=")[0] for pair in spelt} - variable

        def is_public(name: str, value: str) -> bool:
            harmless = len(value) < _SHORTEST_TOKEN and _keep_unless_from_variable(value, str) == value
            return name in plain and harmless

        def parameter(pair: str) -> str:
            name, equals, value = pair.partition("=")
            if (
                not pair
                or (equals and not value)
                or variables.escape(pair) in spelt
                or (equals and is_public(name, value))
            ):
                return keep(pair)
            return f"{keep(name)}={hide(f'{self.words}_{name}')}" if equals else hide(f"{self.words}_query")

        user = "" if parts[2] is None else f"{parts[2] and hide(f'{self.words}_user')}@"
        query = "" if parts[5] is None else "?" + "&".join(map(parameter, parts[5].split("&")))
        return parts[1] + user + parts[3] + path + query

    @override
    def wire(self, written: Any) -> Any:
        url = variables.expand(written)
        names = ", ".join(variables.names(written))
        if origin(url) != origin(written):
            raise ReconcilerError(f"the value of {names} would change the URL's host. Percent-encode it.")
        if names and (why := malformed(url)):
            raise ReconcilerError(f"with the value of {names}, the URL {why}.")
        return url


def _keep_unless_from_variable(live: str, keep: Callable[[str], str]) -> str:
    """The text, with a reference in place of a variable's value, though the file may no longer name that variable."""
    for name, value in variables.recognisable().items():
        if value in live:
            return variables.reference(name).join(_keep_unless_from_variable(part, keep) for part in live.split(value))
    return keep(live)
