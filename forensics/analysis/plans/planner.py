"""Finds the plans that make an edit hold. Each is tried on a copy of the objects."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from forensics.analysis.chains import TALLEST_CHAIN
from forensics.analysis.plans import comeback
from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import Forecast, forecast, made_by
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import Edit, Fixable, Link, Recreates, Remedy, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.results.fixes import FixKind
from forensics.results.governance import Verdict
from forensics.results.graph import EdgeKind

_MAKERS = (EdgeKind.CONTROLLER, EdgeKind.OPERATOR)
_THEN_EDIT = "That only lets your edit stand: once it has arrived, make the edit."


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
    opponents = _opponents(view, outlook, Verdict.HOLDS)
    if not opponents or _is_a_tie(edit, opponents):
        return []
    found = [_with_edit(pause, edit)] if (pause := _narrowest(view, edit, outlook)) else []
    computed = _is_computed(view, edit, outlook)
    for link in opponents:
        remedy = _lasting_remedy(view, link, edit)
        if remedy and remedy.source_edit and computed:
            found += _out_of_the_source(view, link, edit)
            continue
        plan = _lasting(view, remedy, edit, (link.parent,)) if remedy else None
        if plan and not (plan.edits and any(_effect(plan) == _effect(other) for other in found)):
            # With another loop against it too, one lasting change is not enough.
            found.append(plan if len(opponents) == 1 else replace(plan, outlook=Verdict.UNKNOWN))
    return found


def holding(view: Estate, edit: Edit, *, by_hand: bool = False) -> Plan | None:
    """The narrowest pause and the edit, or the edit alone if no loop in sight reverts it."""
    outlook = forecast(view, edit)
    opponents = _opponents(view, outlook, Verdict.HOLDS)
    plan = None if _is_a_tie(edit, opponents) else _narrowest(view, edit, outlook)
    if plan is None and all(s.verdict is not Verdict.REVERTED for s in outlook.stances):
        plan = Plan(FixKind.PAUSE, Overlay(view), outlook=outlook.gravest)
    return plan if plan is None or by_hand else _with_edit(plan, edit)


def _narrowest(view: Estate, edit: Edit, outlook: Forecast) -> Plan | None:
    """At last, a pause that is itself lost at the next sync will do."""
    holds, until_sync = Verdict.HOLDS, Verdict.ON_NEXT_SYNC
    aims = [(holds, holds)]
    if not outlook.gap and any(stance.feared is Verdict.REVERTED for stance in outlook.stances):
        aims += [(until_sync, holds), (until_sync, until_sync)]
    for aim, of_the_pause in aims:
        start = Plan(FixKind.PAUSE, Overlay(view), outlook=of_the_pause)
        if pause := _clear_the_way(start, edit, aim, ()):
            return replace(pause, outlook=aim)
    return None


def _is_a_tie(edit: Edit, opponents: list[Link]) -> bool:
    """A reconciler writes its own mark whatever its source says, to find the object by."""
    return any(edit.path in link.reconciler.profile.marks for link in opponents)


def for_program(view: Estate, edit: Edit) -> list[Plan]:
    """For a value that a program wrote. It is never committed, and the program writes it again."""
    found = []
    for stance in forecast(view, edit).stances:
        if (link := stance.link) and not link.part and stance.verdict is not Verdict.HOLDS:
            pause = _pause(Plan(FixKind.PAUSE, Overlay(view)), link, edit, Verdict.HOLDS, ())
            found += [pause] if pause and pause.edits and not pause.delivered else []
            found += _out_of_the_source(view, link, edit)
    return found


def _opponents(view: Estate, outlook: Forecast, enough: Verdict) -> list[Link]:
    """A loop that another has made is dealt with through that one."""
    links = [stance.link for stance in outlook.stances if stance.link]
    opposed = (s.link for s in outlook.stances if s.feared not in (Verdict.HOLDS, enough))
    found = (made_by(view, link, links) or link for link in opposed if link)
    return list({link.parent: link for link in found}.values())


def _is_computed(view: Estate, edit: Edit, outlook: Forecast) -> bool:
    """Whether a program decides this field, so that any value in a source would fight it."""
    tied = ((s.link, s.verdict is Verdict.HOLDS) for s in outlook.stances if s.link)
    links = (link for link, holds in tied if not (link.shared and holds))
    by_loop = any(link.part or link.reconciler.profile.scope for link in links)
    return by_loop or builtin.restores(view, edit.target, edit.path) is not None


def _out_of_the_source(view: Estate, link: Link, edit: Edit) -> list[Plan]:
    declared = view.declaration(link, edit.target, edit.path)
    return _release(view, link, edit) if declared else []


def for_deletion(view: Estate, target: Observation) -> list[Plan]:
    """How to make an object stay deleted. No pause does that past the next sync."""
    removal, found = Edit(target, (), ABSENT), []
    outlook = forecast(view, removal)
    pause = _clear_the_way(Plan(FixKind.PAUSE, Overlay(view)), removal, Verdict.ON_NEXT_SYNC, ())
    if pause and pause.edits:
        found.append(replace(_with_edit(pause, removal), outlook=Verdict.ON_NEXT_SYNC))
    opponents = _opponents(view, outlook, Verdict.HOLDS)
    for link in opponents:
        loop, others = link.reconciler, [x.parent for x in opponents if x is not link]
        remedy = loop.release_object(view, link, target) if isinstance(loop, Recreates) else None
        given_up = _lasting(view, remedy, removal, (link.parent,)) if remedy else None
        for plan in [given_up] if given_up else _release(view, link, removal):
            unread = f"{others[0]} may make it too" if others else outlook.gap or outlook.unread
            if plan.edits and (after := forecast(plan.view, removal)).verdict is not Verdict.HOLDS:
                unread = after.reason
            found.append(replace(plan, unread=plan.unread or unread))
    return found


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


def applied(view: Estate, link: Link, remedy: Remedy) -> Plan | None:
    """A remedy of the link's parent, made live."""
    return _with_remedy(Plan(FixKind.PAUSE, Overlay(view)), remedy, (link.parent,))


