"""A recording as a view of the evidence."""

import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from cachetools import LRUCache

from forensics.evidence.filling import remaining
from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import (
    Access,
    AuditWrite,
    Cluster,
    Coverage,
    EventType,
    Gap,
    Observation,
    Source,
)
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Census, Listing, Lookup, Presence
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.references import references
from forensics.kube.times import Time
from forensics.recording import index, past, schema
from forensics.recording.histories import Histories
from forensics.recording.reach import Reach, undated
from forensics.recording.tables import IS_OBJECT, Tables, read_clusters

_IDENTITY = "o.cluster, o.api_group, o.kind, o.namespace, o.name"
# Among more objects than this, those that are long gone are sifted out before any is read.
_MANY = 16


class _Snapshot:
    """What all moments of one recording share."""

    def __init__(
        self, db: sqlite3.Connection, known: Iterable[KindInfo], secrets: SecretTokens
    ) -> None:
        self.db, self.tables, self._known = db, Tables(db, secrets), list(known)
        self.referrers: LRUCache[tuple[Identity, GroupKind], list[Identity]] = LRUCache(2_000)
        self.references: LRUCache[Observation, set[tuple[str, str, str]]] = LRUCache(64)

    @cached_property
    def histories(self) -> Histories:
        return Histories(self.tables, self.census, self.kinds)

    @cached_property
    def clusters(self) -> list[Cluster]:
        return read_clusters(self.db)

    @cached_property
    def gaps(self) -> list[Gap]:
        return remaining(self.tables.gaps(), self.coverage, self.horizons)

    @cached_property
    def horizons(self) -> list[Horizon]:
        return past.horizons(self.db)

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.horizons)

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
        times = [moment for row in tally if row[1] == schema.TIMED for moment in row[4:]]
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
            recalled=sum(row[3] for row in tally if row[1] == schema.RECALLED),
            first_recalled=min((h.first for h in self.horizons if h.first), default=None),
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
        self._all = _Snapshot(db, known_kinds, self.secrets)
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

    def horizons(self) -> Sequence[Horizon]:
        return self._all.horizons

    def prefetch(self, *questions: Callable[["RecordingView"], object]) -> None:
        """It has all that it will ever have."""

    def recall(self, identities: Iterable[Identity], asked: Collection[Identity] = ()) -> None:
        """Likewise."""

    def recall_kinds(
        self, kinds: Iterable[GroupKind], namespace: str | None = None, name: str = ""
    ) -> None:
        """Likewise."""

    def gaps(self) -> Sequence[Gap]:
        return self._all.gaps

    def census(self) -> Census:
        return self._all.census

    def at(self, moment: Time | None, *, nearest: bool = False) -> "RecordingView":
        view = object.__new__(RecordingView)
        view.secrets, view._all, view._at, view._nearest = self.secrets, self._all, moment, nearest
        return view

    def get(self, identity: Identity) -> Lookup:
        version = self._version(identity)
        if version and not self._nearest and (doubt := undated(version, self._at)):
            return doubt
        gap = None if self._nearest or not self._all.gaps else self._gap_over(identity, version)
        if version is None:
            access = self._access(identity.group_kind, identity.cluster, identity.namespace)
            found = Lookup.unseen(identity, Presence.ABSENT if access is Presence.FOUND else access)
        elif version.type is EventType.LEFT:
            found = Lookup.unseen(identity, Presence.NOT_RECORDED)
        else:
            found = Lookup(Presence.ABSENT) if version.gone else Lookup(Presence.FOUND, version)
        return found.behind(identity, gap) if gap else found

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
        target, cache = identity[2:], self._all.referrers
        if (named := cache.get((identity, kind))) is None:
            rows = self._all.db.execute(
                f"SELECT DISTINCT {_IDENTITY} FROM links CROSS JOIN objects o "
                "ON o.id = links.object WHERE target = ? AND o.api_group = ? AND o.kind = ?",
                (index.link_target(*target), *kind),
            )
            named = cache[identity, kind] = [Identity._make(row) for row in sorted(rows)]
        found = self._present(i for i in named if anywhere or i.cluster == identity.cluster)
        where = (None, None) if anywhere else (identity.cluster, identity.namespace)
        # The index has what an object ever named. An Event's subject never changes.
        still = [o for o in found if kind == EVENT or target in self._references(o)]
        return Listing(self._access(kind, *where), still)

    def events(self, subject: Identity, start: Time, end: Time) -> Sequence[Observation]:
        raised = (
            (v for v in self.history(event, start) if start <= v.moment <= end and not v.gone)
            for event in self._all.histories.events(subject, start, end)
        )
        found = [first for versions in raised if (first := next(versions, None))]
        known = {event.identity for event in found}
        listed = self._all.reach.events(self._all.histories, subject, start, end)
        return [*(event for event in listed if event.identity not in known), *found]

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        return self._all.histories.versions(identity, since)

    def states(self, identity: Identity, before: Time) -> Sequence[Observation]:
        return self._all.histories.states(identity, before)

    def writes(self, identity: Identity, since: Time | None = None) -> Sequence[AuditWrite]:
        return self._all.histories.writes(identity, since)

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
        since: Time | None = None,
    ) -> Iterator[Identity]:
        wanted = dict(zip(("api_group", "kind"), kind or (), strict=False))
        wanted |= {k: v for k, v in (("namespace", namespace), ("name", name)) if v is not None}
        where = [f"o.{column} = :{column}" for column in wanted]
        if (floor := self._all.histories.stored_before(since)) is not None:
            where.append(
                "(o.kind, o.name, o.namespace) IN (SELECT kind, name, namespace FROM objects p "
                "WHERE EXISTS (SELECT 1 FROM observations "
                "WHERE object = p.id AND moment >= :since))"
            )
        query = f"SELECT {_IDENTITY} FROM objects o WHERE {' AND '.join(where) or 1}"
        query += f" GROUP BY {_IDENTITY}"
        if changed:
            query += f""" HAVING count(*) > 1 OR max((
                SELECT min(substance) != max(substance) OR max(type) >= {schema.GONE[0]}
                    OR min(generation) != max(generation) AND max(source) > 0
                FROM observations WHERE object = o.id))"""
            # Objects that appeared together are explained together, while their bodies are cached.
            query += " ORDER BY min(o.id)"
        rows = self._all.db.execute(query, {**wanted, "since": floor})
        # A caller may keep them all, so each word is held once.
        words: dict[str, str] = {}
        return (Identity._make(map(words.setdefault, row, row)) for row in rows)

    def audited(self, since: Time | None = None) -> Iterator[Identity]:
        rows = self._all.db.execute(
            "SELECT DISTINCT cluster, api_group, resource, namespace, name FROM writes "
            "WHERE name != '' AND completed >= coalesce(?, completed) ORDER BY 1, 2, 3, 4, 5",
            (self._all.histories.stored_before(since),),
        )
        for cluster, group, resource, namespace, name in rows:
            info = self.kinds.by_resource(group, resource)
            yield Identity(cluster, group, info.kind.kind if info else resource, namespace, name)

    def clock_offset(self, cluster: str) -> int | None:
        return self._all.histories.clocks(cluster).recorder_offset

    def _version(self, identity: Identity) -> Observation | None:
        history, at = self._all.histories.versions(identity, self.moment), self._at
        seen = len(history) if at is None else bisect_right(history, at, key=lambda v: v.moment)
        version = history[seen - 1] if seen else None
        if self._nearest and at is not None and seen < len(history):
            later = history[seen]
            existed = later.created is None or later.created <= at
            if (version is None or version.gone) and (existed or later.moment - at < STREAM_SKEW):
                return later
        if version is None and at is not None and history and self._all.reach.stood(history[0], at):
            return history[0]
        return version

    def _gap_over(self, identity: Identity, version: Observation | None) -> Gap | None:
        """The gap that this moment is in, unless the object has been seen since it began."""
        moment = self.moment or 0
        dumped = version is not None and version.source is Source.DUMP
        for gap in self._all.gaps:
            inside = gap.start < moment < gap.end or (moment == gap.end and not dumped)
            if inside and gap.hides(identity) and (version is None or version.moment <= gap.start):
                return gap
        return None

    def _references(self, version: Observation) -> set[tuple[str, str, str]]:
        if (found := self._all.references.get(version)) is None:
            found = self._all.references[version] = references(version.object)
        return found

    def _present(self, identities: Iterable[Identity]) -> list[Observation]:
        named = list(identities)
        if len(named) > _MANY and (floor := self._all.histories.stored_before(self.moment)):
            named = [identity for identity in named if not self._gone_before(identity, floor)]
        return [found for identity in named if (found := self.get(identity).last_seen)]

    def _gone_before(self, identity: Identity, moment: Time) -> bool:
        (gone,) = self._all.db.execute(
            f"SELECT min((SELECT type IN {schema.GONE} AND moment < ? FROM observations "
            f"WHERE object = o.id ORDER BY moment DESC LIMIT 1)) FROM objects o WHERE {IS_OBJECT}",
            (moment, *identity),
        ).fetchone()
        return bool(gone)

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
                and not span.narrowing
                and span.start <= moment <= span.end + STREAM_SKEW
            }
            recalled = self._all.reach.covers(name, kind, namespace, moment)
            if recalled or current & {Access.WATCHED, Access.NOT_SERVED}:
                continue
            answers.add(
                Presence.FORBIDDEN if Access.FORBIDDEN in current else Presence.NOT_RECORDED
            )
        return min(answers, default=Presence.FOUND)
