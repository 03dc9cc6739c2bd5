"""Copies a recording, even one that is being written."""

import sqlite3
from contextlib import closing
from pathlib import Path

from forensics.recording import file, seal


def copy(db: sqlite3.Connection, target: Path) -> None:
    """Writes the snapshot that `file.reading` gave to a new, single file."""
    with file.explained(target), closing(sqlite3.connect(target, isolation_level=None)) as out:
        db.backup(out)
        seal.close(out)
        out.execute("PRAGMA journal_mode = DELETE")
