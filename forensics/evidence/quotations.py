"""Cuts error messages where they start to quote a Secret.

The API server repeats a request that it refuses, and controllers copy that into their status and
their Events. Such a message need not say "secret".
"""

import re
from typing import Any

import orjson

from forensics.kube.values import string

_CUT = "[the rest may quote a Secret]"
_MESSAGES = ("message", "note")
# A Go map or struct, JSON, a refused value, and the excerpt in a decoder's error.
_OPENINGS = r'map\[|\{\\*"|&(?:v1\.)?Secret\{|Invalid value: |error found in #'
_QUOTATION = re.compile(_OPENINGS)
_ABOUT_A_SECRET = re.compile(r'(?i:secret)|\b(?:data|stringData)\\*"?:')
_MESSAGE = re.compile(rb'"message":"([^"\\]*(?:\\.[^"\\]*)*)')
_QUOTATION_IN_JSON = re.compile(_OPENINGS.encode())


def without_quoted_secrets(raw: bytes) -> bytes:
    """JSON with those messages cut, or `raw` itself if it has none."""
    # Every body passes through here, so the usual one is let go without being parsed.
    unusual = b'note"' in raw or b'/message"' in raw
    if not (unusual or _QUOTATION_IN_JSON.search(b"\n".join(_MESSAGE.findall(raw)))):
        return raw
    document = orjson.loads(raw)
    clean = _cut(document)
    return raw if clean == document else orjson.dumps(clean)


def _cut(value: Any) -> Any:
    if isinstance(value, list):
        return [_cut(item) for item in value]
    if not isinstance(value, dict):
        return value
    clean = {name: _cut(item) for name, item in value.items()}
    subjects = (value, value.get("involvedObject"), value.get("regarding"))
    is_secret = any(string(subject, "kind") == "Secret" for subject in subjects)
    patches_one = string(value, "path").rpartition("/")[2] in _MESSAGES
    for name in ("value",) if patches_one else _MESSAGES:
        text = string(value, name)
        if (found := _QUOTATION.search(text)) and (is_secret or _ABOUT_A_SECRET.search(text)):
            clean[name] = text[: found.start()] + _CUT
    return clean
