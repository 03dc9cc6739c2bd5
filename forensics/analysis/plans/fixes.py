"""Ways to make an edit hold. Each is tried on a copy of the objects before it is offered."""

from dataclasses import dataclass, replace
from typing import Any

from forensics.analysis.plans import patches
from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.predict import forecast
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import Edit, Link, Remedy
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.fixes import Fix, FixKind
from forensics.results.governance import Verdict

_TALLEST_CHAIN = 6


@dataclass(frozen=True, slots=True)
class _Plan:
    """Remedies from the top of the chain down, and the objects as their edits leave them."""

    view: Overlay
    remedies: tuple[Remedy, ...] = ()
    edits: tuple[Edit, ...] = ()
    #: A remedy has set the field through its reconciler.
    delivered: bool = False

    def then(self, edit: Edit) -> "_Plan":
        edit = self.view.rebase(edit)
        return replace(self, view=self.view.after(edit), edits=(*self.edits, edit))


def for_field(view: Estate, sample: Edit) -> list[Fix]:
    """The same for a field, where `sample` only stands for whatever value the user has in mind."""
    found = []
    plan = _clear_the_way(_Plan(Overlay(view)), sample, Verdict.HOLDS, ())
    # A remedy that embeds the value, such as pinning an autoscaler, has to wait for `predict`.
    if plan and plan.remedies and not any(same(e.value, sample.value) for e in plan.edits):
        fix = _fix(FixKind.PAUSE, plan, None)
        fix.summary += ". Then make your edit"
        found.append(fix)
    return found


def for_edit(view: Estate, edit: Edit) -> list[Fix]:
    """The narrowest pause, then the lasting change; nothing if the edit holds as it is."""
    edit, _ = view.effective(edit)
    outlook = forecast(view, edit)
    opponents = [
        a.link for a in outlook.answers if a.link and a.stance.verdict is not Verdict.HOLDS
    ]
    if not opponents:
        return []
    found = []
    start = _Plan(Overlay(view))
    if plan := _clear_the_way(start, edit, Verdict.HOLDS, ()):
        found.append(_fix(FixKind.PAUSE, plan, edit))
    elif outlook.verdict is Verdict.REVERTED and (
        plan := _clear_the_way(start, edit, Verdict.ON_NEXT_SYNC, ())
    ):
        fix = _fix(FixKind.PAUSE, plan, edit)
        fix.checked, fix.summary = False, f"{fix.summary} (the edit lasts until the next sync)"
        found.append(fix)
    for link in opponents:
        remedy = link.reconciler.lasting(view, link, edit)
        if remedy and (change := _lasting(view, remedy, edit, (link.parent,))):
            # With another loop against it too, one lasting change is not enough.
            change.checked &= len(opponents) == 1
            if not change.commands or all(change.commands != fix.commands for fix in found):
                found.append(change)
    return found


def for_deletion(view: Estate, target: Observation) -> list[Fix]:
    """How to make an object stay deleted."""
    removal = Edit(target, (), ABSENT)
    remedies = (x.reconciler.concession(view, x, removal) for x in view.governors(target))
    return [_fix(FixKind.LASTING, _Plan(Overlay(view), (r,)), None) for r in remedies if r]


def for_fight(
    view: Estate, target: Observation, path: Path, sides: list[tuple[Identity, Any]]
) -> list[Fix]:
    """Has the party with the wider reach give the field up. `sides` has each one's value."""
    values = dict(sides)
    links = [link for link in view.links(target) if link.parent in values]
    if not links:
        return []
    yielding = links[0]
    edit = Edit(target, path, next(v for parent, v in sides if parent != yielding.parent))
    found = []
    # Like reconcilers would go on to fight over the object's marks.
    unlike = len({identity.group_kind for identity in values}) > 1
    if unlike and (plan := _pause(_Plan(Overlay(view)), yielding, edit, Verdict.HOLDS, ())):
        found += [_fix(FixKind.PAUSE, plan, None)] if plan.edits else []
    if remedy := yielding.reconciler.concession(view, yielding, edit):
        found.append(_fix(FixKind.LASTING, _Plan(Overlay(view), (remedy,)), None))
    return found


