"""Findings as an audience hears them: a question, its answer, and the writes that show it.

Fields that one write changed and one write put back make one story.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from forensics.kube.identity import Identity
from forensics.render.contrast import contrast
from forensics.render.terminal import clock, count, value_text
from forensics.render.words import cause_text, confidence_text, seconds_text, series, writer_text
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.findings import (
    Explanation,
    FieldWrite,
    Fight,
    Held,
    Lead,
    NeverTookEffect,
    Revert,
)
from forensics.results.fixes import Fix
from forensics.results.timeline import Timeline


class Cite(NamedTuple):
    part: Literal["edit", "undo", "seen"]
    name: str
    write: FieldWrite
    party: ObjectRef | None = None


@dataclass(kw_only=True)
class Story:
    word: str
    object: ObjectRef
    fields: list[str]
    question: str
    answer: str
    cites: list[Cite]
    #: Labelled paragraphs: chain, evidence, unknown and the like.
    rows: dict[str, list[str]] = field(default_factory=dict)
    fixes: Sequence[Fix] = ()


def on_timeline(timeline: Timeline) -> Iterator[tuple[Story, list[tuple[Cite, int]]]]:
    """Each story, with the index of the step that shows each of its writes."""
    versions: dict[tuple[Identity, str | None], list[int]] = {}
    for index, step in enumerate(timeline.steps):
        versions.setdefault((step.object.identity, step.resource_version), []).append(index)
    for story in _stories(timeline.findings):
        placed = []
        for cite in story.cites:
            # A deletion can repeat the resourceVersion before it, and some inputs have none.
            alike = versions.get((story.object.identity, cite.write.resource_version), [])
            exact = (n for n in alike if timeline.steps[n].time == cite.write.time)
            if (found := next(exact, None)) is not None:
                placed.append((cite, found))
        yield story, placed


def _stories(findings: Explanation) -> list[Story]:
    """In order of their first write; those without a time come last."""
    told = [
        *(_undone("REVERTED", group) for group in _same_writes(findings.reverts)),
        *(_undone("OVERWRITTEN", group) for group in _same_writes(findings.overwrites)),
        *map(_fight, findings.fights),
        *map(_never_stored, findings.never_took_effect),
        *map(_lead, findings.leads),
        *map(_held, findings.held),
    ]
    for story in told:
        story.rows = {label: texts for label, texts in story.rows.items() if texts}

    def start(story: Story) -> float:
        time = story.cites[0].write.time if story.cites else None
        return time.timestamp() if time else float("inf")

    return sorted(told, key=start)


def _same_writes(reverts: Iterable[Revert]) -> list[list[Revert]]:
    groups: dict[tuple[object, ...], list[Revert]] = {}
    for revert in reverts:
        writes = revert.edit.resource_version, revert.revert.resource_version
        cause = revert.mechanism, revert.confidence, *map(str, revert.chain)
        groups.setdefault((revert.object.identity, *writes, *cause), []).append(revert)
    return list(groups.values())


def chain_text(chain: Sequence[ObjectRef], subject: ObjectRef) -> str:
    return " -> ".join(map(str, (*reversed(chain), subject)))


def _outcome(revert: Revert, *, overwritten: bool) -> str:
    """Who undid an edit, how, and how soon."""
    done = "Overwritten" if overwritten else "Put back" if revert.field else "Created again"
    lasted = revert.lasted_seconds
    later = "" if lasted is None else f" {seconds_text(lasted)} later"
    caveat = {
        Mechanism.UNKNOWN: " Why is unknown.",
        Mechanism.CLIENT: " That is a person or a script, not a reconciler.",
    }.get(revert.mechanism, "")
    return f"{done}{later} by {cause_text(revert)}.{caveat}"


def editor_text(revert: Revert) -> str:
    """Who made the edit: the reconciler if it was one, since several share a field manager."""
    return str(revert.edited_by or writer_text(revert.edit))


def begins_with_edit(revert: Revert) -> bool:
    """The object's first version already has the edit, so no diff shows it."""
    return revert.field is not None and revert.before is None


def found_text(findings: Explanation) -> str:
    """Such as "2 reverts and 1 fight"."""
    sizes = len(findings.reverts), len(findings.overwrites), len(findings.fights)
    nouns = "revert", "overwrite", "fight"
    totals = [count(size, noun) for size, noun in zip(sizes, nouns, strict=True) if size]
    return series(totals) or "no revert, overwrite or fight"


