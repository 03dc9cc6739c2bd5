"""Drops a recording's oldest history, and keeps each object's state at the cut."""

import sqlite3
import time
from collections.abc import Callable, Iterator

from forensics.evidence.observations import EventType, Gap, Source
from forensics.kube.times import SECOND, Time, now
from forensics.recording import index, past, schema
from forensics.recording.codec import Anchors, Bodies, DamagedRowError
from forensics.recording.tables import read_clusters
from forensics.recording.writer import RecordingWriter

_SLICE = 2_000
_STEP_SECONDS = 0.2
# Each pass reads the whole file, so history goes in steps: a twentieth of its age, a fifth of size.
_AGE_SLACK, _SIZE_AIM = 1.05, 0.8
# Whatever the size, a revert has to stay long enough to be explained.
_ALWAYS_KEPT = 10 * SECOND
# The rest between passes, which leaves the file to the writer.
_PAUSE = 2 * SECOND
_ENDINGS = (*schema.GONE, schema.TYPES.index(EventType.LEFT))
_WATCH, _LIST = map(schema.SOURCES.index, (Source.WATCH, Source.LIST))
_DROPPED = "its history is being dropped"


class Retention:
    """Call `step` often. Each call does a little of the work, and leaves the file consistent."""

    def __init__(
        self,
        writer: RecordingWriter,
        keep: int | None,
        max_size: int | None,
        notice: Callable[[str], None],
    ) -> None:
        self._writer, self._keep, self._max_size, self._notice = writer, keep, max_size, notice
        self._work: Iterator[None] | None = None
        #: Nothing before this is to be stored again.
        self.cut: Time = 0
        self._rested: Time = 0
        self._overfull = False

    def step(self, *, to_the_end: bool = False) -> None:
        if self._work is None and (to_the_end or now() >= self._rested):
            self._rested = now() + _PAUSE
            if (cut := max(self._cut_by_age(), self._cut_by_size())) > self.cut:
                self.cut, self._work = cut, prune(self._writer, cut)
        if self._work is None:
            return
        deadline = time.monotonic() + _STEP_SECONDS
        for _ in self._work:
            if not to_the_end and time.monotonic() > deadline:
                break
        else:
            self._work, self._rested = None, now() + _PAUSE
        self._writer.commit()

    def finish(self) -> None:
        if self._work is not None:
            self.step(to_the_end=True)

    def _cut_by_age(self) -> Time:
        if self._keep is None or now() - self.cut < self._keep * _AGE_SLACK:
            return 0
        (oldest,) = self._writer.db.execute("SELECT min(first) FROM tally WHERE timed").fetchone()
        return now() - self._keep if oldest is not None and oldest < now() - self._keep else 0

    def _cut_by_size(self) -> Time:
        db = self._writer.db
        if self._max_size is None or (size := used_bytes(db)) <= self._max_size:
            self._overfull = False
            return 0
        (oldest,) = db.execute("SELECT min(first) FROM tally WHERE timed").fetchone()
        later = "SELECT id, moment FROM observations WHERE timed AND moment > ? AND id >= ? LIMIT 1"
        floor, cut = now() - _ALWAYS_KEPT, now()
        if first := db.execute(later, (max(oldest or 0, self.cut), 0)).fetchone():
            (last,) = db.execute("SELECT max(id) FROM observations").fetchone()
            share = 1 - _SIZE_AIM * self._max_size / size
            row = first[0] + int(share * (last - first[0]))
            cut = (db.execute(later, (self.cut, row)).fetchone() or first)[1] + 1
        if cut > floor and not self._overfull:
            self._overfull = True
            self._notice(
                "The objects' current state nearly fills --max-size, so only seconds of history "
                "are kept. Raise it, or record less."
            )
        return min(cut, floor) if first else 0


