"""How deeply an object may be nested. The API server allows far more than can be worked with."""

from typing import Any

import orjson

from forensics.kube.tokens import TOO_DEEP

MAX_DEPTH, _KEPT_LEVELS = 200, 100
# orjson refuses to write more than 255 levels, and is far quicker than a walk in Python.
_PADDING = 60


def is_too_deep(value: Any) -> bool:
    padded = value
    for _ in range(_PADDING):
        padded = [padded]
    try:
        orjson.dumps(padded)
    except orjson.JSONEncodeError:
        level = [value]
        for _ in range(MAX_DEPTH):
            level = [
                child
                for node in level
                for child in (node.values() if isinstance(node, dict) else node)
                if isinstance(child, dict | list)
            ]
        return bool(level)
    return False


def bounded(obj: Any) -> Any:
    """One that is too deep keeps only its upper levels."""
    return _cut(obj, _KEPT_LEVELS) if is_too_deep([obj]) else obj


def _cut(value: Any, levels: int) -> Any:
    if not isinstance(value, dict | list):
        return value
    if not levels:
        return TOO_DEEP
    if isinstance(value, list):
        return [_cut(item, levels - 1) for item in value]
    return {key: _cut(item, levels - 1) for key, item in value.items()}