def _edit_text(revert: Revert) -> str:
    """What the editor did, without its subject."""
    if revert.field is None:
        return f"deleted {revert.object}"
    if revert.before is None:
        return f"set {revert.field} of {revert.object} to {value_text(revert.edit.value)}"
    change = "from {} to {}".format(*contrast(revert.before, revert.edit.value))
    return f"changed {revert.field} of {revert.object} {change}"


def unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _question(editor: str, did: str) -> str:
    return f"{editor} {did}. Will that hold? If not, what will undo it?"


def _undone(word: str, group: list[Revert]) -> Story:
    first, overwritten = group[0], word == "OVERWRITTEN"
    did = _edit_text(first) if len(group) == 1 else f"changed {len(group)} fields of {first.object}"
    undoing = "overwrite" if overwritten else "revert"
    return Story(
        word=word,
        object=first.object,
        fields=[revert.field or "the whole object" for revert in group],
        question=_question(editor_text(first), did),
        answer=_outcome(first, overwritten=overwritten),
        cites=[
            Cite("edit", "edit", first.edit),
            Cite("undo", undoing, first.revert, first.chain[0] if first.chain else None),
        ],
        rows={
            "edit": [f"{editor_text(first)} {did}"]
            if first.edited_by or begins_with_edit(first)
            else [],
            "why then": unique(text for revert in group for text in revert.occasion),
            "chain": [chain_text(first.chain, first.object)] if first.chain else [],
            "declared": unique(r.declaration.description for r in group if r.declaration),
            "meaning": unique(text for revert in group for text in revert.meaning),
            confidence_text(first.confidence, "seen"): unique(
                text for revert in group for text in revert.evidence
            ),
            "unknown": unique(text for revert in group for text in revert.unknown),
        },
        fixes=list({fix.summary: fix for revert in group for fix in revert.fixes}.values()),
    )


def _fight(fight: Fight) -> Story:
    parties = " and ".join(map(str, fight.parties))
    return Story(
        word="FIGHT",
        object=fight.object,
        fields=[fight.field],
        question=f"{fight.field} of {fight.object} keeps changing. What is changing it?",
        answer=f"{parties} keep undoing each other: {count(len(fight.rounds), 'round')}.",
        cites=[
            Cite("undo" if number > 1 else "edit", f"round {number}", round, round.party)
            for number, round in enumerate(fight.rounds, 1)
        ],
        rows={
            "chains": [chain_text(chain, fight.object) for chain in fight.chains],
            confidence_text(fight.confidence, "seen"): fight.evidence,
            "unknown": fight.unknown,
        },
        fixes=fight.fixes,
    )


def _never_stored(finding: NeverTookEffect) -> Story:
    asked = f"set {finding.field} of {finding.object} to {value_text(finding.request.value)}"
    by = f" by {', '.join(finding.rewritten_by)}" if finding.rewritten_by else ""
    return Story(
        word="NO EFFECT",
        object=finding.object,
        fields=[finding.field],
        question=_question(writer_text(finding.request), asked),
        answer=f"The request succeeded, but was rewritten{by}: the API server stored "
        f"{value_text(finding.stored)}. That is no revert.",
        cites=[Cite("edit", "request", finding.request)],
    )


def _lead(lead: Lead) -> Story:
    named = [write for write in lead.writes if write.manager or write.user]
    # A user's name is case-sensitive.
    starts_with_name = any(write.user and lead.summary.startswith(write.user) for write in named)
    summary = lead.summary if starts_with_name else lead.summary[:1].upper() + lead.summary[1:]
    return Story(
        word="LEAD",
        object=lead.object,
        fields=[lead.field] if lead.field else [],
        question=f"What does the evidence show about {lead.object}?",
        answer=f"{summary}.",
        cites=[
            Cite("edit", "write", w) if w in named else Cite("seen", "seen", w) for w in lead.writes
        ],
        rows={
            "writes": [f"{clock(w.time)}  {writer_text(w)}" for w in named],
            "needs": [lead.settle],
        },
    )


def _held(held: Held) -> Story:
    did = f"set {held.field} of {held.object} to {value_text(held.edit.value)}"
    span = "" if held.held_seconds is None else f", {seconds_text(held.held_seconds)} later"
    return Story(
        word="HELD",
        object=held.object,
        fields=[held.field],
        question=_question(writer_text(held.edit), did),
        answer=f"It was still in place when the evidence ended{span}.",
        cites=[Cite("edit", "edit", held.edit)],
        rows={
            "outlook": [held.outlook] if held.outlook else [],
            "delivery": [held.delivery] if held.delivery else [],
        },
    )
