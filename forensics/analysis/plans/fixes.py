"""Plans as a person reads them: commands, their undo, and sentences."""

from typing import Any

from forensics.analysis.plans import patches, planner
from forensics.analysis.plans.plan import Plan
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.tokens import contains_token
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.fixes import Fix, FixKind
from forensics.results.governance import Verdict


def for_field(view: Estate, sample: Edit) -> list[Fix]:
    return [to_fix(plan, value_chosen=False) for plan in planner.for_field(view, sample)]


def for_edit(view: Estate, edit: Edit) -> list[Fix]:
    return [to_fix(plan) for plan in planner.for_edit(view, edit)]


def for_deletion(view: Estate, target: Observation) -> list[Fix]:
    return [to_fix(plan) for plan in planner.for_deletion(view, target)]


def for_fight(
    view: Estate, target: Observation, path: Path, sides: list[tuple[Identity, Any]]
) -> list[Fix]:
    return [to_fix(plan) for plan in planner.for_fight(view, target, path, sides)]


def to_fix(plan: Plan, *, value_chosen: bool = True) -> Fix:
    view, summary = plan.view, _summary(plan)
    effects = [effect for remedy in reversed(plan.remedies) for effect in remedy.side_effects]
    effects += _unnoticed(plan)
    effects += [f"It may not be enough: {plan.unread}."] if plan.unread else []
    if plan.left_to_user and value_chosen:
        effects.insert(0, "Then make your edit again: its value is hidden here.")
    elif plan.left_to_user:
        summary += ". Then make your edit"
    commands = patches.commands(view, plan.edits)
    if any(map(contains_token, commands)):
        commands = []
        effects.insert(0, "No command is shown, since it would contain a hidden value.")
    return Fix(
        kind=plan.kind,
        summary=summary,
        commands=commands,
        undo=patches.commands(view, plan.inverse) if commands else [],
        side_effects=effects,
        blast_radius=[ObjectRef.of(view.get(i).last_seen or i) for i in plan.blast_radius],
        checked=bool(commands) and plan.outlook is Verdict.HOLDS and not plan.unread,
    )


def _summary(plan: Plan) -> str:
    *upper, summary = (remedy.summary for remedy in plan.remedies)
    if upper:
        steps = (step[0].lower() + step[1:] for step in upper)
        summary += f". To let that stand, first {', and '.join(steps)}"
    if plan.outlook is Verdict.ON_NEXT_SYNC:
        summary += " (the edit lasts until the next sync)"
    return summary


def _unnoticed(plan: Plan) -> list[str]:
    """A pause that holds is one that the source does not declare, so no drift will point at it."""
    if plan.kind is not FixKind.PAUSE or not any(remedy.edits for remedy in plan.remedies):
        return []
    paused = plan.edits[0].target
    return [
        f"{link.parent} shows no drift over this pause, and a sync that replaces "
        f"{paused.identity} erases it. `forensics why` lists it."
        for link in plan.view.governors(paused)
        if link.parent != paused.identity
    ][:1]
