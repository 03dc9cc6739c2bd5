"""The pieces that every kind of finding has in text."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from forensics.render.contrast import contrast, itemised
from forensics.render.terminal import Page, clock, located
from forensics.render.words import writer_text
from forensics.results.causes import Root
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite, TimeBounds

_HALF_A_DAY = timedelta(hours=12)
_READS = {Root.GIT: "Git", Root.SOURCE: "its source"}


class Timed(Protocol):
    time: datetime | None
    bounds: TimeBounds | None


def subject_text(ref: ObjectRef, field: str | None, several_clusters: bool = False) -> str:
    cluster = f" in {ref.cluster}" if several_clusters else ""
    return f"{located(ref)}{cluster}  {field or ''}".rstrip()


def when_text(write: Timed) -> str:
    """The time of day, no more exactly than it is known."""
    if write.bounds is None:
        return clock(write.time)
    earliest, latest = write.bounds.earliest, write.bounds.latest
    if earliest and earliest == latest:
        return f"{earliest:%H:%M:%S}"
    if earliest and latest and latest - earliest < _HALF_A_DAY:
        return f"{earliest:%H:%M:%S} to {latest:%H:%M:%S}"
    if latest:
        return f"by {latest:%H:%M:%S}"
    return f"from {earliest:%Y-%m-%d %H:%M:%S}" if earliest else clock(None)


def row_of(write: FieldWrite, what: str, who: str = "") -> list[str]:
    version = f"rv {write.resource_version}" if write.resource_version else ""
    return [when_text(write), version, f"{who or writer_text(write)}: {what}"]


def in_turn(writes: Sequence[FieldWrite]) -> list[str]:
    """What each of one field's writes did."""
    values = [write.value for write in writes]
    return [
        itemised(old, new) or (f"set {text}" if new else "wrote")
        for old, new, text in zip([None, *values], values, contrast(*values), strict=False)
    ]


def write_rows(page: Page, rows: list[list[str]]) -> None:
    page.table(rows, indent=2, header=False)
    page.blank()


def write_chain(
    page: Page,
    chain: list[ObjectRef],
    end: str | None,
    root: Root | None,
    several: bool,
    tie: str = "",
) -> None:
    """`tie` says in a few words what binds the object to the chain's first."""
    if not page.verbose:
        page.labelled("chain", *([_chain_line(chain, end, root, several, tie)] if chain else []))
        return
    lines = [
        f"{'managed by ' * bool(depth)}{subject_text(ref, None, several)}"
        + (f" (UID {ref.uid})" if ref.uid else "")
        for depth, ref in enumerate(chain)
    ]
    page.labelled("chain", *lines, *([f"ends: {end}"] if end else []))


def _chain_line(
    chain: list[ObjectRef], end: str | None, root: Root | None, several: bool, tie: str
) -> str:
    names = [f"{ref}{f' in {ref.cluster}' * several}" for ref in chain]
    names[0] += f" ({tie})" * bool(tie)
    if root in _READS:
        names.append(_READS[root])
    return " <- ".join(names) + (f"; {end}" if end and not root else "")


def counted(texts: Sequence[str], most: int, rest: str = "") -> list[str]:
    """The first few, and how many more there are."""
    more = len(texts) - most
    return list(texts) if more <= 1 else [*texts[:most], f"{more:,} more{rest}"]
