"""Sync loops, changes back and deletions as stories."""

from collections.abc import Iterator, Sequence

from forensics.render import changed_back, deletions, sync_loops
from forensics.render.finding_parts import when_text
from forensics.render.story import (
    Cite,
    Part,
    Story,
    chain_text,
    declared_text,
    unique,
    will_it_hold,
)
from forensics.render.words import confidence_text, seconds_text, series
from forensics.results.causes import weakest
from forensics.results.changed_back import ChangedBack, Side
from forensics.results.deletions import Deletion
from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.sync_loops import SyncLoop

_NAMED = 10


def stories(findings: Explanation) -> Iterator[Story]:
    yield from map(loop_story, sync_loops.grouped(findings.sync_loops))
    yield from map(changed_back_story, changed_back.grouped(findings.changed_back))
    for group in deletions.occasions(findings.deletions):
        yield deletion_story(group, deletions.went_along(group, findings.deletions))


def loop_story(group: Sequence[SyncLoop]) -> Story:
    loop = group[0]
    parent, other = loop.reconciler, loop.undone_by
    cites = [
        Cite("undo", f"round {number}", write, parent, None if write.resource_version else parent)
        for number, write in enumerate(loop.rounds, 1)
    ]
    if other:
        cites.insert(-1, Cite("edit", "other writer", other))
    first, last = (when_text(loop.rounds[n]) for n in (0, -1))
    return Story(
        word="SYNC LOOP",
        object=loop.object,
        fields=[each.field for each in group if each.field],
        question=f"{parent} applies {loop.object} again and again. Why does it never settle?",
        answer=f"{sync_loops.loop_text(loop)}. {loop.summary}",
        cites=cites,
        rows={
            "rounds": [f"from {first} to {last}"] if loop.rounds[0].time else [],
            "chain": [chain_text(loop.chain, loop.object)],
            confidence_text(loop.confidence, "seen"): loop.evidence,
            "now": [loop.state] if loop.state else [],
            "unknown": loop.unknown,
        },
        fixes=loop.fixes,
    )


def changed_back_story(group: Sequence[ChangedBack]) -> Story:
    first, *others = group
    parent, lasted = first.chain[0], first.lasted_seconds
    away, back = (side.at for side in (first.away, first.back))
    later = "" if lasted is None else f" {seconds_text(lasted)} later"
    writes = {
        (found.object.identity, side.resource_version): Cite(part, name, side, party, found.object)
        for found in group
        for part, name, side, party in _sides(found)
    }
    return Story(
        word="CHANGED BACK",
        object=first.object,
        fields=[first.field],
        question=will_it_hold(parent, first.object, first.field, first.away.value),
        answer=f"Changed back{later}{back and f', {back},'} by {parent}, which followed its "
        "source both times. That is no revert.",
        cites=list(writes.values()),
        rows={
            "away": [*filter(None, [away]), *first.away.occasion],
            "back": [*filter(None, [back]), *first.back.occasion],
            "with it": _some([f"{other.field} of {other.object}" for other in others]),
            "chain": [chain_text(first.chain, first.object)],
            "declared": [declared_text(first.declaration)] if first.declaration else [],
            "meaning": first.meaning,
            confidence_text(first.confidence, "seen"): first.evidence,
            "unknown": first.unknown,
        },
    )


def _sides(found: ChangedBack) -> list[tuple[Part, str, Side, ObjectRef | None]]:
    return [("edit", "away", found.away, None), ("undo", "back", found.back, found.chain[0])]


def deletion_story(group: Sequence[Deletion], along: Sequence[Deletion]) -> Story:
    first, several = group[0], len({found.object.identity for found in group}) > 1
    subject = deletions.kinds_text(group) if several else str(first.object)
    how = deletions.how_text(first)
    level = weakest(found.confidence for found in group)
    names = [f"{x.object}{', since created again' * x.came_back}" for x in group]
    return Story(
        word="DELETED",
        object=first.object,
        subject=subject,
        fields=[],
        question=f"{subject} will be deleted. By what, and why?",
        answer=f"{how[0].upper()}{how[1:]}.",
        cites=[
            Cite("undo", name, x.deleter, x.chain[0] if x.chain else None, x.object, x.id)
            for name, found in (("deletion", group), ("went along", along))
            for x in found
        ],
        rows={
            "objects": [series(_some(names))] if several or first.came_back else [],
            "with them" if several else "with it": [deletions.kinds_text(along)] if along else [],
            "why then": first.occasion,
            "chain": [chain_text(first.chain, subject)] if first.chain else [],
            confidence_text(level, "seen"): first.evidence,
            "unknown": unique(text for found in group for text in found.unknown),
        },
    )


def _some(names: list[str]) -> list[str]:
    more = len(names) - _NAMED
    return [*names[:_NAMED], f"{more:,} more"] if more > 0 else names
