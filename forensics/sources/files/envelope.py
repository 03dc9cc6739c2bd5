"""Takes a long list out of the document around it, so that memory stays flat."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from forensics.kube.values import Object, string
from forensics.sources.files.faults import FileFault, check_depth

#: Where a Kubernetes List, and the exports of CloudWatch, Azure and Google, keep their entries.
LIST_KEYS = ("items", "events", "logEvents", "results", "records", "value", "entries")
_BATCH = 256


class Parsed(NamedTuple):
    line: int
    value: Any


class LogLine(str):
    """A line of a log that is no JSON document."""


class Row(dict[str, str]):
    """A row of a table, by its columns' names."""


class Emptied(dict[str, Any]):
    """What is left of a long export whose entries have come out one by one."""


class Envelope:
    """A top-level mapping being read. Each entry of its list comes out as a list of one."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.members: Object = {}
        self._batch: list[tuple[int, Any]] = []
        # Compressed in memory rather than spooled to disk, because they may be Secrets.
        self._held: list[bytes] = []

    def streams(self, key: str) -> bool:
        if key == "items":
            return self._is_list
        return key in LIST_KEYS and not self.members.keys() & {"apiVersion", "kind", "metadata"}

    def entry(self, key: str, line: int, value: Any) -> Iterator[Parsed]:
        untyped = key == "items" and not string(value, "kind") and "kind" not in self.members
        if not (untyped or self._batch or self._held):
            yield Parsed(line, {**self.members, key: [value]})
            return
        # With sorted keys, the list's own kind comes only after its items.
        try:
            check_depth(value)
        except FileFault as fault:
            fault.line = line
            raise
        self._batch.append((line, value))
        if len(self._batch) == _BATCH:
            self._held.append(zlib.compress(orjson.dumps(self._batch)))
            self._batch = []

    def close(self) -> Iterator[Parsed]:
        if self._is_list:
            for line, value in self._release():
                yield Parsed(line, {**self.members, "items": [value]})
        elif self._batch or self._held:
            self.members["items"] = [value for _, value in self._release()]
        yield Parsed(self.line, self.members)

    @property
    def _is_list(self) -> bool:
        return (string(self.members, "kind") or "List").endswith("List")

    def _release(self) -> Iterator[tuple[int, Any]]:
        for packed in self._held:
            yield from orjson.loads(zlib.decompress(packed))
        yield from self._batch
