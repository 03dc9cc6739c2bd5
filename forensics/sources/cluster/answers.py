"""Reads the API server's JSON, in which one very deep object must not spoil a list or a watch."""

import re
from typing import Any

import orjson

from forensics.kube.depth import MAX_DEPTH, bounded, is_too_deep

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


def parsed(raw: bytes) -> Any:
    """An object, a list or a watch event. None if it is no JSON."""
    try:
        document = orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            document = orjson.loads(_readable(raw))
        except orjson.JSONDecodeError:
            return None
    if not (isinstance(document, dict) and is_too_deep([document])):
        return document
    # Levels count from each object, so that it reads the same however it came.
    if "kind" not in document and "object" in document:
        return document | {"object": bounded(document["object"])}
    if isinstance(items := document.get("items"), list):
        return document | {"items": [bounded(item) for item in items]}
    return bounded(document)


def _readable(raw: bytes) -> bytes:
    """Less what lies so deep that the parser would give up."""
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(raw):
        if token[1] and (depth := depth + 1) == 2 * MAX_DEPTH:
            kept.append(raw[start : token.start()] + b"null")
            start = len(raw)
        elif token[2] and (depth := depth - 1) == 2 * MAX_DEPTH - 1:
            start = token.end()
    return b"".join([*kept, raw[start:]])
