"""A recording as a view of the evidence."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from cachetools import LRUCache

from forensics.evidence.history import assemble
from forensics.evidence.observations import (
    Access,
    AuditWrite,
    Cluster,
    Coverage,
    EventType,
    Gap,
    Observation,
)
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Census, Listing, Lookup, Presence
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.references import references
from forensics.kube.times import Time
from forensics.recording import index, schema
from forensics.recording.clocks import Clocks
from forensics.recording.tables import Tables, read_clusters

_IDENTITY = "o.cluster, o.api_group, o.kind, o.namespace, o.name"
_IS_OBJECT = "o.cluster = ? AND o.api_group = ? AND o.kind = ? AND o.namespace = ? AND o.name = ?"
_IS_TARGET = "cluster = ? AND api_group = ? AND resource = ? AND namespace = ? AND name = ?"


class _Snapshot:
    """What all moments of one recording share."""

    def __init__(self, db: sqlite3.Connection, known: Iterable[KindInfo]) -> None:
        self.db, self.tables, self._known = db, Tables(db), list(known)
        self.histories: LRUCache[Identity, list[Observation]] = LRUCache(
            20_000, lambda rows: min(len(rows) + 1, 20_000)
        )
        self.writes: LRUCache[Identity, list[AuditWrite]] = LRUCache(
            10_000, lambda rows: min(len(rows) + 1, 10_000)
        )
        self.clocks: dict[str, Clocks] = {}

    @cached_property
    def clusters(self) -> list[Cluster]:
        return read_clusters(self.db)

    @cached_property
    def gaps(self) -> list[Gap]:
        return self.tables.gaps()

    @cached_property
    def coverage(self) -> list[Coverage]:
        return self.tables.coverage()

    @cached_property
    def coverage_by_kind(self) -> dict[GroupKind, list[Coverage]]:
        spans: dict[GroupKind, list[Coverage]] = {}
        for span in self.coverage:
            spans.setdefault(span.kind, []).append(span)
        return spans

    @cached_property
    def kinds(self) -> Kinds:
        given = Kinds(self._known)
        guessed = [KindInfo.guess(kind) for kind in self.census.kinds if kind not in given]
        stored = [info for info in self.tables.kinds() if info.versions or info.kind not in given]
        return Kinds([*self._known, *guessed, *stored])

    @cached_property
    def census(self) -> Census:
        tally = self.db.execute("SELECT * FROM tally").fetchall()
        audit = self.db.execute("SELECT count(*), min(completed), max(completed) FROM writes")
        writes, *logged = audit.fetchone()
        times = [moment for row in tally if row[1] for moment in row[4:]]
        times += [moment for span in self.coverage for moment in (span.start, span.end)]
        sources: dict[str, int] = {}
        for source, _, _, count, *_ in tally:
            name = schema.SOURCES[source].value
            sources[name] = sources.get(name, 0) + count
        if writes and not (sources.keys() & {"watch", "list"} and times):
            times += logged
        population = self.db.execute("SELECT * FROM population WHERE count > 0")
        return Census(
            start=min(times, default=None),
            end=max(times, default=None),
            observations=sum(sources.values()),
            sources=sources,
            kinds={GroupKind(group, kind): count for group, kind, count in population},
            audit_writes=writes,
            untimed=sum(row[3] for row in tally if not row[1]),
            without_managed_fields=sum(row[3] for row in tally if not row[2]),
        )


class RecordingView:
    """Implements `View`. It caches, so make a new one to see rows that were added since."""

    live = False
    default_namespace = None

    def __init__(
        self,
        db: sqlite3.Connection,
        known_kinds: Iterable[KindInfo] = (),
        secrets: SecretTokens | None = None,
    ) -> None:
        self.secrets = secrets or SecretTokens()
        self._all = _Snapshot(db, known_kinds)
        self._at: Time | None = None
        self._nearest = False

    @property
    def tables(self) -> Tables:
        return self._all.tables

    @property
    def moment(self) -> Time | None:
        return self.census().end if self._at is None else self._at

    @property
    def kinds(self) -> Kinds:
        return self._all.kinds

    def clusters(self) -> Sequence[Cluster]:
        return self._all.clusters

    def coverage(self) -> Sequence[Coverage]:
        return self._all.coverage

    def gaps(self) -> Sequence[Gap]:
        return self._all.gaps

    def census(self) -> Census:
        return self._all.census

    def at(self, moment: Time | None, *, nearest: bool = False) -> "RecordingView":
        view = object.__new__(RecordingView)
        view.secrets, view._all, view._at, view._nearest = self.secrets, self._all, moment, nearest
        return view

    def get(self, identity: Identity) -> Lookup:
        history, at = self.history(identity), self._at
        seen = len(history) if at is None else bisect_right(history, at, key=lambda v: v.moment)
        version = history[seen - 1] if seen else None
        if at is not None and seen < len(history) and (version is None or version.gone):
            later = history[seen]
            existed = later.created is None or later.created <= at
            if self._nearest and (existed or later.moment - at < STREAM_SKEW):
                version = later
        if version is None:
            access = self._access(identity.group_kind, identity.cluster, identity.namespace)
            return Lookup(Presence.ABSENT if access is Presence.FOUND else access)
        if version.type is EventType.LEFT:
            return Lookup(Presence.NOT_RECORDED)
        return Lookup(Presence.ABSENT) if version.gone else Lookup(Presence.FOUND, version)

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        named = self.identities(kind=kind, namespace=namespace, name=name)
        found = self._present(i for i in named if cluster in (None, i.cluster))
        return Listing(self._access(kind, cluster, namespace), found)

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        target = identity.kind, identity.namespace, identity.name
        rows = self._all.db.execute(
            f"SELECT DISTINCT {_IDENTITY} FROM links CROSS JOIN objects o ON o.id = links.object "
            "WHERE target = ? AND o.api_group = ? AND o.kind = ?",
            (index.link_target(*target), *kind),
        )
        named = [Identity._make(row) for row in sorted(rows)]
        found = self._present(i for i in named if anywhere or i.cluster == identity.cluster)
        where = (None, None) if anywhere else (identity.cluster, identity.namespace)
        # The index has what an object ever named. An Event's subject never changes.
        still = [o for o in found if kind == EVENT or target in references(o.object)]
        return Listing(self._access(kind, *where), still)

    def history(self, identity: Identity) -> Sequence[Observation]:
        history = self._all.histories.get(identity)
        if history is None:
            stored = list(self.tables.observations(_IS_OBJECT, *identity))
            writes = self.writes(identity)
            offset = (self.clock_offset(identity.cluster) or 0) if writes else 0
            history = assemble(stored, writes, offset)
            self._all.histories[identity] = history
        return history

    def writes(self, identity: Identity) -> Sequence[AuditWrite]:
        if not self.census().audit_writes:
            return ()
        writes = self._all.writes.get(identity)
        if writes is None:
            writes = self._logged(identity)
            skew = self._clocks(identity.cluster).log_skew if writes else 0
            for write in writes:
                write.received, write.completed = write.received - skew, write.completed - skew
            self._all.writes[identity] = writes
        return writes

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
    ) -> Iterator[Identity]:
        wanted = dict(zip(("api_group", "kind"), kind or (), strict=False))
        wanted |= {k: v for k, v in (("namespace", namespace), ("name", name)) if v is not None}
        where = " AND ".join(f"o.{column} = ?" for column in wanted) or "1"
        query = f"SELECT {_IDENTITY} FROM objects o WHERE {where} GROUP BY {_IDENTITY}"
        if changed:
            deleted = schema.TYPES.index(EventType.DELETED)
            query += f""" HAVING count(*) > 1 OR max((
                SELECT min(substance) != max(substance) OR max(type) >= {deleted}
                    OR min(generation) != max(generation) AND max(source) > 0
                FROM observations WHERE object = o.id))"""
            # Objects that appeared together are explained together, while their bodies are cached.
            query += " ORDER BY min(o.id)"
        return map(Identity._make, self._all.db.execute(query, tuple(wanted.values())))

    def audited(self) -> Iterator[Identity]:
        rows = self._all.db.execute(
            "SELECT DISTINCT cluster, api_group, resource, namespace, name FROM writes "
            "WHERE name != '' ORDER BY 1, 2, 3, 4, 5"
        )
        for cluster, group, resource, namespace, name in rows:
            info = self.kinds.by_resource(group, resource)
            yield Identity(cluster, group, info.kind.kind if info else resource, namespace, name)

    def clock_offset(self, cluster: str) -> int | None:
        return self._clocks(cluster).recorder_offset

    def _clocks(self, cluster: str) -> Clocks:
        if cluster not in self._all.clocks:
            self._all.clocks[cluster] = Clocks(self.tables, cluster, self._logged)
        return self._all.clocks[cluster]

    def _logged(self, identity: Identity) -> list[AuditWrite]:
        cluster, group, kind, namespace, name = identity
        known = identity.group_kind in self.kinds
        resource = self.kinds.info(identity.group_kind).plural if known else kind
        return list(self.tables.writes(_IS_TARGET, cluster, group, resource, namespace, name))

    def _present(self, identities: Iterable[Identity]) -> list[Observation]:
        return [found for i in list(identities) if (found := self.get(i).observation)]

    def _access(self, kind: GroupKind, cluster: str | None, namespace: str | None) -> Presence:
        """FOUND if everything there was being followed at this moment."""
        spans, moment = self._all.coverage_by_kind.get(kind), self.moment
        if not spans or moment is None:
            return Presence.NOT_RECORDED
        answers = set()
        for name in [cluster] if cluster else [c.name for c in self.clusters()]:
            current = {
                span.access
                for span in spans
                if span.cluster == name
                and span.namespace in ("", namespace)
                and not span.selector
                and span.start <= moment <= span.end + STREAM_SKEW
            }
            if current & {Access.WATCHED, Access.NOT_SERVED}:
                continue
            answers.add(
                Presence.FORBIDDEN if Access.FORBIDDEN in current else Presence.NOT_RECORDED
            )
        return min(answers, default=Presence.FOUND)
