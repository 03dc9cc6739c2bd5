"""The steps that make one edit hold now."""

from dataclasses import replace

from forensics.analysis.plans import fixes, marking, planner, undo
from forensics.analysis.plans.fallout import fallout
from forensics.analysis.plans.lifting import above, is_hidden, lift_command
from forensics.analysis.plans.marking import Purpose
from forensics.analysis.plans.marks import marks_on
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import forecast
from forensics.analysis.plans.why import is_refused, refusals
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, get
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit, Remedy
from forensics.reconcilers.base.edits import instruction
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.fixes import Fix, FixKind
from forensics.results.governance import Verdict
from forensics.results.runbooks import Runbook


def hold(view: Estate, edit: Edit, purpose: Purpose) -> tuple[Verdict, str, Runbook, list[Fix]]:
    """The edit's verdict and its reason, the steps for now, and the lasting changes."""
    first = marking.unpaused(view, edit.target)
    # The command that lifts it needs words to tell it from the object's other pauses.
    purpose = replace(purpose, reason=purpose.reason or f"fix of {format_path(edit.path)}")
    bare = undo.at_first(first, edit)
    outlook = forecast(first, bare)
    found = [] if is_refused(bare) else fixes.for_edit(first, bare)
    lasting = [fix for fix in found if fix.kind is FixKind.LASTING]
    paused = any(marks_on(seen) for seen in above(view, edit.target))
    alone = not paused or forecast(view, edit).verdict is outlook.verdict
    because = outlook.reason if alone else f"once the marked pauses are lifted, {outlook.reason}"
    return outlook.verdict, because, _now(view, first, edit, purpose), lasting


def _now(view: Estate, first: Estate, edit: Edit, purpose: Purpose) -> Runbook:
    """It has no steps where no way was found, and its warnings then say why."""
    field, subject = edit.path, edit.target.identity
    edit, warnings = view.effective(_whole_list(edit))
    warnings += refusals(edit)
    if is_refused(edit):
        return Runbook(steps=[], warnings=warnings)
    if subject in fallout(view, edit).doomed:
        return Runbook(steps=[], warnings=[f"The edit gets {subject} deleted."])
    edit = undo.at_first(first, edit)
    hidden = is_hidden(edit.target, edit.path, edit.value)
    plan = planner.holding(first, edit, by_hand=hidden)
    if plan is None or marking.has_hidden(plan):
        why = f"No pause that was tried makes it hold: {forecast(first, edit).reason}."
        return Runbook(steps=[], warnings=[why, *warnings])
    what = f"in {subject}, {instruction(edit)}"
    last = Remedy(f"In {what[3:]}", (edit,))
    if hidden:
        last = Remedy(
            f"Edit {format_path(field)} of {subject} yourself: its value is hidden", (edit,)
        )
    pause = marking.pause_of(view, plan, last, subject, field)
    book = Runbook(
        steps=[step for step, _ in pause.steps],
        blast_radius=radius(view, [*plan.blast_radius, subject]),
        warnings=[*warnings, *cautions(plan, edit), *purpose.cautions],
        checked=is_checked(plan),
        lift=lift_command(view, [subject], purpose.reason) if pause.holders else None,
    )
    end = f"Now {last.summary[0].lower()}{last.summary[1:]}." if hidden else f"Checked: {what}."
    book.script = marking.script_of(
        view, f"Makes an edit hold: {what}.", book, [pause], purpose, end
    )
    return book


def cautions(plan: Plan, edit: Edit) -> list[str]:
    found = fixes.cautions(plan)
    if plan.outlook is not Verdict.HOLDS:
        step, outlook = fixes.weakest(plan, edit)
        it = (
            "It"
            if step is edit
            else f"The pause, {format_path(step.path)} of {step.target.identity},"
        )
        lost = (f"{it} is lost {s.when}" for s in outlook.stances if s.when)
        when = next(lost, f"{it} may not hold")
        found.insert(0, f"{when}: {outlook.reason}.")
    return found


def is_checked(plan: Plan) -> bool:
    return plan.outlook is Verdict.HOLDS and not plan.unread and not undo.tried(plan).harms


def radius(view: Estate, identities: list[Identity]) -> list[ObjectRef]:
    return [ObjectRef.of(view.get(i).last_seen or i) for i in dict.fromkeys(identities)]


def _whole_list(edit: Edit) -> Edit:
    """To take an item out by its position, or to put one there, cannot be done twice."""
    for depth, step in enumerate(edit.path):
        is_new = get(edit.target.object, edit.path[: depth + 1]) is ABSENT
        goes = edit.value is ABSENT and depth == len(edit.path) - 1
        if isinstance(step, int) and (is_new or goes):
            return replace(edit, path=edit.path[:depth], value=get(edit.result, edit.path[:depth]))
    return edit
