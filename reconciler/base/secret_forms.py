"""Recognises a credential by its form, by the name that it goes by, or by its place in a URL."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
lazy from urllib.parse import unquote

HIDDEN = "***"

_URL = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*:)?//|)(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)
URL_IN_TEXT = r"//(?<=\w://)[^\s\"'<>`]*[^\s\"'<>`.,;:)\]]"
SHORTEST_TOKEN = 16

# What each is, how it starts, and a pattern for the rest. Most texts hold no such start, and need no pattern compiled.
_FORMS = (
    ("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{36,}"),
    ("a GitHub token", "github_pat_", r"[A-Za-z0-9_]{50,}"),
    ("a GitLab token", "glpat-", r"[\w-]{20,}"),
    ("an API key", "sk-", r"(?<![\w-]sk-)(?:(?:ant|proj|or|svcacct)-[\w-]{24,}|[A-Za-z0-9]{32,})"),
    ("a Stripe key", "k_live_", r"(?<=[sr]k_live_)[A-Za-z0-9]{20,}"),
    ("a Slack token", "xox", r"[abeprs]-[0-9][A-Za-z0-9-]{20,}"),
    ("an AWS access key", "AKIA", r"[A-Z2-7]{16}\b"),
    ("a Google API key", "AIza", r"[\w-]{35}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{36}"),
    (
        "a private key",
        "-----BEGIN ",
        r"[A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n){1,20}[A-Za-z0-9+/]{40}(?:[\w+/=\s]|\\n)*",
    ),
)
_SECRET_NAME = r"(?i)(token|secret|passw(or)?d|(?<![a-z])(pat|key|pass|auth)|apikey|authorization|cookie)$"
_PLACEHOLDER = r"(?i)example|your|xxxx|placeholder|change.?me|redacted|dummy|\.\.\.|\*\*\*|<[\w -]+>|\$\{|\{\{"

# Wider than the above, for headers and query parameters, where a credential is to be expected.
_SECRET_PARAMETER = (
    r"(?i)(auth(orization|entication)?|token|secret|passw(or)?d|pwd|credential|cookie|signature|key|jwt"
    r"|(^|[-_])(sig|pat|code|session))s?($|[-_](?!(type|id|name|mode|method|scheme|version|url|region)$))"
)
# Under any other name of the kind above, a word or a number is a setting: `project_key=ENG`, `max_tokens=4096`.
_SURELY_SECRET = (
    r"(?i)(authorization|token|secret|passw(or)?d|pwd|credential|cookie|signature|jwt|(^|api|access|private)[-_]?key)$"
)
_SECRET_START = (
    r"(?i:^(bearer|basic|token)\s+\S)"
    r"|(?<![A-Za-z0-9])(sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w-]{8}"
)
_UNLIKE_WORDS = r"[A-Z](?=[A-Z][a-z])|[a-z](?=[A-Z][^a-z])|[A-Za-z](?=[0-9][A-Za-z])|[0-9](?=[A-Za-z]{2})"
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Span(NamedTuple):
    """Where in a text a secret is, and what to call it."""

    start: int
    end: int
    what: str


def credentials_by_form(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Those whose form gives them away, each with what it is."""
    for kind, start, rest in _FORMS:
        for found in re.finditer(start + rest, text) if start in text else ():
            if not re.search(_PLACEHOLDER, found[0]):
                yield kind, found


def pieces(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, str]]:
    """The text in order, each piece with the secret that it is, or with "". Spans that overlap become one."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    position = 0
    for start, end, what in merged:
        yield text[position:start], ""
        yield text[start:end], what
        position = end
    yield text[position:], ""


def masked(text: str, spans: Sequence[Span]) -> str:
    return "".join(HIDDEN if what else piece for piece, what in pieces(text, spans)) if spans else text


def mask_credentials(text: str) -> str:
    return masked(text, list(text_credentials(text)))


def is_secret(name: str, value: str) -> bool:
    """Whether a setting with a secret's name holds something other than a variable, a path or a placeholder."""
    value = re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())
    return (
        len(value) >= 8
        and re.search(_SECRET_NAME, name) is not None
        and not re.search(_PLACEHOLDER, value)
        and not re.match(r"[$/~.]|\w+://|[A-Z]+(_[A-Z]+)+$", value)
    )


