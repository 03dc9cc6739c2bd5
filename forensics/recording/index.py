"""What a recording caches about its bodies. All of it can be rebuilt from them."""

import sqlite3

import orjson

from forensics.evidence.content import content_hash, digest
from forensics.kube.references import references
from forensics.recording.codec import Bodies

INDEX_VERSION = 1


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


def uncount(db: sqlite3.Connection, rows: list[tuple[int]]) -> None:
    """Call it before removing observations, where a commit may come before `recount`."""
    db.executemany(
        "UPDATE tally SET count = count - 1 WHERE (source, timed, managed) = "
        "(SELECT source, timed, managed FROM observations WHERE id = ?)",
        rows,
    )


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
