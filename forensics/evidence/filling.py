"""What is left of a recording's gaps, once the look backs that ended them are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from forensics.evidence.horizons import Horizon
from forensics.evidence.narrowing import WHOLE
from forensics.evidence.observations import Access, Coverage, Gap
from forensics.evidence.timing import MARGIN
from forensics.kube.identity import GroupKind
from forensics.kube.times import Time


def remaining(
    gaps: Sequence[Gap], coverage: Sequence[Coverage], horizons: Sequence[Horizon]
) -> list[Gap]:
    """A gap in every kind becomes one for each kind that was not filled in."""
    filled = [horizon for horizon in horizons if horizon.whole_from is not None]
    if not filled:
        return list(gaps)
    watched: dict[GroupKind | None, list[Coverage]] = {}
    for span in coverage:
        if span.access is Access.WATCHED:
            watched.setdefault(span.kind, []).append(span)
            watched.setdefault(None, []).append(span)
    left = [rest for gap in gaps for rest in _rest(gap, watched.get(gap.kind, ()), filled)]
    return sorted(left, key=lambda gap: gap.start)


def _rest(gap: Gap, watched: Sequence[Coverage], horizons: Sequence[Horizon]) -> Iterator[Gap]:
    # A gap starts a margin early, so a list inside that margin came before the break.
    inside = range(gap.start + MARGIN + 1, gap.end + 1)
    ending = [h for h in horizons if h.cluster == gap.cluster and (h.until or 0) in inside]
    beside = [
        span
        for span in (watched if ending else ())
        if span.cluster == gap.cluster and span.start <= gap.end and span.end >= gap.start - MARGIN
        if gap.kind is None or span.namespace == gap.namespace
    ]
    if not beside:
        yield gap
    ends: dict[tuple[GroupKind, str], Time] = {}
    for span in beside:
        end = min((h.whole_from or 0 for h in ending if _includes(h, span)), default=gap.end)
        place = span.kind, span.namespace
        ends[place] = max(ends.get(place, 0), min(end, gap.end))
    for (kind, namespace), end in ends.items():
        if end > gap.start + MARGIN:
            yield replace(gap, kind=kind, namespace=namespace, end=end)


def _includes(horizon: Horizon, span: Coverage) -> bool:
    return (
        horizon.kind == span.kind
        and horizon.namespace in ("", span.namespace)
        and horizon.narrowing in (WHOLE, span.narrowing)
    )
