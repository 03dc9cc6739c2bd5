"""What a recording last knew of each object, for a recorder that carries it on."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube.identity import Identity
from forensics.recording import past, schema
from forensics.recording.tables import IS_OBJECT, Tables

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
            ON v.id = (SELECT max(id) FROM observations w WHERE object = o.id {_seen(db)})
        WHERE o.cluster = ? AND o.uid != '' AND v.type != ? AND v.type NOT IN {schema.GONE}
            AND (v.source IN {_STREAMED} OR NOT EXISTS
                (SELECT 1 FROM observations WHERE object = o.id AND type IN {schema.GONE}))
        ORDER BY o.created, o.id""",
        (cluster, schema.TYPES.index(EventType.LEFT)),
    )
    for row in rows:
        yield LastSeen(Identity(cluster, *row[:4]), *row[4:])


def last_version(tables: Tables, identity: Identity, uid: str) -> Observation | None:
    newest = (
        "v.id = (SELECT max(w.id) FROM objects p CROSS JOIN observations w ON w.object = p.id "
        "WHERE p.cluster = ? AND p.api_group = ? AND p.kind = ? AND p.namespace = ? "
        f"AND p.name = ? AND p.uid = ? {_seen(tables.db)})"
    )
    return next(tables.observations(newest, *identity, uid), None)


def sightings(tables: Tables, history: Sequence[Observation]) -> list[Observation]:
    """What recorders have already stored of these versions of one name."""
    versions = orjson.dumps([version.resource_version for version in history]).decode()
    where = (
        f"{IS_OBJECT} AND v.resource_version IN (SELECT value FROM json_each(?)) "
        f"AND v.source IN {_STREAMED} AND v.timed"
    )
    return list(tables.observations(where, *history[0].identity, versions))


def _seen(db: sqlite3.Connection) -> str:
    """SQL that leaves recalled rows out of `w`: they are stored after the versions that follow."""
    if not past.is_held(db):
        return ""
    recalled = f"object = w.object AND id = w.id AND timed = {schema.RECALLED}"
    table = "observations INDEXED BY observations_recalled"
    return f"AND NOT EXISTS (SELECT 1 FROM {table} WHERE {recalled})"
