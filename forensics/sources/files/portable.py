"""A recording as JSON Lines, both ways. An observation's line is also a watch stream's line."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from forensics.evidence.horizons import Horizon
from forensics.evidence.narrowing import Narrowing
from forensics.evidence.observations import (
    AuditWrite,
    Cluster,
    Coverage,
    EventType,
    Evidence,
    Gap,
    Observation,
)
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.kube.times import format_time, parse_time
from forensics.kube.values import Object, string
from forensics.sources.files.faults import FileFault, check_depth

#: The second adds what a look back stored.
VERSIONS = 1, 2
MARK = "forensics"
_RECORDS: dict[str, Any] = {
    "cluster": Cluster,
    "kind": KindInfo,
    "coverage": Coverage,
    "gap": Gap,
    "horizon": Horizon,
    "write": AuditWrite,
}
_NAMES = {cls: name for name, cls in _RECORDS.items()}
_KEYS = {"narrowing": "selector"}
_TIMES = ("start", "end", "received", "completed", "since", "until", "whole_from", "first")


def to_lines(evidence: Iterable[Evidence], *, looks_back: bool = False) -> Iterator[Object]:
    yield {MARK: "export", "version": VERSIONS[looks_back]}
    for piece in evidence:
        if isinstance(piece, Observation):
            yield _observation_line(piece)
            continue
        what = _NAMES[type(piece)]
        line = {MARK: what}
        for name, key in _keys(_RECORDS[what]):
            line[key] = _written(name, getattr(piece, name))
        yield line
    yield {MARK: "end"}


def from_line(line: Object) -> Evidence | None:
    """What a line with the mark holds; None for the first and the last line."""
    what = string(line, MARK)
    if what == "export" and line.get("version") not in (*VERSIONS, *map(str, VERSIONS)):
        raise FileFault("starts an export from a later release. Upgrade forensics to read it.")
    if what in ("export", "end"):
        return None
    try:
        cls = _RECORDS[what]
        given = {name: _read(name, line[key]) for name, key in _keys(cls) if key in line}
        piece: Evidence = _adapter(cls).validate_python(given)
    except (KeyError, ValidationError):
        raise FileFault("is not a line that `forensics export` wrote. Export again.") from None
    if isinstance(piece, AuditWrite):
        check_depth([piece.request, piece.partial_response])
    return piece


def _observation_line(seen: Observation) -> Object:
    line: Object = {} if seen.time is None else {"observedAt": format_time(seen.time)}
    if seen.recalled_at is not None:
        line["recalledAt"] = format_time(seen.recalled_at)
    line["type"] = seen.type.value
    if seen.type in (EventType.VANISHED, EventType.LEFT):
        line |= {"type": EventType.DELETED.value, "ending": seen.type.value}
    where = {"cluster": seen.identity.cluster, "source": seen.source.value, "origin": seen.origin}
    return line | where | {"object": seen.object}


def _written(name: str, value: Any) -> Any:
    if isinstance(value, GroupKind):
        return value._asdict()
    if isinstance(value, Narrowing):
        return str(value)
    return format_time(value) if name in _TIMES and value is not None else value


def _read(name: str, value: Any) -> Any:
    if name == "narrowing":
        return Narrowing.from_format_1(value) if isinstance(value, str) else None
    return parse_time(value) if name in _TIMES else value


@cache
def _keys(cls: Any) -> list[tuple[str, str]]:
    return [(field.name, _KEYS.get(field.name) or to_camel(field.name)) for field in fields(cls)]


@cache
def _adapter(cls: Any) -> TypeAdapter[Any]:
    return TypeAdapter(cls)
