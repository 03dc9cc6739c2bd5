"""One run of the recorder: stores what the watches deliver, and steers them by it."""

import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import orjson

from forensics.evidence.horizons import Position
from forensics.evidence.observations import Coverage, EventType, Gap, Observation, Source
from forensics.evidence.timing import MARGIN
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import SECOND, Time, format_time, now
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER, Registry
from forensics.recorder.alerts import Alerts, is_fatal
from forensics.recorder.earlier import Earlier
from forensics.recorder.explainer import Explainer
from forensics.recorder.intake import Intake
from forensics.recorder.ledger import Ledger
from forensics.recorder.listener import RecordListener
from forensics.recorder.pause_watch import PauseWatch
from forensics.recorder.progress import Progress
from forensics.recorder.suspects import Suspects
from forensics.recording import past
from forensics.recording.retention import Retention
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from forensics.results.recorder import RecorderStatus
from forensics.sources.cluster.follower import Follower, Run
from forensics.sources.cluster.inbox import Inbox
from forensics.sources.cluster.look_back import Past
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
# `ready`, and the alerts after a gap, wait no longer than this for a look back.
_LOOK_BACK = 10 * SECOND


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
        *,
        look_back: bool = True,
    ) -> None:
        started = now()
        origin = f"record {format_time(started)}"
        self._writer, self._destinations, self._listener = writer, destinations, listener
        self._registry, self._retention = registry, retention
        self._ledger = Ledger(writer, origin)
        self._inbox: Inbox[StreamItem] = Inbox()
        self._run = Run(origin, started, choice, self._inbox, self._ledger.present)
        if look_back:
            self._run = replace(
                self._run, tokens=writer.secrets, positions=past.positions(writer.db)
            )
        self._positions: set[Position] = set()
        self._earlier = self._view.coverage()
        self._followers: dict[str, Follower] = {}
        self._selection = Selection(choice, self._is_namespaced)
        self._explainer, self._past_explainer = (Explainer(path, self._estate_of) for _ in range(2))
        self._pauses = PauseWatch(path, self._estate_of)
        self._before = Earlier(started, self._past_explainer, listener, registry)
        self._intake = Intake(writer, self._ledger, self._selection, self._recalled)
        self._looking_since: Time | None = None
        self._alerts = Alerts(started, self._explainer, listener, registry, self._before.includes)
        self._suspects = Suspects(registry, self._selection.is_managed)
        self.progress = Progress(path, started, self._ledger, self._alerts, listener)
        self.progress.looks_back, self.progress.pauses = look_back, self._pauses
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
                    self._before.step()
                    if not self._awaits_the_past:
                        self._alerts.step(now())
                    self._retention.step()
                if not (self._unsurveyed and self._settled):
                    self._inbox.wait(max(0, next_tick - time.monotonic()))
            self._explainer.hurry_on(stop)
            self._past_explainer.hurry_on(stop)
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
            self._past_explainer.close()
            self._pauses.close()

    @cached_property
    def _view(self) -> RecordingView:
        """The recording as of the last batch."""
        return self._view_of(self._writer.db)

    def _view_of(self, db: sqlite3.Connection) -> RecordingView:
        return RecordingView(db, self._registry.known_kinds(), self._writer.secrets)

    def _estate_of(self, db: sqlite3.Connection) -> Estate:
        return Estate(self._view_of(db), self._registry)

    @property
    def _settled(self) -> bool:
        return all(follower.settled for follower in self._followers.values())

    @property
    def _awaits_the_past(self) -> bool:
        return self._looking_since is not None and now() < self._looking_since + _LOOK_BACK

    def _look_backs(self) -> list[Time]:
        return [began for follower in self._followers.values() for began in follower.looking_back]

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
        positions = self._positions
        looking = self._look_backs()
        if beat := beat or moment - self._beat >= _HEARTBEAT - _TICK * SECOND / 2:
            # Read first: they may only claim what has already been handed over.
            entries = [entry for f in self._followers.values() for entry in f.entries(moment)]
            positions = {each for f in self._followers.values() for each in f.positions()}
            self._beat = moment
        self.__dict__.pop("_view", None)
        for stream, delivered in self._inbox.take():
            if isinstance(delivered, Past):
                self._intake.add(delivered, stream.subscription)
                continue
            try:
                self._receive(delivered, stream.subscription)
            except (orjson.JSONEncodeError, RecursionError):
                entries.append(_unstorable(delivered, moment, "is nested too deeply to store"))
            except Exception as error:
                if is_fatal(error) or isinstance(error, OSError):
                    raise
                why = f"could not be stored ({type(error).__name__})"
                entries.append(_unstorable(delivered, moment, why))
        for seen in self._selection.released():
            self._keep(seen, None)
        while self._intake.step():
            pass
        # Asked again, since a list among these items has begun a look back of its own.
        self._looking_since = max([*looking, *self._look_backs()], default=None)
        for position in positions - self._positions:
            past.set_position(self._writer.db, position)
        self._positions = positions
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
        if delivered.out_of_sight:
            self._drop(identity)
            return
        for governor in self._governors.get(identity.group_kind, ()):
            if not governor.query or governor.selects(delivered.object):
                self._parents.add(identity)
                self._unsurveyed.add(identity)
                if governor.query and self._ready and self._resurvey_at is None:
                    self._resurvey_at = self._resurveyed + _RESURVEY_PAUSE

    def _recalled(self, history: list[Observation]) -> None:
        first, last = history[0], history[-1]
        with self._alerts.guarded(first.identity):
            if self._ready:
                if (
                    not last.precedes(self._run.started)
                    and first.identity.group_kind not in CHATTER
                ):
                    self._alerts.changed(first.identity, max(first.moment, self._run.started))
                    self._alerts.changed(first.identity, now())
            else:
                self._before.add(history)
            self._selection.recorded(last)
            if first.identity.group_kind in self._registry.sync_kinds():
                estate = Estate(self._view, self._registry)
                members = frozenset(m for version in history for m in estate.members(version))
                self._selection.had_members(last.identity, members)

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
        if wanted:
            self._alerts.saw(seen)
        with self._alerts.guarded(seen.identity):
            if not seen.gone:
                self._selection.recorded(seen)
            if wanted and self._suspects.could_undo(seen, has_past=has_past) and stored:
                self._alerts.changed(seen.identity, seen.moment)

    def _steer(self) -> bool:
        """Follows what the objects point to. True once there is nothing more to list."""
        for follower in list(self._followers.values()):
            if follower.connection and not follower.joined:
                self._join(follower)
        settled = self._settled
        if settled and not self._ready:
            self._store()
        if self._ready or settled:
            self._survey()
        needs = self._selection.needs
        started = [f.adjust(needs[name]) for name, f in self._followers.items()]
        quiet = settled and not (any(started) or self._unsurveyed or self._selection.pending)
        if quiet:
            for follower in self._followers.values():
                follower.open()
        if quiet and not self._awaits_the_past and self._intake.pending:
            if self._intake.step():
                return False
            self._intake.close()
        return quiet and not self._awaits_the_past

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
        if self.progress.listening:
            self._pauses.start()
        for name in sorted(set(self._run.choice.apps) - self._selection.found_apps):
            self._listener.notice(f"No application is called {name}. It is followed if it appears.")

    def _finish(self, *, catch_up: bool) -> None:
        stopped = now()
        self._store(beat=True)
        for follower in self._followers.values():
            follower.stop(catch_up=catch_up)
        while catch_up and now() < stopped + _CATCH_UP:
            if not any(f.running or f.looking_back for f in self._followers.values()):
                break
            self._inbox.wait(_TICK)
            self._store()
        for follower in self._followers.values() if catch_up else ():
            follower.write_off(stopped)
        self._store(beat=True)
        if self._looking_since is not None:
            self._listener.notice("A look back had not finished, so part of the past is missing.")
        if self._ready:
            self._before.step(to_the_end=True)
            self._alerts.finish()


def _unstorable(delivered: Observation | Disappearance, moment: Time, why: str) -> Gap:
    identity, moment = delivered.identity, delivered.time or moment
    where = identity.cluster, identity.group_kind, identity.namespace
    return Gap(*where, moment - MARGIN, moment, f"{identity} {why}")
