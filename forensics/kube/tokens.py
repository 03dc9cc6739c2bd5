"""What stands in an object for a hidden value, and how such stand-ins compare."""

import re
from typing import Any

from forensics.kube.values import show

#: In place of a URL's credentials.
MASK = "***"
#: In place of a Secret's value: this, the key's ID, and the keyed hash.
PREFIX = "secret-token:"
TOKEN = re.compile(rf"{PREFIX}([0-9a-f]{{8}}):[0-9a-f]{{24}}")


def token_key(value: Any) -> str | None:
    """The ID of the key that made this token, or None if the value is no token."""
    if isinstance(value, str) and (match := TOKEN.fullmatch(value)):
        return match[1]
    return None


def contains_token(value: Any) -> bool:
    """Whether a value stands in for something hidden, so that it must not be written back."""
    text = show(value)
    return PREFIX in text or f"{MASK}@" in text


def incomparable(a: Any, b: Any) -> bool:
    """Tokens under different keys say nothing about each other."""
    first = token_key(a)
    return first is not None and token_key(b) not in (None, first)


def without_tokens(raw: bytes, stand_in: str = "") -> bytes:
    """Scrubbed JSON in a form that is the same under every key."""
    if PREFIX.encode() not in raw:
        return raw
    return TOKEN.sub(lambda _: stand_in, raw.decode()).encode()
