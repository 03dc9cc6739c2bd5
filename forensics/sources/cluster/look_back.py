"""The versions that an API server still remembers, of one object or of a kind."""

import secrets
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from forensics.evidence.content import content_hash
from forensics.evidence.dating import date
from forensics.evidence.horizons import Horizon, Limit
from forensics.evidence.observations import RECALLED, EventType, Observation, Source
from forensics.evidence.secrets import SecretTokens
from forensics.kube.identity import EVENT, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.resource_versions import number
from forensics.kube.values import Object, dig
from forensics.sources.cluster.beyond_cache import BeyondCache, uid_of
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import Connection, named
from forensics.sources.cluster.exact_lists import Budget, ExactLists, Walk
from forensics.sources.cluster.subscription import Subscription
from forensics.sources.cluster.watch_cache import Event, Replay, WatchCache, version_of

#: Exact lists by name, and events kept from a replay.
_OBJECT_REQUESTS, _OBJECT_EVENTS = 50, 2_000
_KIND_REQUESTS, _KIND_EVENTS = 200, 10_000
_ENDINGS = EventType.DELETED, EventType.LEFT
_NO_NUMBERS = "with resourceVersions that are not numbers"


class Listed(NamedTuple):
    """Objects as they are now, and the list's resourceVersion. A look back stops there."""

    objects: Sequence[Object]
    version: str
    #: Where `objects` are only some of the list: all its UIDs, and its newest object's version.
    uids: Collection[str] = ()
    newest: int = 0


@dataclass(frozen=True, slots=True)
class Past:
    #: Each name's versions, oldest first. They are scrubbed and dated.
    histories: dict[Identity, list[Observation]]
    horizon: Horizon


