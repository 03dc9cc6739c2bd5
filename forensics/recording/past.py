"""What format 2 adds to a recording: how far each look back saw, and where each watch stopped."""

import sqlite3

from forensics.evidence.horizons import Horizon, Limit, Position
from forensics.evidence.narrowing import Narrowing
from forensics.kube.identity import GroupKind
from forensics.recording import schema


def is_held(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA user_version").fetchone()[0] >= schema.FORMAT_VERSION)


def make_room(db: sqlite3.Connection) -> None:
    """A file stays in format 1, which every release reads, until it needs more."""
    if not is_held(db):
        for statement in schema.PAST:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


def add_horizon(db: sqlite3.Connection, horizon: Horizon) -> None:
    make_room(db)
    place = horizon.cluster, *horizon.kind, horizon.namespace, str(horizon.narrowing)
    times = horizon.until or 0, horizon.since, horizon.whole_from, horizon.first
    db.execute(
        "INSERT OR REPLACE INTO horizons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*place, *times, horizon.limit.value, horizon.versions, horizon.cause),
    )


def horizons(db: sqlite3.Connection) -> list[Horizon]:
    """The oldest first."""
    found = []
    for row in db.execute("SELECT * FROM horizons ORDER BY until") if is_held(db) else ():
        cluster, group, kind, namespace, selector, until, since, whole_from, first = row[:9]
        reach = Limit(row[9]), since, row[10], row[11]
        recorded = until, Narrowing.from_format_1(selector), whole_from, first
        found.append(Horizon(cluster, GroupKind(group, kind), namespace, "", *reach, *recorded))
    return found


def set_position(db: sqlite3.Connection, position: Position) -> None:
    make_room(db)
    cluster, kind, namespace, narrowing, *rest = position
    db.execute(
        "INSERT OR REPLACE INTO positions VALUES (?, ?, ?, ?, ?, ?, ?)",
        (cluster, *kind, namespace, str(narrowing), *rest),
    )


def positions(db: sqlite3.Connection) -> list[Position]:
    rows = db.execute("SELECT * FROM positions") if is_held(db) else ()
    return [
        Position(cluster, GroupKind(group, kind), ns, Narrowing.from_format_1(selector), *rest)
        for cluster, group, kind, ns, selector, *rest in rows
    ]


def drop_before(db: sqlite3.Connection, cut: int) -> None:
    """What was recalled goes when the time of its look back does."""
    if is_held(db):
        db.execute("DELETE FROM horizons WHERE until < ?", (cut,))
