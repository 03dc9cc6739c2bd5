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
# In a status, an operator may call its message anything.
_REPORT_KEY = re.compile(
    r"(?i)(?:message|msg|err(?:or)?|reason|description|detail|failure|cause)s?$"
)
# A Go map or struct, a refused value, a decoder's excerpt, JSON, and a manifest's or patch's YAML.
_QUOTATION = re.compile(
    r"map\[|&?(?:v1\.)?Secret\{|(?<=got )&|Invalid value: |error found in #|cannot unmarshal !!"
    r'|\{(?:\s|\\+n)*\\*"|- op: |(?:(?<=\n)|(?<=\\n)) *(?:data|stringData):'
)
_ABOUT_A_SECRET = re.compile(
    r'(?i:secret)|stringData|(?:\b|(?<=\\n))[dD]ata(?:\\*"?:|\[)|[ "]/data/|\s\.data\.'
)
_MESSAGE = re.compile(rb'"message":"([^"\\]*(?:\\.[^"\\]*)*)')
# A part of each opening, as JSON has it.
_NEEDLES = (
    b"map[",
    b"Secret{",
    b"got &",
    b"Invalid value: ",
    b"error found in #",
    b"unmarshal !!",
    b"{\\",
    b"{ ",
    b"- op: ",
    b"ata:",
)


def without_quoted_secrets(raw: bytes) -> bytes:
    """JSON with those messages cut, or `raw` itself if it has none."""
    if not _may_quote(raw):
        return raw
    document = orjson.loads(raw)
    clean = _cut(document, "", in_status=False, of_secret=False)
    return raw if clean == document else orjson.dumps(clean)


def _may_quote(raw: bytes) -> bool:
    """Every body passes through here, so the usual one is let go without being parsed."""
    if b'note"' in raw or b'/message"' in raw or b'"/status' in raw:
        return True
    start = raw.find(b'"status":{')
    texts = b"\n".join(_MESSAGE.findall(raw, 0, len(raw) if start < 0 else start))
    texts += raw[start:] if start >= 0 else b""
    may_be_about_one = b"ata" in texts or b"ecret" in raw or b"ECRET" in texts
    return may_be_about_one and any(needle in texts for needle in _NEEDLES)


def _cut(value: Any, key: str, *, in_status: bool, of_secret: bool) -> Any:
    if isinstance(value, str):
        is_message = key in _MESSAGES or (
            in_status and ("ata:map[" in value or _REPORT_KEY.search(key))
        )
        found = is_message and _QUOTATION.search(value)
        if found and (of_secret or _ABOUT_A_SECRET.search(value)):
            return value[: found.start()] + _CUT
        return value
    if isinstance(value, list):
        return [_cut(item, key, in_status=in_status, of_secret=of_secret) for item in value]
    if not isinstance(value, dict) or key == "fieldsV1":
        return value
    subject = value.get("involvedObject") or value.get("regarding") or value
    of_secret = string(subject, "kind") == "Secret"
    # A JSON patch names the place of its value.
    steps = string(value, "path").split("/")[1:]
    clean = {}
    for name, item in value.items():
        place = steps if name == "value" and steps else [name]
        inner = in_status or place[0] == "status"
        clean[name] = _cut(item, place[-1], in_status=inner, of_secret=of_secret)
    return clean
