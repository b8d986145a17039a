"""Recognises credentials, so that they are reported and never printed."""

import re
from collections.abc import Iterator

from reconciler.base.redact import HIDDEN

# Each pattern starts with a literal, which `re` finds far faster than it tries alternatives.
_PATTERNS = (
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}"),
    ("a GitHub token", r"github_pat_[A-Za-z0-9_]{50,}"),
    ("a GitLab token", r"glpat-[\w-]{20,}"),
    ("an API key", r"sk-(?<![\w-]sk-)(?:(?:ant|proj|or|svcacct)-[\w-]{24,}|[A-Za-z0-9]{32,})"),
    ("a Stripe key", r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20,}"),
    ("a Slack token", r"xox[abeprs]-[0-9][A-Za-z0-9-]{20,}"),
    ("an AWS access key", r"AKIA[A-Z2-7]{16}\b"),
    ("a Google API key", r"AIza[\w-]{35}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36}"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n){1,20}[A-Za-z0-9+/]{40}(?:[\w+/=\s]|\\n)*",
    ),
)
_SECRET_NAME = r"(?i)(token|secret|passw(or)?d|(?<![a-z])(pat|key|pass|auth)|apikey|authorization|cookie)$"
_PLACEHOLDER = r"(?i)example|your|xxxx|placeholder|change.?me|redacted|dummy|\.\.\.|\*\*\*|<[\w -]+>|\$\{|\{\{"


def find_credentials(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Those whose form gives them away, each with what it is."""
    for kind, pattern in _PATTERNS:
        for found in re.finditer(pattern, text):
            if not re.search(_PLACEHOLDER, found[0]):
                yield kind, found


def mask_credentials(text: str) -> str:
    for _, pattern in _PATTERNS:
        text = re.sub(pattern, lambda found: found[0] if re.search(_PLACEHOLDER, found[0]) else HIDDEN, text)
    return text


def is_secret(name: str, value: str) -> bool:
    """Whether a setting with a secret's name holds something other than a variable, a path or a placeholder."""
    value = re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())
    return (
        len(value) >= 8
        and re.search(_SECRET_NAME, name) is not None
        and not re.search(_PLACEHOLDER, value)
        and not re.match(r"[$/~.]|\w+://|[A-Z]+(_[A-Z]+)+$", value)
    )


def holds_secret(text: str) -> bool:
    """Whether a URL or a command line has a password in it, or a secret as `name=value`, `name: value` or a flag."""
    passwords = (("password", found[1]) for found in re.finditer(r"://[^/\s:@]*:([^/\s@]+)@", text))
    settings = re.findall(r"(?<![\w-])(?=([\w-]++)(?:=|: ?)((?:Bearer |Basic )?[^\s&]{1,200}))", text)
    flags = re.findall(r"(?<!\S)--(?=([\w-]++) ([^\s-]\S{0,200}))", text)
    return any(is_secret(name, value) for name, value in (*passwords, *settings, *flags))
