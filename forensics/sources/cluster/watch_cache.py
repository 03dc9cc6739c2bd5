"""Replays the events that an API server's watch cache still holds."""

import re
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from forensics.evidence.observations import EventType
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import put
from forensics.kube.resource_versions import number
from forensics.kube.times import from_datetime, now
from forensics.kube.values import Object, dig, string
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import Connection, named
from forensics.sources.cluster.discovery import resource_path
from forensics.sources.cluster.watch_lines import BOOKMARK, TYPES, decode

_TOO_OLD = re.compile(r"too old resource version: \d+ \((\d{1,20})\)")
_WATCHES = 5
# Where no event is known to be the last, only the server's closing marks the end: it sends no
# bookmark in its first seconds. This is the shortest watch that it grants.
_SHORTEST = 1
_LONGEST = 5
_GRACE = 5
# Of JSON. Decoded, the events take several times as much.
_MOST_BYTES = 8 << 20


class Event(NamedTuple):
    version: int
    type: EventType
    object: Object
    size: int = 0

    @classmethod
    def deletion(cls, last: Object, version: int) -> "Event":
        """As a watch delivers it."""
        obj = put(last, ("metadata", "resourceVersion"), str(version))
        return cls(version, EventType.DELETED, obj)

    @property
    def creates(self) -> bool:
        """A server that cannot replay may send the present state as ADDED."""
        generation = dig(self.object, "metadata", "generation")
        return self.type is EventType.ADDED and generation in (None, 0, 1)


class Replay(NamedTuple):
    #: Every event after this version is among them.
    start: int
    events: list[Event]
    #: The cache had more than may be kept.
    bounded: bool = False


def version_of(obj: Object) -> int | None:
    return number(string(obj, "metadata", "resourceVersion"))


class WatchCache:
    """Of one kind. Safe to share between threads."""

    def __init__(
        self,
        connection: Connection,
        info: KindInfo,
        scrub: Callable[[Object], Object],
        selectors: Mapping[str, str],
    ) -> None:
        self._selectors = selectors
        #: At most how far this machine's clock is ahead of the server's, as its answers show.
        self.clock_lead = 0
        self._connection, self._info, self._scrub = connection, info, scrub
        #: It holds nothing up to this version. A watch from 0 would not replay.
        self._start = 1

    def replay(
        self, namespace: str, name: str, *, after: int, due: int, end: int, most: int
    ) -> Replay:
        """The `most` latest events in (`after`, `end`]. One is known to have the version `due`."""
        start = position = max(after, self._start)
        events: deque[Event] = deque()
        told, size, bounded = 0, 0, False
        for _ in range(_WATCHES):
            if position >= end:
                return Replay(start, list(events), bounded)
            began = heard = time.monotonic()
            resumed, seconds = position, _LONGEST if due == end else _SHORTEST
            try:
                with closing(self._watch(namespace, name, position, seconds)) as watch:
                    for event in watch:
                        position, heard = event.version, time.monotonic()
                        if position <= end:
                            events.append(event)
                            size += event.size
                        while len(events) > most or size > _MOST_BYTES:
                            dropped = events.popleft()
                            start, size, bounded = dropped.version, size - dropped.size, True
                        if position >= end:
                            return Replay(start, list(events), bounded)
            except ApiError as error:
                if not (error.status == 410 and (match := _TOO_OLD.search(error.cause))):
                    raise
                self._start = oldest = int(match[1])
                # On a busy kind the start moves on between two requests, so aim ahead of it.
                start = position = oldest + (2 * max(oldest - told, 0) if told else 0)
                told = oldest
                events.clear()
                size, bounded = 0, False
                continue
            if position >= due and heard - began < seconds / 2:
                return Replay(start, list(events), bounded)
            if position == resumed:
                break
        raise self._odd("without the versions that it was asked for")

    def _watch(
        self, namespace: str, name: str, version: int, seconds: int
    ) -> Generator[Event, None, None]:
        client = self._connection.client
        query = {"watch": "true", "resourceVersion": str(version), "timeoutSeconds": str(seconds)}
        path = resource_path(self._info, namespace)
        response = client.open(path, {**query, **self._selectors, **named(name)}, seconds + _GRACE)
        with suppress(ValueError):
            answered = from_datetime(parsedate_to_datetime(response.headers.get("Date", "")))
            self.clock_lead = max(now() - answered, 0)
        try:
            yield from self._events(client.lines(response), version)
        finally:
            response.close()
            response.release_conn()

    def _events(self, lines: Iterator[bytes], position: int) -> Iterator[Event]:
        for line in lines:
            word, obj = decode(line, self._connection.context)
            if word == BOOKMARK:
                continue
            version = version_of(obj)
            if word not in TYPES or version is None or version <= position:
                raise self._odd("with something that is no replay")
            position = version
            yield Event(version, TYPES[word], self._scrub(obj), len(line))

    def _odd(self, how: str) -> ApiError:
        return ApiError(self._connection.context, 200, how)
