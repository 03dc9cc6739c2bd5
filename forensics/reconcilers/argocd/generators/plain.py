"""Templates that need no program: fasttemplate, and Go's field references and plain `if` tests."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from forensics.kube.values import Object, dig

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_PARAMETER = re.compile(r"\.[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_TEST = re.compile(rf'(?:(eq|ne) )?({_PARAMETER.pattern})(?: "([^"\\]*)")?')
_DEEPEST = 50


class UnevaluatedError(Exception):
    pass


def filled(text: str, parameters: Object, go: bool, *, strict: bool = False) -> str:
    """With `strict`, not even a test may name a parameter that is missing."""
    if "{{" not in text:
        return text
    result = _go(text, parameters, strict) if go else substituted(text, dict(flat(parameters)))
    if "{{" in result:
        raise UnevaluatedError
    return result


def substituted(text: str, parameters: Object) -> str:
    """fasttemplate leaves a tag as it is unless its parameter is a string."""
    parts = tags(text)
    for number in range(1, len(parts), 2):
        found = parameters.get(parts[number].strip())
        parts[number] = found if isinstance(found, str) else "{{" + parts[number] + "}}"
    return "".join(parts)


def tags(text: str) -> list[str]:
    """Plain text and the inside of a tag, by turns."""
    # Each opening after the last closing would cost a search to the end.
    head, closing, tail = text.rpartition("}}")
    *parts, last = _TAG.split(head + closing)
    return [*parts, last + tail]


def actions(text: str) -> list[str]:
    """The same, less the space that Go trims."""
    parts = tags(text)
    for number in range(1, len(parts), 2):
        inside = parts[number]
        if inside[:1] == "-" and inside[1:2].isspace():
            parts[number - 1], inside = parts[number - 1].rstrip(), inside[1:]
        if inside[-1:] == "-" and inside[-2:-1].isspace():
            parts[number + 1], inside = parts[number + 1].lstrip(), inside[:-1]
        parts[number] = inside.strip()
    return parts


def flat(parameters: Object | list[Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """As selectors and fasttemplate see nested parameters."""
    for key, value in parameters.items() if isinstance(parameters, dict) else enumerate(parameters):
        if isinstance(value, dict | list):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", printed(value)


def printed(value: Any) -> str:
    """Go's `%v` of a JSON scalar, where every number is a float."""
    if value is None or isinstance(value, bool | str):
        return value if isinstance(value, str) else "<nil>" if value is None else str(value).lower()
    number = Decimal(repr(float(value)) if abs(value) < 1e308 else value).normalize()
    exponent = number.adjusted()
    return f"{number:f}" if -4 <= exponent < 6 else f"{number.scaleb(-exponent):f}e{exponent:+03}"


def _go(text: str, parameters: Object, strict: bool) -> str:
    output, taken = [], [True]
    for number, piece in enumerate(actions(text)):
        if number % 2 == 0:
            output += [piece] if all(taken) else []
        elif piece.startswith("if ") and len(taken) <= _DEEPEST:
            taken.append(_test(piece.removeprefix("if "), parameters, strict))
        elif piece == "else" and len(taken) > 1:
            taken[-1] = not taken[-1]
        elif piece == "end" and len(taken) > 1:
            taken.pop()
        elif not _PARAMETER.fullmatch(piece):
            raise UnevaluatedError
        elif all(taken):
            value = dig(parameters, *piece[1:].split("."))
            if value is None or isinstance(value, dict | list):
                raise UnevaluatedError
            output.append(printed(value))
    if len(taken) > 1:
        raise UnevaluatedError
    return "".join(output)


def _test(condition: str, parameters: Object, strict: bool) -> bool:
    match = _TEST.fullmatch(condition)
    if not match or (match[1] is None) != (match[3] is None):
        raise UnevaluatedError
    value = dig(parameters, *match[2][1:].split("."))
    if (strict and value is None) or (match[1] and not isinstance(value, str | None)):
        raise UnevaluatedError
    return bool(value) if match[1] is None else (value == match[3]) == (match[1] == "eq")
