"""Follows one cluster: reaches it, and holds the watches that the plan calls for."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from forensics.errors import ClusterError
from forensics.evidence.horizons import Position
from forensics.evidence.narrowing import WHOLE
from forensics.evidence.observations import Access, Cluster, Coverage, Gap
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.timing import MARGIN
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.times import Time, now
from forensics.sources.cluster.config import Context
from forensics.sources.cluster.connection import EVERY_KIND, Connection, cause_of
from forensics.sources.cluster.inbox import Inbox
from forensics.sources.cluster.plan import Choice, Needs, Planned, plan
from forensics.sources.cluster.recollection import Recollector
from forensics.sources.cluster.stream import PATIENCE, Stream, StreamItem
from forensics.sources.cluster.subscription import Subscription

_SEEN = (Access.WATCHED, Access.NOT_SERVED)


@dataclass(frozen=True, slots=True)
class Run:
    """What the followers of one run share."""

    origin: str
    started: Time
    choice: Choice
    inbox: Inbox[StreamItem]
    #: The UIDs of the objects that the recording takes to be present in a subscription.
    present: Callable[[str, Subscription], dict[Identity, str]]
    #: For the Secrets that a look back reads. None is no look back.
    tokens: SecretTokens | None = None
    #: Where earlier runs stopped.
    positions: Sequence[Position] = ()


class Follower:
    """All but its reconnecting happens on the thread that stores."""

    def __init__(self, context: Context, first_try: Connection | ClusterError) -> None:
        self.context, self.name = context, context.name
        self.connection = first_try if isinstance(first_try, Connection) else None
        self.failure = first_try if isinstance(first_try, ClusterError) else None
        self.streams: dict[Subscription, Stream] = {}
        self.kinds = Kinds()
        #: It has been joined to the recording since it answered.
        self.joined = False
        self._retired: list[Stream] = []
        self._earlier: Sequence[Coverage] = ()
        self._opening: Gap | None = None
        self._finished: list[Coverage | Gap] = []
        self._planned_for: object = None
        self._told_kinds: dict[GroupKind, KindInfo] = {}
        self._opened = False
        self._recollector: Recollector | None = None
        self._stopping = threading.Event()

    @property
    def cluster(self) -> Cluster:
        return self.connection.cluster if self.connection else self.context.cluster()

    @property
    def settled(self) -> bool:
        return all(stream.settled for stream in self.streams.values())

    @property
    def running(self) -> bool:
        return any(stream.running for stream in (*self.streams.values(), *self._retired))

    @property
    def looking_back(self) -> list[Time]:
        streams = *self.streams.values(), *self._retired
        return [began for stream in streams for began in stream.looking_back.copy()]

    def positions(self) -> list[Position]:
        found = (stream.position for stream in self.streams.values() if stream.listed_at)
        return list(filter(None, found))

    def begin(self, run: Run, name: str, earlier: Sequence[Coverage], *, reached: bool) -> None:
        """Takes its name in the recording, and the coverage of earlier runs."""
        self._run, self._earlier = run, [c for c in earlier if c.cluster == name]
        self.name, self.joined = name, reached
        if ends := [span.end for span in self._earlier if span.kind != EVERY_KIND]:
            since, reason = min(max(ends), run.started) - MARGIN, "the recorder was not running"
            self._opening = Gap(name, None, "", since, since, reason)
        elif self.failure:
            self._opening = Gap(name, None, "", run.started, run.started, "it could not be reached")
        if reached and self.connection:
            self.connection.cluster = replace(self.connection.cluster, name=name)
            self._finished += self._hole(now())
            self.failure = None
            if run.tokens:
                self._recollector = Recollector(self.connection, run.tokens)
        else:
            threading.Thread(target=self._reconnect, daemon=True).start()

    def adjust(self, needs: Needs) -> bool:
        """Starts and retires watches. True if it started any."""
        if not (self.joined and self.connection):
            return False
        for stream in (*self.streams.values(), *self._retired):
            if stream.crash:
                raise stream.crash
        refused = frozenset(s for s, stream in self.streams.items() if stream.forbidden)
        watching = frozenset(s for s, stream in self.streams.items() if stream.watching)
        basis = needs.size, refused, watching, id(self.connection.discovery)
        if basis == self._planned_for:
            return False
        self._planned_for = basis
        self.kinds = Kinds(self.connection.discovery.kinds.values())
        own = self.context.namespace
        wanted = plan(self._run.choice, needs, self.kinds, own, refused.__contains__)
        for subscription in self.streams.keys() - wanted.keys():
            if any(other.includes(subscription) for other in watching & wanted.keys()):
                self._retired.append(stream := self.streams.pop(subscription))
                stream.stop(catch_up=True)
        fresh = [subscription for subscription in wanted if subscription not in self.streams]
        for subscription in fresh:
            self._start(self.connection, subscription, wanted[subscription])
        return bool(fresh)

    def open(self) -> None:
        """Everything that was known to matter has been listed."""
        if self.joined and not self._opened:
            self._opened = True
            if self._opening:
                listed = [s.listed_at for s in self.streams.values() if s.listed_at]
                self._finished.append(replace(self._opening, end=max(listed, default=now())))
                self._opening = None

    def covers(self, identity: Identity) -> bool:
        """Whether a watch that it cannot leave follows the object."""
        return any(
            subscription.spans(identity) and not subscription.narrowing and stream.watching
            for subscription, stream in self.streams.items()
        )

    def entries(self, moment: Time) -> list[Coverage | Gap]:
        entries, self._finished = self._finished, []
        still_running = [
            stream for stream in self._retired if stream.running or stream.looking_back
        ]
        for stream in (*self.streams.values(), *self._retired):
            entries += stream.logbook.entries(moment)
        self._retired = still_running
        if self._opening and not self.joined:
            entries.append(replace(self._opening, end=moment))
        elif self._opening:
            listed = [s.listed_at for s in self.streams.values()]
            entries.append(replace(self._opening, end=max([self._run.started, *listed])))
        return [*entries, *self._hole(moment)]

    def holes(self, moment: Time) -> list[Coverage]:
        own = (hole for s in self.streams.values() for hole in s.logbook.stated_hole(moment))
        return [*self._hole(moment), *own]

    def new_kinds(self) -> list[KindInfo]:
        """What discovery has found since the last call."""
        served = self.connection.discovery.kinds if self.connection else {}
        if served is self._told_kinds:
            return []
        told, self._told_kinds = self._told_kinds, served
        return [info for kind, info in served.items() if told.get(kind) != info]

    def stop(self, *, catch_up: bool) -> None:
        self._stopping.set()
        for stream in self.streams.values():
            stream.stop(catch_up=catch_up)

    def write_off(self, stopped: Time) -> None:
        """States a gap for each watch that could not confirm that it heard all up to the stop."""
        for stream in self.streams.values():
            if stream.resumable and stream.logbook.confirmed < stopped:
                stream.logbook.lost("the watch was cut off or behind when the recorder stopped")

    def close(self) -> None:
        self.stop(catch_up=False)
        if self.connection:
            self.connection.client.close()

    def _start(self, connection: Connection, subscription: Subscription, how: Planned) -> None:
        run = self._run
        present = run.present(self.name, subscription)
        place = self.name, *subscription[:2], subscription.narrowing
        stream = Stream(
            *(connection, subscription, run.inbox, run.origin, present),
            tentative=how.tentative,
            recollector=self._recollector,
            position=next((each for each in run.positions if each[:4] == place), None),
        )
        if not how.tentative:
            if self._opened and how.learned and not self._follows(subscription):
                stream.logbook.lost("not followed until an object pointed to it", run.started)
            elif (end := self._last_seen(subscription)) is not None:
                stream.logbook.lost("the recorder was not following it", end - MARGIN)
        self.streams[subscription] = stream
        stream.start()

    def _follows(self, wanted: Subscription) -> bool:
        return any(other.includes(wanted) for other in self.streams)

    def _last_seen(self, subscription: Subscription) -> Time | None:
        """When an earlier run lost sight of it, if that was before the run itself ended."""
        ends = [
            span.end
            for span in self._earlier
            if (span.kind, span.namespace) == subscription[:2]
            and span.access in _SEEN
            and span.narrowing in (WHOLE, subscription.narrowing)
        ]
        if ends and self._opening and max(ends) < self._opening.start:
            return max(ends)
        return None

    def _hole(self, moment: Time) -> list[Coverage]:
        if self.failure is None:
            return []
        span = Access.UNREACHABLE, self._run.started, moment
        return [Coverage(self.name, EVERY_KIND, "", *span, reason=cause_of(self.failure))]

    def _reconnect(self) -> None:
        while self.connection is None and not self._stopping.wait(PATIENCE.longest_pause):
            try:
                self.connection = Connection(self.context)
            except ClusterError as error:
                self.failure = error