def at_the_top(view: Estate, link: Link, remedy: Remedy, edit: Edit) -> Plan | None:
    """The same, made wherever that parent is declared, if something does declare it."""
    declared = link.observation and view.governors(link.observation)
    return _lasting(view, remedy, edit, (link.parent,)) if declared else None


def _clear_the_way(
    plan: Plan, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> Plan | None:
    """Extends a plan until no loop that can be seen would undo the edit."""
    outlook = forecast(plan.view, plan.view.rebase(edit))
    plan = replace(plan, unread=plan.unread or outlook.gap or outlook.unread)
    opponents = _opponents(plan.view, outlook, enough)
    if not (opponents or _lets_stand(outlook, enough)):
        return None
    for link in opponents:
        if not (paused := _pause(plan, link, edit, enough, below)):
            return None
        plan = paused
    if not opponents or plan.delivered:
        return plan
    outlook = forecast(plan.view, plan.view.rebase(edit))
    return (
        replace(plan, unread=plan.unread or outlook.unread)
        if _lets_stand(outlook, enough)
        else None
    )


def _lets_stand(outlook: Forecast, enough: Verdict) -> bool:
    return all(stance.feared in (Verdict.HOLDS, enough) for stance in outlook.stances)


def _pause(
    plan: Plan, link: Link, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> Plan | None:
    """The first of one loop's remedies that works, and that the loops above would let stand."""
    if link.parent in below or len(below) > TALLEST_CHAIN:
        return None
    link = _refreshed(plan, link)
    for remedy in _pauses(plan.view, link, plan.view.rebase(edit)):
        if (trial := _with_remedy(plan, remedy, (*below, link.parent))) is None:
            continue
        stance = _stance(trial.view, _refreshed(trial, link), trial.view.rebase(edit))
        untied = _is_tied(plan, link, edit) and not _is_tied(trial, link, edit)
        if stance.feared in (Verdict.HOLDS, enough) or remedy.delivers or untied:
            return trial
    return None


def _pauses(view: Estate, link: Link, edit: Edit) -> Iterable[Remedy]:
    loop = link.reconciler
    if edit.path:
        return loop.pauses(view, link, edit) if isinstance(loop, Fixable) else ()
    return loop.deletion_pauses(view, link, edit.target) if isinstance(loop, Recreates) else ()


def _stance(view: Estate, link: Link, edit: Edit) -> Stance:
    if edit.path:
        return link.reconciler.stance(view, link, edit)
    return comeback.stance(view, link, edit.target)


def _with_remedy(plan: Plan, remedy: Remedy, below: tuple[Identity, ...]) -> Plan | None:
    """A remedy's edits, after whatever keeps the loops above from undoing them."""
    trial: Plan | None = plan
    for step in remedy.edits:
        trial = trial and _clear_the_way(trial, step, plan.outlook, below)
    if trial is None:
        return None
    for step in remedy.edits:
        trial = trial.then(step)
    return replace(trial, remedies=(*trial.remedies, remedy), delivered=remedy.delivers)


def _is_tied(plan: Plan, link: Link, edit: Edit) -> bool:
    """A pause may take off the mark that ties a loop to the object."""
    target = plan.view.rebase(edit).target
    return any(other.parent == link.parent for other in plan.view.governors(target, edit.path))


def _refreshed(plan: Plan, link: Link) -> Link:
    return replace(link, observation=link.observation and plan.view.get(link.parent).last_seen)


def _lasting(view: Estate, remedy: Remedy, edit: Edit, below: tuple[Identity, ...]) -> Plan | None:
    """The remedy itself if nothing above would undo it; otherwise the change further up."""
    plan = Plan(FixKind.LASTING, Overlay(view), (remedy,), delivered=remedy.delivers)
    for step in remedy.edits:
        if remedy.delivers and _is_computed(view, step, forecast(view, step)):
            return None
        # Whatever a source declares at all is changed there, even where a live edit would stay.
        above = next(iter(view.governors(step.target)), None)
        if above and above.parent not in below and len(below) <= TALLEST_CHAIN:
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
    if not (remedy.delivers or higher.edits):
        higher = replace(higher, side_effects=(_THEN_EDIT, *higher.side_effects))
    return replace(
        higher,
        side_effects=(*remedy.side_effects, *higher.side_effects),
        blast_radius=higher.blast_radius if higher.edits else remedy.blast_radius,
        delivers=remedy.delivers,
    )


def _lasting_remedy(view: Estate, link: Link, edit: Edit) -> Remedy | None:
    loop = link.reconciler
    remedy = loop.lasting(view, link, edit) if isinstance(loop, Fixable) else None
    return remedy and _placed(view, link, remedy)


def _placed(view: Estate, link: Link, remedy: Remedy) -> Remedy:
    """Advice to change an owner or an operator's object says where that is declared."""
    if remedy.edits or remedy.source_edit or not (link.observation and link.relation in _MAKERS):
        return remedy
    for above in view.governors(link.observation)[:1]:
        place = view.origin(above)
        effect = f"{above.parent} manages {link.parent}, so make the change in {place}."
        return replace(remedy, side_effects=(effect, *remedy.side_effects))
    return remedy


def _release(view: Estate, link: Link, edit: Edit) -> list[Plan]:
    loop = link.reconciler
    remedy = loop.release_field(view, link, edit) if isinstance(loop, Fixable) else None
    return [Plan(FixKind.LASTING, Overlay(view), (_placed(view, link, remedy),))] if remedy else []


def _with_edit(plan: Plan, edit: Edit) -> Plan:
    """Ends a plan with the user's own edit, unless a remedy delivers it."""
    if plan.delivered:
        return plan
    if not edit.path:
        return replace(plan, deletion=edit)
    hidden = contains_token(edit.value) or contains_token(get(edit.target.object, edit.path))
    return replace(plan, left_to_user=edit) if hidden else plan.then(edit)


def _effect(plan: Plan) -> list[tuple[Identity, Path, Any]]:
    return [(edit.target.identity, edit.path, edit.value) for edit in plan.edits]
