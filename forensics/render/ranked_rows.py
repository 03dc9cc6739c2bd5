"""Each sort of finding as rows of the table of many."""

from collections.abc import Iterator, Sequence

from forensics.render import changed_back, deletions, reverts, sync_loops
from forensics.render.finding_parts import Timed, counted, subject_text, when_text
from forensics.render.ranking import Harm, Row
from forensics.render.terminal import count
from forensics.render.words import cause_text, series
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion, DeletionCause
from forensics.results.explanation import Explanation
from forensics.results.findings import Held, Lead, LeadKind, Refuted
from forensics.results.sync_loops import LoopCause

_MANY_OBJECTS = 10
_NAMES_SHOWN = 3
_LOOPS = {
    LoopCause.ADMISSION: "admission rewrites it",
    LoopCause.UNSTABLE_RENDER: "its source renders anew each time",
    LoopCause.ANOTHER_WRITER: "another writer undoes it",
    LoopCause.UNKNOWN: "it never settles",
}
_LEADS = {
    LeadKind.BACK_AND_FORTH: "changed and changed back, perhaps by one party",
    LeadKind.EARLIER_EDIT: "an edit from before the evidence was replaced",
    LeadKind.RECREATED: "deleted and created again",
    LeadKind.CHANGED_UNSEEN: "changed unseen",
    LeadKind.REQUESTS: "writers followed each other, in a log without bodies",
    LeadKind.UNACCOUNTED: "a write that no reconciler accounts for",
    LeadKind.MAYBE_COMMITTED: "a release replaced an edit that may have been committed",
}


def finding_rows(found: Explanation, several: bool) -> Iterator[Row]:
    """One for each entry that a few findings would get."""
    for word, rounds in reverts.entries(found):
        last = rounds[-1]
        harm = Harm.OVERWRITTEN if word == reverts.OVERWRITTEN else Harm.UNDONE
        harm = Harm.FLAPS if len(rounds) >= reverts.LOOP else harm
        cause, levels = f"by {cause_text(last)}", [x.confidence for x in rounds]
        yield Row(word, cause, levels, harm, len(rounds), _at(last.revert), last.object, last.field)
    for fight in found.fights:
        cause, when = " against ".join(map(str, fight.parties)), _at(fight.rounds[-1])
        level, times = [fight.confidence], len(fight.rounds)
        yield Row("FIGHT", cause, level, Harm.FLAPS, times, when, fight.object, fight.field)
    for loop, *_ in sync_loops.grouped(found.sync_loops):
        cause, when = f"{loop.reconciler}: {_LOOPS[loop.cause]}", _at(loop.rounds[-1])
        level, times = [loop.confidence], len(loop.rounds)
        yield Row("SYNC LOOP", cause, level, Harm.FLAPS, times, when, loop.object, loop.field)
    for entry in changed_back.grouped(found.changed_back):
        yield _changed_back(entry, several)
    for group in deletions.occasions(found.deletions):
        yield _deleted(group, several)
    for lost in found.never_took_effect:
        cause = f"rewritten by {', '.join(lost.rewritten_by) or 'something that is not named'}"
        when = _at(lost.request)
        yield Row("NEVER TOOK EFFECT", cause, (), Harm.UNDONE, 1, when, lost.object, lost.field)


def side_row(found: Lead | Refuted | Held) -> Row:
    if isinstance(found, Lead):
        word, cause, writes = (
            "LEAD",
            f"{_LEADS[found.kind]}; settle with {found.settle}",
            found.writes,
        )
    elif isinstance(found, Refuted):
        word, cause, writes = "REFUTED", "no finding, as the audit log shows", found.writes
    else:
        word, writes = "HELD", [found.edit]
        cause = "so far, but may yet be lost" if found.at_risk else "and will stay"
    when = _at(writes[-1]) if writes else ""
    return Row(word, cause, (), Harm.UNSETTLED, 1, when, found.object, found.field)


def _changed_back(entry: Sequence[ChangedBack], several: bool) -> Row:
    first, *others = entry
    subject = subject_text(first.object, first.field, several)
    return Row(
        "CHANGED BACK",
        f"by the source of {first.chain[0]}",
        [first.confidence],
        Harm.FOLLOWED_ITS_SOURCE,
        1,
        _at(first.back),
        first.object,
        first.field,
        f"{subject}, and {count(len(others), 'more field')}" * bool(others),
    )


def _deleted(group: Sequence[Deletion], several: bool) -> Row:
    first, objects = group[0], {found.object.identity: found.object for found in group}
    meant = first.cause is DeletionCause.PRUNED and len(objects) < _MANY_OBJECTS
    mild = meant or all(found.came_back or found.routine for found in group)
    subject = ""
    if len(objects) > 1:
        names = list(dict.fromkeys(ref.name for ref in objects.values()))
        kinds = len({ref.kind for ref in objects.values()})
        subject = deletions.subject_of(group, several)
        if kinds > 1:
            place = deletions.place_text(group)
            subject = count(len(objects), "object") + place
        subject += f": {series(counted(names, _NAMES_SHOWN))}"
    moment = deletions.deleted_at(group[-1])
    return Row(
        "DELETED",
        deletions.doer_text(group).removeprefix("deleted "),
        [found.confidence for found in group],
        Harm.FOLLOWED_ITS_SOURCE if mild else Harm.GONE,
        len(group),
        moment if group[-1].between else _at(group[-1].deleter),
        first.object,
        None,
        subject,
    )


def _at(write: Timed) -> str:
    """To the second."""
    return when_text(write).partition(".")[0]
