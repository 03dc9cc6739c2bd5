"""Tries a plan's commands as they will be run, and its undo as the plan itself was tried.

A write that restores a value still makes its writer the field's holder, and a loop may act on that.
"""

from dataclasses import dataclass, replace

from forensics.analysis.plans.patches import PATCH_MANAGER
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import forecast
from forensics.kube import managed
from forensics.kube.paths import format_path
from forensics.kube.values import same
from forensics.reconcilers.base import Edit, Fixable, Stance
from forensics.reconcilers.estate import Estate
from forensics.results.governance import Verdict

_NOBODY = "(no manager)"


@dataclass(frozen=True, slots=True)
class Trial:
    edits: list[Edit]
    undo: list[Edit]
    #: What a loop would do because of the way that one of these is written.
    harms: list[str]
    #: Why the first state, once it is back, would not last any more than it does now.
    caveats: list[str]


def tried(plan: Plan) -> Trial:
    first, trial = plan.view.unedited, Trial([], [], [], [])
    for edit in (e for e in plan.edits if e.changes):
        written, harm = _harmless(first, edit, at_first(first, edit))
        trial.edits.append(written)
        if harm:
            trial.harms.append(f"With kubectl patch, {_field(edit)} may not hold: {harm.reason}.")
    for edit in _in_order(plan, [e for e in plan.inverse if e.changes]):
        untouched = _as_held(at_first(first, edit))
        written, harm = _harmless(first, edit, untouched)
        trial.undo.append(written)
        if harm:
            trial.harms.append(
                f"The undo may not leave {_field(edit)} as it is now: {harm.reason}."
            )
        elif not untouched.changes:
            outlook = forecast(first, untouched)
            if outlook.gravest is Verdict.REVERTED:
                trial.caveats.append(
                    f"The undo restores {_field(edit)}, which does not stay: {outlook.reason}."
                )
    return trial


def _harmless(first: Estate, edit: Edit, meant: Edit) -> tuple[Edit, Stance | None]:
    """A form of an edit that fares no worse than `meant`, or else the loop that objects."""
    if edit.verb or edit.subresource or edit.manager not in ("", "kubectl"):
        return edit, None
    patch = replace(at_first(first, edit), manager=PATCH_MANAGER)
    harm = _harm(first, patch, meant)
    if harm and harm.link and isinstance(loop := harm.link.reconciler, Fixable):
        for remedy in loop.pauses(first, harm.link, patch):
            forms = [e for e in remedy.edits if remedy.delivers and _is_form_of(e, patch)]
            if len(forms) == len(remedy.edits) == 1 and not _harm(first, forms[0], meant):
                return replace(forms[0], target=edit.target), None
    return edit, harm


def _harm(view: Estate, written: Edit, meant: Edit) -> Stance | None:
    objections = [s for s in forecast(view, written).stances if s.verdict is not Verdict.HOLDS]
    if not objections:
        return None
    anyway = {(s.link and s.link.parent, s.verdict) for s in forecast(view, meant).stances}
    return next(
        (s for s in objections if (s.link and s.link.parent, s.verdict) not in anyway), None
    )


def _in_order(plan: Plan, undo: list[Edit]) -> list[Edit]:
    """The edit goes back first, unless the rest of the plan would then redo it."""
    if len(undo) < 2 or any(e.target.identity == undo[0].target.identity for e in undo[1:]):
        return undo
    first = plan.view.unedited
    redone = forecast(plan.view, undo[0]).gravest is Verdict.REVERTED
    if redone and forecast(first, at_first(first, undo[0])).gravest is not Verdict.REVERTED:
        return [*undo[1:], undo[0]]
    return undo


def at_first(first: Estate, edit: Edit) -> Edit:
    """The same edit, of the object as it is before the plan."""
    return replace(edit, target=first.get(edit.target.identity).last_seen or edit.target)


def _as_held(edit: Edit) -> Edit:
    """As the field's holder would make it, which leaves the holder as it is."""
    for entry in managed.holders_in(edit.target.object, edit.path):
        return Edit(edit.target, edit.path, edit.value, entry.manager, entry.subresource)
    return Edit(edit.target, edit.path, edit.value, _NOBODY)


def _is_form_of(form: Edit, edit: Edit) -> bool:
    place = form.target.identity, form.path
    return place == (edit.target.identity, edit.path) and same(form.value, edit.value)


def _field(edit: Edit) -> str:
    return f"{format_path(edit.path)} of {edit.target.identity}"
