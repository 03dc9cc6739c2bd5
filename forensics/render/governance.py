"""The answers of `why` and `predict` as text."""

from forensics.render.contrast import contrast
from forensics.render.fixes import write_fixes, write_pauses
from forensics.render.scope import write_scope
from forensics.render.terminal import Page, located, stamp, value_text
from forensics.results.governance import Governance, Loop, Prediction, Verdict

_HEADLINES = {
    Verdict.REVERTED: ("WILL BE REVERTED", "red"),
    Verdict.ON_NEXT_SYNC: ("LOST AT THE NEXT SYNC", "yellow"),
    Verdict.UNKNOWN: ("UNKNOWN", "yellow"),
    Verdict.HOLDS: ("HOLDS", "green"),
}
_FATES = {
    Verdict.REVERTED: "would be reverted",
    Verdict.ON_NEXT_SYNC: "would be lost at the next sync",
    Verdict.UNKNOWN: "may or may not hold",
    Verdict.HOLDS: "would hold",
}
_ACTIVITY = {True: "active", False: "not acting now", None: "state unknown"}


def write_prediction(page: Page, prediction: Prediction) -> None:
    word, style = _HEADLINES[prediction.verdict]
    page.headline(word, f"{located(prediction.object)}  {prediction.field}", style)
    page.blank()
    page.labelled("edit", " -> ".join(contrast(prediction.current, prediction.proposed)))
    if prediction.by:
        page.labelled("by", located(prediction.by))
    page.labelled("because", prediction.reason)
    page.labelled("when", *filter(None, [prediction.when]))
    others = [loop for loop in prediction.loops if loop.verdict is not prediction.verdict]
    page.labelled("also", *(f"{loop.reason} ({loop.verdict.value})" for loop in others))
    page.labelled("warning", *prediction.warnings)
    if prediction.command:
        page.verbatim(("  to tell   ", "cyan"), (prediction.command, "bold"))
    write_fixes(page, prediction.fixes)
    page.blank()
    page.labelled("assumed", *prediction.assumptions, indent=0)
    write_scope(page, prediction.scope)


def write_governance(page: Page, found: Governance) -> None:
    page.headline("OBJECT", f"{located(found.object)}  {found.field or ''}".rstrip())
    if found.field:
        page.labelled("value", value_text(found.value))
    page.labelled("held by", *found.managers)
    page.labelled("note", *found.meaning)
    if found.verdict:
        page.labelled("an edit", f"{_FATES[found.verdict]}: {found.reason}")
    page.labelled("warning", *found.warnings)
    page.blank()
    for loop in found.loops:
        _loop(page, loop)
    if not found.loops:
        page.text(
            "No loop governs it: it has no controlling owner, no reconciler's mark, and "
            "no autoscaler was found for it."
        )
        page.blank()
    if found.traces:
        page.text("Traces of earlier writes (inference: they do not name a field)", style="bold")
        rows = [[stamp(s.time) if s.time else "time unknown", s.description] for s in found.traces]
        page.table(rows, indent=2, header=False)
    elif found.loops:
        page.text("No traces of earlier edits. Events expire, so that proves nothing.")
    if found.pauses:
        page.blank()
        write_pauses(page, found.pauses)
    write_fixes(page, found.fixes)
    if found.field and found.verdict is not Verdict.HOLDS and len(found.fixes) < 2:
        page.blank()
        page.labelled("next", "`forensics predict` with your value gives the exact commands.")
    elif found.loops and not found.field:
        page.blank()
        page.labelled("next", "Add a field, such as spec.replicas, to see where it is declared.")
    if found.loops:
        page.blank()
    page.labelled("assumed", *found.assumptions, indent=0)
    write_scope(page, found.scope)


def _loop(page: Page, loop: Loop) -> None:
    word = "ABOVE THAT" if loop.depth else "GOVERNED BY"
    page.headline(word, located(loop.reconciler), "red" if loop.active else "yellow")
    page.labelled("now", f"{_ACTIVITY[loop.active]}: {loop.state}")
    page.labelled("reverts", f"in {loop.governs}: {loop.reverts}")
    if declaration := loop.declaration:
        value = f"{value_text(declaration.value)}, from " if declaration.value else ""
        page.labelled("declares", f"{value}{declaration.description}")
    page.labelled("tie", f"{loop.governs}: {loop.evidence}")
    if loop.end:
        page.labelled("ends", loop.end)
    page.blank()
