"""Fixes, revisions and pauses."""

from collections.abc import Iterator

from forensics.render import markdown as md
from forensics.render.report.causes import Cause, subject
from forensics.render.terminal import count, located, stamp, value_text
from forensics.render.words import seconds_text, writer_text
from forensics.results.fixes import Fix, FixKind
from forensics.results.postmortem import Postmortem

_HEADINGS = {FixKind.PAUSE: "Pause now", FixKind.LASTING: "For good"}
_NAMED, _FIXED = 10, 6


def fixes(found: list[Cause]) -> Iterator[str]:
    fixable = [(cause, f) for cause in found for f in cause.findings if f.fixes]
    if not fixable:
        yield "No fix is proposed: no finding has a reconciler that a change could stop."
        return
    yield "`forensics` ran none of these. They fit the objects as the evidence last shows them."
    firsts = {cause.number: finding.id for cause, finding in reversed(fixable)}
    shown = sorted(fixable, key=lambda pair: pair[1].id not in firsts.values())[:_FIXED]
    for cause, finding in sorted(shown, key=lambda pair: pair[0].number):
        yield f"### {subject(finding.object, finding.field)} (cause {cause.number})"
        for fix in finding.fixes:
            yield from _fix(fix)
    if left := len(fixable) - len(shown):
        yield f"`forensics explain` gives the fixes for {count(left, 'more field')}."


def _fix(fix: Fix) -> Iterator[str]:
    yield f"**{_HEADINGS[fix.kind]}:** {md.text(fix.summary)}."
    if fix.commands:
        yield md.fenced(fix.commands, "sh")
    notes = [md.with_code(effect) for effect in fix.side_effects]
    if fix.blast_radius:
        names = ", ".join(md.code(str(ref)) for ref in fix.blast_radius[:_NAMED])
        more = ", and more" if len(fix.blast_radius) > _NAMED else ""
        notes.append(f"Touches {count(len(fix.blast_radius), 'object')}: {names}{more}.")
    if notes:
        yield md.bullets(notes)
    if fix.undo:
        yield "To undo it:"
        yield md.fenced(fix.undo, "sh")


def revisions(facts: Postmortem) -> Iterator[str]:
    findings = facts.findings
    if not facts.revisions:
        yield "No object in a chain shows a resolved revision."
        return
    undid = {
        (revert.chain[0].identity, revert.revision)
        for revert in (*findings.reverts, *findings.overwrites)
        if revert.chain
    }
    yield "These are the revisions that the objects reported. The repositories were not read."
    yield md.table(
        ("Read by", "Repository", "Path", "Follows", "Revision", "First seen"),
        (
            (
                md.code(str(r.reader)),
                *(md.code(text) if text else "" for text in (r.repository, r.path, r.target)),
                md.code(r.revision or "unknown")
                + " (undid an edit)" * ((r.reader.identity, r.revision) in undid),
                stamp(r.first_seen) if r.first_seen else "unknown",
            )
            for r in facts.revisions
        ),
    )


def pauses(facts: Postmortem) -> Iterator[str]:
    if not facts.pauses:
        yield "None was found on the recorded objects when the evidence ended."
    for pause in facts.pauses:
        lift = " To lift it:" if pause.undo else ""
        yield f"{md.code(located(pause.object))}: {md.text(pause.description)}.{lift}"
        if pause.undo:
            yield md.fenced(pause.undo, "sh")
    if facts.findings.held:
        yield "### Edits still in place"
        yield md.bullets(
            f"{md.text(writer_text(held.edit))} set {subject(held.object, held.field)} to "
            f"{md.code(value_text(held.edit.value))}"
            + (
                ""
                if held.held_seconds is None
                else f", {seconds_text(held.held_seconds)} before the end"
            )
            + "."
            + (f" Outlook: {md.text(held.outlook)}." if held.outlook else "")
            + (f" Source: {md.text(held.delivery)}." if held.delivery else "")
            for held in facts.findings.held
        )
