"""Opens a recording's file, and turns SQLite's failures into errors that a user can act on."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath, PureWindowsPath
from typing import TypeAlias
from urllib.parse import quote

from filelock import FileLock, Timeout

from forensics.errors import RecordingError, similar_file
from forensics.recording import index, integrity, schema, seal

File: TypeAlias = str | os.PathLike[str]
#: The mode of a new recording, and of its copies.
PRIVATE = 0o600


def is_database(path: Path) -> bool:
    """Whether a path is meant as a recording, rather than as a file to import."""
    if not path.is_file():
        return False
    # Asked through SQLite: closing a plain handle would drop this process's locks on the file.
    try:
        db = _connect(path, "mode=ro")
    except sqlite3.Error:
        return False
    try:
        return bool(db.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    finally:
        db.close()


@contextmanager
def explained(path: Path | str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = {
            sqlite3.SQLITE_NOTADB: "is not a recording. Make one with `forensics record` or "
            "`forensics import`, whose first argument is the recording",
            sqlite3.SQLITE_FULL: "cannot grow: the disk is full. What was stored is intact. "
            "Free some space and run the command again",
            sqlite3.SQLITE_BUSY: "is being changed by another command. Try again when it ends",
            sqlite3.SQLITE_READONLY: "is read-only. Copy it, or change its permissions",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its folder and permissions",
            sqlite3.SQLITE_CORRUPT: "is damaged or cut off. Copy it again; for a recording "
            "that is still running, use `forensics export --out`",
            sqlite3.SQLITE_IOERR: f"cannot be read or written ({error}). Check the disk for "
            "free space and faults",
        }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"cannot be used: {error}")
        raise RecordingError(f"{path} {advice}.") from error


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent snapshot, even while a recorder writes."""
    if not path.is_file():
        hint = similar_file(path) or "Make one with `forensics record` or `forensics import`."
        raise RecordingError(f"There is no recording at {path}. {hint}")
    with explained(path):
        db = _connect(path, "mode=ro")
        try:
            try:
                db.execute("PRAGMA user_version")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                    raise
                # A killed import left its journal, which only a writable connection rolls back.
                db.close()
                db = _connect(path, "mode=rw")
            db.execute("BEGIN")
            _check_format(db, path)
            with _suspecting(db, path):
                yield db
        finally:
            db.close()


@contextmanager
def writing(path: Path, *, shared: bool = False) -> Iterator[sqlite3.Connection]:
    """A transaction that is committed unless the block fails; a new file is then removed.

    With `shared`, readers can follow along, and what the block itself commits stays.
    """
    with _sole_writer(path), explained(path):
        is_new = not path.exists()
        if is_new:
            # SQLite gives its journal, -wal and -shm the same mode. It also says what is wrong.
            with suppress(OSError):
                path.touch(PRIVATE)
        db = _connect(path, "mode=rwc")
        try:
            empty = not db.execute("PRAGMA page_count").fetchone()[0]
            if empty:
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            else:
                _check_format(db, path)
            db.execute("PRAGMA cache_size = -32768")
            db.execute("BEGIN IMMEDIATE")
            if not empty:
                seal.reopen(db)
            _prepare(db, empty=empty)
            if shared:
                db.execute("COMMIT")
                is_new = False
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("PRAGMA synchronous = NORMAL")
                db.execute("BEGIN IMMEDIATE")
            with _suspecting(db, path):
                yield db
            seal.close(db)
            db.execute("COMMIT")
            is_new = False
        finally:
            # A reader that is still open keeps the file in WAL mode, which is readable too.
            with suppress(sqlite3.Error):
                db.rollback()
                if db.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID:
                    db.execute("PRAGMA journal_mode = DELETE")
            db.close()
            if is_new:
                path.unlink(missing_ok=True)


@contextmanager
def scratch(copy_of: sqlite3.Connection | None = None) -> Iterator[sqlite3.Connection]:
    """A private recording that SQLite removes when it is closed."""
    with explained("The temporary recording"):
        db = sqlite3.connect("", isolation_level=None)
        try:
            if copy_of is not None:
                copy_of.backup(db)
            db.execute("PRAGMA cache_size = -32768")
            db.execute("BEGIN")
            _prepare(db, empty=copy_of is None)
            yield db
        finally:
            db.close()


@contextmanager
def _suspecting(db: sqlite3.Connection, path: Path) -> Iterator[None]:
    """Rows are not checked as they are read, so a damaged one may show as any failure."""
    try:
        yield
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        if (damage := integrity.first_damage(db)) is None:
            raise
        raise RecordingError(
            f"{path} is damaged ({damage.table}: {damage.problem}). "
            "Run `forensics info --integrity` on it to see what is affected."
        ) from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{_uri(path.absolute())}?{mode}", uri=True, isolation_level=None)


def _uri(path: PurePath) -> str:
    """SQLite takes no host, so a Windows share is `file:////server/share`."""
    name = path.as_posix()
    if isinstance(path, PureWindowsPath):
        name = name.replace("//?/UNC/", "//", 1).removeprefix("//?/")
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), safe='/:')}"


def _prepare(db: sqlite3.Connection, *, empty: bool) -> None:
    if empty:
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {schema.FIRST_FORMAT}")
        for statement in schema.TABLES:
            db.execute(statement)
    if not index.is_current(db):
        index.rebuild(db)
    db.execute(schema.TIME_INDEX)


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        raise RecordingError(
            f"{path} is not a recording. Make one with `forensics record` or `forensics import`."
        )
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > schema.FORMAT_VERSION:
        raise RecordingError(
            f"{path} has format version {version}, and this release reads up to "
            f"{schema.FORMAT_VERSION}. Upgrade forensics to open it."
        )


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    if not path.parent.is_dir():
        raise RecordingError(f"The folder {path.parent} does not exist. Create it first.")
    lock = FileLock(f"{path.resolve()}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise RecordingError(
            f"Another command is writing {path}. Wait for it to end; to read a file beside a "
            "running recording, use --with."
        ) from error
    except OSError as error:
        raise RecordingError(f"{path} cannot be written: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
