"""One run of the recorder: stores what the watches deliver, and steers them by it."""

import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import orjson

from forensics.evidence.observations import Coverage, EventType, Gap, Observation, Source
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import SECOND, Time, format_time, now
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import Registry
from forensics.recorder.alerts import Alerts
from forensics.recorder.explainer import Explainer
from forensics.recorder.ledger import Ledger
from forensics.recorder.listener import RecordListener
from forensics.recorder.progress import Progress
from forensics.recorder.suspects import Suspects
from forensics.recording.retention import Retention
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from forensics.results.recorder import RecorderStatus
from forensics.sources.cluster.follower import Follower, Run
from forensics.sources.cluster.inbox import Inbox
from forensics.sources.cluster.logbook import MARGIN
from forensics.sources.cluster.plan import Choice
from forensics.sources.cluster.selection import Selection
from forensics.sources.cluster.stream import Disappearance, StreamItem
from forensics.sources.cluster.subscription import Subscription

_TICK = 0.4
_HEARTBEAT = SECOND
# On stopping, the streams get this long to deliver what was written before the stop.
_CATCH_UP = 4 * SECOND
# Settings decide which cluster a destination means, so a change can move any member.
_RESURVEY_PAUSE = 30 * SECOND
_SURVEY_SECONDS = 0.3


