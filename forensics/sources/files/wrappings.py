"""Finds audit events in whatever a log store or shipper put around them.

One rule serves all: look into every mapping, list and text, down to the first audit event. Never
look into a Kubernetes object or a part of one, since whoever wrote that may quote any event.
"""

import re
from functools import lru_cache
from typing import Any

from forensics.kube.values import Object, string
from forensics.sources.files import audit, fields, providers
from forensics.sources.files.embedded import AUDIT_MARK, json_in
from forensics.sources.files.faults import MAX_DEPTH, too_deep
from forensics.sources.files.providers import Unwrapped

# Parts of an object, parts of a request that its sender chooses, and what a store copies from an
# entry: Loki's `stream` holds its labels.
_CLOSED = re.compile(
    r"(?i)annotations|labels|(?:request|response)_?(?:object|uri|status)|object_?ref|user_?agent"
    r"|^(?:metadata|spec|status|protoPayload|stream|highlight)$|^(?:http|url|user|usr)\b"
)


@lru_cache(maxsize=4096)
def is_open(key: str) -> bool:
    """Whether audit events are sought under this key."""
    return not _CLOSED.search(key)


def unwrap(value: Any, depth: int = 0) -> list[Unwrapped]:
    """The audit events in a value, and an empty entry for each of their neighbours that is none."""
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, str):
        return _in_text(value, depth)
    if isinstance(value, dict):
        return _in_mapping(value, depth)
    if not isinstance(value, list):
        return []
    if row := providers.insights_row(value):
        return _in_mapping(row, depth)
    found = [(item, unwrap(item, depth + 1)) for item in value]
    entries = [entry for _, held in found for entry in held]
    others = sum(isinstance(item, dict | list) and not held for item, held in found)
    return entries and entries + [Unwrapped(entries[0].form, None)] * others


def _in_text(text: str, depth: int) -> list[Unwrapped]:
    if not AUDIT_MARK.search(text):
        return []
    values = json_in(text)
    if values is None:
        return [Unwrapped(providers.PLAIN, None, cut=True)]
    return [
        entry._replace(original=True) if entry.event is value else entry
        for value in values
        for entry in unwrap(value, depth + 1)
    ]


def _in_mapping(record: Object, depth: int) -> list[Unwrapped]:
    if audit.is_native(record) and not fields.is_reshaped(record):
        return [Unwrapped(providers.PLAIN, record)]
    if _is_object(record):
        return []
    if entry := providers.from_gke(record):
        return [entry]
    if (rows := providers.table_rows(record)) is not None:
        return unwrap(rows, depth + 1)
    inside = (value for key, value in record.items() if is_open(key))
    found = [entry for value in inside for entry in unwrap(value, depth + 1)]
    if own := fields.rebuilt(record):
        found = [e for e in found if e.event and _request(e.event) == _request(own)]
        found.append(Unwrapped(providers.PLAIN, own, rebuilt=True))
    form, site = providers.origin_of(record)
    if not form or ("AuditId" in record and not found):
        return _best_copies(found)
    found = _best_copies(found) or [Unwrapped(form, None)]
    return [entry._replace(form=form, site=entry.site or site) for entry in found]


def _is_object(record: Object) -> bool:
    version = string(record, "apiVersion")
    if version and string(record, "kind"):
        return not version.lstrip('"').startswith("audit.k8s.io/")
    return bool(string(record, "metadata", "name"))


def _best_copies(found: list[Unwrapped]) -> list[Unwrapped]:
    """A store that parses an entry often keeps the original beside its own copy."""
    if len(found) < 2:
        return found
    best: dict[object, Unwrapped] = {}
    for number, entry in enumerate(found):
        key = _request(entry.event) if entry.event else number
        if key not in best or _rank(entry) > _rank(best[key]):
            best[key] = entry
    return list(best.values())


def _rank(entry: Unwrapped) -> tuple[bool, bool]:
    return entry.original, not entry.rebuilt


def _request(event: Object) -> tuple[str, str]:
    return string(event, "auditID"), string(event, "stage") or "ResponseComplete"
