"""Has objects explained shortly after they change, and reports each finding once."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from cachetools import LRUCache

from forensics.errors import ForensicsError
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, now
from forensics.recorder.explainer import Explained, Explainer, Job
from forensics.recorder.listener import RecordListener
from forensics.results.findings import Explanation, Fight, Revert

# The last minute is examined again, in case its evidence came late.
_LOOKBACK = 60 * SECOND
# One object that never rests may take this share of the time.
_SHARE = 0.05
_LONGEST_REST = 60 * SECOND
_Finding = TypeVar("_Finding", Revert, Fight)


class Alerts:
    """Used by the storing thread alone, so the listener is called on that."""

    def __init__(self, started: Time, explainer: Explainer, listener: RecordListener) -> None:
        self._started, self._explainer, self._listener = started, explainer, listener
        #: When each object's wait began, and when it last changed.
        self._waiting: dict[Identity, tuple[Time, Time]] = {}
        #: Handed to the explainer, and not yet answered.
        self._jobs: list[Job] = []
        self._rested: LRUCache[Identity, Time] = LRUCache(1_000)
        self._reported: LRUCache[str, bool] = LRUCache(50_000)
        self._failed: LRUCache[Identity, bool] = LRUCache(1_000)
        self._failing = False
        self.reverts = self.overwrites = self.fights = 0

    def changed(self, identity: Identity, moment: Time) -> None:
        self._waiting[identity] = self._waiting.get(identity, (moment,))[0], moment

    def step(self, moment: Time) -> None:
        """Never waits. Call it when all the versions that have `changed` are committed."""
        if not (self._jobs and self._explainer.results.empty()):
            self._advance(moment)

    def finish(self) -> None:
        """Waits until all that has changed is explained."""
        while self._jobs or self._waiting:
            self._advance(None)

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
                self._listener.notice(
                    f"{identity} is recorded, but could not be analysed ({type(error).__name__}). "
                    "Run `forensics explain` on it for the cause."
                )

    def _advance(self, moment: Time | None) -> None:
        if self._jobs:
            batch = self._explainer.results.get()
            if isinstance(batch, BaseException):
                self._jobs = []
                self._report_failure(batch)
            else:
                self._jobs, self._failing = self._jobs[len(batch) :], False
                self._report(batch)
        self._jobs = self._jobs or list(self._take_due(moment))
        if self._jobs:
            self._explainer.submit(self._jobs)

    def _take_due(self, moment: Time | None) -> Iterator[Job]:
        """Those whose evidence has had time to arrive. None is the end of the run."""
        until = None if moment is None else moment - STREAM_SKEW
        for identity, (first, last) in list(self._waiting.items()):
            due = max(min(last, first + STREAM_SKEW) + STREAM_SKEW, self._rested.get(identity) or 0)
            if moment is None or moment >= due:
                del self._waiting[identity]
                if until is not None and last > until:
                    self._waiting[identity] = until, last
                yield Job(identity, max(self._started, first - _LOOKBACK), until)

    def _report(self, batch: list[Explained]) -> None:
        new = Explanation()
        for identity, found, cpu_seconds in batch:
            rest = round(cpu_seconds / _SHARE * SECOND)
            self._rested[identity] = now() + min(rest, _LONGEST_REST)
            with self.guarded(identity):
                if isinstance(found, Exception):
                    raise found
                known = len(new.reverts) + len(new.overwrites) + len(new.fights)
                new.reverts += self._unreported(found.reverts)
                new.overwrites += self._unreported(found.overwrites)
                new.fights += self._unreported(found.fights)
                if len(new.reverts) + len(new.overwrites) + len(new.fights) > known:
                    new.scope = found.scope
        self.reverts += len(new.reverts)
        self.overwrites += len(new.overwrites)
        self.fights += len(new.fights)
        if new.reverts or new.overwrites or new.fights:
            self._listener.findings(new)

    def _report_failure(self, error: BaseException) -> None:
        if os.environ.get("FORENSICS_DEBUG"):
            raise error
        if not self._failing:
            self._failing = True
            # Another error's text may quote an object.
            cause = str(error) if isinstance(error, ForensicsError) else type(error).__name__
            self._listener.notice(
                f"Changes are recorded, but some could not be explained ({cause.rstrip('.')}). "
                "Run `forensics explain` for the findings that are missing here."
            )

    def _unreported(self, findings: list[_Finding]) -> list[_Finding]:
        new = [finding for finding in findings if not self._reported.get(finding.id)]
        for finding in new:
            self._reported[finding.id] = True
        return new
