"""Marks: the annotations that say who paused what, why, and what that replaced.

A mark's value is JSON Lines, so that a shell can find one fact by the start of its line.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from forensics.analysis.plans import literals
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get, overlap, parse_path, within_any
from forensics.kube.schema import PAUSE_MARKS
from forensics.kube.times import Time, from_datetime, parse_duration, parse_time, to_datetime
from forensics.kube.values import ABSENT, Object, mapping, same, show, string, strings
from forensics.reconcilers.base import ActivePause

PREFIX = PAUSE_MARKS
#: The field manager that writes marks. Flux would remove what kubectl's managers add.
MANAGER = "forensics"
#: Of a fix's own edit: by then its source may have the new value, which must not be set back.
BY_ITS_LOOP = "loop"

_KEY = re.compile(rf"{re.escape(PREFIX)}((?:fix|freeze)-[0-9a-f]{{10}})")
_REFERENCE = re.compile(
    r"([A-Za-z][A-Za-z0-9]*)(?:\.([a-z0-9.-]+))?/([a-z0-9-]*)/([^/\s]+)(?: (.+))?"
)
_MANAGER = re.compile(r"[\w.-]{0,128}", re.ASCII)
_DEEPEST = 50


class How(StrEnum):
    #: It set the field to `value`, or removed it.
    SET = "set"
    #: It added `value` to the list.
    ADD = "add"
    #: It needed `value` in the list, and someone had put it there already.
    HAD = "had"


@dataclass(frozen=True, slots=True)
class Change:
    object: Identity
    path: Path
    how: How
    value: Any
    #: What a field that it set had before any marked pause.
    was: Any = ABSENT
    #: The maps and lists along the path that were not there then, the outermost first.
    made: tuple[Path, ...] = ()
    #: Among all the changes of one pause, the lowest is taken back first.
    rank: int = 0
    #: The field manager that takes it back, "scale" for `kubectl scale`, or BY_ITS_LOOP.
    via: str = ""

    @property
    def is_own(self) -> bool:
        """False where it found what it needed, which lifting then leaves."""
        return self.how is How.ADD or (self.how is How.SET and not same(self.value, self.was))

    @property
    def place(self) -> str:
        return f"{format_path(self.path)} of {self.object}"

    def stands_in(self, obj: Object) -> bool:
        now = get(obj, self.path)
        if self.how is How.SET:
            return same(now, self.value)
        return isinstance(now, list) and any(same(entry, self.value) for entry in now)


@dataclass(frozen=True, slots=True)
class Mark:
    """One holder's part of a pause. All of its text is other people's."""

    #: `fix-` or `freeze-`, and ten hex digits. Every mark of one pause has the same.
    id: str
    holder: Observation
    subject: Identity
    reason: str
    since: Time | None
    by: str
    until: Time | None
    changes: tuple[Change, ...]
    #: The field that a fix is for; () for a freeze.
    field: Path = ()
    #: What carries the other marks of this pause.
    elsewhere: tuple[Identity, ...] = ()
    #: The lines about its changes, as they are written.
    facts: str = ""

    @property
    def key(self) -> str:
        return PREFIX + self.id


def marks_on(obj: Observation) -> list[Mark]:
    """Leaves out what is damaged, and the copies that controllers make on other objects."""
    return [mark for key, text in _annotations(obj) for mark in _read(obj, key, text) or ()]


def damaged_on(obj: Observation) -> list[str]:
    """The annotations that are named like marks, and cannot be read."""
    return [key for key, text in _annotations(obj) if _read(obj, key, text) is None]


def covering(pause: ActivePause, marks: Iterable[Mark]) -> list[Mark]:
    """The marks that made a pause. None did if it was there before them."""
    return [
        mark
        for mark in marks
        if any(change.is_own and _makes(change, pause) for change in mark.changes)
    ]


def reference(identity: Identity) -> str:
    """How a mark names an object in its holder's cluster."""
    return f"{identity.group_kind}/{identity.namespace}/{identity.name}"


