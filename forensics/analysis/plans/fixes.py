"""Plans as a person reads them: commands, their undo, and sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from forensics.analysis.plans import loops, patches, planner, undo
from forensics.analysis.plans.fallout import fallout
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import Forecast, forecast
from forensics.evidence.observations import Observation
from forensics.kube.diff import diff
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import UNSPECIFIED, Edit, Fixable, Link
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.managers import Nature
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.fixes import Assignment, Fix, FixKind
from forensics.results.governance import Timing, Verdict
from forensics.results.sync_loops import LoopCause

_RESTARTED = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")


def for_field(view: Estate, sample: Edit) -> list[Fix]:
    plans = planner.for_field(view, sample)
    return [to_fix(plan, sample, value_chosen=False) for plan in plans]


def for_edit(view: Estate, edit: Edit) -> list[Fix]:
    plans = planner.for_edit(view, edit)
    if is_a_restart(edit):
        plans = [plan for plan in plans if plan.kind is not FixKind.LASTING]
    return [to_fix(plan, edit) for plan in plans]


def for_program(view: Estate, edit: Edit) -> list[Fix]:
    found = [to_fix(plan) for plan in planner.for_program(view, edit)]
    if view.registry.programs.nature(edit.manager, None) is not Nature.AUTOMATIC:
        for fix in found:
            fix.side_effects.append(
                f"This takes {edit.manager or 'the writer'} for a program that computes the value. "
                "If it is someone's script, `forensics predict` with that value gives its fixes."
            )
    return found


def for_deletion(view: Estate, target: Observation) -> list[Fix]:
    found = [to_fix(plan) for plan in planner.for_deletion(view, target)]
    if found and (lost := fallout(view, Edit(target, (), ABSENT))).doomed:
        for fix in found:
            fix.side_effects.insert(0, f"Deleting {target.identity} also deletes {lost.named()}.")
    return found


def for_fight(
    view: Estate, target: Observation, path: Path, sides: list[tuple[Identity, Any]]
) -> list[Fix]:
    return [to_fix(plan) for plan in planner.for_fight(view, target, path, sides)]


def for_loop(view: Estate, link: Link, edits: Sequence[Edit], cause: LoopCause) -> list[Fix]:
    return [to_fix(plan) for plan in loops.for_loop(view, link, edits, cause)]


def to_fix(plan: Plan, wanted: Edit | None = None, *, value_chosen: bool = True) -> Fix:
    view, summary = plan.view, _summary(plan)
    effects = [effect for remedy in reversed(plan.remedies) for effect in remedy.side_effects]
    effects += [*_deletions(plan), *_unnoticed(plan), *_doubts(plan)]
    if plan.left_to_user and value_chosen:
        effects.insert(0, "Then make your edit again: its value is hidden here.")
    elif plan.left_to_user:
        summary += ". Then make your edit"
    trial = undo.tried(plan)
    commands = patches.commands(view, trial.edits)
    if plan.deletion:
        gone = plan.deletion.target.identity
        commands.append(patches.deletion(view, gone))
        effects.append(f"The undo does not restore {gone}: it only lets it be made anew.")
    if any(map(contains_token, (*commands, *patches.commands(view, trial.undo)))):
        commands = []
        effects.insert(0, "No command is shown, since it would contain a hidden value.")
    elif commands:
        effects += [*_restarts(trial), *trial.harms, *trial.caveats]
    advice = summary if plan.source_edits else " ".join(effects)
    holds = plan.outlook is Verdict.HOLDS and not plan.unread
    return Fix(
        kind=plan.kind,
        summary=summary,
        commands=commands,
        undo=patches.commands(view, trial.undo) if commands else [],
        side_effects=effects,
        blast_radius=[ObjectRef.of(view.get(i).last_seen or i) for i in plan.blast_radius],
        checked=bool(commands) and holds and not trial.harms,
        sets=_assignment(plan, wanted, advice) if wanted else None,
    )


def cautions(plan: Plan) -> list[str]:
    """What its remedies do not say for themselves, to someone who runs it as a script."""
    trial = undo.tried(plan)
    return [*_deletions(plan), *_doubts(plan), *_restarts(trial), *trial.harms]


def _doubts(plan: Plan) -> list[str]:
    return [f"It may not be enough: {plan.unread}."] if plan.unread else []


def _assignment(plan: Plan, wanted: Edit, told: str) -> Assignment | None:
    """Advice with no edit of its own is about the wanted one, if only one loop governs that."""
    if plan.kind is not FixKind.LASTING or plan.edits:
        return None
    edits = [edit for change in plan.source_edits for edit in change.edits]
    if not edits and len(plan.view.governors(wanted.target, wanted.path)) == 1:
        edits = [wanted]
    if len(edits) != 1 or not (edit := edits[0]).path:
        return None
    if edit.value is ABSENT or isinstance(edit.value, dict | list):
        return None
    unknown = edit.value is UNSPECIFIED or contains_token(edit.value)
    return Assignment(
        object=ObjectRef.of(edit.target),
        field=format_path(edit.path),
        value=None if unknown else FieldValue.of(edit.value),
        source=next((place for place in _places(plan, edit) if place in told), None),
    )


def _places(plan: Plan, edit: Edit) -> Iterator[str]:
    """Where advice may send the reader: to the object's source, or to that of its loop."""
    yield from (change.origin for change in plan.source_edits)
    view = plan.view
    for link in view.governors(edit.target, edit.path):
        for above in view.governors(link.observation) if link.observation else ():
            yield view.origin(above)


