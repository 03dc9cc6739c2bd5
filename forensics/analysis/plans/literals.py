"""Values as a script compares them: JSON whose strings are quoted as Go's `%+q` does it."""

import json
import re
from typing import Any

from forensics.kube.values import ABSENT

_NAMED = dict(zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True))
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|U[0-9a-f]{8}|.)")


def literal(value: Any) -> str:
    """Only printable ASCII. kubectl reads a JSON patch as YAML, which knows all of its escapes."""
    if isinstance(value, str):
        return f'"{"".join(map(_escaped, value))}"'
    if isinstance(value, dict):
        return f"{{{','.join(f'{literal(k)}:{literal(value[k])}' for k in sorted(value))}}}"
    if isinstance(value, list):
        return f"[{','.join(map(literal, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(None if value is ABSENT else value)


def parse(text: str) -> Any:
    return json.loads(_ESCAPE.sub(_as_json, text))


def _escaped(character: str) -> str:
    code = ord(character)
    if character in _NAMED:
        return f"\\{_NAMED[character]}"
    if 32 <= code < 127:
        return character
    return (
        f"\\x{code:02x}" if code < 128 else f"\\u{code:04x}" if code < 65536 else f"\\U{code:08x}"
    )


def _as_json(escape: re.Match[str]) -> str:
    code = int(escape[1][1:], 16) if escape[1][1:] else {"a": 7, "v": 11}.get(escape[1])
    return escape[0] if code is None else json.dumps(chr(code))[1:-1]
