"""Lists one subscription, then watches it, and finds its way back after every kind of break."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import urllib3

from forensics.errors import ClusterError
from forensics.evidence.horizons import Position
from forensics.evidence.observations import Access, EventType, Observation, Source
from forensics.kube import resource_versions
from forensics.kube.identity import EVENT, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.times import Time, now
from forensics.kube.values import Object, string
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import Connection, cause_of
from forensics.sources.cluster.discovery import resource_path
from forensics.sources.cluster.inbox import Inbox
from forensics.sources.cluster.logbook import Logbook
from forensics.sources.cluster.look_back import Past
from forensics.sources.cluster.recollection import Recollector, Shortlist
from forensics.sources.cluster.subscription import Subscription
from forensics.sources.cluster.watch_lines import BOOKMARK, TYPES, decode


@dataclass(slots=True)
class Patience:
    """In seconds."""

    #: The server is asked to end each watch after this long, or up to half as long again.
    watch: int = 30
    #: A connection that is still silent so long after that has stalled.
    grace: float = 10
    longest_pause: float = 10
    forbidden_pause: float = 60
    discovery: float = 15


PATIENCE = Patience()
_FIRST_PAUSE = 0.25
_FAILURES_BEFORE_RELISTING = 5


class Disappearance(NamedTuple):
    """An object that a fresh list lacks."""

    identity: Identity
    uid: str
    type: EventType
    time: Time


StreamItem: TypeAlias = tuple["Stream", Observation | Disappearance | Past]


class Stream:
    def __init__(
        self,
        connection: Connection,
        subscription: Subscription,
        inbox: Inbox[StreamItem],
        origin: str,
        present: dict[Identity, str],
        *,
        tentative: bool = False,
        recollector: Recollector | None = None,
        position: Position | None = None,
    ) -> None:
        """`present` has the UIDs last known. A tentative stream ends if it starts out forbidden.

        With a `recollector` it looks back from each list, at most to `position`.
        """
        self._recollector = recollector
        #: When each look back began that has not handed its result over yet.
        self.looking_back: list[Time] = []
        #: How far it has handed everything over.
        self.position = position
        self.cluster, self.subscription = connection.cluster.name, subscription
        self.logbook = Logbook(self.cluster, subscription)
        #: It has listed, or found out why it cannot.
        self.settled = False
        self.listed_at: Time = 0
        self.crash: Exception | None = None
        self._connection, self._inbox, self._origin = connection, inbox, origin
        self._present, self._tentative = present, tentative
        self._version = ""
        self._failures = 0
        self._checked = True
        self._turned_away = self._silent = False
        self._stopping = threading.Event()
        self._catch_up = False
        self._response: urllib3.BaseHTTPResponse | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def resumable(self) -> bool:
        return bool(self._version)

    @property
    def watching(self) -> bool:
        return self.resumable and self.logbook.hole is None

    @property
    def forbidden(self) -> bool:
        hole = self.logbook.hole
        return self._turned_away or (hole is not None and hole.access is Access.FORBIDDEN)

    @property
    def _unserved(self) -> bool:
        return self.logbook.hole is not None and self.logbook.hole.access is Access.NOT_SERVED

    def start(self) -> None:
        self._thread.start()

    def stop(self, *, catch_up: bool) -> None:
        """With `catch_up`, it first asks on a new connection for whatever it has not heard yet."""
        self._catch_up = catch_up
        self._stopping.set()
        if response := self._response:
            with suppress(ValueError, RuntimeError, OSError):
                response.shutdown()

    def _run(self) -> None:
        began = time.monotonic()
        try:
            while not self._stopping.is_set():
                try:
                    pause = self._step()
                except ClusterError as error:
                    pause = self._recover(error)
                if not self.settled and (self._version or self._has_given_up(began)):
                    self.settled = True
                    self._inbox.wake()
                self._stopping.wait(pause)
            if self._catch_up and self._version:
                with suppress(ClusterError):
                    if info := self._connection.served(self.subscription.kind):
                        self._watch(info, 1, last=True)
        except Exception as error:
            self.crash = error
        finally:
            self.logbook.broken()
            self._inbox.wake()

    def _has_given_up(self, began: float) -> bool:
        hole = self.logbook.hole
        return (
            self._stopping.is_set()
            or (hole is not None and hole.access is not Access.UNREACHABLE)
            or self._failures >= _FAILURES_BEFORE_RELISTING
            or time.monotonic() - began > PATIENCE.grace
        )

    def _step(self) -> float:
        """A list or one watch. Returns the pause to make before the next."""
        kind = self.subscription.kind
        info = self._connection.discovery.kinds.get(kind)
        if info is None:
            self._connection.rediscover(PATIENCE.discovery / 2 if self.settled else 2)
            if (info := self._connection.served(kind)) is None:
                return self._not_served()
        if not self._version:
            self._list(info)
            return 0
        if not self._checked and not self._can_resume(info):
            return 0
        # Events get no bookmarks, so on a quiet cluster their version would grow too old to resume
        # from. A whole watch in silence shows that nothing happened up to its start.
        resumed, current = self._version, self._current_version(info) if self._silent else ""
        began, seconds = time.monotonic(), round(PATIENCE.watch * random.uniform(1, 1.5))
        self._watch(info, seconds)
        self._silent = self._version == resumed and time.monotonic() - began >= seconds
        if self._silent and current:
            self._version = current
        if time.monotonic() - began < 1:
            return self._backoff()
        self._failures = 0
        return 0

    def _not_served(self) -> float:
        if self._version:
            self._start_over("the cluster stopped serving this kind")
        # Only on a second look, since a server that is starting may not serve everything yet.
        if certain := self._unserved:
            moment = now()
            gone = [
                Disappearance(*was, EventType.VANISHED, moment) for was in self._present.items()
            ]
            self._inbox.put(*((self, disappearance) for disappearance in gone))
            self._present = {}
        self.logbook.absent(certain=certain)
        return PATIENCE.discovery

    def _list(self, info: KindInfo) -> None:
        if self.logbook.confirmed:
            self.logbook.lost("the kind was installed between two looks")
        elif self.settled and (hole := self.logbook.hole):
            self.logbook.lost(f"it was {hole.access.value} at first", hole.start)
        missing, moment, version = dict(self._present), 0, ""
        known, shortlist = dict(missing), Shortlist()
        with self._connection.listing:
            pages = self._connection.pages(
                info, self.subscription.namespace, self.subscription.query
            )
            for items, version in pages:  # noqa: B007
                if self._stopping.is_set():
                    return
                if not moment:
                    self.logbook.listing(moment := now())
                if self._recollector and info.kind != EVENT:
                    shortlist.add(items)
                found: list[Observation | Disappearance] = []
                for obj in items:
                    seen = self._observe(obj, Source.LIST, EventType.ADDED, moment)
                    if (uid := missing.pop(seen.identity, seen.uid)) != seen.uid:
                        found.append(Disappearance(seen.identity, uid, EventType.VANISHED, moment))
                    self._present[seen.identity] = seen.uid
                    found.append(seen)
                self._inbox.put(*((self, each) for each in found))
        for identity, uid in missing.items():
            fate = EventType.LEFT if self._left(info, identity, uid) else EventType.VANISHED
            self._inbox.put((self, Disappearance(identity, uid, fate, moment)))
            del self._present[identity]
        if not version:
            raise ApiError(self._connection.context, 405, "with a list that cannot be watched")
        self._version, self._checked, self._tentative = version, True, False
        self.listed_at = self.listed_at or moment
        self.logbook.listed(moment)
        if self._recollector:
            lost = {i: uid for i, uid in known.items() if self._present.get(i) != uid}
            start = info, self.subscription, shortlist.listed(version), moment, self.position, lost
            self._look_back(partial(self._recollector.recollect, *start))
            kind, namespace = self.subscription[:2]
            narrowing = self.subscription.narrowing
            self.position = Position(self.cluster, kind, namespace, narrowing, version, moment)

    def _look_back(self, recollect: Callable[[], Past]) -> None:
        """On a thread of its own, so that the watch begins at once."""

        def run() -> None:
            try:
                self._inbox.put((self, recollect()))
            except Exception as error:
                self.crash = error
            self.looking_back.remove(began)
            self._inbox.wake()

        self.looking_back.append(began := now())
        threading.Thread(target=run, daemon=True).start()

    def _current_version(self, info: KindInfo) -> str:
        query = {**self.subscription.query, "limit": "1"}
        return next(self._connection.pages(info, self.subscription.namespace, query))[1]

    def _can_resume(self, info: KindInfo) -> bool:
        """A watch from a version that the server has not reached yet is silent, not an error."""
        current = resource_versions.number(self._current_version(info) or "0")
        if current is not None and current < (resource_versions.number(self._version) or 0):
            self.position = None
            self._start_over("the cluster went back to an earlier state")
        self._checked = True
        return bool(self._version)

    def _watch(self, info: KindInfo, seconds: int, *, last: bool = False) -> None:
        client, logbook = self._connection.client, self.logbook
        query = self.subscription.query | {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        path = resource_path(info, self.subscription.namespace)
        began, unhindered = time.monotonic(), True
        self._response = response = client.open(path, query, seconds + PATIENCE.grace)
        try:
            if self._stopping.is_set() and not last:
                return
            logbook.connected()
            for line in client.lines(response):
                moment = now()
                seen = self._decode(info, line, moment)
                if seen and not self._inbox.offer((self, seen)):
                    unhindered = False
                    logbook.held_up()
                    self._inbox.put((self, seen))
                logbook.heard(moment)
                if self.position:
                    self.position = self.position._replace(version=self._version)
            logbook.ended(in_full=unhindered and time.monotonic() - began >= seconds)
        finally:
            self._response = None
            response.close()
            response.release_conn()

    def _decode(self, info: KindInfo, line: bytes, moment: Time) -> Observation | None:
        context = self._connection.context
        word, obj = decode(line, context)
        version = string(obj, "metadata", "resourceVersion")
        if not version or (word not in TYPES and word != BOOKMARK):
            raise ApiError(context, 200, "with a line that is no watch event")
        self._version = version
        if word == BOOKMARK:
            return None
        seen = self._observe(obj, Source.WATCH, TYPES[word], moment)
        if seen.type is not EventType.DELETED:
            self._present[seen.identity] = seen.uid
            return seen
        self._present.pop(seen.identity, None)
        if self._left(info, seen.identity, seen.uid):
            seen.type = EventType.LEFT
        return seen

    def _left(self, info: KindInfo, identity: Identity, uid: str) -> bool:
        """The server reports leaving a selector as a deletion. In doubt, the object left."""
        if not self.subscription.leavable:
            return False
        try:
            current = self._connection.read(info, identity.namespace, identity.name)
        except ClusterError:
            return True
        return string(current, "metadata", "uid") == uid

    def _observe(self, obj: Object, source: Source, type: EventType, moment: Time) -> Observation:
        return Observation.of(
            obj, cluster=self.cluster, source=source, type=type, time=moment, origin=self._origin
        )

    def _recover(self, error: ClusterError) -> float:
        self.logbook.broken()
        if self._stopping.is_set():
            return 0
        status, wait = (error.status, error.retry_after) if isinstance(error, ApiError) else (0, 0)
        if self._unserved and self.subscription.kind not in self._connection.discovery.kinds:
            # The kinds that are served state the outage; this one has nothing to miss.
            return PATIENCE.discovery
        if status == 403 and self._tentative:
            self._turned_away = True
            self._stopping.set()
            return 0
        if status == 403:
            self._start_over("reading it was forbidden")
            self.logbook.refused(Access.FORBIDDEN, cause_of(error))
            if not self.logbook.confirmed:
                return PATIENCE.forbidden_pause
            return self._backoff(PATIENCE.forbidden_pause)
        if status == 410:
            self._start_over("the server no longer had the changes since the last one seen (410)")
            if self.settled and not self._failures:
                self._failures = 1
                return 0
            return self._backoff()
        if status == 404:
            with suppress(ClusterError):
                self._connection.rediscover(_FIRST_PAUSE)
        readable = status not in (0, 401, 429) and self._checked
        if not self._version or (readable and self._failures >= _FAILURES_BEFORE_RELISTING):
            self._start_over(f"the cluster failed to answer: {cause_of(error)}")
        self._checked = False
        self.logbook.refused(Access.UNREACHABLE, cause_of(error))
        return max(min(wait, 60), self._backoff())

    def _start_over(self, reason: str) -> None:
        self._version = ""
        self.logbook.lost(reason)

    def _backoff(self, longest: float = 0) -> float:
        self._failures += 1
        pause = _FIRST_PAUSE * 2.0 ** min(self._failures - 1, 10)
        return min(pause, longest or PATIENCE.longest_pause) * random.uniform(0.8, 1)
