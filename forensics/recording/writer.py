"""Adds evidence to a recording. Every Secret value becomes a token here."""

import sqlite3
from dataclasses import dataclass, replace

import orjson
from cachetools import LRUCache

from forensics.evidence.content import content_hash, digest
from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import (
    AuditWrite,
    Cluster,
    Coverage,
    EventType,
    Evidence,
    Gap,
    Observation,
    Source,
)
from forensics.evidence.secrets import SecretTokens, masked
from forensics.kube.identity import SECRET
from forensics.kube.kinds import KindInfo
from forensics.kube.references import references
from forensics.kube.tokens import PREFIX, without_tokens
from forensics.kube.values import compact
from forensics.recording import index, past, schema
from forensics.recording.codec import Anchors, compressor
from forensics.recording.tables import read_clusters

# No body takes more than this many steps to decode.
_LONGEST_CHAIN = 64
_TIPS_KEPT = 48 << 20
_SOURCE = {source: number for number, source in enumerate(schema.SOURCES)}
_TYPE = {event: number for number, event in enumerate(schema.TYPES)}


@dataclass(slots=True)
class _Tip:
    """An object's latest row, against which its next one is compressed."""

    row: int
    raw: bytes
    depth: int
    references: set[tuple[str, str, str]]


class RecordingWriter:
    def __init__(self, db: sqlite3.Connection, secrets: SecretTokens | None = None) -> None:
        self.db = db
        self.secrets = secrets or SecretTokens()
        self._plain = compressor()
        self._origins: dict[str, int] = {}
        self._clusters: set[str] = set()
        self.forget()

    def forget(self) -> None:
        """Drops what it remembers of stored rows. Call it after removing any."""
        self._objects: LRUCache[tuple[object, ...], int] = LRUCache(50_000)
        self._tips: LRUCache[int, _Tip] = LRUCache(
            _TIPS_KEPT, lambda tip: min(len(tip.raw) + 1024, _TIPS_KEPT)
        )
        self._anchors = Anchors()

    def commit(self) -> None:
        self.db.execute("COMMIT")
        self.db.execute("BEGIN IMMEDIATE")

    def add(self, evidence: Evidence) -> bool:
        """Stores one piece. False means an observation or audit write that was already there."""
        match evidence:
            case Observation():
                return self._observation(evidence)
            case AuditWrite():
                return self._write(evidence)
            case Coverage():
                self._coverage(evidence)
            case Gap():
                self._gap(evidence)
            case Horizon():
                self._know_cluster(evidence.cluster)
                past.add_horizon(self.db, replace(evidence, cause=masked(evidence.cause)))
            case Cluster():
                self.join(evidence)
            case KindInfo():
                self._kind(evidence)
        return True

    def join(self, cluster: Cluster) -> Cluster:
        """Stores a cluster or merges it with the one it is. Use the result's name from then on."""
        known = read_clusters(self.db)
        twin = next((c for c in known if cluster.uid and c.uid == cluster.uid), None) or next(
            (
                c
                for c in known
                if cluster.name in (c.name, *c.contexts) and not (c.uid and cluster.uid)
            ),
            None,
        )
        if twin:
            cluster = Cluster(
                twin.name,
                twin.uid or cluster.uid,
                tuple(dict.fromkeys((*cluster.contexts, *twin.contexts))),
                cluster.server or twin.server,
                tuple(dict.fromkeys((*twin.destinations, *cluster.destinations))),
            )
        elif any(c.name == cluster.name for c in known):
            cluster = replace(cluster, name=f"{cluster.name}-{cluster.uid[:8]}")
        self.db.execute(
            "INSERT OR REPLACE INTO clusters VALUES (?, ?, ?, ?, ?)",
            (
                cluster.name,
                cluster.uid,
                orjson.dumps(cluster.contexts).decode(),
                masked(cluster.server),
                masked(orjson.dumps(cluster.destinations).decode()),
            ),
        )
        return cluster

    def _observation(self, seen: Observation) -> bool:
        obj = seen.object
        raw = self.secrets.scrubbed_json(obj)
        if raw != orjson.dumps(obj):
            obj = orjson.loads(raw)
        owner = self._object(seen)
        tip = self._tips.get(owner)
        kind = seen.identity.group_kind
        base: int | None
        if tip and tip.depth < _LONGEST_CHAIN:
            base, depth, frame = tip.row, tip.depth + 1, compressor(tip.raw).compress(raw)
        else:
            base, frame = self._anchors.encode(kind, raw)
            depth = int(base is not None)
        key = owner, seen.resource_version, _variant(seen, raw)
        when = schema.UNTIMED if seen.time is None else schema.TIMED, seen.moment
        if seen.recalled and seen.recalled_at is not None:
            past.make_room(self.db)
            when = schema.RECALLED, seen.recalled_at
        cursor = self.db.execute(
            "INSERT OR IGNORE INTO observations VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?,?)",
            (
                *key,
                seen.generation,
                _TYPE[seen.type],
                _SOURCE[seen.source],
                self._origin(seen.origin),
                *when,
                seen.has_managed_fields,
                content_hash(obj),
                base,
                frame,
            ),
        )
        if not cursor.rowcount or cursor.lastrowid is None:
            self._seen_again(seen, key)
            return False
        named = references(obj)
        if fresh := named - tip.references if tip else named:
            index.add_links(self.db, owner, fresh)
        self._tips[owner] = _Tip(cursor.lastrowid, compact(raw), depth, named)
        if base is None:
            self._anchors.set(kind, cursor.lastrowid, raw)
        return True

    def _seen_again(self, seen: Observation, key: tuple[int, str, int]) -> None:
        """Keeps the first sighting, so that the order of imports does not matter."""
        where = "WHERE object = ? AND resource_version = ? AND variant = ?"
        if seen.time is not None:
            self.db.execute(
                f"UPDATE observations SET moment = ? {where} AND moment > ?",
                (seen.time, *key, seen.time),
            )
        if seen.type is EventType.MODIFIED:
            self.db.execute(
                f"UPDATE observations SET type = ? {where}", (_TYPE[EventType.MODIFIED], *key)
            )

    def _object(self, seen: Observation) -> int:
        key = (*seen.identity, seen.uid, seen.created)
        if (row := self._objects.get(key)) is None:
            found = self.db.execute(
                "SELECT id FROM objects WHERE cluster = ? AND api_group = ? AND kind = ? "
                "AND namespace = ? AND name = ? AND uid = ? AND created IS ?",
                key,
            ).fetchone()
            if not found:
                self._know_cluster(seen.identity.cluster)
                insert = "INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
                found = (self.db.execute(insert, key).lastrowid,)
            row = found[0]
            self._objects[key] = row
        return row

    def _know_cluster(self, name: str) -> None:
        if name not in self._clusters:
            self.db.execute(
                "INSERT OR IGNORE INTO clusters VALUES (?, '', '[]', '', '[]')", (name,)
            )
            self._clusters.add(name)

    def _origin(self, name: str) -> int:
        if name not in self._origins:
            self.db.execute("INSERT OR IGNORE INTO origins VALUES (NULL, ?)", (name,))
            found = self.db.execute("SELECT id FROM origins WHERE name = ?", (name,))
            self._origins[name] = found.fetchone()[0]
        return self._origins[name]

    def _write(self, write: AuditWrite) -> bool:
        if (write.group, write.resource) == ("", "secrets"):
            write = replace(
                write,
                request=self.secrets.scrub_request(write.request),
                partial_response=self.secrets.scrub_request(write.partial_response),
            )
        self._know_cluster(write.cluster)
        key = write.cluster, write.group, write.resource, write.namespace, write.name
        fields = {name: getattr(write, name) for name in AuditWrite.__slots__}
        detail = (write.request is not None) + 2 * bool(write.resource_version or write.uid)
        frame = self._plain.compress(self.secrets.scrubbed_json(fields))
        cursor = self.db.execute(
            "INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET detail = excluded.detail, body = excluded.body WHERE excluded.detail > detail",
            (*key, write.audit_id, write.completed, detail, frame),
        )
        return bool(cursor.rowcount)

    def _coverage(self, span: Coverage) -> None:
        self._know_cluster(span.cluster)
        where = span.cluster, *span.kind, span.namespace
        self.db.execute(
            "INSERT INTO coverage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET end = max(end, excluded.end)",
            (
                *where,
                span.access.value,
                span.start,
                str(span.narrowing),
                span.end,
                masked(span.reason),
            ),
        )

    def _gap(self, gap: Gap) -> None:
        self._know_cluster(gap.cluster)
        self.db.execute(
            "INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET end = max(end, excluded.end)",
            (
                gap.cluster,
                *(gap.kind or ("", "")),
                gap.namespace,
                gap.start,
                gap.end,
                masked(gap.reason),
            ),
        )

    def _kind(self, info: KindInfo) -> None:
        """What discovery said replaces what an audit log implied, never the reverse."""
        names = " ".join(info.short_names), " ".join(info.versions)
        self.db.execute(
            f"INSERT OR {'REPLACE' if info.versions else 'IGNORE'} INTO kinds VALUES (?,?,?,?,?,?)",
            (*info.kind, info.plural, info.namespaced, *names),
        )


def _variant(seen: Observation, raw: bytes) -> int:
    """Tells apart the sightings of one resourceVersion that are each worth keeping."""
    if not seen.resource_version:
        return digest(without_tokens(raw, seen.origin) + seen.type.encode())
    if seen.source is Source.LIST and (
        seen.identity.group_kind == SECRET or PREFIX.encode() in raw
    ):
        return digest(f"{seen.origin}/{seen.type}".encode())
    ending = max(_TYPE[seen.type] - _TYPE[EventType.MODIFIED], 0)
    return (
        ending << 4 | _SOURCE[seen.source] << 2 | seen.has_managed_fields << 1 | (seen.time is None)
    )
