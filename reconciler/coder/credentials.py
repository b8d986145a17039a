"""Where the token comes from and where it goes, by the conventions of the `coder` CLI."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
lazy import csv
lazy import shutil
lazy import subprocess

from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import SESSION_VARIABLE, looks_like_key, protect

# As in the `coder` CLI, proxy variables do not apply to this machine.
UNPROXIED_HOSTS = ("localhost", "127.0.0.1", "::1")
_NOT_IN_A_URL = r"[\s${}\x00-\x1f\x7f]"


@dataclass(frozen=True, eq=False, repr=False)  # a repr would show the token
class Credentials:
    url: str
    token: str
    headers: tuple[tuple[str, str], ...] = ()


def normal_url(text: str) -> str:
    """One spelling for each deployment. Raises ValueError, quoting nothing, as the text may hold a password."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        port = parts.port
    except ValueError:
        raise ValueError("it is not a URL") from None
    labels = (parts.hostname or "").removesuffix(".").split(".")
    if parts.scheme not in ("http", "https") or not parts.hostname or "" in labels or re.search(_NOT_IN_A_URL, text):
        raise ValueError("write it as https://coder.example.com")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it must hold no user name, password, query or fragment")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    suffix = "" if port in (None, 443 if parts.scheme == "https" else 80) else f":{port}"
    return f"{parts.scheme}://{host}{suffix}{parts.path.rstrip('/')}"


def is_token(text: str) -> bool:
    """Whether it can go in a header."""
    return re.fullmatch(r"[!-~]+", text) is not None


def find_credentials(pin: str | None = None, token: str = "") -> Credentials:
    """`pin` is the URL that a file expects. It can refuse a deployment, and never chooses one.

    A `token` takes the place of the session's, which then need not exist.
    """
    given = os.environ.get("CODER_URL", "").strip()
    url = _url(given, "CODER_URL") if given else _stored_url()
    if not url:
        raise ReconcilerError(
            "No Coder deployment is set. Run `coder login`, or set CODER_URL and CODER_SESSION_TOKEN."
        )
    if pin and pin != url:
        raise ReconcilerError(
            f"This configuration is for {pin}, but {'CODER_URL' if given else '`coder login`'} points at {url}. "
            "Nothing was sent. Switch deployments, or correct `url` in the file."
        )
    token = token or os.environ.get(SESSION_VARIABLE, "").strip() or _stored_token(url)
    if not is_token(token):
        raise ReconcilerError("The session token holds a space or a character that no token has. Copy it again.")
    headers = _headers(url)
    protect(token, "the Coder token")
    for name, value in headers:
        if looks_like_key(name, value):
            protect(value, f"the header {name}")
    return Credentials(url, token, headers)


def _url(text: str, source: str) -> str:
    try:
        return normal_url(text)
    except ValueError as error:
        raise ReconcilerError(f"{source} cannot be used: {error}.") from None


def _stored(name: str) -> str:
    if chosen := os.environ.get("CODER_CONFIG_DIR"):
        folder = Path(chosen)
    elif sys.platform == "darwin":
        folder = Path.home() / "Library" / "Application Support" / "coderv2"
    else:
        root = os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME")
        folder = Path(root or Path.home() / ".config") / "coderv2"
    return (folder / name).read_text(encoding="utf-8").strip() if (folder / name).is_file() else ""


def _stored_url() -> str:
    stored = _stored("url")
    return stored and _url(stored, "The URL that `coder login` stored")


def _stored_token(url: str) -> str:
    stored_url = _stored_url()
    if token := stored_url == url and (_stored("session") or _keyring_token()):
        return token
    other = f" The stored login is for {stored_url}, and is sent nowhere else." if stored_url not in ("", url) else ""
    raise ReconcilerError(f"No token for {url}. Set CODER_SESSION_TOKEN, or run `coder login {url}`.{other}")


def _keyring_token() -> str:
    """On macOS and Windows `coder login` keeps the token in the system's keyring, and can print it."""

    coder = shutil.which("coder")
    if not coder:
        return ""
    done = subprocess.run([coder, "login", "token"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return done.stdout.strip() if done.returncode == 0 else ""


def _headers(url: str) -> tuple[tuple[str, str], ...]:
    lines: list[str] = []
    if record := os.environ.get("CODER_HEADER", "").strip():
        lines += next(csv.reader(record.splitlines()))
    if command := os.environ.get("CODER_HEADER_COMMAND"):
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, text=True, env={**os.environ, "CODER_URL": url}
        )
        if done.returncode:
            raise ReconcilerError(f"CODER_HEADER_COMMAND exited with {done.returncode}.")
        lines += filter(None, done.stdout.splitlines())
    pairs = [re.fullmatch(r"\s*([\w!#$%&'*+.^`|~-]+)\s*=([ -~]*)", line, re.ASCII) for line in lines]
    if not all(pairs):
        raise ReconcilerError(
            "Each header in CODER_HEADER and from CODER_HEADER_COMMAND must read Name=value, in ASCII."
        )
    return tuple((pair[1], pair[2].strip()) for pair in pairs if pair)
