"""Checksums over the times, gaps and coverage of a closed recording. Bodies have their own."""

import sqlite3

from forensics.evidence.content import digest
from forensics.recording import past

_BROKEN = "broken"
# No product overflows, and the index `observations_by_time` has all that this reads.
_TIMES = """SELECT count(*), sum(moment % 2147483647 * (id % 2147483646 + 1) % 2147483647)
    FROM observations"""


def close(db: sqlite3.Connection) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO meta VALUES (?, ?)",
        [(f"seal:{table}", f"{_stamp(db)}:{_checksum(db, table)}") for table in _tables(db)],
    )


def reopen(db: sqlite3.Connection) -> None:
    """Call it before any change. Writing to a damaged file must not make it look whole."""
    damaged = [table for table, holds in verdicts(db).items() if not holds]
    db.execute("DELETE FROM meta WHERE key LIKE 'seal:%'")
    db.executemany("INSERT INTO meta VALUES (?, ?)", [(f"seal:{t}", _BROKEN) for t in damaged])


def verdicts(db: sqlite3.Connection) -> dict[str, bool]:
    """For each table that has a checksum, whether it matches."""
    stored = dict(db.execute("SELECT key, value FROM meta"))
    found = {}
    for table in _tables(db):
        stamp, _, checksum = str(stored.get(f"seal:{table}")).partition(":")
        if stamp in (_BROKEN, _stamp(db)):
            found[table] = checksum == _checksum(db, table)
    return found


def _tables(db: sqlite3.Connection) -> list[str]:
    return ["observations", "coverage", "gaps", *(["horizons"] if past.is_held(db) else [])]


def _stamp(db: sqlite3.Connection) -> str:
    """It differs once a release that keeps no checksums has added a version."""
    return str(db.execute("SELECT sum(seq) FROM sqlite_sequence").fetchone()[0] or 0)


def _checksum(db: sqlite3.Connection, table: str) -> str:
    rows = db.execute(_TIMES if table == "observations" else f"SELECT * FROM {table}")
    return f"{sum(digest(ascii(row).encode()) for row in rows) % 2**64:x}"
