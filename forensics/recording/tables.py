"""Reads a recording's rows back as evidence.

They are scrubbed again, since an earlier release may have stored what this one hides.
"""

import sqlite3
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import orjson

from forensics.evidence.narrowing import Narrowing
from forensics.evidence.observations import (
    Access,
    AuditWrite,
    Cluster,
    Coverage,
    Evidence,
    Gap,
    Observation,
)
from forensics.evidence.secrets import SecretTokens, masked
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.values import Object
from forensics.recording import past, schema
from forensics.recording.codec import Bodies, DamagedRowError, decompress
from forensics.recording.recent import Recent

#: SQL for the incarnations `o` of one identity.
IS_OBJECT = "o.cluster = ? AND o.api_group = ? AND o.kind = ? AND o.namespace = ? AND o.name = ?"
# Decoded objects take several times the room of their JSON, which is what is counted.
_BYTES_KEPT, _FEWEST_KEPT = 3 << 20, 8
_OBSERVATIONS = """
    SELECT v.id, o.cluster, o.api_group, o.kind, o.namespace, o.name, o.uid, o.created,
        v.resource_version, v.generation, v.type, v.source, v.origin, v.timed, v.moment,
        v.managed, v.substance
    FROM objects o JOIN observations v ON v.object = o.id"""


def read_clusters(db: sqlite3.Connection) -> list[Cluster]:
    return [
        Cluster(
            name, uid, (*orjson.loads(contexts),), masked(server), (*orjson.loads(masked(mapped)),)
        )
        for name, uid, contexts, server, mapped in db.execute("SELECT * FROM clusters")
    ]


class Tables:
    def __init__(self, db: sqlite3.Connection, secrets: SecretTokens | None = None) -> None:
        self.db = db
        self._scrubbed = (secrets or SecretTokens()).rescrubbed
        self._bodies = Bodies(db)
        self._objects: Recent[Object] = Recent(_BYTES_KEPT, _FEWEST_KEPT)
        self._origins = dict(db.execute("SELECT id, name FROM origins"))

    def everything(self) -> Iterator[Evidence]:
        """All the evidence, in an order in which it can be added to another recording."""
        yield from read_clusters(self.db)
        yield from self.kinds()
        yield from self.coverage()
        yield from self.gaps()
        yield from past.horizons(self.db)
        yield from self.observations()
        yield from self.writes()

    def kinds(self) -> list[KindInfo]:
        return [
            KindInfo(
                GroupKind(group, kind),
                plural,
                bool(scoped),
                (*short.split(),),
                (*versions.split(),),
            )
            for group, kind, plural, scoped, short, versions in self.db.execute(
                "SELECT * FROM kinds"
            )
        ]

    def coverage(self) -> list[Coverage]:
        rows = self.db.execute("SELECT * FROM coverage ORDER BY start")
        return [
            Coverage(
                cluster,
                GroupKind(group, kind),
                ns,
                Access(access),
                start,
                end,
                Narrowing.from_format_1(selector),
                masked(why),
            )
            for cluster, group, kind, ns, access, start, selector, end, why in rows
        ]

    def gaps(self) -> list[Gap]:
        rows = self.db.execute("SELECT * FROM gaps ORDER BY start")
        return [
            Gap(cluster, GroupKind(group, kind) if kind else None, home, start, end, masked(why))
            for cluster, group, kind, home, start, end, why in rows
        ]

    def observations(self, where: str = "1", *arguments: Any) -> Iterator[Observation]:
        """In stored order. `where` is SQL over the objects `o` and their versions `v`."""
        query = f"{_OBSERVATIONS} WHERE {where} ORDER BY v.id"
        identity, body = None, self._object
        for row in self.db.execute(query, arguments):
            number = row[0]
            uid, created, version, generation = row[6:10]
            event, source, origin, timed, moment, managed, content = row[10:]
            try:
                event, source = schema.TYPES[event], schema.SOURCES[source]
            except (IndexError, TypeError) as error:
                raise DamagedRowError("observations", number) from error
            if identity is None or identity != row[1:6]:
                identity = Identity._make(row[1:6])
            yield Observation(
                identity,
                uid,
                version,
                generation,
                created,
                event,
                source,
                self._origins.get(origin, ""),
                moment if timed == schema.TIMED else None,
                moment,
                bool(managed),
                partial(body, number),
                content,
                recalled_at=moment if timed == schema.RECALLED else None,
            )

    def writes(self, where: str = "1", *arguments: Any) -> Iterator[AuditWrite]:
        """In order of completion. `where` is SQL over the table `writes`."""
        query = f"SELECT id, body FROM writes WHERE {where} ORDER BY completed, audit_id"
        for row, frame in self.db.execute(query, arguments):
            raw = decompress(frame, None, "audit writes", row)
            yield AuditWrite(**orjson.loads(self._scrubbed(raw)))

    def holds_a_secret(self) -> bool:
        """Whether the file itself holds more than is read from it."""
        rows = self.db.execute("SELECT id FROM observations")
        writes = self.db.execute("SELECT id, body FROM writes")
        texts = self.db.execute(
            "SELECT server || ' ' || destinations FROM clusters "
            "UNION SELECT reason FROM gaps UNION SELECT reason FROM coverage"
        )
        bodies = chain(
            (orjson.dumps(text) for (text,) in texts),
            (self._bodies.read(row) for (row,) in rows),
            (decompress(frame, None, "audit writes", row) for row, frame in writes),
        )
        return any(self._scrubbed(raw) != raw for raw in bodies)

    def _object(self, row: int) -> Object:
        if (found := self._objects.get(row)) is None:
            raw = self._bodies.read(row)
            self._objects.keep(row, found := orjson.loads(self._scrubbed(raw)), len(raw))
        return found
