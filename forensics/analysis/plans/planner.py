"""Finds the plans that make an edit hold. Each is tried on a copy of the objects."""

from dataclasses import replace
from typing import Any

from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import forecast
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import Edit, Fixable, Link, Remedy
from forensics.reconcilers.estate import Estate
from forensics.results.fixes import FixKind
from forensics.results.governance import Verdict

_TALLEST_CHAIN = 6


def for_field(view: Estate, sample: Edit) -> list[Plan]:
    """The pause for a field, where `sample` only stands for the value that the user has in mind."""
    plan = _clear_the_way(Plan(FixKind.PAUSE, Overlay(view)), sample, Verdict.HOLDS, ())
    # A remedy that embeds the value has to wait for `predict`.
    if plan and plan.remedies and not any(same(e.value, sample.value) for e in plan.edits):
        return [replace(plan, left_to_user=sample)]
    return []


def for_edit(view: Estate, edit: Edit) -> list[Plan]:
    """The narrowest pause, then the lasting change; nothing if the edit holds as it is."""
    edit, _ = view.effective(edit)
    outlook = forecast(view, edit)
    opponents = [s.link for s in outlook.stances if s.link and s.verdict is not Verdict.HOLDS]
    if not opponents:
        return []
    found, start = [], Plan(FixKind.PAUSE, Overlay(view))
    aims = [Verdict.HOLDS, *[Verdict.ON_NEXT_SYNC] * (outlook.verdict is Verdict.REVERTED)]
    for aim in aims:
        if pause := _clear_the_way(start, edit, aim, ()):
            found.append(replace(_with_edit(pause, edit), outlook=aim))
            break
    for link in opponents:
        remedy = _lasting_remedy(view, link, edit)
        plan = _lasting(view, remedy, edit, (link.parent,)) if remedy else None
        if plan and not (plan.edits and any(_effect(plan) == _effect(other) for other in found)):
            # With another loop against it too, one lasting change is not enough.
            found.append(plan if len(opponents) == 1 else replace(plan, outlook=Verdict.UNKNOWN))
    return found


def for_deletion(view: Estate, target: Observation) -> list[Plan]:
    """How to make an object stay deleted."""
    removal = Edit(target, (), ABSENT)
    return [plan for link in view.governors(target) for plan in _release(view, link, removal)]


def for_fight(
    view: Estate, target: Observation, path: Path, sides: list[tuple[Identity, Any]]
) -> list[Plan]:
    """Has the party with the wider reach give the field up. `sides` has each one's value."""
    values = dict(sides)
    yielding = next((link for link in view.links(target) if link.parent in values), None)
    if yielding is None:
        return []
    edit = Edit(target, path, next(v for parent, v in sides if parent != yielding.parent))
    # Like reconcilers would go on to fight over the object's marks.
    unlike = len({identity.group_kind for identity in values}) > 1
    start = Plan(FixKind.PAUSE, Overlay(view))
    pause = _pause(start, yielding, edit, Verdict.HOLDS, ()) if unlike else None
    return [*([pause] if pause and pause.edits else []), *_release(view, yielding, edit)]


def _clear_the_way(
    plan: Plan, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> Plan | None:
    """Extends a plan until no loop that can be seen would undo the edit."""
    outlook = forecast(plan.view, plan.view.rebase(edit))
    opposed = [s for s in outlook.stances if s.verdict not in (Verdict.HOLDS, enough)]
    plan = replace(plan, unread=plan.unread or outlook.gap or outlook.unread)
    for stance in opposed:
        if stance.link is None or not (paused := _pause(plan, stance.link, edit, enough, below)):
            return None
        plan = paused
    if not opposed or plan.delivered:
        return plan
    cleared = forecast(plan.view, plan.view.rebase(edit)).gravest in (Verdict.HOLDS, enough)
    return plan if cleared else None


def _pause(
    plan: Plan, link: Link, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> Plan | None:
    """The first of one loop's remedies that works, and that the loops above would let stand."""
    loop = link.reconciler
    if link.parent in below or len(below) > _TALLEST_CHAIN or not isinstance(loop, Fixable):
        return None
    link = _refreshed(plan, link)
    for remedy in loop.pauses(plan.view, link, plan.view.rebase(edit)):
        trial: Plan | None = plan
        for step in remedy.edits:
            trial = trial and _clear_the_way(trial, step, Verdict.HOLDS, (*below, link.parent))
        if trial is None:
            continue
        for step in remedy.edits:
            trial = trial.then(step)
        trial = replace(trial, remedies=(*trial.remedies, remedy), delivered=remedy.delivers)
        stance = loop.stance(trial.view, _refreshed(trial, link), trial.view.rebase(edit))
        if stance.verdict in (Verdict.HOLDS, enough) or remedy.delivers:
            return trial
    return None


def _refreshed(plan: Plan, link: Link) -> Link:
    return replace(link, observation=link.observation and plan.view.get(link.parent).last_seen)


def _lasting(view: Estate, remedy: Remedy, edit: Edit, below: tuple[Identity, ...]) -> Plan | None:
    """The remedy itself if nothing above would undo it; otherwise the change further up."""
    plan = Plan(FixKind.LASTING, Overlay(view), (remedy,), delivered=remedy.delivers)
    for step in remedy.edits:
        # Whatever a source declares at all is changed there, even where a live edit would stay.
        above = next(iter(view.governors(step.target)), None)
        if above and above.parent not in below and len(below) <= _TALLEST_CHAIN:
            higher = _carried_up(view, remedy, above)
            return _lasting(view, higher, edit, (*below, above.parent)) if higher else None
        outlook = forecast(plan.view, plan.view.rebase(step))
        if outlook.gravest is not Verdict.HOLDS:
            return None
        plan = replace(plan.then(step), unread=plan.unread or outlook.gap or outlook.unread)
    return _with_edit(plan, edit) if remedy.edits else plan


def _carried_up(view: Estate, remedy: Remedy, above: Link) -> Remedy | None:
    """How the loop above would come to make a remedy's edits."""
    parts = [part for step in remedy.edits if (part := _lasting_remedy(view, above, step))]
    if not parts:
        return None
    higher = Remedy.merged(parts)
    return replace(
        higher,
        side_effects=(*remedy.side_effects, *higher.side_effects),
        blast_radius=higher.blast_radius if higher.edits else remedy.blast_radius,
        delivers=remedy.delivers,
    )


def _lasting_remedy(view: Estate, link: Link, edit: Edit) -> Remedy | None:
    loop = link.reconciler
    return loop.lasting(view, link, edit) if isinstance(loop, Fixable) else None


def _release(view: Estate, link: Link, edit: Edit) -> list[Plan]:
    loop = link.reconciler
    remedy = loop.release_field(view, link, edit) if isinstance(loop, Fixable) else None
    return [Plan(FixKind.LASTING, Overlay(view), (remedy,))] if remedy else []


def _with_edit(plan: Plan, edit: Edit) -> Plan:
    """Ends a plan with the user's own edit, unless a remedy delivers it."""
    if plan.delivered:
        return plan
    hidden = contains_token(edit.value) or contains_token(get(edit.target.object, edit.path))
    return replace(plan, left_to_user=edit) if hidden else plan.then(edit)


def _effect(plan: Plan) -> list[tuple[Identity, Path, Any]]:
    return [(edit.target.identity, edit.path, edit.value) for edit in plan.edits]