def is_secret_parameter(name: str, value: str) -> bool:
    """Whether a header or query parameter declares itself a credential."""
    names = _SURELY_SECRET if is_word(value) else _SECRET_PARAMETER
    return bool(value and (re.search(names, name) or re.search(_SECRET_START, value)))


def is_word(text: str) -> bool:
    return re.fullmatch(r"[A-Za-z][a-z_-]{0,11}|[A-Z_-]{1,12}|[0-9]{1,7}", text) is not None


def is_token_like(text: str) -> bool:
    """Whether a machine seems to have drawn it. Words, dates and model names are not."""
    if len(text) < SHORTEST_TOKEN:
        return False
    if re.search(_UUID, text) or re.search(_SECRET_START, text) or any(credentials_by_form(text)):
        return True
    drawn = sum(len(run) for run in re.findall(r"[A-Za-z0-9]{5,}", text) if _is_random(run))
    return drawn >= 12 or len(re.findall(_UNLIKE_WORDS, text)) >= 4


def _is_random(run: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", run)
    long_mix = len(run) >= SHORTEST_TOKEN and not run.isalpha()
    return long_mix or len(run) < 3 * len(words) or max(map(len, words)) > 20


def url_parts(url: str) -> re.Match[str]:
    """Splits any text at all into scheme, user info, host, path, and query with fragment."""
    parts = _URL.fullmatch(url)
    assert parts
    return parts


def url_credentials(url: str) -> Iterator[Span]:
    """What may be a credential: the user info, a token-like path segment, a token-like or secret parameter."""
    parts = url_parts(url)
    if parts[2]:
        yield Span(*parts.span(2), "user")
    for segment in re.compile(r"[^/]+").finditer(url, *parts.span(4)):
        if is_token_like(unquote(segment[0])):
            yield Span(*segment.span(), "path")
    for name, value in url_parameters(url):
        text = url[value.start : value.end]
        if is_secret_parameter(name, text) or is_token_like(unquote(text)):
            yield value
        elif is_token_like(name):  # base64 that ends in =, for one
            yield Span(value.start - len(name) - 1, value.end, "query")


def url_parameters(url: str) -> Iterator[tuple[str, Span]]:
    """Each name and value in the query and the fragment. A word without `=` is a value with no name."""
    parts = url_parts(url)
    for pair in re.compile(r"(?:([^&=]*)=)?([^&]*)").finditer(url, parts.start(5) + 1):
        if pair[0]:
            name = pair[1] or ""
            yield name, Span(*pair.span(2), "query" if not name or is_token_like(name) else name)


def text_credentials(text: str) -> Iterator[Span]:
    """In prose most links with an id in them are harmless, so a URL counts only for a token that it calls one."""
    if len(text) < SHORTEST_TOKEN:
        return
    yield from (Span(*found.span(), kind) for kind, found in credentials_by_form(text))
    for link in re.finditer(URL_IN_TEXT, text):
        for start, end, name in url_credentials(link[0]):
            value = link[0][start:end]
            named = name == "user" or re.search(_SECRET_PARAMETER, name)
            if named and is_token_like(value) and not re.search(_PLACEHOLDER, value):
                yield Span(link.start() + start, link.start() + end, "a URL's credential")


def holds_secret(text: str) -> bool:
    """Whether a URL or a command line has a password in it, or a secret as `name=value`, `name: value` or a flag."""
    passwords = (("password", found[1]) for found in re.finditer(r"://[^/\s:@]*:([^/\s@]+)@", text))
    settings = re.findall(r"(?<![\w-])(?=([\w-]++)(?:=|: ?)((?:Bearer |Basic )?[^\s&]{1,200}))", text)
    flags = re.findall(r"(?<!\S)--(?=([\w-]++) ([^\s-]\S{0,200}))", text)
    return any(is_secret(name, value) for name, value in (*passwords, *settings, *flags))
