"""Checks the rows that have no body, by what they could be."""

import sqlite3
from collections.abc import Callable, Iterator

import orjson

from forensics.evidence.horizons import Limit
from forensics.evidence.observations import Access
from forensics.kube.times import to_datetime
from forensics.recording import past, schema
from forensics.results.info import Damage

_Test = Callable[[object], bool]


def is_time(value: object) -> bool:
    try:
        return isinstance(value, int) and bool(to_datetime(value))
    except OverflowError:
        return False


def _is_time_or_none(value: object) -> bool:
    return value is None or is_time(value)


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 0


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_names(value: object) -> bool:
    try:
        names = orjson.loads(value) if isinstance(value, str) else None
    except orjson.JSONDecodeError:
        return False
    return isinstance(names, list) and all(map(_is_text, names))


_SPAN: dict[str, _Test] = {"start": is_time, "end": is_time}
#: Any other column is text.
_COLUMNS: dict[str, dict[str, _Test]] = {
    "clusters": {"contexts": _is_names, "destinations": _is_names},
    "kinds": {"namespaced": _is_count},
    "origins": {"id": _is_count},
    "coverage": _SPAN | {"access": [*Access].__contains__},
    "gaps": _SPAN,
    "tally": {
        "source": [*range(len(schema.SOURCES))].__contains__,
        **dict.fromkeys(("timed", "managed", "count"), _is_count),
        **dict.fromkeys(("first", "last"), is_time),
    },
    "population": {"count": _is_count},
}
_OF_FORMAT_2: dict[str, dict[str, _Test]] = {
    "horizons": {
        **dict.fromkeys(("until", "since", "whole_from", "first"), _is_time_or_none),
        "ended_by": [*Limit].__contains__,
        "versions": _is_count,
    },
    "positions": {"listed": is_time},
}


def tables(db: sqlite3.Connection) -> list[str]:
    return [*_COLUMNS, *(_OF_FORMAT_2 if past.is_held(db) else ())]


def examine(db: sqlite3.Connection, table: str) -> Iterator[Damage]:
    """A row is numbered by its place in the table."""
    tests, rows = (_COLUMNS | _OF_FORMAT_2)[table], db.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in rows.description]
    for number, values in enumerate(rows, 1):
        row = dict(zip(names, values, strict=True))
        if wrong := [name for name in names if not tests.get(name, _is_text)(row[name])]:
            yield Damage(table=table, row=number, problem=f"impossible {', '.join(wrong)}")
        elif row.get("start", 0) > row.get("end", 0):
            yield Damage(table=table, row=number, problem="it ends before it starts")
