"""Each object's versions and audit writes, read no further back than they are asked for."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from forensics.evidence.history import assemble
from forensics.evidence.observations import AuditWrite, Observation
from forensics.evidence.timing import LONGEST_REQUEST
from forensics.evidence.view import Census
from forensics.kube.identity import EVENT, Identity
from forensics.kube.kinds import Kinds
from forensics.kube.times import SECOND, Time
from forensics.recording import index
from forensics.recording.clocks import Clocks
from forensics.recording.tables import IS_OBJECT, Tables, read_clusters

_Row = TypeVar("_Row")

# Rows read from before the moment asked for: a sync that is running then began among them.
_LEAD_IN = 24
_IS_TARGET = "cluster = ? AND api_group = ? AND resource = ? AND namespace = ? AND name = ?"


class _Tail(NamedTuple, Generic[_Row]):
    """Complete from `since` on; None is from the start."""

    since: Time | None
    rows: list[_Row]

    def has(self, since: Time | None) -> bool:
        return self.since is None or (since is not None and self.since <= since)


def _cache() -> LRUCache[Identity, _Tail[Any]]:
    # A few long histories fit together, since explaining one reads its parents' too.
    return LRUCache(20_000, lambda tail: min(len(tail.rows), 2_000) + 1)


class Histories:
    def __init__(self, tables: Tables, census: Census, kinds: Kinds) -> None:
        self._tables, self._census, self._kinds = tables, census, kinds
        self._versions: LRUCache[Identity, _Tail[Observation]] = _cache()
        self._writes: LRUCache[Identity, _Tail[AuditWrite]] = _cache()
        self._events: LRUCache[Identity, _Tail[tuple[Time, Identity]]] = _cache()
        self._clocks: dict[str, Clocks] = {}

    def clocks(self, cluster: str) -> Clocks:
        if cluster not in self._clocks:
            self._clocks[cluster] = Clocks(self._tables, cluster, self._logged)
        return self._clocks[cluster]

    def stored_before(self, moment: Time | None) -> Time | None:
        """A stored time that is below that of every row read as `moment` or later, if one is."""
        return None if moment is None or self._census.untimed else moment - self.clock_margin

    @cached_property
    def clock_margin(self) -> int:
        """How far a stored time may be from the one that it is read as."""
        clusters = read_clusters(self._tables.db) if self._census.audit_writes else ()
        clocks = (self.clocks(cluster.name) for cluster in clusters)
        return max((abs(c.recorder_offset or 0) + abs(c.log_skew) for c in clocks), default=0)

    def versions(self, identity: Identity, since: Time | None = None) -> list[Observation]:
        tail = self._versions.get(identity)
        if tail is None or not tail.has(since):
            tail = self._versions[identity] = self._read(identity, self._wider(tail, since))
        return tail.rows

    def writes(self, identity: Identity, since: Time | None = None) -> list[AuditWrite]:
        if not self._census.audit_writes:
            return []
        tail = self._writes.get(identity)
        if tail is None or not tail.has(since):
            floor = self.stored_before(since := self._wider(tail, since))
            writes = self._logged(identity, None if floor is None else floor - LONGEST_REQUEST)
            skew = self.clocks(identity.cluster).log_skew if writes else 0
            for write in writes:
                write.received, write.completed = write.received - skew, write.completed - skew
            tail = self._writes[identity] = _Tail(None if floor is None else since, writes)
        return tail.rows

    def events(self, subject: Identity, start: Time, end: Time) -> list[Identity]:
        """The Events about an object that may have a version in a span."""
        tail, margin = self._events.get(subject), self.clock_margin
        if tail is None or not tail.has(start):
            since = self._wider(tail, start)
            rows = self._tables.db.execute(
                "SELECT v.moment, o.namespace, o.name FROM links "
                "CROSS JOIN observations v ON v.object = links.object AND v.moment >= ? "
                "CROSS JOIN objects o ON o.id = v.object "
                "WHERE target = ? AND o.cluster = ? AND o.api_group = ? AND o.kind = ? ORDER BY 1",
                ((since or 0) - margin, index.link_target(*subject[2:]), subject.cluster, *EVENT),
            )
            seen = [(moment, subject.sibling(EVENT, name, home)) for moment, home, name in rows]
            tail = self._events[subject] = _Tail(since, seen)
        low = bisect_left(tail.rows, start - margin, key=lambda row: row[0])
        high = bisect_right(tail.rows, end + margin, key=lambda row: row[0])
        return sorted({identity for _, identity in tail.rows[low:high]})

    def states(self, identity: Identity, before: Time) -> Sequence[Observation]:
        earlier = (
            "FROM objects o CROSS JOIN observations w ON w.object = o.id "
            f"WHERE {IS_OBJECT} AND w.moment < ?"
        )
        arguments = *identity, before + self.clock_margin
        hashes = self._tables.db.execute(f"SELECT DISTINCT w.substance {earlier}", arguments)
        # A long history mostly swings between a few contents, which its end has too.
        recent = {v.content_hash: v for v in self.versions(identity, self._census.end)}
        known = [recent.get(content) for (content,) in hashes]
        if all(known):
            return list(filter(None, known))
        latest = f"v.id IN (SELECT max(w.id) {earlier} GROUP BY w.substance)"
        return list(self._tables.observations(latest, *arguments))

    def _wider(self, tail: _Tail[Any] | None, since: Time | None) -> Time | None:
        """Each reading reaches well beyond the last, so that a walk into the past needs few."""
        if tail is None or tail.since is None or since is None:
            return since
        return since - 3 * max((self._census.end or since) - since, SECOND)

    def _read(self, identity: Identity, since: Time | None) -> _Tail[Observation]:
        floor, where = self._floor(identity, since), f"{IS_OBJECT} AND v.moment >= ?"
        stored = list(self._tables.observations(where, *identity, floor or -(2**63)))
        writes = self.writes(identity, floor)
        offset = (self.clocks(identity.cluster).recorder_offset or 0) if writes else 0
        return _Tail(None if floor is None else since, assemble(stored, writes, offset))

    def _floor(self, identity: Identity, since: Time | None) -> Time | None:
        if (before := self.stored_before(since)) is None:
            return None
        floor: Time | None = self._tables.db.execute(
            "SELECT max((SELECT moment FROM observations WHERE object = o.id AND moment < ? "
            f"ORDER BY moment DESC LIMIT 1 OFFSET ?)) FROM objects o WHERE {IS_OBJECT}",
            (before, _LEAD_IN, *identity),
        ).fetchone()[0]
        return None if floor is None else floor - self.clock_margin

    def _logged(
        self, identity: Identity, start: Time | None = None, end: Time | None = None
    ) -> list[AuditWrite]:
        cluster, group, kind, namespace, name = identity
        known = identity.group_kind in self._kinds
        resource = self._kinds.info(identity.group_kind).plural if known else kind
        where = (
            f"{_IS_TARGET} AND completed BETWEEN coalesce(?, completed) AND coalesce(?, completed)"
        )
        return list(
            self._tables.writes(where, cluster, group, resource, namespace, name, start, end)
        )
