"""The one place that decides what is a secret in a run, and takes it out of text.

A *known* secret is the token, or the value of a variable that the file uses. It reaches no output and no file:
`terminal` hides it in all that is printed, and `writing` refuses a file that holds it. What only looks like a secret is
hidden where live values are shown, and never changes what is restored.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
lazy import json
lazy from urllib.parse import quote

from reconciler.base.secret_forms import (
    SHORTEST_TOKEN,
    URL_IN_TEXT,
    Span,
    is_secret,
    is_token_like,
    masked,
    text_credentials,
    url_credentials,
)
from reconciler.base.words import slug

VARIABLE_PREFIX = "RECONCILER_"
SESSION_VARIABLE = "CODER_SESSION_TOKEN"
OWN_VARIABLES = (SESSION_VARIABLE, "CODER_TEST_TOKEN", "APPLY_RECORD_KEY")

# A secret shorter than this may be part of an ordinary word, so it is not looked for in live values.
SHORT = 8

SUSPECT = "a credential"

# Each spelling of a secret, with the variable or the words that name it. Replaced whole, as threads read them.
_known: dict[str, str] = {}
_hidden: dict[str, str] = {}


def begin_run() -> None:
    """Starts from the environment alone. Loading a file and finding a login add to it."""
    global _known, _hidden
    _known = {}
    _hidden = {form: name for name, value in key_variables().items() for form in _guises(value)}
    for name in OWN_VARIABLES:
        protect(os.environ.get(name, "").strip(), name)


def protect(secret: str, name: str) -> None:
    global _known, _hidden
    if len(secret) >= SHORT and secret not in _known:
        _known = dict.fromkeys(spellings(secret), name) | _known
        _hidden = _hidden | dict.fromkeys(_guises(secret), name)


def also_hide(*texts: str) -> None:
    """For what may be a secret: it is not printed, and what is stored does not depend on it."""
    global _hidden
    _hidden = {form: SUSPECT for text in texts if len(text) >= SHORT for form in spellings(text)} | _hidden


def known_secrets() -> dict[str, str]:
    return _known


def known_variables() -> list[str]:
    """For a file that is read by a later run, in which the same values must be secret."""
    return sorted({name for name in _known.values() if name.startswith(VARIABLE_PREFIX)})


def looks_like_key(name: str, value: str) -> bool:
    return is_token_like(value) or (len(value) >= SHORTEST_TOKEN and is_secret(name, value))


def key_variables() -> dict[str, str]:
    """Those whose value looks like a key, whether or not a file uses them."""
    values = {name: os.environ[name].strip() for name in sorted(os.environ) if name.startswith(VARIABLE_PREFIX)}
    return {name: value for name, value in values.items() if looks_like_key(name, value)}


def spellings(secret: str) -> set[str]:
    as_json = json.dumps(secret, ensure_ascii=False)[1:-1]
    as_go = as_json.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    as_url = quote(secret, safe="", errors="surrogateescape")
    return {secret, as_json, as_go, as_url, json.dumps(secret)[1:-1], repr(secret)[1:-1]}


def _guises(secret: str) -> set[str]:
    """Also as part of an alias, which is made from a name in lower case."""
    alias = slug(secret)
    return spellings(secret) | ({alias} if is_token_like(secret) and len(alias) >= SHORT else set())


def known_spans(text: str) -> list[Span]:
    return _occurrences(text, _known)


def secret_spans(text: str) -> list[Span]:
    """All that must not be shown of a text: known secrets, keys in the environment, and credentials by their form."""
    return [*_occurrences(text, _hidden), *text_credentials(text)]


def _occurrences(text: str, secrets: dict[str, str]) -> list[Span]:
    return [
        Span(*found.span(), name)
        for form, name in secrets.items()
        if form in text
        for found in re.finditer(re.escape(form), text)
    ]


def hide(text: str) -> str:
    """The text without any secret whose value we have. Cheap enough for every line that is printed."""
    return masked(text, _occurrences(text, _hidden))


def texts_in(value: Any) -> Iterator[str]:
    """Each text at any depth, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.items() if isinstance(value, dict) else value:
            yield from texts_in(part)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {map_texts(key, change): map_texts(part, change) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def new_secrets(text: str, written: Any) -> list[Span]:
    """A mere likeness that the file spells out itself is no news to anybody."""
    spans = secret_spans(text)
    return [span for span in spans if not any(text[span.start : span.end] in own for own in texts_in(written))]


def conceal(live: Any, written: Any = ()) -> Any:
    """A live value as it may be shown. `written` is what files say in its place."""
    return map_texts(live, lambda text: masked(text, [*known_spans(text), *new_secrets(text, written)]))


def secret_in(live: Any, written: Any = ()) -> str:
    """What keeps a live value out of a file, in words. Empty if nothing does."""
    what = next((span.what for text in texts_in(live) for span in new_secrets(text, written)), "")
    return f"the value of {what}" if what.isupper() else what


def redact(text: str, also: Iterable[str] = ()) -> str:
    """For text that we did not write, such as a server's error: every variable's value goes, however short."""
    values = (value for name, value in os.environ.items() if name.startswith(VARIABLE_PREFIX) or name in OWN_VARIABLES)
    secrets = {secret.strip() for secret in (*values, *also)} - {""}
    spans = secret_spans(text)
    for form in {form for secret in secrets for form in spellings(secret) if form in text}:
        pattern = re.escape(form) if len(form) >= SHORT else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        spans += (Span(*found.span(), "a secret") for found in re.finditer(pattern, text))
    return re.sub(URL_IN_TEXT, lambda url: masked(url[0], list(url_credentials(url[0]))), masked(text, spans))
