"""Live clusters, with the recent past of the objects that a question touches."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self, cast

from forensics.evidence.dating import raised_in
from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import Observation
from forensics.evidence.view import Census, Listing, Lookup, Presence, View
from forensics.evidence.wrapper import ViewWrapper
from forensics.kube.identity import EVENT, NAMESPACE, GroupKind, Identity
from forensics.kube.managed import last_write_time
from forensics.kube.references import references
from forensics.kube.times import Time
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.live import LiveView
from forensics.sources.cluster.look_back import LookBack, Past

_AT_ONCE = 8
#: With discovery's three: the exact lists of two objects at once, and the watches that are cut off.
SPARE_CONNECTIONS = 17
#: Beyond those that were asked for, it looks back on this many objects as they come up.
_UNASKED = 12


class RememberedView(ViewWrapper):
    """Implements `View`. An object whose past was not read is taken to have been as it is.

    Until something is recalled it shows only the present, so a verdict is the one `predict` gives.
    """

    def __init__(self, live: LiveView) -> None:
        super().__init__(live)
        self._live = live
        self._at: Time | None = None
        self._nearest, self._recalls = False, True
        # Every moment of the view shares these.
        self._readers: dict[tuple[str, GroupKind], LookBack | None] = {}
        self._histories: dict[Identity, list[Observation]] = {}
        self._horizons: list[Horizon] = []
        self._unasked: list[Identity] = []

    def recall(self, identities: Iterable[Identity], asked: Collection[Identity] = ()) -> None:
        """Looks back on these objects, all at once. They need not exist any more."""
        jobs: list[Callable[[], Past]] = []
        for identity in dict.fromkeys(identities):
            reader = self._reader(identity.cluster, identity.group_kind)
            if reader is None or identity in self._histories:
                continue
            if not identity.namespace and self.kinds.info(identity.group_kind).namespaced:
                # A mark may name a parent that has gone, and not say where it was.
                jobs.append(partial(reader.of_kind, "", name=identity.name))
                self._histories[identity] = []
            else:
                lookup = self._live.get(identity)
                if lookup.presence in (Presence.FOUND, Presence.ABSENT):
                    current = lookup.observation.object if lookup.observation else None
                    look = partial(reader.of_object, identity.namespace, identity.name, current)
                    jobs.append(partial(look, asked=identity in asked))
                    self._histories[identity] = []
        self._keep(at_once(lambda job: job(), jobs, _AT_ONCE))

    def recall_kinds(
        self, kinds: Iterable[GroupKind], namespace: str | None = None, name: str = ""
    ) -> None:
        """Looks back on every object of these kinds, in every cluster, all at once."""
        readers = [
            (reader, (namespace or "") if self.kinds.info(kind).namespaced else "")
            for kind in dict.fromkeys(kinds)
            for cluster in self.clusters()
            if (reader := self._reader(cluster.name, kind))
        ]
        self._keep(at_once(lambda job: job[0].of_kind(job[1], name=name), readers, 4 * _AT_ONCE))

    def horizons(self) -> Sequence[Horizon]:
        return self._horizons

    @property
    def moment(self) -> Time:
        return self._live.moment if self._at is None else self._at

    def at(self, moment: Time | None, *, nearest: bool = False) -> Self:
        view = self._around(self._live)
        view._at, view._nearest = moment, nearest
        return view

    def get(self, identity: Identity) -> Lookup:
        lookup = self._live.get(identity)
        if self._at is None:
            return lookup
        if lookup.observation:
            self._touch_if_newer(lookup.observation)
        if self._histories.get(identity):
            then = self._then(identity)
            return Lookup(Presence.FOUND, then) if then else Lookup(Presence.ABSENT)
        return lookup

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        listing = self._live.find(kind, cluster=cluster, namespace=namespace, name=name)
        for found in listing if name else ():
            self._touch_if_newer(found)
        held = self._held(kind, namespace, name)
        return self._listed_then(listing, [i for i in held if cluster in (None, i.cluster)])

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        listing = self._live.referrers(identity, kind, anywhere=anywhere)
        if self._at is None or kind == EVENT:
            return listing
        held = [i for i in self._held(kind) if anywhere or i.cluster == identity.cluster]
        then = self._listed_then(listing, held)
        return Listing(then.presence, [o for o in then if identity[2:] in references(o.object)])

    def events(self, subject: Identity, start: Time, end: Time) -> Sequence[Observation]:
        return [
            event for event in self._live.referrers(subject, EVENT) if raised_in(event, start, end)
        ]

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        if self._live.get(identity).observation or identity.group_kind == NAMESPACE:
            self._touch(identity)
        return self._histories.get(identity) or self._live.history(identity)

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
        since: Time | None = None,
    ) -> Iterator[Identity]:
        """Of those fetched or recalled so far."""
        held = self._held(kind, namespace, name)
        if changed:
            return (identity for identity in held if _changed(self._histories[identity]))
        present = self._live.identities(kind=kind, namespace=namespace, name=name)
        return iter(dict.fromkeys((*held, *present)))

    def census(self) -> Census:
        """Of what was recalled."""
        versions = [version for history in self._histories.values() for version in history]
        kinds: dict[GroupKind, int] = {}
        for identity in self._held():
            kinds[identity.group_kind] = kinds.get(identity.group_kind, 0) + 1
        census = self._live.census()
        return replace(census, end=self._live.moment, observations=len(versions), kinds=kinds)

    def _rehearsing(self, view: View) -> Self:
        """It has the past that was read so far, and reads no more."""
        stage = self._around(view)
        stage._live, stage._recalls = cast(LiveView, view), False
        return stage

    def _reader(self, cluster: str, kind: GroupKind) -> LookBack | None:
        if not self._recalls:
            return None
        if (cluster, kind) not in self._readers:
            connection = self._live.connection(cluster)
            info = connection.discovery.kinds.get(kind) if connection else None
            reader = LookBack(connection, info, self.secrets) if connection and info else None
            self._readers[cluster, kind] = reader
        return self._readers[cluster, kind]

    def _keep(self, pasts: Iterable[Past]) -> None:
        for past in pasts:
            self._horizons.append(past.horizon)
            for identity, history in past.histories.items():
                # The first that was read stands, so that one answer never mixes two.
                self._histories[identity] = self._histories.get(identity) or history

    def _touch_if_newer(self, current: Observation) -> None:
        if self._at is not None and (last_write_time(current.object) or 0) >= self._at:
            self._touch(current.identity)

    def _touch(self, identity: Identity) -> None:
        wanted = self._recalls and self._horizons and identity not in self._histories
        if wanted and len(self._unasked) < _UNASKED:
            self._unasked.append(identity)
            self.recall([identity])

    def _held(
        self, kind: GroupKind | None = None, namespace: str | None = None, name: str | None = None
    ) -> list[Identity]:
        return [
            identity
            for identity, history in self._histories.items()
            if history and kind in (None, identity.group_kind)
            if namespace in (None, identity.namespace) and name in (None, identity.name)
        ]

    def _then(self, identity: Identity) -> Observation | None:
        history, at = self._histories[identity], self.moment
        seen = bisect_right(history, at, key=lambda version: version.moment)
        version = history[seen - 1] if seen else None
        if version and not version.gone:
            return version
        # A deletion has no time, so the object may well have been there still.
        if version and self._nearest and (version.deadline is None or at <= version.deadline):
            return version
        later = history[seen] if seen < len(history) else None
        return later if later and (later.created or 0) <= at else None

    def _listed_then(self, listing: Listing, held: list[Identity]) -> Listing:
        if self._at is None:
            return listing
        found = [o for o in listing if not self._histories.get(o.identity)]
        found = [o for o in found if (o.created or 0) <= self._at]
        found += filter(None, map(self._then, held))
        return Listing(listing.presence, sorted(found, key=lambda o: o.identity))


def _changed(history: list[Observation]) -> bool:
    return len({(v.uid, v.content_hash) for v in history}) > 1 or any(v.gone for v in history)
