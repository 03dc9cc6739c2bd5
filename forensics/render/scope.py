"""The closing lines of every answer: what it covered, and what it did not."""

from forensics.render.terminal import Page, count, stamp
from forensics.results.document import Scope

_GAPS_SHOWN = 5


def covered(scope: Scope) -> str:
    parts = []
    if scope.observations or (not scope.audit_writes and scope.start != scope.end):
        parts.append(
            f"{count(scope.observations, 'observation')} of {count(scope.objects, 'object')}"
        )
    if scope.audit_writes:
        parts.append(count(scope.audit_writes, "audit write"))
    if scope.start and scope.end:
        same_day = scope.start.date() == scope.end.date()
        if scope.start == scope.end:
            parts.append(f"the state at {stamp(scope.end)}")
        elif same_day:
            parts.append(f"{scope.start:%Y-%m-%d %H:%M:%S} to {scope.end:%H:%M:%S} UTC")
        else:
            parts.append(f"{stamp(scope.start)} to {stamp(scope.end)}")
    return ", ".join(parts) or "objects saved without a time"


def gap_lines(scope: Scope) -> list[str]:
    """One line for the kinds that shared a gap."""
    kinds: dict[tuple[str, str], set[str]] = {}
    for gap in scope.gaps:
        day = "" if gap.start.date() == gap.end.date() else f"{gap.end:%Y-%m-%d} "
        span = f"{gap.start:%Y-%m-%d %H:%M:%S} to {day}{gap.end:%H:%M:%S}"
        where = f" in {gap.cluster}" if len(scope.clusters) > 1 else ""
        name = (gap.kind or "every kind").partition(".")[0]
        kinds.setdefault((span + where, gap.reason), set()).add(name)
    return [f"{span}, {_some(names)}: {reason}" for (span, reason), names in kinds.items()]


def _some(kinds: set[str]) -> str:
    return ", ".join(sorted(kinds)) if len(kinds) < 4 else count(len(kinds), "kind")


def write_scope(page: Page, scope: Scope) -> None:
    page.labelled("covered", covered(scope), indent=0)
    gaps = gap_lines(scope)
    if len(gaps) > _GAPS_SHOWN:
        gaps[:-_GAPS_SHOWN] = [f"{len(gaps) - _GAPS_SHOWN} earlier gaps (-o json lists them)"]
    page.labelled("gaps", *gaps, indent=0)
    page.labelled("not seen", *scope.holes, indent=0)
    page.labelled("note", *scope.notes, indent=0)
