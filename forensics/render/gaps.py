"""Gaps as places on a timeline."""

from datetime import datetime

from forensics.render.scope import gap_lines
from forensics.results.document import GapSpan, Scope


def gap_spans(scope: Scope) -> list[tuple[datetime, datetime, str]]:
    """Start, end and words, with the kinds that shared a gap as one."""
    shared: dict[tuple[object, ...], list[GapSpan]] = {}
    for gap in scope.gaps:
        ends = (moment.replace(microsecond=0) for moment in (gap.start, gap.end))
        shared.setdefault((gap.cluster, gap.reason, *ends), []).append(gap)
    return [
        (
            min(gap.start for gap in gaps),
            max(gap.end for gap in gaps),
            gap_lines(scope.model_copy(update={"gaps": gaps}))[0],
        )
        for gaps in shared.values()
    ]
