"""What a YAML scalar means to Kubernetes."""

import re
from typing import Any

_WORDS = {
    spelling: value
    for words, value in (("true yes on", True), ("false no off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
# Digits around a bare `e` stay text: they are far more often a commit than a number.
_NUMBER = re.compile(
    r"[-+]?(?:(?P<octal>0o?[0-7]{1,20})|(?P<whole>0|[1-9]\d{0,19}|0x[\da-fA-F]{1,15})"
    r"|(?:\d{1,30}\.\d*|\.\d+)(?:[eE][-+]?\d{1,2})?|\d{1,30}[eE][-+]\d{1,2})",
    re.ASCII,
)
_TYPED = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))


def is_text(style: str | None, tag: str | None) -> bool:
    """Whether its quotes or its tag make it a string, whatever it says."""
    return tag not in _TYPED and bool(style or tag)


def plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        if not number.lastgroup:
            return float(text)
        whole = int(text, 8 if number["octal"] else 0)
        return whole if -(2**63) <= whole < 2**64 else float(whole)
    return text
