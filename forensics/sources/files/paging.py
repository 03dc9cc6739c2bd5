"""Tells when a saved answer of a log store is only its first pages."""

from typing import Any

from forensics.kube.values import dig, mappings, string


class Paging:
    def __init__(self) -> None:
        self._hits = self._total = 0
        self._has_cursor = False

    def note(self, answer: Any) -> None:
        """Elasticsearch gives the total, and Datadog a cursor."""
        self._hits += len(mappings(answer, "hits", "hits"))
        total = dig(answer, "hits", "total", "value")
        self._total = max(self._total, total if isinstance(total, int) else 0)
        self._has_cursor = bool(string(answer, "meta", "page", "after"))

    @property
    def goes_on(self) -> bool:
        return self._has_cursor or self._total > self._hits
