"""Explains objects shortly after they change, and reports each finding once."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from cachetools import LRUCache

from forensics.analysis.findings.explain import explain
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time
from forensics.reconcilers.estate import Estate
from forensics.results.findings import Explanation, Fight, Revert

_LOOKBACK = 3600 * SECOND
# One object that never rests may take this share of the time, and one batch this many seconds.
_SHARE, _BATCH_SECONDS = 0.05, 0.3
_LONGEST_REST = 60 * SECOND
_Finding = TypeVar("_Finding", Revert, Fight)


class Alerts:
    def __init__(self, started: Time, notice: Callable[[str], None]) -> None:
        self._started, self._notice = started, notice
        #: When each object's wait began, and when it last changed.
        self._waiting: dict[Identity, tuple[Time, Time]] = {}
        self._rested: LRUCache[Identity, Time] = LRUCache(1_000)
        self._reported: LRUCache[str, bool] = LRUCache(50_000)
        self._failed: LRUCache[Identity, bool] = LRUCache(1_000)
        self.reverts = self.overwrites = self.fights = 0

    def changed(self, identity: Identity, moment: Time) -> None:
        self._waiting[identity] = self._waiting.get(identity, (moment,))[0], moment

    def due(self, moment: Time | None) -> list[Identity]:
        """Those whose evidence has had time to arrive. None is the end of the run."""
        return [
            identity
            for identity, (first, last) in self._waiting.items()
            if moment is None
            or moment
            >= max(min(last, first + STREAM_SKEW) + STREAM_SKEW, self._rested.get(identity) or 0)
        ]

    def explain(self, archive: Estate, due: list[Identity], moment: Time | None) -> Explanation:
        """The findings that are new. What does not fit in one batch stays due."""
        new = Explanation()
        deadline = time.monotonic() + _BATCH_SECONDS
        for identity in due:
            first, last = self._waiting.pop(identity)
            until = None if moment is None else moment - STREAM_SKEW
            if until is not None and last > until:
                self._waiting[identity] = until, last
            began = time.thread_time()
            with self.guarded(identity):
                self._examine(archive, identity, max(self._started, first - _LOOKBACK), until, new)
            rest = round((time.thread_time() - began) / _SHARE * SECOND)
            self._rested[identity] = (moment or 0) + min(rest, _LONGEST_REST)
            if time.monotonic() > deadline:
                break
        self.reverts += len(new.reverts)
        self.overwrites += len(new.overwrites)
        self.fights += len(new.fights)
        return new

    @contextmanager
    def guarded(self, identity: Identity) -> Iterator[None]:
        """An object that cannot be understood must not end the recording of all the others."""
        try:
            yield
        except Exception as error:
            if isinstance(error, sqlite3.Error) or os.environ.get("FORENSICS_DEBUG"):
                raise
            if not self._failed.get(identity):
                self._failed[identity] = True
                self._notice(
                    f"{identity} is recorded, but could not be analysed ({type(error).__name__}). "
                    "Run `forensics explain` on it for the cause."
                )

    def _examine(
        self,
        archive: Estate,
        identity: Identity,
        since: Time,
        until: Time | None,
        new: Explanation,
    ) -> None:
        found = explain(archive, identities=[identity], since=since, until=until, fixes=False)
        ids = [each.id for each in (*found.reverts, *found.overwrites)]
        if all(map(self._reported.get, ids + [fight.id for fight in found.fights])):
            return
        found = explain(archive, identities=[identity], since=since, until=until)
        new.reverts += self._unreported(found.reverts)
        new.overwrites += self._unreported(found.overwrites)
        new.fights += self._unreported(found.fights)
        new.scope = found.scope

    def _unreported(self, findings: list[_Finding]) -> list[_Finding]:
        new = [finding for finding in findings if not self._reported.get(finding.id)]
        for finding in new:
            self._reported[finding.id] = True
        return new