def _summary(plan: Plan) -> str:
    *upper, summary = (remedy.summary for remedy in plan.remedies)
    if upper:
        steps = (step[0].lower() + step[1:] for step in upper)
        summary += f". To let that stand, first {', and '.join(steps)}"
    if plan.deletion:
        summary += f". Then delete {plan.deletion.target.identity}"
    if plan.outlook is Verdict.ON_NEXT_SYNC:
        fate = "it comes back" if plan.deletion else "the edit is lost"
        summary += f" ({fate} {_when_lost(plan) or 'at the next sync'})"
    return summary


def _when_lost(plan: Plan) -> str:
    last = plan.edits[-1] if plan.edits and not plan.delivered else None
    edit = plan.deletion or plan.left_to_user or last
    stances = weakest(plan, edit)[1].stances if edit else []
    return next((s.when for s in stances if s.verdict is Verdict.ON_NEXT_SYNC), "")


def weakest(plan: Plan, edit: Edit) -> tuple[Edit, Forecast]:
    """The edit itself, unless that holds and a step of its pause does not."""
    outlooks = ((step, forecast(plan.view, step)) for step in (edit, *plan.edits))
    lost = (pair for pair in outlooks if pair[1].gravest is not Verdict.HOLDS)
    return next(lost, None) or (edit, forecast(plan.view, edit))


def _deletions(plan: Plan) -> list[str]:
    """What its edits would get deleted, whether they are made live or committed."""
    edits = (*plan.edits, *(e for change in plan.source_edits for e in change.edits if e.path))
    found = []
    for edit in edits:
        if (lost := fallout(plan.view.unedited, edit)).doomed:
            sure = all(cause.timing is Timing.AT_ONCE for cause in lost.doomed.values())
            found.append(f"It {'gets' if sure else 'can get'} {lost.named()} deleted.")
    return list(dict.fromkeys(found))


def is_a_restart(edit: Edit) -> bool:
    """`kubectl rollout restart` has done its work once it is written, so no source needs it."""
    paths = [change.path for change in diff(edit.target.object, edit.result)] or [edit.path]
    return paths == [_RESTARTED] and edit.value is not ABSENT


def _restarts(trial: undo.Trial) -> list[str]:
    return [
        f"This restarts the Pods of {edit.target.identity}, and so does its undo. "
        "If they have been restarted already, there is no need to run it."
        for edit in trial.edits
        if not same(get(edit.target.object, _RESTARTED), get(edit.result, _RESTARTED))
    ]


def _unnoticed(plan: Plan) -> list[str]:
    """A pause that holds is one that the source does not declare, so no drift will point at it."""
    if plan.kind is not FixKind.PAUSE or not any(remedy.edits for remedy in plan.remedies):
        return []
    first = plan.edits[0]
    paused = first.target
    if plan.delivered and first.manager and not first.verb:
        return []  # It is the user's own edit in another form, and pauses nothing.
    return [
        f"{link.parent} shows no drift over this pause, and a sync that replaces "
        f"{paused.identity} erases it. `forensics why` lists it."
        for link in plan.view.governors(paused)
        if link.parent != paused.identity and not _skips(plan, link, paused)
    ][:1]


def _skips(plan: Plan, link: Link, paused: Observation) -> bool:
    """Whether the pause is that loop's own opt-out, which none of its syncs can erase."""
    loop, after = link.reconciler, plan.view.get(paused.identity).last_seen
    return isinstance(loop, Fixable) and after is not None and any(loop.opt_outs(after))
