"""Fixes, revisions and pauses."""

from collections.abc import Iterator

from forensics.render import markdown as md
from forensics.render.asked import Asked
from forensics.render.finding_parts import counted
from forensics.render.fixes import patch_text
from forensics.render.report.cause import Cause, reason, subject
from forensics.render.report.episodes import Deleted, Looped, Returned
from forensics.render.terminal import count, located, stamp, value_text
from forensics.render.way_on import hold_command, plainest
from forensics.render.words import seconds_text, series, writer_text
from forensics.results.causes import short_revision
from forensics.results.changed_back import Side
from forensics.results.deletions import Deletion, DeletionCause
from forensics.results.findings import Fight, Revert
from forensics.results.fixes import Fix, FixKind
from forensics.results.postmortem import Postmortem
from forensics.results.sync_loops import LoopCause, SyncLoop

_HEADINGS = {FixKind.PAUSE: "Pause now", FixKind.LASTING: "For good"}
LIFTING = "`forensics pauses` says what lifting each would wipe."
_UNREAD = " The repositories were not read: `--repo` takes a clone, and names the commits."
_NAMED, _FIXED = 10, 6
_Fixable = Revert | Fight | SyncLoop


def next_step(cause: Cause, asked: Asked) -> str:
    """One thing to do about a cause; "" if there is none."""
    if not (fixable := _fixable(cause)):
        last = cause.findings[-1]
        # Among many findings, only the latest have their fixes worked out.
        if isinstance(last, Fight) or (isinstance(last, Revert) and last.chain):
            return f"For a fix, if one is still needed: {md.code(_in_full(cause, last, asked))}."
        return _pointer(cause)
    finding = fixable[-1]
    which = f" to {cause.names.of(finding.object, finding.field)}" * (len(fixable) > 1)
    if isinstance(finding, Revert) and (command := _fix_command(cause, finding, asked)):
        cautions = "".join(f" {reason(text)}." for text in finding.cautions)
        return f"If the edit{which} should hold: {md.code(command)}.{cautions}"
    lasting = plainest(finding.fixes)
    # A field that flaps needs mending. Whether an edit should be made again is for people to say.
    advice = f"{md.text(lasting.summary)}. " if lasting and not isinstance(finding, Revert) else ""
    lead = "Read the effects first" if advice else "For the fixes and their effects"
    return f"{advice}{lead}: {md.code(_in_full(cause, finding, asked))}."


def _fixable(cause: Cause) -> list[_Fixable]:
    # A loop's fixes cover all of its object's fields.
    findings = cause.findings[:1] if isinstance(cause, Looped) else cause.findings
    return [x for x in findings if isinstance(x, Revert | Fight | SyncLoop) and x.fixes]


def _fix_command(cause: Cause, finding: _Fixable, asked: Asked) -> str:
    return hold_command(asked, finding, cause.names.several) if isinstance(finding, Revert) else ""


def _in_full(cause: Cause, finding: _Fixable, asked: Asked) -> str:
    command = asked.again(finding.object, finding.field, cause.names.several, verbose=True)
    return command or "forensics explain -v"


def fixes(found: list[Cause], asked: Asked) -> Iterator[str]:
    fixable = [(cause, finding) for cause in found for finding in _fixable(cause)]
    pointers = [f"Cause {cause.number}: {text}" for cause in found if (text := _pointer(cause))]
    if pointers:
        yield md.bullets(pointers)
    if not (fixable or pointers):
        yield "No fix is proposed: no finding has a reconciler that a change could stop."
    if not fixable:
        return
    yield (
        "`forensics` ran none of these. They fit the objects as the evidence last shows them. "
        "The command under each prints its steps."
    )
    if any(fix.patch for _, finding in fixable for fix in finding.fixes):
        yield "For `-o patch`, run it in a clone, or name one with `--repo`."
    firsts = {cause.number: finding.id for cause, finding in reversed(fixable)}
    shown = sorted(fixable, key=lambda pair: pair[1].id not in firsts.values())[:_FIXED]
    for cause, finding in sorted(shown, key=lambda pair: pair[0].number):
        yield f"### {subject(finding.object, finding.field)} (cause {cause.number})"
        yield md.bullets(map(_fix, finding.fixes))
        command = _fix_command(cause, finding, asked) or _in_full(cause, finding, asked)
        yield md.fenced([command, *(fix.patch for fix in finding.fixes if fix.patch)], "sh")
    if left := len(fixable) - len(shown):
        yield f"`forensics explain` gives the fixes for {count(left, 'more field')}."


def _pointer(cause: Cause) -> str:
    """Where to look, for a cause that no live edit mends."""
    if isinstance(cause, Returned):
        first = cause.changes[0]
        # The revision that was synced is often a later commit, and someone else's.
        commit = first.back.origin.commit if first.back.origin else None
        which = f" in {md.code(short_revision(commit))}" if commit else ""
        return (
            f"{md.code(cause.names.reconciler(first.chain[0]))} did what its source says. "
            f"If the change back{which} was not meant, mend that source."
        )
    if isinstance(cause, Looped) and cause.loops[0].cause is LoopCause.UNKNOWN:
        return "Find the field that differs: a fix needs it."
    if not isinstance(cause, Deleted) or all(found.came_back for found in cause.deletions):
        return ""
    gone = cause.deletions[0]
    if not gone.cause.is_unwanted or not gone.chain:
        return ""
    return (
        f"If it was not meant, mend what {md.code(cause.names.reconciler(gone.chain[0]))} "
        "declares. That creates new objects, and restores no data."
    )


def _fix(fix: Fix) -> str:
    parts = [f"**{_HEADINGS[fix.kind]}:** {md.text(fix.summary)}."]
    parts += map(md.with_code, fix.side_effects)
    if fix.blast_radius:
        names = series(counted([md.code(str(ref)) for ref in fix.blast_radius], _NAMED))
        parts.append(f"Touches {count(len(fix.blast_radius), 'object')}: {names}.")
    return " ".join(filter(None, (*parts, md.text(patch_text(fix)))))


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
    notes = dict.fromkeys(undid, " (undid an edit)")
    for found in findings.changed_back:
        for side, word in ((found.away, "changed a field"), (found.back, "changed it back")):
            for ref in found.chain:
                notes.setdefault((ref.identity, side.revision), f" ({word})")
    for gone in findings.deletions:
        if gone.chain and gone.cause is DeletionCause.PRUNED:
            notes.setdefault((gone.chain[0].identity, gone.revision), " (pruned)")
    writes: list[Revert | Deletion | Side] = [*findings.reverts, *findings.overwrites]
    writes += [*findings.deletions, *(found.back for found in findings.changed_back)]
    unread = _UNREAD * (not any(write.origin for write in writes))
    yield f"These are the revisions that the objects reported.{unread}"
    yield md.table(
        ("Read by", "Repository", "Path", "Follows", "Revision", "First seen"),
        (
            (
                md.code(str(r.reader)),
                *(md.code(text) if text else "" for text in (r.repository, r.path, r.target)),
                md.code(r.revision or "unknown")
                + notes.get((r.reader.identity, r.revision or ""), ""),
                stamp(r.first_seen) if r.first_seen else "unknown",
            )
            for r in facts.revisions
        ),
    )


def pauses(facts: Postmortem) -> Iterator[str]:
    if not facts.pauses:
        yield "None was found on the recorded objects when the evidence ended."
    else:
        yield md.bullets(
            f"{md.code(located(pause.object))}: {md.text(pause.description)}."
            for pause in facts.pauses
        )
        yield LIFTING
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
