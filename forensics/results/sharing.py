"""Lets the findings of one answer share their equal parts, which saves much of their memory."""

from typing import Any

from forensics.results.causes import SourceRef
from forensics.results.document import Document, FieldValue, ObjectRef
from forensics.results.findings import Rules

#: Once made, these are never changed.
_SETTLED = {FieldValue, ObjectRef, Rules, SourceRef}
_PLAIN = {str, int, bool, type(None)}
_MOST_KEPT = 10_000


class Sharing:
    def __init__(self) -> None:
        self._kept: dict[object, Any] = {}

    def apply_to(self, document: Document) -> None:
        parts = document.__dict__
        for name, part in parts.items():
            if part:
                parts[name] = self._shared(part)

    def _shared(self, part: Any) -> Any:
        kind = type(part)
        if kind is str:
            return self._first(part, part)
        if kind is list:
            part[:] = map(self._shared, part)
        elif kind in _SETTLED:
            # With their types, since Python holds that 1 == True.
            types = tuple(map(type, values := part.__dict__.values()))
            if _PLAIN.issuperset(types):
                return self._first((kind, types, *values), part)
        elif isinstance(part, Document):
            self.apply_to(part)
        return part

    def _first(self, key: object, part: Any) -> Any:
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        return self._kept.setdefault(key, part)
