"""An Application's syncs: which kind each was, and which one made a write."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from forensics.evidence.observations import EventType, Observation, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, parse_time
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.argocd.options import SyncOptions
from forensics.reconcilers.argocd.resources import entry_for
from forensics.reconcilers.listed import has_entries
from forensics.results.causes import Mechanism, short_revision

_ROLLING_SYNC = "applicationset-controller"
_UNFINISHED = ("Running", "Terminating")
# How far to read ahead for the result of a sync that is still running.
_LOOK_AHEAD = 50


@dataclass(slots=True)
class Operation:
    request: Object
    state: Object = field(default_factory=dict)
    #: When the stream first showed it pending, and first showed it over.
    seen_from: Time | None = None
    seen_until: Time | None = None

    @property
    def username(self) -> str:
        return string(self.request, "initiatedBy", "username")

    @property
    def rolling(self) -> bool:
        return self.username == _ROLLING_SYNC

    @property
    def person(self) -> str:
        """Who started it, if anyone did."""
        return self.username if self.mechanism is Mechanism.MANUAL_SYNC else ""

    @property
    def mechanism(self) -> Mechanism:
        if not mapping(self.request, "initiatedBy").get("automated"):
            return Mechanism.MANUAL_SYNC
        # The attempt count leaks into other syncs in some versions; the resource list does not.
        healing = has_entries(self._chosen) and not self.rolling
        return Mechanism.SELF_HEAL if healing else Mechanism.AUTO_SYNC

    @property
    def revisions(self) -> tuple[str, ...]:
        return revisions(mapping(self.state, "syncResult")) or revisions(
            mapping(self.request, "sync")
        )

    @property
    def phase(self) -> str:
        return string(self.state, "phase")

    @property
    def finished(self) -> bool:
        return bool(self.phase) and self.phase not in _UNFINISHED

    @property
    def options(self) -> SyncOptions:
        return SyncOptions(strings(self.request, "sync", "syncOptions"))

    @property
    def forced(self) -> bool:
        return any(dig(s, "force") for s in mapping(self.request, "sync", "syncStrategy").values())

    @property
    def retries(self) -> int:
        count = self.state.get("retryCount")
        return count if isinstance(count, int) else 0

    @property
    def heal_attempts(self) -> int:
        count = dig(self.request, "sync", "autoHealAttemptsCount")
        return count if isinstance(count, int) else 0

    @property
    def started_at(self) -> Time | None:
        return parse_time(self.state.get("startedAt"))

    @property
    def finished_at(self) -> Time | None:
        return parse_time(self.state.get("finishedAt"))

    @property
    def dry_run(self) -> bool:
        return bool(dig(self.request, "sync", "dryRun"))

    @property
    def local(self) -> bool:
        """Until the next sync, the Application is compared with the manifests that it carried."""
        return bool(dig(self.request, "sync", "manifests"))

    def result_for(self, identity: Identity) -> Object | None:
        return entry_for(self._results, identity)

    def may_have_written(self, identity: Identity) -> bool:
        if self.dry_run:
            return False
        result = self.result_for(identity)
        if result is None and has_entries(self._chosen) and not entry_for(self._chosen, identity):
            return False
        if self.retries:
            return True  # Each attempt applies again, and replaces the result of the one before.
        if result is None:
            return not (self.finished and has_entries(self._results))
        return not string(result, "message").endswith(" unchanged")

    @property
    def _chosen(self) -> Any:
        return dig(self.request, "sync", "resources")

    @property
    def _results(self) -> Any:
        return dig(self.state, "syncResult", "resources")

    def distance(self, seen: Time | None, stamp: Time | None) -> int | None:
        """How far outside this sync a write fell; None if too far, or if nothing can tell."""
        started, finished = self.started_at, self.finished_at
        by_server = None
        if stamp is not None and started is not None:
            second = stamp - stamp % SECOND
            by_server = max(started - second, second - (finished or second), 0)
            if finished is None and self.seen_from is None and second - started > 3600 * SECOND:
                return None
        if seen is not None and self.seen_from is not None:
            apart = max(self.seen_from - seen, seen - (self.seen_until or seen), 0)
            if apart <= STREAM_SKEW:
                return apart
        # Argo CD's clock stamps a sync, and the API server's a write.
        return by_server if by_server is not None and by_server <= SECOND else None

    def describe(self) -> str:
        to = f" to {short(self.revisions)}" if self.revisions else ""
        to += " (failing, and retried)" if self.retries else ""
        if self.mechanism is Mechanism.SELF_HEAL:
            return f"a self-heal{to}"
        if self.mechanism is Mechanism.MANUAL_SYNC:
            return f"a sync{to} that {self.username or 'someone'} started"
        return f"a RollingSync step{to}" if self.rolling else f"an automated sync{to}"


def revisions(holder: Object) -> tuple[str, ...]:
    """One for each source."""
    return (*(strings(holder, "revisions") or filter(None, [string(holder, "revision")])),)


def short(revisions: Sequence[str]) -> str:
    return ",".join(map(short_revision, revisions))


def around(view: View, app: Identity, moment: Time) -> list[Operation]:
    """The syncs that the Application's versions show at about a moment."""
    found: list[Operation] = []
    running: Operation | None = None
    for version in _window(view.history(app, moment - STREAM_SKEW), moment):
        pending = mapping(version.object, "operation")
        state = mapping(version.object, "status", "operationState")
        unfinished = string(state, "phase") in _UNFINISHED
        if running and pending and pending != running.request:
            running.seen_until, running = version.time, None
        if running is None and (pending or unfinished):
            # The pending request is the better witness: old keys can linger in the state's copy.
            running = Operation(pending or mapping(state, "operation"), seen_from=version.time)
            found.append(running)
        if running:
            replaced = running.state and state.get("startedAt") != running.state.get("startedAt")
            if not replaced and (unfinished or not pending):
                running.state = state
            if replaced or not (pending or unfinished):
                running.seen_until, running = version.time, None
        if state and not unfinished and not any(op.state == state for op in found):
            found.append(Operation(mapping(state, "operation"), state))
    return found


