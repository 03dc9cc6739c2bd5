"""Many findings as one table: grouped by cause, and ranked by harm."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from itertools import islice
from typing import NamedTuple

from forensics.render.finding_parts import subject_text
from forensics.render.terminal import Page, count
from forensics.render.words import levels_text, series
from forensics.results.causes import Confidence
from forensics.results.document import ObjectRef

_LINES, _LINES_BESIDE = 38, 10
_ROWS_OF_A_CAUSE = 3
_NARROWEST_FIELD = 16


class Harm(IntEnum):
    """The gravest first."""

    FLAPS = auto()
    #: Objects that are gone, other than a few that a commit took out.
    GONE = auto()
    #: The edit's value is nowhere any more, and neither is the one before it.
    OVERWRITTEN = auto()
    UNDONE = auto()
    FOLLOWED_ITS_SOURCE = auto()
    UNSETTLED = auto()


class Row(NamedTuple):
    word: str
    cause: str
    levels: Sequence[Confidence]
    harm: Harm
    times: int
    when: str
    object: ObjectRef
    field: str | None
    #: For a row about several objects.
    subject: str = ""


def write_ranking(page: Page, rows: Iterable[Row], several: bool, *, beside: bool = False) -> None:
    """`beside`: it shares the screen with entries in full."""
    causes = ranked(rows)
    shown = _fitting(page, causes, _LINES_BESIDE if beside else _LINES)
    times = max(len(f"{row.times:,}") for cause in shown for row in cause)
    when = max(len(row.when) for cause in shown for row in cause)
    for cause in shown:
        page.headline(cause[0].word, _heading(cause), _style(cause[0]))
        for row in _listed(cause):
            lead = f"  {row.times:>{times},}x  {row.when:<{when}}  "
            page.hanging(lead, _subject(row, page.width - len(lead), several))
        if rest := cause[len(_listed(cause)) :]:
            objects = count(len({row.object.identity for row in rest}), "object")
            page.text(f"and {len(rest):,} more, on {objects}", indent=times + 5, style="dim")
    if left := Counter(cause[0].word.lower() for cause in causes if cause not in shown):
        kinds = series([f"{word} ({size:,})" for word, size in left.items()])
        page.text(f"and {count(left.total(), 'other cause')}: {kinds}", style="dim")
    page.blank()
    top = causes[0][0]
    repeats = beside or page.asked.one_field or (page.asked.target and not top.field)
    page.command(
        "see one", page.asked.again(top.object, top.field, several, verbose=repeats), indent=0
    )
    page.blank()


def ranked(rows: Iterable[Row]) -> list[list[Row]]:
    causes: dict[tuple[str, str], list[Row]] = {}
    latest_first = list(rows)[::-1]
    for row in sorted(latest_first, key=lambda row: (row.harm, -row.times)):
        causes.setdefault((row.word, row.cause), []).append(row)
    return sorted(causes.values(), key=gravity)


def gravity(cause: Sequence[Row]) -> tuple[Harm, int]:
    """Sorts the gravest first: by its worst harm, and then by how often it did that."""
    harm = min(row.harm for row in cause)
    return harm, -sum(row.times for row in cause if row.harm is harm)


def _fitting(page: Page, causes: list[list[Row]], lines: int) -> list[list[Row]]:
    """The first of each sort, so that none hides another, and then as many as there is room for."""
    firsts: dict[tuple[str, Harm], int] = {}
    for index, cause in enumerate(causes):
        if cause[0].harm is not Harm.UNSETTLED:
            firsts.setdefault((cause[0].word, cause[0].harm), index)
    chosen = {0, *firsts.values()}
    room = lines - sum(_height(page, causes[index]) for index in chosen)
    for index in islice((n for n in range(len(causes)) if n not in chosen), lines):
        if (room := room - _height(page, causes[index])) < 0:
            break
        chosen.add(index)
    return [causes[index] for index in sorted(chosen)]


def _height(page: Page, cause: Sequence[Row]) -> int:
    wraps = len(f"{cause[0].word}  {_heading(cause)}") > page.width
    long = sum(len(_subject(row, 0, several=False)) > page.width - 18 for row in _listed(cause))
    return 1 + wraps + long + min(len(cause), _ROWS_OF_A_CAUSE + 1)


def _listed(cause: Sequence[Row]) -> Sequence[Row]:
    return cause if len(cause) <= _ROWS_OF_A_CAUSE + 1 else cause[:_ROWS_OF_A_CAUSE]


def _heading(cause: Sequence[Row]) -> str:
    levels = levels_text(level for row in cause for level in row.levels)
    return cause[0].cause + f" ({levels})" * bool(levels)


def _style(row: Row) -> str:
    return "red" if row.harm <= Harm.UNDONE else "yellow"


def _subject(row: Row, room: int, several: bool) -> str:
    """A long field loses its start, which tells the least."""
    if row.subject or not row.field:
        return row.subject or subject_text(row.object, None, several)
    room = max(room - len(subject_text(row.object, None, several)) - 2, _NARROWEST_FIELD)
    field = row.field
    if len(field) > room:
        starts = [n + (c == ".") for n, c in enumerate(field) if c in ".[" and _is_step(field, n)]
        start = next((n for n in starts if len(field) - n + 3 <= room), starts[-1] if starts else 0)
        field = "..." * bool(start) + field[start:]
    return subject_text(row.object, field, several)


def _is_step(field: str, position: int) -> bool:
    """Whether this is outside any bracket."""
    return field.count("[", 0, position) == field.count("]", 0, position)
