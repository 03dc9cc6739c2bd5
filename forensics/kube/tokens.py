"""What stands in an object for a hidden value, and how such stand-ins compare.

A token is a whole value, or a part of a text: a URL's credentials, or a value in a manifest there.
"""

import re
from typing import Any

from forensics.kube.values import ABSENT, canonical_json, same, show

#: In place of credentials that nothing compares, and of any that an early recording stored.
MASK = "***"
#: In place of the lower levels of an object that is nested too deeply.
TOO_DEEP = "(nested too deeply to keep)"
#: In place of a hidden value: this, the key's ID, and the keyed hash.
PREFIX = "secret-token:"
TOKEN = re.compile(rf"{PREFIX}([0-9a-f]{{8}}):[0-9a-f]{{24}}")
#: In place of what was rendered from a token.
UNKNOWABLE = f"{PREFIX}{'f' * 8}:{'f' * 24}"
_HIDDEN = re.compile(rf"{TOKEN.pattern}|(?<=://){re.escape(MASK)}(?=@)")
_IN_A_URL = re.compile(rf"(?<=://){TOKEN.pattern}(?=@)|(?<==){TOKEN.pattern}")


def token_key(value: Any) -> str | None:
    """The ID of the key that made this token, or None if the value is no token."""
    if isinstance(value, str) and (match := TOKEN.fullmatch(value)):
        return match[1]
    return None


def contains_token(value: Any) -> bool:
    """Whether a value stands in for something hidden, so that it must not be written back."""
    text = show(value)
    return TOO_DEEP in text or PREFIX in text or f"{MASK}@" in text


def incomparable(a: Any, b: Any) -> bool:
    """Whether two values differ only in tokens under different keys, which says nothing."""
    if a is ABSENT or type(a) is not type(b) or not contains_token(a):
        return False
    pairs = zip(*(_HIDDEN.finditer(_text(side)) for side in (a, b)), strict=False)
    differing = [(x[1], y[1]) for x, y in pairs if x[0] != y[0]]
    return bool(differing) and all(x != y for x, y in differing) and same_but_for_tokens(a, b)


def maybe_same(a: Any, b: Any) -> bool:
    """Whether no difference can be shown."""
    return same(a, b) or incomparable(a, b)


def same_but_for_tokens(a: Any, b: Any) -> bool:
    return _HIDDEN.sub(MASK, _text(a)) == _HIDDEN.sub(MASK, _text(b))


def with_masked_urls(text: str) -> str:
    """For an address that is named or matched, as against compared with its earlier self."""
    return _IN_A_URL.sub(MASK, text) if PREFIX in text else text


def without_tokens(raw: bytes, stand_in: str = "") -> bytes:
    """Scrubbed JSON in a form that is the same under every key."""
    if PREFIX.encode() not in raw:
        return raw
    text = raw.decode() if stand_in else with_masked_urls(raw.decode())
    return TOKEN.sub(lambda _: stand_in, text).encode()


def _text(value: Any) -> str:
    return "" if value is ABSENT else canonical_json(value).decode()