def onwards(view: View, app: Identity, moment: Time) -> Sequence[Observation]:
    """The Application's version at a moment, and the next few."""
    history = view.history(app, moment)
    start = max(bisect_left(history, moment, key=lambda v: v.moment) - 1, 0)
    return history[start : start + _LOOK_AHEAD]


def from_history(app: Observation) -> Iterator[Operation]:
    """Successful full syncs. Self-heals never appear here."""
    for entry in mappings(app.object, "status", "history"):
        if initiator := mapping(entry, "initiatedBy"):
            times = {
                "startedAt": entry.get("deployStartedAt"),
                "finishedAt": entry.get("deployedAt"),
            }
            yield Operation(
                {"initiatedBy": initiator, "sync": entry}, times | {"phase": "Succeeded"}
            )


def _window(history: Sequence[Observation], moment: Time) -> Iterator[Observation]:
    """The versions around a moment, and on to the end of a sync that is running then."""
    start = max(bisect_left(history, moment - STREAM_SKEW, key=lambda v: v.moment) - 1, 0)
    end = bisect_left(history, moment + STREAM_SKEW, key=lambda v: v.moment)
    for index in range(start, min(end + _LOOK_AHEAD, len(history))):
        version = history[index]
        # A sync begins and ends with a change to `operation`, so status writes add little.
        only_status = (
            version.source is Source.WATCH
            and version.content_hash == history[index - 1].content_hash
        )
        if (
            start < index < min(end, len(history) - 1)
            and only_status
            and version.type is EventType.MODIFIED
        ):
            continue
        yield version
        if index >= end and not version.object.get("operation"):
            return
