"""The stories in an explanation, and their places on a timeline.

Fields that one write changed and one write put back make one story.
"""

from collections.abc import Iterable, Iterator

from forensics.render import episodes
from forensics.render.contrast import contrast, from_to
from forensics.render.finding_parts import when_text
from forensics.render.story import Cite, Story, chain_text, declared_text, unique, will_it_hold
from forensics.render.sync_loops import told_once
from forensics.render.terminal import count, value_text
from forensics.render.words import (
    cause_text,
    confidence_text,
    editor_text,
    seconds_text,
    series,
    writer_text,
)
from forensics.results.causes import Mechanism
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Held, Lead, NeverTookEffect, Refuted, Revert
from forensics.results.timeline import Timeline


def on_timeline(timeline: Timeline) -> Iterator[tuple[Story, list[tuple[Cite, int]]]]:
    """Each story, with the index of the step that shows each of its writes."""
    steps = timeline.steps
    # A deletion can repeat the resourceVersion before it, and some inputs have none.
    versions: dict[tuple[object, ...], int] = {}
    deletions: dict[str, int] = {}
    for index, step in enumerate(steps):
        versions.setdefault((step.object.identity, step.resource_version, step.time), index)
        if step.undoes:
            versions.setdefault((step.object.identity, step.time), index)
        if step.deletion:
            deletions.setdefault(step.deletion.id, index)

    def place(story: Story, cite: Cite) -> int | None:
        write, identity = cite.write, (cite.object or story.object).identity
        if cite.deletion:
            return deletions.get(cite.deletion)
        if cite.object and cite.object == cite.party:
            return versions.get((identity, write.time))
        seen = None if write.bounds else write.time
        return versions.get((identity, write.resource_version, seen))

    for story in _stories(timeline.findings):
        yield story, [(c, n) for c in story.cites if (n := place(story, c)) is not None]


def _stories(findings: Explanation) -> list[Story]:
    """In order of their first write; those without a time come last."""
    findings = told_once(findings)
    told = [
        *(_undone("REVERTED", group) for group in _same_writes(findings.reverts)),
        *(_undone("OVERWRITTEN", group) for group in _same_writes(findings.overwrites)),
        *map(_fight, findings.fights),
        *episodes.stories(findings),
        *map(_never_stored, findings.never_took_effect),
        *map(_lead, findings.leads),
        *map(_refuted, findings.refuted),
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


def begins_with_edit(revert: Revert) -> bool:
    """The object's first version already has the edit, so no diff shows it."""
    return revert.field is not None and revert.before is None


def found_text(findings: Explanation, *, nothing: bool = True) -> str:
    """Such as "2 reverts and 1 fight". `nothing` says so if there is none of those kinds."""
    first = _counted(findings, "revert", "overwrite", "fight")
    second = _counted(findings, "sync loop", "deletion")
    if findings.changed_back:
        second.append(f"{count(len(findings.changed_back), 'field')} changed back")
    if first or not nothing:
        return series(first + second)
    return "no revert, overwrite or fight" + (f", but {series(second)}" if second else "")


def _counted(findings: Explanation, *nouns: str) -> list[str]:
    sizes = {noun: len(getattr(findings, f"{noun.replace(' ', '_')}s")) for noun in nouns}
    return [count(size, noun) for noun, size in sizes.items() if size]


def _edit_text(revert: Revert) -> str:
    """What the editor did, without its subject."""
    if revert.field is None:
        return f"deleted {revert.object}"
    if revert.before is None:
        return f"set {revert.field} of {revert.object} to {value_text(revert.edit.value)}"
    change = from_to(revert.before, revert.edit.value)
    return f"changed {revert.field} of {revert.object} {change}"


def _undone(word: str, group: list[Revert]) -> Story:
    first, overwritten = group[0], word == "OVERWRITTEN"
    did = _edit_text(first) if len(group) == 1 else f"changed {len(group)} fields of {first.object}"
    undoing = "overwrite" if overwritten else "revert"
    return Story(
        word=word,
        object=first.object,
        fields=[revert.field or "the whole object" for revert in group],
        question=will_it_hold(editor_text(first), first.object, first.field, first.edit.value),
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
            "declared": unique(declared_text(r.declaration) for r in group if r.declaration),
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
    request = finding.request
    _, stored = contrast(request.value, finding.stored)
    by = f" by {', '.join(finding.rewritten_by)}" if finding.rewritten_by else ""
    return Story(
        word="NO EFFECT",
        object=finding.object,
        fields=[finding.field],
        question=will_it_hold(writer_text(request), finding.object, finding.field, request.value),
        answer=f"The request succeeded, but was rewritten{by}: the API server stored "
        f"{stored}. That is no revert.",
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
            "writes": [f"{when_text(w)}  {writer_text(w)}" for w in named],
            "needs": [lead.settle],
        },
    )


def _refuted(refuted: Refuted) -> Story:
    return Story(
        word="REFUTED",
        object=refuted.object,
        fields=[refuted.field] if refuted.field else [],
        question=f"A watch alone shows a finding on {refuted.object}. Does the audit log agree?",
        answer=f"No finding: {refuted.reason}.",
        cites=[Cite("seen", "write", write) for write in refuted.writes],
        rows={"writes": [f"{when_text(w)}  {writer_text(w)}" for w in refuted.writes]},
    )


def _held(held: Held) -> Story:
    span = "" if held.held_seconds is None else f", {seconds_text(held.held_seconds)} later"
    return Story(
        word="HELD",
        object=held.object,
        fields=[held.field],
        question=will_it_hold(writer_text(held.edit), held.object, held.field, held.edit.value),
        answer=f"It was still in place when the evidence ended{span}.",
        cites=[Cite("edit", "edit", held.edit)],
        rows={
            "outlook": [held.outlook] if held.outlook else [],
            "delivery": [held.delivery] if held.delivery else [],
        },
    )
