"""URLs as Go reads them. Python's parser forgives more."""

import re
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit


def parse(text: str) -> SplitResult | None:
    if re.search(r"^ |[\x00-\x1f\x7f]", text):
        return None
    try:
        url = urlsplit(text)
    except ValueError:
        return None
    authority = re.fullmatch(r"([^ {}]*@)?(\[[^ ]*\]|[^ :{}|\\^`]*)(:[0-9]*)?", url.netloc)
    return url if authority and not re.search("%(?![0-9A-Fa-f]{2})", f"{url.path} {url.fragment}") else None


def is_valid(text: str) -> bool:
    """A scheme, and a host or an opaque part; or a file with a path."""
    url = parse(text)
    if url and url.scheme == "file":
        return len(url.path) > 1
    return bool(url and url.scheme and (url.netloc or url.path[:1] not in ("", "/")))


def is_https_or_loopback(text: str) -> bool:
    url = parse(text)
    if not (url and url.hostname):
        return False
    return url.scheme == "https" or (url.scheme == "http" and _is_loopback(url.hostname))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