def head(holder: Identity, subject: Identity, elsewhere: list[Identity], **told: str) -> str:
    """A mark's first line. The script writes the rest."""

    def named(other: Identity) -> str:
        return reference(other) + f" {other.cluster}" * (other.cluster != holder.cluster)

    names = {"on": named(holder), "subject": named(subject), "elsewhere": [*map(named, elsewhere)]}
    return literals.literal({key: value for key, value in (names | told).items() if value})


def _makes(change: Change, pause: ActivePause) -> bool:
    holder = pause.holder
    if change.object != holder.identity or not change.stands_in(holder.object):
        return False
    if pause.entry is ABSENT and pause.path and overlap(change.path, pause.path):
        return True
    return any(not change.stands_in(edit.result) for edit in pause.lift or pause.withheld)


def _annotations(obj: Observation) -> Iterator[tuple[str, Any]]:
    found = mapping(obj.object, "metadata", "annotations").items()
    return ((key, text) for key, text in sorted(found) if key.startswith(PREFIX))


def _read(obj: Observation, key: str, text: Any) -> list[Mark] | None:
    if not (named := _KEY.fullmatch(key)) or not isinstance(text, str):
        return None
    written = text.split("\n")
    if not all(line.isprintable() for line in written):
        return None
    try:
        lines = [literals.parse(line) for line in written]
        show(lines)  # It refuses what no object can hold, such as half a surrogate pair.
        mark = _mark(obj, named[1], lines, "\n".join(written[2:]))
        return [mark] if lines[0]["on"] == reference(obj.identity) else []
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, UsageError):
        return None


def _mark(obj: Observation, name: str, lines: list[Object], text: str) -> Mark:
    told, stamp, *facts = lines
    cluster, since = obj.identity.cluster, parse_time(string(stamp, "since"))
    changes = (_change(cluster, fact, facts) for fact in facts if "rank" in fact)
    return Mark(
        id=name,
        holder=obj,
        subject=_identity(cluster, told["subject"]),
        reason=string(told, "reason"),
        since=since,
        by=string(stamp, "by"),
        until=_until(string(told, "until"), since),
        changes=tuple(changes),
        field=parse_path(field) if (field := string(told, "field")) else (),
        elsewhere=tuple(_identity(cluster, other) for other in strings(told, "elsewhere")),
        facts=text,
    )


def _until(text: str, since: Time | None) -> Time | None:
    if (moment := parse_time(text)) is not None or not text or since is None:
        return moment
    return from_datetime(to_datetime(since + parse_duration(text)))  # Or it overflows here.


def _change(cluster: str, fact: Object, facts: list[Object]) -> Change:
    (how,) = (how for how in How if how.value in fact)
    path, via, rank = parse_path(string(fact, "path")), string(fact, "via"), fact["rank"]
    if type(rank) is not int or not _MANAGER.fullmatch(via) or len(path) > _DEEPEST:
        raise ValueError(fact)
    beside = [other for other in facts if other["object"] == fact["object"]]
    before = {other["path"]: other["was"] for other in beside if "was" in other}
    made = {parse_path(string(other, "made")) for other in beside if "made" in other}
    outer = (path[:depth] for depth in range(1, len(path) + (how is not How.SET)))
    return Change(
        _identity(cluster, fact["object"]),
        path,
        how,
        _value(fact[how.value]),
        _value(before[fact["path"]]) if how is How.SET else ABSENT,
        tuple(part for part in outer if within_any(part, made)),
        rank,
        via,
    )


def _value(written: Any) -> Any:
    return ABSENT if written is None else written


def _identity(cluster: str, text: str) -> Identity:
    if not (match := _REFERENCE.fullmatch(text)) or not text.isprintable():
        raise ValueError(text)
    return Identity(match[5] or cluster, match[2] or "", match[1], match[3], match[4])
