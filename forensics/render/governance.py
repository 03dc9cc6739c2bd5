"""The answers of `why` and `predict` as text."""

from collections.abc import Iterator

from forensics.render.contrast import change_text
from forensics.render.deletions import write_deletion
from forensics.render.explanation import is_crowded, write_findings, write_latest
from forensics.render.fixes import write_fixes, write_pauses
from forensics.render.origins import write_commits, write_declared, write_origin
from forensics.render.present import FATES, NO_LOOP, NO_TRACES, write_present
from forensics.render.scope import write_save, write_scope
from forensics.render.terminal import Page, count, located, stamp, value_text
from forensics.render.way_on import write_advice
from forensics.render.words import plural
from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.fixes import Fix
from forensics.results.governance import Casualty, Governance, Loop, Prediction, Timing, Verdict

_HEADLINES = {
    Verdict.REVERTED: ("WILL BE REVERTED", "red"),
    Verdict.ON_NEXT_SYNC: ("LOST AT THE NEXT SYNC", "yellow"),
    Verdict.UNKNOWN: ("UNKNOWN", "yellow"),
    Verdict.HOLDS: ("HOLDS", "green"),
}
_AFTER_DELETION = {
    Verdict.REVERTED: "WILL COME BACK",
    Verdict.ON_NEXT_SYNC: "BACK AT THE NEXT SYNC",
    Verdict.HOLDS: "STAYS DELETED",
}
_DELETED = {
    Timing.AT_ONCE: "GETS IT DELETED",
    Timing.ON_NEXT_SYNC: "GETS IT DELETED AT THE NEXT SYNC",
    Timing.UNKNOWN: "MAY GET IT DELETED",
    Timing.ON_REQUEST: "LETS IT BE PRUNED",
}
_TIMINGS = {
    Timing.AT_ONCE: "",
    Timing.ON_NEXT_SYNC: " (at the next sync)",
    Timing.UNKNOWN: " (perhaps)",
    Timing.ON_REQUEST: " (if someone asks or confirms)",
}
_NAMED_FIRST, _NAMED_LATER = 12, 3
_ACTIVITY = {True: "active", False: "not acting now", None: "state unknown"}


def write_prediction(page: Page, prediction: Prediction, *, plain_edit: bool = True) -> None:
    word, style = _headline(prediction)
    page.headline(word, f"{located(prediction.object)}  {prediction.field or ''}".rstrip(), style)
    page.blank()
    edit = prediction.field and change_text(prediction.current, prediction.proposed)
    page.labelled("edit", edit or "delete the object")
    if prediction.by:
        page.labelled("by", located(prediction.by))
    page.labelled("because", prediction.reason)
    page.labelled("when", *filter(None, [prediction.when]))
    others = [loop for loop in prediction.loops if loop.verdict is not prediction.verdict]
    page.labelled("also", *(f"{loop.reason} ({loop.verdict.value})" for loop in others))
    write_origin(page, prediction.origin)
    page.labelled("deletes", *_casualties(prediction.deletes))
    page.labelled("warning", *prediction.warnings)
    page.command("to tell", prediction.command or "")
    if page.verbose:
        write_fixes(page, prediction.fixes)
    elif prediction.fixes:
        _write_way(page, prediction, plain_edit)
    page.blank()
    assumed = prediction.assumptions
    page.labelled("assumed", *(assumed if page.verbose else [" ".join(assumed)]), indent=0)
    write_scope(page, prediction.scope, short=True)


def _write_way(page: Page, found: Prediction, plain_edit: bool) -> None:
    command, several = "", len(found.scope.clusters) > 1
    if plain_edit and found.field and found.proposed:
        command = page.asked.fix(found.object, found.field, found.proposed, several, found.fixes)
    # That a plain value can be committed goes without saying.
    write_advice(page, [fix for fix in found.fixes if not (command and fix.sets)])
    if command:
        page.command("to hold", command)
    else:
        page.labelled("fixes", "Add -v for the commands, their effects and their undo.")


