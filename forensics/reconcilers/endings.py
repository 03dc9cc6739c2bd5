"""When an object went, and whether its parent was going then. Every deletion's claim asks this."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from forensics.evidence.observations import EventType, Observation, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.versions import backwards
from forensics.evidence.view import Presence, View
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.base import DeletionClaim, Link, Write
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause


def unlogged(last: Observation) -> Write:
    """A deletion as a watch alone shows it."""
    return Write(None, last, (), "", "", None, consecutive=True)


def is_going(version: Observation) -> bool:
    return version.gone or version.deleting


def span(view: View, write: Write) -> tuple[Time, Time]:
    """The earliest and the latest moment of a deletion. They differ for one that went unseen."""
    last = write.after
    if last.bounds:
        return last.moment, last.bounds.latest or view.at(None).moment or last.moment
    if last.type is not EventType.VANISHED:
        return last.moment, last.moment
    if write.audit:
        logged = write.audit.completed + (view.clock_offset(last.identity.cluster) or 0)
        return logged, logged
    seen = write.before.moment if write.before else last.moment
    gaps = (gap for gap in view.gaps() if gap.hides(last.identity))
    starts = (gap.start for gap in gaps if seen <= gap.start < last.moment)
    return min(starts, default=seen), last.moment


def meanwhile(view: View, parent: Identity, last: Observation) -> list[Observation] | None:
    """A parent's versions from before an object went until it was back. None if one may be lost."""
    start, end = span(view, unlogged(last))
    start, end = start - STREAM_SKEW, max(end, comes_back(view, last)[1] or end) + STREAM_SKEW
    history = view.history(parent, start)
    first = max(bisect_left(history, start, key=lambda version: version.moment) - 1, 0)
    found = [version for version in history[first:] if version.moment <= end]
    hidden = any(gap.hides_between(parent, start, end) for gap in view.gaps())
    if hidden or not found or found[0].moment > last.moment:
        return None
    whole = all(v.source is Source.WATCH and v.uid == found[0].uid for v in found[1:])
    return found if whole and found[1:] else None


def ending(view: View, identity: Identity, uid: str, by: Time) -> Observation | None:
    """The first version of an incarnation that shows its deletion, if that came by a moment."""
    found = None
    for version in backwards(view, identity, by + STREAM_SKEW, by - STREAM_SKEW):
        if uid and version.uid and version.uid != uid:
            if found:
                break
            continue
        if not is_going(version):
            break
        found = version
    return found


def parent_ending(view: View, link: Link, write: Write) -> Observation | None:
    return ending(view, link.parent, link.uid, span(view, write)[1])


def may_precede(last: Observation, parent: Observation) -> bool:
    """A recalled deletion has only bounds, so its parent may have dropped it well before going."""
    return last.recalled and not parent.precedes(last.moment)


def cascade(link: Link, parent: Observation, manager: str, evidence: str) -> DeletionClaim:
    """`parent` is the version that shows the parent's deletion."""
    return DeletionClaim(
        replace(link, observation=parent, presence=Presence.FOUND),
        Mechanism.CASCADE,
        manager,
        (evidence,),
        tied=link.verified,
        cause=DeletionCause.COLLECTED,
    )


def last_change(
    view: View, seen: Observation, start: Time, end: Time, read: Callable[[Observation], object]
) -> Observation | None:
    """The latest version in a span in which some part of an object changed."""
    later = None
    for version in backwards(view, seen.identity, end, start):
        differs = later and later.uid == version.uid and not later.has_content_of(version)
        if later and differs and read(later) != read(version):
            return later
        if version.moment < start:
            break
        later = version
    return None


def comes_back(view: View, last: Observation) -> tuple[Time | None, Time | None]:
    """When an incarnation had gone, and when the next was first seen."""
    history = view.history(last.identity, last.moment)
    ended = next((v.moment for v in history if v.uid == last.uid and v.gone), None)
    reborn = next(
        (v.moment for v in history if v.moment >= last.moment and v.uid != last.uid), None
    )
    return ended, reborn
