"""Removes secrets from text that we did not write: server errors and tracebacks."""

import json
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

HIDDEN = "***"
VARIABLE_PREFIX = "RECONCILER_"

# A secret shorter than this may be part of an ordinary word, so it is removed only where it stands alone.
SHORT = 8


def mask_url(url: str) -> str:
    """The URL without its user info and query values."""
    url = re.sub(r"(?<=://)[^/?#]*@", f"{HIDDEN}@", url, count=1)
    start, mark, query = url.partition("?")
    parts = (f"{part.partition('=')[0]}={HIDDEN}" if "=" in part else HIDDEN for part in query.split("&") if part)
    return start + mark + "&".join(parts)


def redact(text: str, also: Iterable[str] = ()) -> str:
    """The text without the token, any secret variable's value, `also`, or credentials in a URL."""
    names = (name for name in os.environ if name.startswith(VARIABLE_PREFIX) or name == "CODER_SESSION_TOKEN")
    secrets = {secret.strip() for secret in (*(os.environ[name] for name in names), *also)} - {""}
    forms = {form for secret in secrets for form in _spellings(secret)}
    for form in sorted(forms, key=len, reverse=True):
        pattern = re.escape(form) if len(form) >= SHORT else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        text = re.sub(pattern, HIDDEN, text)
    return re.sub(r"\w{1,20}://[^\s\"'<>]+", lambda found: mask_url(found[0]), text)


def _spellings(secret: str) -> set[str]:
    as_json = json.dumps(secret, ensure_ascii=False)[1:-1]
    as_go = as_json.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    as_url = quote(secret, safe="", errors="surrogateescape")
    return {secret, as_json, as_go, as_url, json.dumps(secret)[1:-1], repr(secret)[1:-1]}
