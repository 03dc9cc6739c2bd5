"""Reads the project's recordings, and repeats a span of one as if it had happened again."""

import re
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import orjson

#: One line of a watch stream.
Line = dict[str, Any]

_RECORDINGS = Path(__file__).resolve().parents[1] / "recordings"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_COUNTERS = ("generation", "observedGeneration", "count", "autoHealAttemptsCount")
_VERSIONS_A_COPY = 1_000


@cache
def _exported(name: str) -> bytes:
    command = [sys.executable, "-m", "forensics", "export", str(_RECORDINGS / f"{name}.rec")]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def recorded(name: str) -> list[Line]:
    """A recording as a plain watch stream."""
    lines = map(orjson.loads, _exported(name).splitlines())
    keys = "observedAt", "type", "object"
    return [{key: line[key] for key in keys} for line in lines if "object" in line]


def dump(lines: Iterable[Line]) -> bytes:
    return b"".join(orjson.dumps(line) + b"\n" for line in lines)


def load(chunks: Iterable[bytes]) -> Iterable[Line]:
    return (orjson.loads(line) for chunk in chunks for line in chunk.splitlines())


def kind(line: Line) -> str:
    return line["object"]["kind"]


def metadata(line: Line) -> dict[str, Any]:
    return line["object"]["metadata"]


def seen(line: Line) -> datetime:
    return datetime.fromisoformat(line["observedAt"])


def stamp(time: datetime, precision: str = "microseconds") -> str:
    return time.isoformat(timespec=precision).replace("+00:00", "Z")


def latest(lines: Iterable[Line]) -> dict[str, Line]:
    """Each object's last line, by UID."""
    return {metadata(line)["uid"]: line for line in lines}


class Span:
    """Lines that can happen again, every `period` from `start` (by default, when they did).

    An object that is in `earlier` lives on through the copies: its counters keep rising, and a
    time that it carries into the span is the one that the copy before left. Any other object is
    new in each copy, with its own UID. Each of `names` gets the copy's number.
    """

    def __init__(
        self,
        lines: Sequence[Line],
        names: Iterable[str],
        period: timedelta,
        *,
        earlier: Sequence[Line] = (),
        start: datetime | None = None,
    ) -> None:
        self._period = period
        self._shift = start - seen(lines[0]).replace(microsecond=0) if start else timedelta()
        self._first_version = min(int(metadata(line)["resourceVersion"]) for line in lines)
        self._values: dict[str, Callable[[int], str]] = {}
        before, after = latest(earlier), latest(lines)
        marked = []
        for line in lines:
            uid = metadata(line)["uid"]
            old, new = before.get(uid), after[uid]
            steps = {key: _find(new, key) - _find(old, key) for key in _COUNTERS} if old else {}
            marked.append(self._mark("", line, old, new, steps))
        words = {name: lambda n, name=name: f"{name}{n}" for name in names}
        for uid in after.keys() - before.keys():
            words[uid] = lambda n, uid=uid: str(uuid.uuid5(uuid.UUID(uid), str(n)))
        self._values |= words
        pattern = "|".join(['"@[^"]+@"', *map(re.escape, words)])
        self._parts = re.split(f"({pattern})", dump(marked).decode())

    def copy(self, number: int) -> bytes:
        values = {slot: value(number) for slot, value in self._values.items()}
        parts = self._parts.copy()
        parts[1::2] = map(values.__getitem__, parts[1::2])
        return "".join(parts).encode()

    def _mark(self, key: str, value: Any, old: Any, new: Any, steps: dict[str, int]) -> Any:
        """Puts a slot where copies differ. `old` and `new` are this place around the span."""
        if isinstance(value, dict):
            old, new = old or {}, new or {}
            return {k: self._mark(k, v, old.get(k), new.get(k), steps) for k, v in value.items()}
        if isinstance(value, list):
            return [self._mark(key, v, _twin(v, old), _twin(v, new), steps) for v in value]
        if step := steps.get(key):
            return self._slot(f"{value}+{step}", lambda n: str(value + n * step))
        if key == "resourceVersion" and (version := int(value)) >= self._first_version:
            return self._slot(value, lambda n: f'"{version + n * _VERSIONS_A_COPY}"')
        if isinstance(value, str) and _TIME.fullmatch(value):
            if value != old:
                return self._time(value, 0)
            if new not in (old, None):
                return self._time(new, -1)
        return value

    def _time(self, text: str, lag: int) -> str:
        time = datetime.fromisoformat(text) + self._shift + lag * self._period
        precision = "microseconds" if "." in text else "seconds"
        return self._slot(
            f"{text}{lag}", lambda n: f'"{stamp(time + n * self._period, precision)}"'
        )

    def _slot(self, name: str, value: Callable[[int], str]) -> str:
        self._values[f'"@{name}@"'] = value
        return f"@{name}@"


def _twin(item: Any, items: list[Any] | None) -> Any:
    """The same managedFields entry, condition or history entry in another version."""
    keys = "manager", "subresource", "type", "id"
    others = (items or ()) if isinstance(item, dict) else ()
    return next((other for other in others if all(other.get(k) == item.get(k) for k in keys)), None)


def _find(line: Line, counter: str) -> int:
    found = re.search(rf'"{counter}":(\d+)', dump([line]).decode())
    return int(found[1]) if found else 0
