"""What a recording last knew of each object, for a recorder that carries it on."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube.identity import Identity
from forensics.recording import schema
from forensics.recording.tables import Tables

_ENDINGS = tuple(map(schema.TYPES.index, (EventType.DELETED, EventType.VANISHED)))
_STREAMED = tuple(map(schema.SOURCES.index, (Source.WATCH, Source.LIST)))


class LastSeen(NamedTuple):
    identity: Identity
    uid: str
    #: "" unless a recorder saw this version itself.
    resource_version: str


def last_seen(db: sqlite3.Connection, cluster: str) -> Iterator[LastSeen]:
    """The objects that were present when last seen, the older incarnations first."""
    rows = db.execute(
        f"""SELECT o.api_group, o.kind, o.namespace, o.name, o.uid,
            iif(v.source IN {_STREAMED} AND v.timed, v.resource_version, '')
        FROM objects o CROSS JOIN observations v
            ON v.id = (SELECT max(id) FROM observations WHERE object = o.id)
        WHERE o.cluster = ? AND o.uid != '' AND v.type != ? AND v.type NOT IN {_ENDINGS}
            AND (v.source IN {_STREAMED} OR NOT EXISTS
                (SELECT 1 FROM observations WHERE object = o.id AND type IN {_ENDINGS}))
        ORDER BY o.created, o.id""",
        (cluster, schema.TYPES.index(EventType.LEFT)),
    )
    for row in rows:
        yield LastSeen(Identity(cluster, *row[:4]), *row[4:])


def last_version(tables: Tables, identity: Identity, uid: str) -> Observation | None:
    newest = (
        "v.id = (SELECT max(w.id) FROM objects p CROSS JOIN observations w ON w.object = p.id "
        "WHERE p.cluster = ? AND p.api_group = ? AND p.kind = ? AND p.namespace = ? "
        "AND p.name = ? AND p.uid = ?)"
    )
    return next(tables.observations(newest, *identity, uid), None)
