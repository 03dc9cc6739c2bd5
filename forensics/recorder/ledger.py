"""Stores each version once, though lists repeat versions and watches may overlap."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from cachetools import LRUCache

from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube import leases
from forensics.kube.identity import SECRET, GroupKind, Identity
from forensics.kube.resource_versions import number
from forensics.kube.tokens import contains_token
from forensics.recording import resume
from forensics.recording.tables import Tables
from forensics.recording.writer import RecordingWriter
from forensics.sources.cluster.stream import Disappearance
from forensics.sources.cluster.subscription import Subscription


@dataclass(slots=True)
class _LastStored:
    uid: str
    resource_version: str
    #: The watch that delivered it; None for an earlier run's.
    via: Subscription | None
    #: Of a Lease.
    terms: int | None = None


class Ledger:
    def __init__(self, writer: RecordingWriter, origin: str) -> None:
        self._writer, self._origin = writer, origin
        self._held: defaultdict[tuple[str, GroupKind], dict[Identity, _LastStored]] = defaultdict(
            dict
        )
        self._ended: LRUCache[Identity, _LastStored] = LRUCache(2_000)
        self.stored = self.recalled = 0

    @property
    def objects(self) -> int:
        return sum(map(len, self._held.values()))

    def load(self, cluster: str) -> None:
        for identity, uid, version in resume.last_seen(self._writer.db, cluster):
            # Each run has its own key for a Secret's tokens, so it needs its own first version.
            known = "" if identity.group_kind == SECRET else version
            self._shelf(identity)[identity] = _LastStored(uid, known, None)

    def present(self, cluster: str, subscription: Subscription) -> dict[Identity, str]:
        shelf = self._held[cluster, subscription.kind]
        spanned = {i: held.uid for i, held in shelf.items() if subscription.spans(i)}
        if not (subscription.query and spanned):
            return spanned
        tables = Tables(self._writer.db)
        return {
            identity: uid
            for identity, uid in spanned.items()
            if (last := resume.last_version(tables, identity, uid))
            and subscription.selects(last.object)
        }

    def holds(self, identity: Identity) -> bool:
        return identity in self._shelf(identity)

    def last_version(self, identity: Identity, tables: Tables) -> Observation | None:
        held = self._shelf(identity).get(identity)
        return resume.last_version(tables, identity, held.uid) if held else None

    def farewell(self, disappearance: Disappearance, tables: Tables) -> Observation | None:
        """The object's last version, as the sighting of its absence."""
        last = self.last_version(disappearance.identity, tables)
        if last is None or last.uid != disappearance.uid:
            return None
        when = disappearance.time
        seen = replace(last, type=disappearance.type, time=when, moment=when, body=last.object)
        return replace(seen, source=Source.LIST, origin=self._origin)

    def store(self, seen: Observation, via: Subscription | None) -> bool:
        """False if the recording has this version, or a later one, or it renews a Lease."""
        identity, shelf = seen.identity, self._shelf(seen.identity)
        held = shelf.get(identity) or self._ended.get(identity)
        if held and held.uid == seen.uid and self._is_stale(seen, via, held, identity in shelf):
            return False
        terms = _terms(seen)
        renews = (
            terms is not None and held and held.terms == terms and seen.type is EventType.MODIFIED
        )
        added = not renews and self._writer.add(seen)
        self.stored += added
        entry = _LastStored(seen.uid, seen.resource_version, via, terms)
        if seen.gone:
            self._ended[identity] = entry
        if not seen.out_of_sight:
            shelf[identity] = entry
        elif held and held.uid == seen.uid:
            shelf.pop(identity, None)
        return added

    def store_recalled(self, history: list[Observation]) -> list[Observation]:
        """Stores those of one name's versions that no watch delivered, and returns them."""
        if history[0].identity.group_kind == leases.LEASE:
            history = [next(same) for _, same in groupby(history, lambda v: (_terms(v), v.gone))]
        sightings = resume.sightings(Tables(self._writer.db), history)
        seen_at = {(v.uid, v.resource_version): v.moment for v in sightings[::-1] if not v.gone}
        watched = {(v.uid, v.resource_version) for v in sightings if v.source is Source.WATCH}
        new: list[Observation] = []
        by = history[-1].recalled_at or 0
        for version in reversed(history):
            key = version.uid, version.resource_version
            by = min(by, seen_at.get(key, by))
            if key not in watched and (version.source is Source.WATCH or key not in seen_at):
                new.append(replace(version, recalled_at=by))
            elif (
                version.identity.group_kind == SECRET and new and new[-1].type is EventType.MODIFIED
            ):
                # Tokens under an earlier run's key cannot be compared with the next version's.
                new.append(replace(version, source=Source.LIST, type=EventType.ADDED))
        added = [version for version in reversed(new) if self._writer.add(version)]
        self.recalled += len(added)
        return added

    def _is_stale(
        self, seen: Observation, via: Subscription | None, held: _LastStored, present: bool
    ) -> bool:
        new, old = seen.resource_version, held.resource_version
        if seen.source is Source.LIST and seen.type is not EventType.ADDED:
            return False
        if new == old and present and not seen.gone:
            # Tokens may also stand inside other kinds, which then need that first version too.
            return held.via is not None or not contains_token(
                self._writer.secrets.scrub(seen.object)
            )
        # One watch is always in order, even where a restored cluster's versions go back.
        overlapping = held.via is not None and held.via != via
        if not overlapping or (last := number(old)) is None:
            return False
        return (own := number(new)) is not None and own <= last

    def _shelf(self, identity: Identity) -> dict[Identity, _LastStored]:
        return self._held[identity.cluster, identity.group_kind]


def _terms(seen: Observation) -> int | None:
    return leases.terms(seen.object) if seen.identity.group_kind == leases.LEASE else None