def _clear_the_way(
    plan: _Plan, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> _Plan | None:
    """Extends a plan until no loop would undo the edit."""
    start = plan
    for answer in forecast(plan.view, plan.view.rebase(edit)).answers:
        if answer.stance.verdict in (Verdict.HOLDS, enough):
            continue
        if answer.link is None or not (paused := _pause(plan, answer.link, edit, enough, below)):
            return None
        plan = paused
    if (
        plan is start
        or plan.delivered
        or forecast(plan.view, plan.view.rebase(edit)).verdict
        in (
            Verdict.HOLDS,
            enough,
        )
    ):
        return plan
    return None


def _pause(
    plan: _Plan, link: Link, edit: Edit, enough: Verdict, below: tuple[Identity, ...]
) -> _Plan | None:
    """The first of one loop's remedies that works, and that the loops above would let stand."""
    if link.parent in below or len(below) > _TALLEST_CHAIN:
        return None
    link = _refreshed(plan, link)
    for remedy in link.reconciler.pauses(plan.view, link, plan.view.rebase(edit)):
        trial: _Plan | None = plan
        for step in remedy.edits:
            trial = trial and _clear_the_way(trial, step, Verdict.HOLDS, (*below, link.parent))
        if trial is None:
            continue
        for step in remedy.edits:
            trial = trial.then(step)
        trial = replace(trial, remedies=(*trial.remedies, remedy), delivered=remedy.delivers)
        stance = link.reconciler.stance(
            trial.view, _refreshed(trial, link), trial.view.rebase(edit)
        )
        if stance.verdict in (Verdict.HOLDS, enough) or remedy.delivers:
            return trial
    return None


def _refreshed(plan: _Plan, link: Link) -> Link:
    return replace(link, observation=link.observation and plan.view.get(link.parent).observation)


def _lasting(view: Estate, remedy: Remedy, edit: Edit, below: tuple[Identity, ...]) -> Fix | None:
    """The remedy itself if nothing above would undo it; otherwise the change further up."""
    plan = _Plan(Overlay(view), (remedy,), delivered=remedy.delivers)
    for step in remedy.edits:
        # Whatever a source declares at all is changed there, even where a live edit would stay.
        above = next(iter(view.governors(step.target)), None)
        if above and above.parent not in below and len(below) <= _TALLEST_CHAIN:
            higher = [r for s in remedy.edits if (r := above.reconciler.lasting(view, above, s))]
            if not higher:
                return None
            merged = Remedy(
                _together([r.summary for r in higher]),
                tuple(e for r in higher for e in r.edits),
                (*remedy.side_effects, *higher[0].side_effects),
                remedy.blast_radius if not higher[0].edits else higher[0].blast_radius,
                remedy.delivers,
            )
            return _lasting(view, merged, edit, (*below, above.parent))
        if forecast(plan.view, plan.view.rebase(step)).verdict is not Verdict.HOLDS:
            return None
        plan = plan.then(step)
    return _fix(FixKind.LASTING, plan, edit if remedy.edits else None)


def _fix(kind: FixKind, plan: _Plan, edit: Edit | None) -> Fix:
    effects = [effect for remedy in reversed(plan.remedies) for effect in remedy.side_effects]
    if kind is FixKind.PAUSE:
        effects += _unnoticed(plan)
    if edit and not plan.delivered:
        if contains_token(edit.value) or contains_token(get(edit.target.object, edit.path)):
            effects.insert(0, "Then make your edit again: its value is hidden here.")
        else:
            plan = plan.then(edit)
    *upper, last = plan.remedies
    summary = last.summary
    if upper:
        summary += ". To let that stand, first " + ", and ".join(_lower(r.summary) for r in upper)
    reached = dict.fromkeys(
        identity for r in reversed(plan.remedies) for identity in r.blast_radius
    )
    view = plan.view
    commands = patches.commands(view, plan.edits)
    if any(map(contains_token, commands)):
        commands = []
        effects.insert(0, "No command is shown, since it would contain a hidden value.")
    return Fix(
        kind=kind,
        summary=summary,
        commands=commands,
        undo=patches.commands(view, patches.inverse(plan.edits)) if commands else [],
        side_effects=effects,
        blast_radius=[ObjectRef.of(view.get(i).observation or i) for i in reached],
        checked=bool(commands),
    )


def _unnoticed(plan: _Plan) -> list[str]:
    """A pause that holds is one that the source does not declare, so no drift will point at it."""
    above = (link for e in plan.edits[:1] for link in plan.view.governors(e.target))
    return [
        f"{link.parent} shows no drift over this pause, and a sync that replaces "
        f"{plan.edits[0].target.identity} erases it. `forensics why` lists it."
        for link in above
        if link.parent != plan.edits[0].target.identity
    ][:1]


def _together(sentences: list[str]) -> str:
    """Joins sentences without repeating the opening that they share."""
    first, *others = dict.fromkeys(sentences)
    opening = first.rpartition(", set ")[0] + ", "
    return first + "".join(f", and {other.removeprefix(opening)}" for other in others)


def _lower(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
