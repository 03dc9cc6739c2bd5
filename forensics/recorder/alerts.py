"""Has objects explained shortly after they change, and reports each finding once."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from cachetools import LRUCache

from forensics.errors import ForensicsError, debugging
from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, from_datetime, now
from forensics.reconcilers.registry import BUILT_IN, Registry
from forensics.recorder.explainer import Explained, Explainer, Job
from forensics.recorder.listener import RecordListener
from forensics.recorder.parents import Parents
from forensics.recorder.tally import Tally
from forensics.recorder.teams import Team
from forensics.results.deletions import Deletion, DeletionCause
from forensics.results.explanation import Explanation, Finding
from forensics.results.findings import Fight, Revert
from forensics.results.recorder import alerts_in
from forensics.results.sync_loops import SyncLoop

# The last minute is examined again, in case its evidence came late.
_LOOKBACK = 60 * SECOND
# A lead is examined once more after this, since a reconciler may report its work only at the end.
_SECOND_LOOK = 30 * SECOND
# One object that never rests may take this share of the time.
_SHARE = 0.05
_LONGEST_REST = 60 * SECOND
# Deletions are reported together once none has come for the first span, or after the second.
_LULL, _LONGEST_HOLD = 5 * SECOND, 30 * SECOND
_Finding = TypeVar("_Finding", Revert, Fight, SyncLoop, Deletion)


class Alerts:
    """Used by the storing thread alone, so the listener is called on that."""

    def __init__(
        self,
        started: Time,
        explainer: Explainer,
        listener: RecordListener,
        registry: Registry = BUILT_IN,
        is_earlier: Callable[[Finding], bool] = lambda _: False,
    ) -> None:
        self._is_earlier = is_earlier
        self._started, self._explainer, self._listener = started, explainer, listener
        #: When each object's wait began, and when it last changed.
        self._waiting: dict[Identity, tuple[Time, Time]] = {}
        #: For each object whose last examination left a lead, when the next is due, and its span.
        self._unsettled: dict[Identity, tuple[Time, Time]] = {}
        #: Handed to the explainer, and not yet answered.
        self._jobs: list[Job] = []
        self._rested: LRUCache[Identity, Time] = LRUCache(1_000)
        self._reported: LRUCache[str, bool] = LRUCache(50_000)
        self._failed: LRUCache[Identity, bool] = LRUCache(1_000)
        self._failing = False
        #: Of findings that may yet be reported.
        self._teams: LRUCache[str, Team] = LRUCache(20_000)
        self.tally = Tally()
        self._parents = Parents(registry)
        #: Deletions that wait for the rest of their kind, and when the first and the last came.
        self._held, self._held_span = Explanation(), (0, 0)
        self.reverts = self.overwrites = self.fights = self.sync_loops = self.deletions = 0

    def saw(self, seen: Observation) -> None:
        """Give it each version in order, whether or not it could undo anything."""
        with self.guarded(seen.identity):
            for parent in self._parents.due(seen):
                self.changed(parent, seen.moment)

    def changed(self, identity: Identity, moment: Time) -> None:
        first, last = self._waiting.get(identity, (moment, moment))
        self._waiting[identity] = min(first, moment), max(last, moment)

    def step(self, moment: Time) -> None:
        """Never waits. Call it when all the versions that have `changed` are committed."""
        if not (self._jobs and self._explainer.results.empty()):
            self._advance(moment)
        first, last = self._held_span
        if moment >= first + _LONGEST_HOLD or (moment >= last + _LULL and not self._jobs):
            self._release()

    def finish(self) -> None:
        """Waits until all that has changed is explained."""
        while self._jobs or self._waiting or self._unsettled:
            self._advance(None)
        self._release()

    @contextmanager
    def guarded(self, identity: Identity) -> Iterator[None]:
        """An object that cannot be understood must not end the recording of all the others."""
        try:
            yield
        except Exception as error:
            if is_fatal(error):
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
                self._note_leads(self._jobs, batch)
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
        for identity, (due, since) in list(self._unsettled.items()):
            if moment is None or moment >= due:
                del self._unsettled[identity]
                yield Job(identity, since, until, again=True)

    def _note_leads(self, jobs: list[Job], batch: list[Explained]) -> None:
        for job, (identity, found, *_) in zip(jobs, batch, strict=False):
            doubtful = isinstance(found, Explanation) and self._is_doubtful(found)
            if doubtful and job.until is not None and not job.again:
                _, since = self._unsettled.get(identity, (0, job.since))
                since = max(since, job.since - _SECOND_LOOK)
                self._unsettled[identity] = job.until + _SECOND_LOOK, since

    def _is_doubtful(self, found: Explanation) -> bool:
        unexplained = (x for x in found.deletions if x.cause is DeletionCause.UNKNOWN)
        return bool(found.leads) or any(map(self._parents.saw_go, unexplained))

    def _report(self, batch: list[Explained]) -> None:
        new = Explanation()
        for identity, found, cpu_seconds, teams in batch:
            rest = round(cpu_seconds / _SHARE * SECOND)
            self._rested[identity] = now() + min(rest, _LONGEST_REST)
            with self.guarded(identity):
                if isinstance(found, Exception):
                    raise found
                known = _size(new)
                self._teams.update(
                    (key, t) for key, t in teams.items() if key not in self._reported
                )
                new.reverts += self._unreported(found.reverts)
                new.overwrites += self._unreported(found.overwrites)
                new.fights += self._unreported(found.fights)
                new.sync_loops += self._unreported(list(filter(self._goes_on, found.sync_loops)))
                if _size(new) > known:
                    new.scope = found.scope
                self._hold(found)
        self.reverts += len(new.reverts)
        self.overwrites += len(new.overwrites)
        self.fights += len(new.fights)
        self.sync_loops += len(new.sync_loops)
        if _size(new):
            self._tell(new)

    def _tell(self, new: Explanation) -> None:
        for alert in alerts_in(new):
            team = self._teams.pop(alert.finding.id, None)
            self.tally.add(alert, team or Team.of(alert.finding.object.identity), now())
        self._listener.findings(new)

    def _goes_on(self, loop: SyncLoop) -> bool:
        """An earlier run's loop is this run's only once it has had another round."""
        last = loop.rounds[-1].time
        return last is not None and from_datetime(last) >= self._started

    def _hold(self, found: Explanation) -> None:
        wanted = [x for x in found.deletions if self._parents.saw_go(x) and by_a_controller(x)]
        if fresh := self._unreported(wanted):
            self._held_span = self._held_span[0] if self._held.deletions else now(), now()
            self._held.deletions += fresh
            self._held.scope = found.scope

    def _release(self) -> None:
        if self._held.deletions:
            held, self._held = self._held, Explanation()
            self.deletions += len(held.deletions)
            self._tell(held)

    def _report_failure(self, error: BaseException) -> None:
        if debugging():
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
        new = [finding for finding in new if not self._is_earlier(finding)]
        for finding in new:
            self._reported[finding.id] = True
        return new


def is_fatal(error: Exception) -> bool:
    """Whether a failure is the recording's, and not one object's."""
    return isinstance(error, sqlite3.Error) or debugging()


def by_a_controller(deletion: Deletion) -> bool:
    return bool(deletion.chain) and not deletion.routine


def _size(found: Explanation) -> int:
    return len([*found.reverts, *found.overwrites, *found.fights, *found.sync_loops])