def _headline(prediction: Prediction) -> tuple[str, str]:
    word, style = _HEADLINES[prediction.verdict]
    if prediction.field is None:
        word = _AFTER_DELETION.get(prediction.verdict, word)
    if not prediction.deletes:
        return word, style
    if own := next((c for c in prediction.deletes if c.object == prediction.object), None):
        return _DELETED[own.timing], "red"
    sure = [c for c in prediction.deletes if c.timing in (Timing.AT_ONCE, Timing.ON_NEXT_SYNC)]
    noun = "object" if prediction.field else "other"
    number = count(len(sure or prediction.deletes), noun).upper()
    return f"{word}, AND {'DELETES' if sure else 'MAY DELETE'} {number}", "red"


def _casualties(found: list[Casualty]) -> Iterator[str]:
    """A paragraph for each timing and kind."""
    groups: dict[tuple[Timing, str], list[ObjectRef]] = {}
    for casualty in found:
        groups.setdefault((casualty.timing, casualty.object.kind), []).append(casualty.object)
    for number, ((timing, kind), refs) in enumerate(groups.items()):
        most = _NAMED_LATER if number else _NAMED_FIRST
        spread = len({ref.namespace for ref in refs}) > 1
        names = [f"{r.namespace}/{r.name}" if spread else r.name for r in refs[:most]]
        more = f" and {len(refs) - most} more" if refs[most:] else ""
        what = f"{count(len(refs), kind, plural(kind))}: {', '.join(names)}{more}"
        yield f"{what if refs[1:] else located(refs[0])}{_TIMINGS[timing]}"


def write_governance(page: Page, found: Governance) -> None:
    if found.deletion:
        write_deletion(page, [found.deletion], several=len(found.scope.clusters) > 1)
    names = "reverts", "overwrites", "fights", "sync_loops", "changed_back", "leads", "scope"
    past = Explanation(**{name: getattr(found, name) for name in names})
    told = past
    if page.verbose:
        write_findings(page, past)
    else:
        told = write_latest(page, past)
    write_save(page, found.save)
    if page.verbose and not found.gone:
        undone = () if is_crowded(past) else (*found.reverts, *found.overwrites)
        _in_full(page, found, [fix for finding in undone for fix in finding.fixes])
    elif not found.gone:
        write_present(page, found, told)
    write_scope(page, found.scope, short=True)


def _in_full(page: Page, found: Governance, given: list[Fix]) -> None:
    """`given` are the fixes that the findings above it had."""
    page.headline("OBJECT", f"{located(found.object)}  {found.field or ''}".rstrip())
    if found.field:
        page.labelled("value", value_text(found.value))
    write_origin(page, found.origin)
    if not (found.origin and found.origin.commit):
        write_commits(page, found.git_log)
    page.labelled("held by", *found.managers)
    page.labelled("note", *found.meaning)
    if found.verdict:
        page.labelled("an edit", f"{FATES[found.verdict]}: {found.reason}")
    page.labelled("warning", *found.warnings)
    page.blank()
    for loop in found.loops:
        _loop(page, loop)
    if not found.loops:
        page.text(NO_LOOP)
        page.blank()
    if found.traces:
        page.text("Traces of earlier writes (inference: they do not name a field)", style="bold")
        rows = [[stamp(s.time) if s.time else "time unknown", s.description] for s in found.traces]
        page.table(rows, indent=2, header=False)
    elif found.loops and not found.findings:
        page.text(NO_TRACES)
    if found.pauses:
        page.blank()
        write_pauses(page, found.pauses)
    write_fixes(page, [fix for fix in found.fixes if fix not in given])
    if found.field and not given and found.verdict is not Verdict.HOLDS and len(found.fixes) < 2:
        page.blank()
        page.labelled("next", "`forensics predict` with your value gives the exact commands.")
    elif found.loops and not found.field:
        page.blank()
        page.labelled("next", "Add a field, such as spec.replicas, to see where it is declared.")
    if found.loops:
        page.blank()
    page.labelled("assumed", *found.assumptions, indent=0)


def _loop(page: Page, loop: Loop) -> None:
    word = "ABOVE THAT" if loop.depth else "GOVERNED BY"
    page.headline(word, located(loop.reconciler), "red" if loop.active else "yellow")
    page.labelled("now", f"{_ACTIVITY[loop.active]}: {loop.state}")
    page.labelled("reverts", f"in {loop.governs}: {loop.reverts}")
    write_declared(page, loop.declaration)
    page.labelled("tie", f"{loop.governs}: {loop.evidence}")
    if loop.end:
        page.labelled("ends", loop.end)
    page.blank()
