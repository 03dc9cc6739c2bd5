"""The jq expressions in entries."""

from functools import cache
from typing import Any

import orjson

from forensics.sandbox import limited

_ORDINARY = 64_000
# One line, so that jq's line numbers are those of the expression.
_HELPERS = (
    "def condition($type): first(.status.conditions[]? | select(.type == $type)) // {}; "
    "def annotation($key): .metadata.annotations[$key]; "
    "def label_value($key): .metadata.labels[$key]; "
)


class Unevaluated(Exception):
    """An expression failed on these objects, so whatever rests on it is unknown."""


class Shipped(str):
    """One of ours, which needs no limits on an object of ordinary size."""


def check(expression: str) -> None:
    try:
        limited.check_jq(_HELPERS + expression)
    except limited.Unevaluated as error:
        cause = str(error).removeprefix("jq: error: ").partition(" at <top-level>")[0]
        raise ValueError(f"this is not valid jq: {cause}") from None


@cache
def _compiled(expression: Shipped) -> Any:
    import jq

    return jq.compile(_HELPERS + expression)


def results(expression: str, subject: Any) -> list[Any]:
    try:
        if isinstance(expression, Shipped) and len(raw := orjson.dumps(subject)) < _ORDINARY:
            return list(_compiled(expression).input_text(raw.decode()))
        return limited.jq(_HELPERS + expression, subject)
    except (ValueError, orjson.JSONEncodeError, limited.Unevaluated) as error:
        # jq's message quotes the objects, which are other people's text.
        raise Unevaluated(expression) from error


def value(expression: str, subject: Any) -> Any:
    return next(iter(results(expression, subject)), None)


def is_true(expression: str | None, subject: Any) -> bool:
    """By jq's rule, in which only false and null are not. No expression is no condition."""
    if expression is None:
        return True
    return any(found is not None and found is not False for found in results(expression, subject))
