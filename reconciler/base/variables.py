"""`${RECONCILER_NAME}` in the few fields that take it. Text is kept as written, and expanded only to be sent."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import VARIABLE_PREFIX, protect

_TOKEN = re.compile(r"\$\$|\$\{([^}]*)\}|\$\{")

# What a secret store's tool, a CI system or a shell should have replaced with the secret itself.
_UNRESOLVED = (
    ("1Password", r"op://"),
    ("Vault", r"(ref\+)?vault:(//|\S+#)|<path:\S+#"),
    ("AWS", r"arn:aws[\w-]*:(secretsmanager|ssm):|\{\{resolve:|(ref\+)?(awssecrets|awsssm|ssm|secretsmanager)://"),
    ("Azure Key Vault", r"@Microsoft\.KeyVault\("),
    ("Google Secret Manager", r"sm://|projects/[^/]+/secrets/"),
    ("a secret store", r"ref\+\w+://|(keeper|bws?|doppler|infisical)://|ENC\[AES256_GCM,"),
    ("another variable", r"\$\{\{.*\}\}\Z|\$\{\w+\}\Z|\$\([\w.]+\)\Z|\$[A-Z]+(_[A-Z0-9]+)+\Z"),
)


def check(text: str) -> str:
    """Returns the text, or raises ValueError. The message quotes no more of it than a variable's name."""
    if "$" not in text:
        return text
    if bare := re.search(rf"\$({VARIABLE_PREFIX}[A-Z0-9_]+)", _TOKEN.sub(" ", text)):
        raise ValueError(f"a variable needs braces: write ${{{bare[1]}}}. For a dollar itself, write $$.")
    for found in _TOKEN.finditer(text):
        name = found[1] or ""
        if found[0] == "$$" or re.fullmatch(rf"{VARIABLE_PREFIX}[A-Z0-9_]+", name):
            continue
        if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) and not name.startswith(VARIABLE_PREFIX):
            raise ValueError(
                f"${{{name}}} is not read: only variables that start with {VARIABLE_PREFIX} are. "
                f"Write ${{{VARIABLE_PREFIX}{name}}}."
            )
        raise ValueError(
            f"write a variable as ${{{VARIABLE_PREFIX}NAME}}, in capitals, digits and underscores, and a dollar as $$."
        )
    return text


def split(text: str) -> Iterator[tuple[str, str]]:
    """Pairs of literal text and the name of the variable after it. The last name is empty."""
    literal, position = "", 0
    for found in _TOKEN.finditer(text):
        literal += text[position : found.start()]
        position = found.end()
        if found[1]:
            yield literal, found[1]
            literal = ""
        else:
            literal += "$" if found[0] == "$$" else found[0]
    yield literal + text[position:], ""


def names(*texts: str) -> list[str]:
    return list({name: None for text in texts if "${" in text for _, name in split(text) if name})


def value(name: str) -> str:
    """Empty means unset, as does a reference that was not resolved: neither can be compared or sent."""
    text = os.environ.get(name, "").strip()  # one read from a file often ends in a newline, which Coder would refuse
    return "" if text and _store_of(text) else text


@cache
def _store_of(text: str) -> str:
    return next((store for store, pattern in _UNRESOLVED if re.match(pattern, text.strip("\"'"))), "")


def unresolved(variables: Iterable[str]) -> Iterator[str]:
    """A message for each that holds a reference to a secret in place of the secret."""
    for name in variables:
        if store := _store_of(os.environ.get(name, "").strip()):
            yield (
                f"{name} holds a reference to {store} that was not resolved, and not the secret itself. "
                "Run reconciler through the tool that resolves it, or unset the variable."
            )


def protect_values(variables: Iterable[str], sources: Collection[bytes]) -> None:
    """From now on their values are known secrets, except one that the files spell out, such as a dummy key."""
    for name in variables:
        text = value(name)
        if text and not any(os.fsencode(text) in source for source in sources):
            protect(text, name)


def unset(variables: Iterable[str]) -> list[str]:
    return [name for name in variables if not value(name)]


def expand(text: str) -> str:
    if "$" not in text:
        return text
    if missing := unset(names(text)):
        raise ReconcilerError(f"{missing[0]} is not set.")
    return "".join(literal + (value(name) if name else "") for literal, name in split(text))


def escape(literal: str) -> str:
    """The written form of text that holds no variable, safe to put before one."""
    return re.sub(rf"\$(?=[${{]|{VARIABLE_PREFIX}|\Z)", "$$", literal)


def reference(name: str) -> str:
    return f"${{{name}}}"
