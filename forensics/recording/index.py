"""What a recording caches about its bodies. All of it can be rebuilt from them."""

import hashlib
import sqlite3

import orjson

from forensics.kube.diff import without_stamps
from forensics.kube.references import references
from forensics.kube.values import Object, canonical_json
from forensics.recording.codec import Bodies

INDEX_VERSION = 1


def digest(raw: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(raw, digest_size=8).digest(), signed=True)


def content_hash(obj: Object) -> int:
    return digest(canonical_json(without_stamps(obj, status=False)))


def link_target(kind: str, namespace: str, name: str) -> int:
    return digest(f"{kind}/{namespace}/{name}".encode())


def add_links(db: sqlite3.Connection, row: int, named: set[tuple[str, str, str]]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO links VALUES (?, ?)", [(link_target(*ref), row) for ref in named]
    )


def is_current(db: sqlite3.Connection) -> bool:
    stored = db.execute("SELECT value FROM meta WHERE key = 'index_version'").fetchone()
    return bool(stored == (INDEX_VERSION,))


def rebuild(db: sqlite3.Connection) -> None:
    bodies = Bodies(db)
    db.execute("DELETE FROM links")
    for row, owner in db.execute("SELECT id, object FROM observations ORDER BY id"):
        obj = orjson.loads(bodies.read(row))
        db.execute("UPDATE observations SET substance = ? WHERE id = ?", (content_hash(obj), row))
        add_links(db, owner, references(obj))
    recount(db)
    db.execute("INSERT OR REPLACE INTO meta VALUES ('index_version', ?)", (INDEX_VERSION,))


def recount(db: sqlite3.Connection) -> None:
    """Triggers count rows as they are added; call this after removing any."""
    db.execute("DELETE FROM tally")
    db.execute(
        "INSERT INTO tally SELECT source, timed, managed, count(*), min(moment), max(moment) "
        "FROM observations GROUP BY source, timed, managed"
    )
    db.execute("DELETE FROM population")
    db.execute(
        "INSERT INTO population SELECT api_group, kind, count(*) FROM objects "
        "GROUP BY api_group, kind"
    )