class Session:
    def __init__(
        self,
        path: Path,
        writer: RecordingWriter,
        registry: Registry,
        followers: Sequence[Follower],
        choice: Choice,
        destinations: Mapping[str, Sequence[str]],
        retention: Retention,
        listener: RecordListener,
    ) -> None:
        started = now()
        origin = f"record {format_time(started)}"
        self._writer, self._destinations, self._listener = writer, destinations, listener
        self._registry, self._retention = registry, retention
        self._ledger = Ledger(writer, origin)
        self._inbox: Inbox[StreamItem] = Inbox()
        self._run = Run(origin, started, choice, self._inbox, self._ledger.present)
        self._earlier = self._view.coverage()
        self._followers: dict[str, Follower] = {}
        self._selection = Selection(choice, self._is_namespaced)
        self._explainer = Explainer(path, lambda db: Estate(self._view_of(db), registry))
        self._alerts = Alerts(started, self._explainer, listener)
        self._suspects = Suspects(registry, self._selection.is_managed)
        self.progress = Progress(path, started, self._ledger, self._alerts, listener)
        self._governors: dict[GroupKind, list[Subscription]] = {}
        for governor in choice.governors:
            self._governors.setdefault(governor.kind, []).append(governor)
        self._parents: set[Identity] = set()
        self._unsurveyed: set[Identity] = set()
        self._resurvey_at: Time | None = None
        self._resurveyed: Time = 0
        self._beat: Time = 0
        self._ready = False
        for follower in followers:
            self._join(follower)

    def run(self, stop: threading.Event, duration: int | None, *, once: bool) -> RecorderStatus:
        deadline: Time | None = None
        self._explainer.start()
        try:
            while not stop.is_set() and (deadline is None or now() < deadline):
                next_tick = time.monotonic() + _TICK
                self._store()
                quiet = self._steer()
                if quiet and not self._ready:
                    self._announce()
                    deadline = None if duration is None else now() + duration
                    if once:
                        break
                if self._ready:
                    self._alerts.step(now())
                    self._retention.step()
                if not (self._unsurveyed and self._settled):
                    self._inbox.wait(max(0, next_tick - time.monotonic()))
            self._finish(catch_up=not once)
            if once:
                self._retention.step(to_the_end=True)
            self._retention.finish()
            return self._status()
        finally:
            self._inbox.close()
            for follower in self._followers.values():
                follower.close()
            # The writer can leave WAL mode only when nothing else has the file open.
            self._explainer.close()

    @cached_property
    def _view(self) -> RecordingView:
        """The recording as of the last batch."""
        return self._view_of(self._writer.db)

    def _view_of(self, db: sqlite3.Connection) -> RecordingView:
        return RecordingView(db, self._registry.known_kinds(), self._writer.secrets)

    @property
    def _settled(self) -> bool:
        return all(follower.settled for follower in self._followers.values())

    def _is_namespaced(self, cluster: str, kind: GroupKind) -> bool:
        return self._followers[cluster].kinds.info(kind).namespaced

    def _status(self) -> RecorderStatus:
        return self.progress.update(list(self._followers.values()), ready=self._ready)

    def _join(self, follower: Follower) -> None:
        connection = follower.connection
        mapped = tuple(self._destinations.get(follower.context.name, ()))
        name = self._writer.join(replace(follower.cluster, destinations=mapped)).name
        if self._followers.get(follower.name) is follower:
            del self._followers[follower.name]
        if name in self._followers:
            self._listener.notice(f"Context {follower.context.name} is the cluster {name} again.")
            follower.close()
            return
        self._followers[name] = follower
        if connection:
            self._ledger.load(name)
            self._resurvey_at = now()
        follower.begin(self._run, name, self._earlier, reached=connection is not None)

    def _store(self, *, beat: bool = False) -> None:
        moment = now()
        entries: list[Coverage | Gap] = []
        if beat := beat or moment - self._beat >= _HEARTBEAT - _TICK * SECOND / 2:
            # Read first: they may only claim what has already been handed over.
            entries = [entry for f in self._followers.values() for entry in f.entries(moment)]
            self._beat = moment
        self.__dict__.pop("_view", None)
        for stream, delivered in self._inbox.take():
            try:
                self._receive(delivered, stream.subscription)
            except (orjson.JSONEncodeError, RecursionError):
                entries.append(_unstorable(delivered.identity, delivered.time or moment))
        for seen in self._selection.released():
            self._keep(seen, None)
        for entry in entries:
            # A span that began before the last cut must not grow back over dropped history.
            if entry.end >= (cut := self._retention.cut):
                self._writer.add(replace(entry, start=cut) if entry.start < cut else entry)
        if beat:
            for follower in self._followers.values():
                for info in follower.new_kinds():
                    self._writer.add(info)
        self._writer.commit()
        self.__dict__.pop("_view", None)
        self.progress.note(entries)
        if beat:
            self._listener.progress(self._status())

    def _receive(self, delivered: Observation | Disappearance, via: Subscription) -> None:
        identity = delivered.identity
        if delivered.type is EventType.LEFT and self._followers[identity.cluster].covers(identity):
            return
        if isinstance(delivered, Disappearance):
            if farewell := self._ledger.farewell(delivered, self._view.tables):
                self._keep(farewell, via)
            self._drop(identity)
            return
        if not via.sieve or self._selection.admits(delivered) or self._is_kept(delivered):
            self._keep(delivered, via)
        if delivered.gone or delivered.type is EventType.LEFT:
            self._drop(identity)
            return
        for governor in self._governors.get(identity.group_kind, ()):
            if not governor.query or governor.selects(delivered.object):
                self._parents.add(identity)
                self._unsurveyed.add(identity)
                if governor.query and self._ready and self._resurvey_at is None:
                    self._resurvey_at = self._resurveyed + _RESURVEY_PAUSE

    def _is_kept(self, seen: Observation) -> bool:
        """An object stays in the recording to its end, even if it stops belonging."""
        return self._ledger.holds(seen.identity)

    def _drop(self, identity: Identity) -> None:
        self._selection.forget(identity)
        self._parents.discard(identity)
        self._unsurveyed.discard(identity)

    def _keep(self, seen: Observation, via: Subscription | None) -> None:
        has_past = self._ledger.holds(seen.identity)
        stored = self._ledger.store(seen, via)
        # A list repeats what an earlier run stored, which is where this run's comparisons start.
        wanted = stored or seen.source is Source.LIST
        if wanted and self._suspects.could_undo(seen, has_past=has_past) and stored:
            self._alerts.changed(seen.identity, seen.moment)
        if not seen.gone:
            self._selection.recorded(seen)

    def _steer(self) -> bool:
        """Follows what the objects point to. True once there is nothing more to list."""
        for follower in list(self._followers.values()):
            if follower.connection and not follower.joined:
                self._join(follower)
        settled = self._settled
        if settled and not (self._ready or self._inbox.empty):
            self._store()
        if self._ready or settled:
            self._survey()
        needs = self._selection.needs
        started = [f.adjust(needs[name]) for name, f in self._followers.items()]
        quiet = settled and not (any(started) or self._unsurveyed or self._selection.pending)
        if quiet:
            for follower in self._followers.values():
                follower.open()
        return quiet

    def _survey(self) -> None:
        """Asks the reconcilers what each changed parent manages."""
        if self._resurvey_at is not None and now() >= self._resurvey_at:
            self._unsurveyed |= self._parents
            self._resurvey_at, self._resurveyed = None, now()
        deadline = time.monotonic() + _SURVEY_SECONDS
        while self._unsurveyed and time.monotonic() < deadline:
            identity = self._unsurveyed.pop()
            with self._alerts.guarded(identity):
                parent = self._ledger.last_version(identity, self._view.tables)
                if parent := parent or self._selection.waiting(identity):
                    members = Estate(self._view, self._registry).members(parent)
                    self._selection.set_members(identity, frozenset(members))

    def _announce(self) -> None:
        self._ready = True
        self._store(beat=True)
        self.progress.announce(self._status())
        for name in sorted(set(self._run.choice.apps) - self._selection.found_apps):
            self._listener.notice(f"No application is called {name}. It is followed if it appears.")

    def _finish(self, *, catch_up: bool) -> None:
        stopped = now()
        self._store(beat=True)
        for follower in self._followers.values():
            follower.stop(catch_up=catch_up)
        while catch_up and now() < stopped + _CATCH_UP:
            if not any(follower.running for follower in self._followers.values()):
                break
            self._inbox.wait(_TICK)
            self._store()
        for follower in self._followers.values() if catch_up else ():
            follower.write_off(stopped)
        self._store(beat=True)
        if self._ready:
            self._alerts.finish()


def _unstorable(identity: Identity, moment: Time) -> Gap:
    where = identity.cluster, identity.group_kind, identity.namespace
    return Gap(*where, moment - MARGIN, moment, f"{identity} is nested too deeply to store")