def used_bytes(db: sqlite3.Connection) -> int:
    pages, free, size = (
        int(db.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def prune(writer: RecordingWriter, cut: Time) -> Iterator[None]:
    """Drops what came before `cut`. Wherever it yields, the caller may commit and add rows."""
    db = writer.db
    db.execute("CREATE TEMP TABLE IF NOT EXISTS doomed (id INTEGER PRIMARY KEY)")
    db.execute("DELETE FROM doomed")
    # From here on, no new row takes an old one as its base.
    writer.forget()
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM observations").fetchone()
    state: dict[int, tuple[Time, int, int]] = {}
    for low, high in _slices(db, last):
        _condemn(db, low, high, cut, state)
        yield
    ended = [(row,) for _, row, event in state.values() if event in _ENDINGS]
    db.executemany("INSERT INTO doomed VALUES (?)", ended)
    bodies, anchors = Bodies(db), Anchors()
    for low, high in _slices(db, last):
        _rebase(db, bodies, anchors, low, high)
        yield
    # A base has to outlast the rows that need it, so the newest go first. Until the oldest have
    # gone too, a gap keeps a reader from taking what is left for consecutive versions.
    (oldest,) = db.execute("SELECT coalesce(min(first), 0) FROM tally WHERE timed").fetchone()
    past.drop_before(db, cut)
    for cluster in read_clusters(db):
        writer.add(Gap(cluster.name, None, "", oldest - 1, cut, _DROPPED))
    while rows := db.execute(
        "SELECT id FROM doomed ORDER BY id DESC LIMIT ?", (_SLICE,)
    ).fetchall():
        index.uncount(db, rows)
        db.executemany("DELETE FROM observations WHERE id = ?", rows)
        db.executemany("DELETE FROM doomed WHERE id = ?", rows)
        yield
    db.executemany(
        f"UPDATE observations SET moment = ?, type = ?, source = {_LIST}, timed = 1 "
        f"WHERE id = ? AND source IN ({_WATCH}, {_LIST})",
        [(cut, schema.TYPES.index(EventType.ADDED), row) for _, row, _ in state.values()],
    )
    _trim(db, cut)
    writer.forget()
    yield
    while db.execute("PRAGMA freelist_count").fetchone()[0] and _can_shrink(db):
        # Python steps a statement that returns no rows only once, which frees one page.
        for _ in range(256):
            db.execute("PRAGMA incremental_vacuum(1)").fetchall()
        yield


def _can_shrink(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA auto_vacuum").fetchone() == (2,))


def _slices(db: sqlite3.Connection, last: int) -> Iterator[tuple[int, int]]:
    low = 0
    while low < last:
        following = "SELECT id FROM observations WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
        (high,) = db.execute(following, (low, _SLICE)).fetchone() or (last,)
        yield low, min(high, last)
        low = high


def _condemn(
    db: sqlite3.Connection, low: int, high: int, cut: Time, state: dict[int, tuple[Time, int, int]]
) -> None:
    """Lists each row before the cut but an object's last, which it leaves in `state`."""
    rows = db.execute(
        "SELECT object, moment, id, type FROM observations "
        "WHERE id > ? AND id <= ? AND timed AND moment < ?",
        (low, high, cut),
    )
    doomed = []
    for owner, moment, row, event in rows:
        version = moment, row, event
        if other := state.get(owner):
            doomed.append((min(other, version)[1],))
        state[owner] = max(other or version, version)
    db.executemany("INSERT INTO doomed VALUES (?)", doomed)


def _rebase(db: sqlite3.Connection, bodies: Bodies, anchors: Anchors, low: int, high: int) -> None:
    orphans = db.execute(
        "SELECT v.id, o.kind FROM observations v CROSS JOIN objects o ON o.id = v.object "
        "WHERE v.id > ? AND v.id <= ? AND +v.base IN doomed AND +v.id NOT IN doomed ORDER BY v.id",
        (low, high),
    )
    for row, kind in orphans.fetchall():
        try:
            raw = bodies.read(row)
        except DamagedRowError:
            continue  # It stays as unreadable as it was, for `info --integrity` to report.
        update = "UPDATE observations SET base = ?, body = ? WHERE id = ?"
        base, frame = anchors.encode(kind, raw)
        db.execute(update, (base, frame, row))
        if base is None:
            anchors.set(kind, row, raw)


def _trim(db: sqlite3.Connection, cut: Time) -> None:
    db.execute(
        "DELETE FROM objects "
        "WHERE NOT EXISTS (SELECT 1 FROM observations WHERE object = objects.id)"
    )
    db.execute("DELETE FROM links WHERE object NOT IN (SELECT id FROM objects)")
    db.execute("DELETE FROM writes WHERE completed < ?", (cut,))
    db.execute("DELETE FROM gaps WHERE reason = ?", (_DROPPED,))
    for table, key in (
        ("coverage", "cluster, api_group, kind, namespace, access, selector"),
        ("gaps", "cluster, api_group, kind, namespace"),
    ):
        # Of the spans that will now share a start, the longest goes in last and stays.
        db.execute(
            f"INSERT OR REPLACE INTO {table} ({key}, start, end, reason) SELECT {key}, :cut, end, "
            f"reason FROM {table} WHERE start <= :cut AND end >= :cut ORDER BY end",
            {"cut": cut},
        )
        db.execute(f"DELETE FROM {table} WHERE start < ?", (cut,))
    index.recount(db)
