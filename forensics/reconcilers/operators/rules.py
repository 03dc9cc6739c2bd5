"""What a program would do about an edit, by its entry's pauses and rules."""

from dataclasses import replace

from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import get
from forensics.kube.values import ABSENT, same
from forensics.reconcilers import managers
from forensics.reconcilers.base import Stance
from forensics.reconcilers.catalog import expressions
from forensics.reconcilers.catalog.entry import Rule
from forensics.reconcilers.operators import remedies, ties
from forensics.reconcilers.operators.scene import Scene, in_force
from forensics.results.governance import Verdict


def stance(view: View, scene: Scene) -> Stance:
    entry, link = scene.entry, scene.link
    if link.is_object and link.observation is None:
        return Stance.unreadable(link)
    try:
        found = _paused(scene) or _by_rules(view, scene)
    except expressions.Unevaluated as error:
        reason = f"an expression in the entry for {entry.title} fails on these objects: {error}"
        return Stance(Verdict.UNKNOWN, reason)
    if found.verdict is not Verdict.HOLDS and not scene.tie.pauses:
        found = replace(found, warnings=(*found.warnings, *entry.warnings))
    return found


def on_deletion(view: View, scene: Scene) -> Stance:
    title, link = scene.entry.title, scene.link
    if link.is_object and link.observation is None:
        return Stance.unreadable(link)
    try:
        rule = next((r for r in scene.tie.deleted if scene.fits((), r.condition)), None)
        pauses = (p for p in scene.tie.pauses if p.target == "parent" and not p.fields)
        pause = next((p for p in pauses if in_force(p, link.observation)), None)
        found = _of_rule(view, scene, rule) if rule else None
    except expressions.Unevaluated as error:
        reason = f"an expression in the entry for {title} fails on these objects: {error}"
        return Stance(Verdict.UNKNOWN, reason)
    if found is None:
        reason = f"the entry for {title} does not say whether it makes this object again"
        return Stance(Verdict.UNKNOWN, _noting(reason, scene.entry.caveat), command=managers.TRIAL)
    if pause and found.verdict is Verdict.REVERTED:
        reason = f"{found.reason}, but {scene.say(pause.state)}"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "once that pause is lifted")
    return found


def _noting(reason: str, caveat: str) -> str:
    return f"{reason} ({caveat})" if caveat else reason


def _paused(scene: Scene) -> Stance | None:
    for pause in scene.tie.pauses:
        holder = scene.holder(pause.target)
        if holder and scene.fits(pause.fields) and in_force(pause, holder):
            caveat = scene.entry.caveat_on(pause)
            state = f"{holder.identity}: {scene.say(pause.state)}{caveat and f'; {caveat}'}"
            if scene.fits((), pause.spares):
                return Stance(Verdict.HOLDS, f"{scene.entry.title} leaves it alone ({state})")
            reason = f"{scene.entry.title} sets another value when it next looks ({state})"
            return Stance(Verdict.ON_NEXT_SYNC, reason, f"when {holder.identity} next changes")
    return None


def _by_rules(view: View, scene: Scene) -> Stance:
    edit, title, caveat = scene.edit, scene.entry.title, scene.entry.caveat
    held = _holds(scene)
    if held and not scene.tie.scales and same(get(edit.target.object, edit.path), edit.value):
        return Stance(Verdict.HOLDS, _noting(f"{title} wrote that value itself", caveat))
    parent, source = scene.link.observation, remedies.source_field(scene)
    if (
        parent
        and source
        and edit.value is not ABSENT
        and same(get(parent.object, source), edit.value)
    ):
        return Stance(Verdict.HOLDS, _noting(f"{parent.identity} declares that value", caveat))
    reason = f"the entry for {title} does not say whether it restores this field"
    for rule in scene.tie.rules:
        if (rule.held and held is False) or not scene.fits(rule.fields, rule.condition):
            continue
        if held or not rule.held:
            return _of_rule(view, scene, rule)
        reason = f"managedFields does not show whether {title} sets this field"
        break
    return Stance(Verdict.UNKNOWN, _noting(reason, caveat), command=managers.TRIAL)


def _of_rule(view: View, scene: Scene, rule: Rule) -> Stance:
    other = rule.defers_to and expressions.value(rule.defers_to, scene.subject)
    return Stance(
        rule.verdict,
        _noting(scene.say(rule.because), scene.entry.caveat_on(rule)),
        scene.say(rule.when or ""),
        (scene.say(rule.warning),) if rule.warning else (),
        managers.TRIAL if rule.verdict is Verdict.UNKNOWN else "",
        defers_to=ties.referred_to(view, scene.edit.target.identity, other),
    )


def _holds(scene: Scene) -> bool | None:
    """None where an edit has taken the field over, or nothing shows who has it."""
    child, path = scene.edit.target, scene.edit.path
    held = managed.holders_in(child.object, path)
    if ties.writers(scene.entry, scene.link, child).intersection(e.manager for e in held):
        return True
    if get(child.object, path) is ABSENT:
        return False
    edited = any(managers.is_editor(entry.manager, entry.subresource) for entry in held)
    return None if edited or not child.has_managed_fields else False
