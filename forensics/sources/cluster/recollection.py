"""Looks back from a recorder's list, beside the watch that follows it."""

import heapq
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace

from forensics.evidence.horizons import Horizon, Limit, Position
from forensics.evidence.observations import Observation, Source
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.timing import MARGIN
from forensics.kube.identity import EVENT, SECRET, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.times import SECOND, Time, now
from forensics.kube.values import Object
from forensics.sources.cluster.beyond_cache import promise, uid_of
from forensics.sources.cluster.connection import Connection
from forensics.sources.cluster.exact_lists import Budget
from forensics.sources.cluster.look_back import Listed, LookBack, Past
from forensics.sources.cluster.subscription import Subscription
from forensics.sources.cluster.watch_cache import version_of

#: Exact lists: of one look back, of a cluster's in a minute, and in flight to one cluster.
_REQUESTS, _REQUESTS_A_MINUTE, _IN_FLIGHT = 200, 1_000, 8
#: A look back sends no exact list after this many seconds.
_SECONDS = 5
_SHORTLISTED = 100


class Shortlist:
    """What a look back needs of a list, which may be too long to keep."""

    def __init__(self) -> None:
        self._best: list[tuple[Time, int, Object]] = []
        self._uids: set[str] = set()
        self._newest = 0

    def add(self, objects: Iterable[Object]) -> None:
        for obj in objects:
            self._uids.add(uid_of(obj))
            self._newest = max(self._newest, version_of(obj) or 0)
            if edited := promise(obj):
                keep = heapq.heappush if len(self._best) < _SHORTLISTED else heapq.heappushpop
                keep(self._best, (edited, id(obj), obj))

    def listed(self, version: str) -> Listed:
        return Listed([obj for *_, obj in self._best], version, self._uids, self._newest)


class Recollector:
    """Of one cluster. Safe to share between threads."""

    def __init__(self, connection: Connection, tokens: SecretTokens) -> None:
        self._connection, self._tokens = connection, tokens
        self._began = now()
        self._in_flight = threading.Semaphore(_IN_FLIGHT)
        self._lock = threading.Lock()
        self._allowance, self._renewed = Budget(_REQUESTS_A_MINUTE), time.monotonic()

    def recollect(
        self,
        info: KindInfo,
        subscription: Subscription,
        listed: Listed,
        moment: Time,
        position: Position | None,
        missing: Mapping[Identity, str],
    ) -> Past:
        """`missing` has the UIDs that were there at `position`, and that the list lacks."""
        if subscription.kind == EVENT:
            place = self._connection.cluster.name, EVENT, subscription.namespace, ""
            past, whole_from = Past({}, Horizon(*place, Limit.EXPIRY)), None
        else:
            past, whole_from = self._read(info, subscription, listed, position, missing)
        histories = {
            identity: [replace(version, recalled_at=moment) for version in history]
            for identity, history in past.histories.items()
            if not _is_only_listed(history)
        }
        versions = [version for history in histories.values() for version in history]
        horizon = replace(
            past.horizon,
            versions=len(versions),
            until=moment,
            narrowing=subscription.narrowing,
            whole_from=whole_from and min(whole_from, moment),
            first=min(filter(None, (version.dated for version in versions)), default=None),
        )
        return Past(histories, horizon)

    def _read(
        self,
        info: KindInfo,
        subscription: Subscription,
        listed: Listed,
        position: Position | None,
        missing: Mapping[Identity, str],
    ) -> tuple[Past, Time | None]:
        reader = LookBack(
            self._connection, info, self._tokens, selected=subscription, gate=self._in_flight
        )
        after = position.version if position else ""
        past = reader.of_kind(
            subscription.namespace, after=after, listed=listed, budget=self._budget()
        )
        if position and past.horizon.limit is Limit.RESUMED:
            # An end that it does not show means another history, as in a cluster made anew.
            fits = all(_shows_the_end(past.histories.get(i, []), u) for i, u in missing.items())
            # Each run has its own key, so a changed Secret needs its earlier version read again.
            rekeyed = subscription.kind == SECRET and position.listed < self._began
            if fits and not (rekeyed and past.histories):
                return past, position.listed
            return self._read(info, subscription, listed, None, {})
        if past.horizon.since is None:
            return past, None
        return past, past.horizon.since + SECOND + MARGIN + reader.clock_lead

    def _budget(self) -> Budget:
        with self._lock:
            if time.monotonic() - self._renewed > 60:
                self._allowance, self._renewed = Budget(_REQUESTS_A_MINUTE), time.monotonic()
            return Budget(_REQUESTS, self._allowance, seconds=_SECONDS)


def _is_only_listed(history: list[Observation]) -> bool:
    return len(history) == 1 and history[0].source is Source.LIST


def _shows_the_end(history: list[Observation], uid: str) -> bool:
    return any(v.uid == uid and v.out_of_sight for v in history)
