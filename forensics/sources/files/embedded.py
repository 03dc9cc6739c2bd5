"""The JSON inside a line of text, whatever stands before and after it."""

import json
import re
from typing import Any

import orjson

#: Shows in the text of an audit event, however often that was quoted.
AUDIT_MARK = re.compile(
    r'(?:udit_?[iI][dD]|protoPayload|stageTimestamp)\\*"+\s*:|"audit\.k8s\.io/v1'
)
#: Only finds where a value ends. orjson then reads it, so that every path gives the same values.
find_end = json.JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len).raw_decode
# An object, or a string that holds one.
_OPENING = re.compile(r'\{\s*"[^"]*"\s*:|(?<!\\)"(?:[^"{\\]|\\.)*+\{\s*\\+"')


def json_in(text: str) -> list[Any] | None:
    """The outermost values. None for a part of one, whose insides anybody may have written."""
    values: list[Any] = []
    at = 0
    while found := _OPENING.search(text, at):
        start = found.start()
        if '":' in text[at:start]:
            return None
        if not values and (whole := decoded(text[start:])) is not None:
            return [whole]
        try:
            at = find_end(text, start)[1]
            values.append(orjson.loads(text[start:at]))
        except (ValueError, RecursionError):
            return None
    return None if '":' in text[at:] else values


def decoded(text: str) -> Any:
    """None unless all of it is JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
