"""Checks every row of a recording: that its body decodes, and that its columns agree with it."""

import sqlite3
from collections.abc import Iterator
from math import inf
from typing import cast

import orjson

from forensics.evidence.content import content_hash
from forensics.evidence.observations import Observation, Source
from forensics.kube.identity import Identity
from forensics.recording import index, plausibility, schema, seal
from forensics.recording.codec import Bodies, DamagedRowError, decompress
from forensics.results.document import ObjectRef
from forensics.results.info import Damage, Integrity

_LISTED = 1000
_OBSERVATION = """
    SELECT o.cluster, o.api_group, o.kind, o.namespace, o.name, o.uid, v.resource_version,
        v.generation, o.created, v.managed, v.type, v.source, v.timed, v.moment, v.substance,
        v.origin IN (SELECT id FROM origins)
    FROM observations v LEFT JOIN objects o ON o.id = v.object WHERE v.id = ?"""
_WRITE_COLUMNS = ("cluster", "group", "resource", "namespace", "name", "audit_id", "completed")
_TALLIES = (
    "SELECT (SELECT total(count) FROM tally) - (SELECT count(*) FROM observations)",
    "SELECT (SELECT total(count) FROM population) - (SELECT count(*) FROM objects)",
)
_LATEST = "SELECT source, max(last) FROM tally WHERE typeof(last) = 'integer' GROUP BY source"
# A damaged page can also give text that is no UTF-8, in SQLite's own messages too.
_UNREADABLE = (sqlite3.DatabaseError, UnicodeError)


def check(db: sqlite3.Connection) -> Integrity:
    checker = _Checker(db)
    listed: list[Damage] = []
    rows = 0
    for damage in checker.faults():
        rows += damage.row is not None
        if len(listed) < _LISTED:
            listed.append(damage)
    return Integrity(
        intact=not listed,
        checked_rows=checker.checked,
        damaged_rows=rows,
        damage=listed,
        sealed=checker.sealed,
    )


def first_damage(db: sqlite3.Connection) -> Damage | None:
    return next(_Checker(db).faults(), None)


class _Checker:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._bodies = db, Bodies(db)
        self._indexed = False
        #: The last moment that was counted, for each source.
        self._latest: dict[object, int] = {}
        self.checked, self.sealed = 0, False

    def faults(self) -> Iterator[Damage]:
        try:
            self._indexed = index.is_current(self._db)
            for (message,) in self._db.execute("PRAGMA integrity_check(10)"):
                if message != "ok":
                    yield Damage(table="file", problem=f"SQLite says: {message.splitlines()[-1]}")
            if any(self._db.execute(query).fetchone()[0] for query in _TALLIES):
                yield Damage(table="file", problem="rows are missing, or their count is wrong")
            yield from self._times_and_spans()
        except _UNREADABLE:
            yield Damage(table="file", problem="some of its pages cannot be read")
        for table, examine in (("observations", self._observation), ("writes", self._write)):
            try:
                for (row,) in self._db.execute(f"SELECT id FROM {table} ORDER BY id"):
                    self.checked += 1
                    if damage := examine(row):
                        yield damage
            except _UNREADABLE:
                yield Damage(table=table, problem="a damaged page hides the rest of its rows")

    def _times_and_spans(self) -> Iterator[Damage]:
        verdicts = seal.verdicts(self._db)
        for table in plausibility.tables(self._db):
            yield from () if verdicts.get(table) else plausibility.examine(self._db, table)
        if self._indexed:
            self._latest = dict(self._db.execute(_LATEST))
        self.sealed = bool(verdicts)
        for table in (table for table, holds in verdicts.items() if not holds):
            what = "times" if table == "observations" else "rows"
            yield Damage(table=table, problem=f"its {what} do not match their checksum")

    def _observation(self, row: int) -> Damage | None:
        try:
            columns = self._db.execute(_OBSERVATION, (row,)).fetchone()
        except _UNREADABLE:
            columns = None
        if columns is None or not all(isinstance(column, str) for column in columns[:7]):
            return Damage(table="observations", row=row, problem="its object is lost")
        if not (problem := self._disagreement(row, columns)):
            return None
        return Damage(
            table="observations",
            row=row,
            object=ObjectRef.of(Identity._make(columns[:5]), columns[5]),
            resource_version=columns[6] or None,
            problem=problem,
        )

    def _disagreement(self, row: int, columns: tuple[object, ...]) -> str | None:
        try:
            obj = orjson.loads(self._bodies.read(row))
        except DamagedRowError as error:
            if error.args == DamagedRowError("observations", row).args:
                return "its body is damaged"
            return "it is stored as a change to a damaged row"
        except orjson.JSONDecodeError:
            return "its body is damaged"
        if not isinstance(obj, dict):
            return "its body is damaged"
        body = Observation.of(obj, cluster=str(columns[0]), source=Source.DUMP)
        uid, version, generation, created, managed, event, source, timed, moment = columns[5:14]
        agreement = {
            "name": columns[:5] == body.identity,
            "UID": uid == body.uid,
            "resourceVersion": version == body.resource_version,
            "generation": generation == body.generation,
            "creation time": created == body.created,
            "managedFields mark": managed == body.has_managed_fields,
            "type": event in range(len(schema.TYPES)),
            "source": source in range(len(schema.SOURCES)),
            "time": plausibility.is_time(moment)
            and cast(int, moment) <= self._latest.get(source, inf)
            and (timed in (schema.TIMED, schema.RECALLED) or (timed, moment) == (0, body.moment)),
            "digest": not self._indexed or columns[14] == content_hash(obj),
            "origin": bool(columns[15]),
        }
        wrong = [name for name, agrees in agreement.items() if not agrees]
        return f"wrong {', '.join(wrong)} beside its body" if wrong else None

    def _write(self, row: int) -> Damage | None:
        *columns, frame = self._db.execute(
            "SELECT cluster, api_group, resource, namespace, name, audit_id, completed, body "
            "FROM writes WHERE id = ?",
            (row,),
        ).fetchone() or (b"",)
        try:
            body = orjson.loads(decompress(frame, None, "audit writes", row))
        except (DamagedRowError, orjson.JSONDecodeError):
            return Damage(table="writes", row=row, problem="its body is damaged")
        if columns != [body.get(name) for name in _WRITE_COLUMNS]:
            return Damage(table="writes", row=row, problem="its columns disagree with its body")
        return None
