"""The summary, the causes and the blast radius."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensics.evidence.observations import Source
from forensics.render import markdown as md
from forensics.render.contrast import contrast
from forensics.render.gaps import gap_spans
from forensics.render.stories import begins_with_edit, chain_text, editor_text, found_text, unique
from forensics.render.terminal import clock, count, located, value_text
from forensics.render.words import cause_text, plural, seconds_text, writer_text
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.findings import Confidence, Explanation, Fight, Revert
from forensics.results.postmortem import Postmortem

_SUMMARISED = 5


@dataclass
class Cause:
    """One party and mechanism with all that it undid, or one fight."""

    number: int
    reverts: list[Revert]
    overwritten: set[str]
    fight: Fight | None = None

    @property
    def findings(self) -> list[Revert | Fight]:
        return [self.fight] if self.fight else list(self.reverts)

    @property
    def confidence(self) -> Confidence:
        return max((finding.confidence for finding in self.findings), key=list(Confidence).index)

    @property
    def title(self) -> str:
        if self.fight:
            return f"a fight between {' and '.join(map(str, self.fight.parties))}"
        first = self.reverts[0]
        unknown = first.mechanism is Mechanism.UNKNOWN
        return f"unknown, written by {cause_text(first)}" if unknown else cause_text(first)

    def verb(self, revert: Revert) -> str:
        if revert.id in self.overwritten:
            return "overwritten"
        return "reverted" if revert.field else "created again"


def causes_of(findings: Explanation) -> list[Cause]:
    overwritten = {revert.id for revert in findings.overwrites}
    groups: dict[tuple[object, ...], list[Revert]] = {}
    undone = [*findings.reverts, *findings.overwrites]
    for revert in sorted(undone, key=lambda r: r.revert.time.timestamp() if r.revert.time else 0):
        chain = tuple((ref.identity, ref.uid) for ref in revert.chain)
        groups.setdefault((revert.mechanism, chain, cause_text(revert)), []).append(revert)
    found = [Cause(n, group, overwritten) for n, group in enumerate(groups.values(), 1)]
    return found + [Cause(n, [], set(), f) for n, f in enumerate(findings.fights, len(found) + 1)]


def subject(ref: ObjectRef, field: str | None) -> str:
    return f"{md.code(field)} of {md.code(str(ref))}" if field else md.code(str(ref))


def summary(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    findings, scope = facts.findings, facts.findings.scope
    causes = f", from {count(len(found), 'cause')}" if len(found) > 1 else ""
    among = f" in {md.text(findings.searched)}" if facts.narrowed else ""
    if findings.leads and not found:
        leads = count(len(findings.leads), "lead")
        yield f"The evidence neither shows nor rules out a revert{among}. It gives {leads}."
    else:
        yield f"The evidence shows {found_text(findings)}{among}{causes}.{_span(found)}"
    largest = sorted(found, key=lambda cause: -len(cause.findings))[:_SUMMARISED]
    lines = [_sentence(cause) for cause in found if cause in largest]
    if len(found) > _SUMMARISED:
        lines.append(f"{count(len(found) - _SUMMARISED, 'more cause')}: see [Causes](#causes).")
    lines += [
        f"Lead {number}, on {subject(lead.object, lead.field)}: {md.text(lead.summary)}."
        for number, lead in enumerate(findings.leads[:_SUMMARISED], 1)
    ]
    if not found and set(facts.digest.sources) <= {Source.DUMP}:
        lines.append(
            "No watch stream or audit log with bodies was given, so a change that was made and "
            "undone between two saved versions would not show."
        )
    also = (
        (findings.held, "edit", "still in place when the evidence ended"),
        (findings.never_took_effect, "request", "accepted but never stored, which is no revert"),
        (findings.leads[_SUMMARISED:], "more lead", "under [Unknown](#unknown)"),
        (facts.pauses, "pause", "[still in force](#pauses-still-in-force)"),
        (gap_spans(scope), "gap", "in [coverage](#coverage-and-gaps), where changes may hide"),
        (scope.holes, "hole", "in [coverage](#coverage-and-gaps): some kinds were not seen"),
    )
    lines += [f"{count(len(items), noun)} {rest}." for items, noun, rest in also if items]
    if lines:
        yield md.bullets(lines)
    yield (
        "> For the author: the evidence cannot show the impact on users, why the edits were "
        "made, or who will follow up. Add those."
    )


def _span(found: list[Cause]) -> str:
    writes = [w for cause in found for r in cause.reverts for w in (r.edit, r.revert)]
    writes += [round for cause in found if cause.fight for round in cause.fight.rounds]
    times = sorted(write.time for write in writes if write.time)
    if not times:
        return ""
    first, last = times[0], times[-1]
    if first == last:
        return f" The only write with a time was at {first:%Y-%m-%d} {clock(first)} UTC."
    day = "" if first.date() == last.date() else f"{last:%Y-%m-%d} "
    return f" The writes ran from {first:%Y-%m-%d} {clock(first)} to {day}{clock(last)} UTC."


def _sentence(cause: Cause) -> str:
    verdict = f"(cause {cause.number}, {cause.confidence})"
    if fight := cause.fight:
        parties = " and ".join(md.code(str(party)) for party in fight.parties)
        rounds = count(len(fight.rounds), "round")
        return f"{parties} fought over {subject(fight.object, fight.field)} for {rounds} {verdict}."
    first, by = cause.reverts[0], f"**{md.text(cause_text(cause.reverts[0]))}**"
    names = sorted({editor_text(revert) for revert in cause.reverts})
    editors = md.text(" and ".join(names)) if len(names) < 4 else count(len(names), "writer")
    if len(cause.reverts) > 1:
        subjects = {(revert.object.identity, revert.field) for revert in cause.reverts}
        objects = {identity for identity, _ in subjects}
        where = md.code(str(first.object)) if len(objects) == 1 else count(len(objects), "object")
        where = subject(first.object, first.field) if len(subjects) == 1 else where
        return (
            f"{len(cause.reverts)} edits to {where}, by {editors}, were undone by {by} {verdict}."
        )
    did = f"deleted {md.code(str(first.object))}"
    if begins_with_edit(first):
        did = f"set {subject(first.object, first.field)} to {md.code(value_text(first.edit.value))}"
    elif first.field:
        old, new = map(md.code, contrast(first.before, first.edit.value))
        did = f"changed {subject(first.object, first.field)} from {old} to {new}"
    later = "" if first.lasted_seconds is None else f" {seconds_text(first.lasted_seconds)} later"
    return f"{editors} {did}. It was {cause.verb(first)}{later} by {by} {verdict}."


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    if not found and facts.findings.leads:
        yield "No cause is established. [Unknown](#unknown) says what would settle each lead."
    elif not found:
        yield "Nothing was reverted, overwritten or fought over, as far as the evidence shows."
    for cause in found:
        yield f"### Cause {cause.number}: {md.text(cause.title)}"
        yield from _fight(cause.fight) if cause.fight else _reverts(cause)
    if requests := facts.findings.never_took_effect:
        yield "### Requests that never took effect"
        yield md.bullets(
            f"{md.text(writer_text(r.request))} set {subject(r.object, r.field)} to "
            f"{md.code(value_text(r.request.value))}, but the server stored "
            f"{md.code(value_text(r.stored))}. Rewritten by: "
            f"{', '.join(map(md.code, r.rewritten_by)) or 'something that the log does not name'}."
            for r in requests
        )


def _reverts(cause: Cause) -> Iterator[str]:
    last = cause.reverts[-1]
    lines = [f"Mechanism: {last.mechanism}. Confidence: **{cause.confidence}**."]
    if last.chain:
        refs = (
            md.code(located(ref)) + (f" (UID {md.code(ref.uid)})" if ref.uid else "")
            for ref in last.chain
        )
        lines.append(f"Chain: {', managed by '.join(refs)}.")
    if last.chain_end:
        lines.append(f"The chain ends because {md.text(last.chain_end)}.")
    declared = unique(r.declaration.description for r in cause.reverts if r.declaration)
    lines += [f"Declared by: {md.text(text)}." for text in declared]
    lines += [
        f"Note: {md.with_code(text)}."
        for text in unique(t for r in cause.reverts for t in r.meaning)
    ]
    lines += [
        f"Why then: {md.text(text)}."
        for text in unique(t for r in cause.reverts for t in r.occasion)[:_SUMMARISED]
    ]
    yield md.bullets(lines)
    yield md.table(
        ("Finding", "Field", "Edited by", "Before, edit, after", "Outcome"),
        (
            (
                md.code(revert.id),
                subject(revert.object, revert.field),
                md.text(editor_text(revert)),
                _values(revert),
                cause.verb(revert)
                + (
                    ""
                    if revert.lasted_seconds is None
                    else f" after {seconds_text(revert.lasted_seconds)}"
                ),
            )
            for revert in cause.reverts
        ),
    )


def _values(revert: Revert) -> str:
    if revert.field is None:
        return "present → deleted → present"
    edited, after = contrast(revert.edit.value, revert.revert.value)
    if begins_with_edit(revert):
        return f"not seen → {md.code(edited)} → {md.code(after)}"
    return " → ".join(map(md.code, (*contrast(revert.before, revert.edit.value), after)))


def _fight(fight: Fight) -> Iterator[str]:
    sides = {(str(r.party), r.mechanism): value_text(r.value) for r in fight.rounds}
    yield md.bullets(
        [
            f"Finding {md.code(fight.id)}: {count(len(fight.rounds), 'round')} over "
            f"{subject(fight.object, fight.field)}. Confidence: **{fight.confidence}**.",
            *(
                f"{md.code(who)} last set {md.code(value)} ({how})."
                for (who, how), value in sides.items()
            ),
            *(f"Chain: {md.code(chain_text(chain, fight.object))}." for chain in fight.chains),
        ]
    )


def blast_radius(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    hit: dict[object, list[Revert | Fight]] = {}
    for finding in (finding for cause in found for finding in cause.findings):
        hit.setdefault(finding.object.identity, []).append(finding)
    if not hit:
        suspects = unique(md.code(located(lead.object)) for lead in facts.findings.leads)
        yield (
            f"Unknown. The leads are on {', '.join(suspects)}."
            if suspects
            else "The evidence shows no object that lost an edit."
        )
        return
    several = len(facts.findings.scope.clusters) > 1
    yield f"A change did not hold on {count(len(hit), 'object')}:"
    yield md.table(
        ("Object", "Fields", "Findings"),
        (
            (
                md.code(located(group[0].object) + f" in {group[0].object.cluster}" * several),
                ", ".join(
                    unique(md.code(f.field) if f.field else "the whole object" for f in group)
                ),
                str(len(group)),
            )
            for group in hit.values()
        ),
    )
    if reach := [reach for reach in facts.reach if reach.governs]:
        yield "A change at the top of a chain reaches all the recorded objects below it:"
        yield md.bullets(
            f"{md.code(str(each.root))}: "
            + md.text(", ".join(count(n, kind, plural(kind)) for kind, n in each.governs.items()))
            for each in reach
        )