class LookBack:
    """Of one kind in one cluster. Safe to share between threads, and never raises for a server."""

    def __init__(
        self,
        connection: Connection,
        info: KindInfo,
        tokens: SecretTokens,
        cluster: str = "",
        *,
        selected: Subscription | None = None,
        gate: AbstractContextManager[object] | None = None,
    ) -> None:
        """`selected` narrows a kind by its selectors. `gate` is held during each exact list."""
        selectors = selected.query if selected else {}
        self._leavable = bool(selected and selected.leavable)
        self._connection, self._info, self._tokens = connection, info, tokens
        self._cluster = cluster or connection.cluster.name
        self._cache = WatchCache(connection, info, self._scrub, selectors)
        self._lists = ExactLists(connection, info, self._scrub, selectors, gate or nullcontext())
        self._origin = RECALLED + secrets.token_hex(4)

    @property
    def clock_lead(self) -> int:
        return self._cache.clock_lead

    def of_object(
        self, namespace: str, name: str, current: Object | None = None, *, asked: bool = True
    ) -> Past:
        """Up to `current`. Without one it lists the name first, which may be gone.

        It costs more requests for the object that is `asked` about than for one beside it.
        """
        identity = Identity(self._cluster, *self._info.kind, namespace, name)
        try:
            listed = Listed([current], "") if current else self._list(namespace, name)
            now = self._present(listed).get(identity)
        except ApiError as error:
            return self._refused(namespace, name, error.cause)
        if (end := now.version if now else number(listed.version)) is None:
            return self._refused(namespace, name, _NO_NUMBERS)
        due, replay = end if now else 0, Replay(end, [])
        # Exact lists can do without a watch cache, and without the right to watch.
        with suppress(ApiError):
            replay = self._cache.replay(
                namespace, name, after=0, due=due, end=end, most=_OBJECT_EVENTS
            )
        events = replay.events or ([now] if now else [])
        walk = Walk(self._lists, namespace, name, Budget(_OBJECT_REQUESTS), hurried=True)
        if not events:
            limit = walk.back_from_absence(min(replay.start, end))
        elif events[0].creates:
            # An earlier object of the name may have gone just before the cache begins.
            unique = self._info.kind == EVENT or dig(events[0].object, "metadata", "generateName")
            if asked and not unique:
                walk.back_from_absence(min(replay.start, end))
            walk.events.insert(0, events[0])
            walk.unbroken, walk.cause, limit = 1, "", Limit.CREATION
        else:
            limit = walk.back_from(events[0])
        history = self._history([*reversed(walk.events), *events[1:]])
        whole = history
        if walk.unbroken is not None:
            whole = history[len(walk.events) - walk.unbroken :]
            limit = Limit.CREATION if whole else Limit.REFUSAL if walk.cause else Limit.CACHE
        since = whole[0].bounds.latest if whole and whole[0].bounds else None
        horizon = Horizon(
            self._cluster, self._info.kind, namespace, name, limit, since, len(history), walk.cause
        )
        return Past({identity: history} if history else {}, horizon)

    def of_kind(
        self,
        namespace: str = "",
        *,
        name: str = "",
        after: str = "",
        listed: Listed | None = None,
        budget: Budget | None = None,
    ) -> Past:
        """Every object in a namespace, or everywhere. It takes a second: see `WatchCache`.

        With `after`, a resourceVersion, only the objects that changed since. If the horizon's limit
        is then RESUMED, each history follows straight on from the version that the caller has.
        """
        try:
            listed = listed or self._list(namespace, name)
            present = self._present(listed)
        except ApiError as error:
            return self._refused(namespace, name, error.cause)
        end, stop = number(listed.version), number(after or "0")
        if end is None or stop is None or len(present) < len(listed.objects):
            return self._refused(namespace, name, _NO_NUMBERS)
        if stop > end:
            return self._refused(namespace, name, "with an earlier state than it had before")
        due, cause = max([listed.newest, *(now.version for now in present.values())]), ""
        try:
            replay = self._cache.replay(
                namespace, name, after=stop, due=due, end=end, most=_KIND_EVENTS
            )
        except ApiError as error:
            replay, cause = Replay(end, []), error.cause
        budget = budget or Budget(_KIND_REQUESTS)
        runs: dict[Identity, list[Event]] = {}
        for event in replay.events:
            identity = Identity.of(self._cluster, event.object)
            checked = self._checked(identity, event, budget) if self._leavable else event
            runs.setdefault(identity, []).append(checked)
        replayed = {identity: len(events) for identity, events in runs.items()}
        resumed = bool(after) and replay.start == stop
        if not resumed:
            runs = {i: [now] for i, now in present.items() if now.version > stop} | runs
            uids = listed.uids or set(map(uid_of, listed.objects))
            beyond = BeyondCache(self._lists, budget, self._cluster, runs, stop)
            beyond.read(replay.start, namespace, name, uids)
        histories = {i: self._history(events, follows=resumed) for i, events in runs.items()}
        # The cache reaches back at least as far as any event that it replayed.
        firsts = (histories[i][-count].bounds for i, count in replayed.items())
        since = min((b.latest for b in firsts if b and b.latest), default=None)
        limit = Limit.RESUMED if resumed else Limit.REFUSAL if cause else Limit.CACHE
        if replay.bounded:
            limit = Limit.BOUND
        elif name and runs and limit is Limit.CACHE and all(r[0].creates for r in runs.values()):
            limit = Limit.CREATION
        versions = sum(map(len, histories.values()))
        place = self._cluster, self._info.kind, namespace, name
        return Past(histories, Horizon(*place, limit, since, versions, cause))

    def _checked(self, identity: Identity, event: Event, budget: Budget) -> Event:
        """The server reports entering a selector as a creation, and leaving it as a deletion."""
        if event.type is EventType.MODIFIED:
            return event
        enters = event.type is EventType.ADDED
        with suppress(ApiError):
            if budget.take() and self._lists.at(event.version - enters, *identity[3:]) == []:
                return event
        return event._replace(type=EventType.MODIFIED if enters else EventType.LEFT)

    def _scrub(self, obj: Object) -> Object:
        try:
            return self._tokens.scrub(obj)
        except (orjson.JSONEncodeError, RecursionError):
            how = "with an object that is nested too deeply"
            raise ApiError(self._connection.context, 200, how) from None

    def _list(self, namespace: str, name: str) -> Listed:
        with self._connection.listing:
            pages = list(self._connection.pages(self._info, namespace, named(name)))
        return Listed([obj for items, _ in pages for obj in items], pages[0][1])

    def _present(self, listed: Listed) -> dict[Identity, Event]:
        return {
            Identity.of(self._cluster, obj): Event(version, EventType.MODIFIED, self._scrub(obj))
            for obj in listed.objects
            if (version := version_of(obj)) is not None
        }

    def _history(self, events: list[Event], *, follows: bool = False) -> list[Observation]:
        """As a watch that began with a list would have delivered them, but with no times."""
        history: list[Observation] = []
        for event in events:
            seen = Observation.of(
                event.object,
                cluster=self._cluster,
                source=Source.WATCH,
                type=event.type,
                origin=self._origin,
            )
            seen.content_hash = content_hash(event.object)
            continues = history[-1].type not in _ENDINGS if history else follows
            if not (continues or event.type in _ENDINGS or event.creates):
                seen.source, seen.type = Source.LIST, EventType.ADDED
            history.append(seen)
        date(history)
        return history

    def _refused(self, namespace: str, name: str, cause: str) -> Past:
        place = self._cluster, self._info.kind, namespace, name
        return Past({}, Horizon(*place, Limit.REFUSAL, cause=cause))
