"""Whether Flux has applied a revision that agreed with an edit."""

from forensics.evidence.observations import Observation
from forensics.evidence.versions import between, recent
from forensics.kube import managed
from forensics.kube.times import Time, parse_time
from forensics.kube.values import Object
from forensics.reconcilers import helm
from forensics.reconcilers.base import Write
from forensics.reconcilers.flux import fields, runs
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.listed import was_dropped


def adopted(parent: FluxObject, edit: Write, write: Write) -> bool | None:
    child, moment = write.before, write.after.moment
    if parent.runs_helm:
        current = runs.during(runs.around(parent, moment), moment)
        upgraded = bool(current) and upgraded_since(current[0].first, edit.after)
        return helm.adopted(edit, write, (parent.manager,), upgraded)
    if not write.path:
        versions = between(parent.view, parent.observation, edit.after.moment, moment)
        return was_dropped(FluxObject(parent.view, v).lists(write.after.identity) for v in versions)
    if child is None or not child.recalled:
        return False  # Where its runs have times, `declaration` shows what it took over and kept.
    then = _at(parent, edit.after.moment - 1)
    moved = any(
        run.is_of_a_change and (then is None or then.applied != run.first.applied)
        for run in runs.during(runs.around(parent, moment), moment)
    )
    return None if moved and fields.takeover(parent, child, write.path, None) else False


def upgraded_since(release: FluxObject, edited: Observation) -> bool | None:
    """Whether a release that succeeded has met a version of an object."""
    before = _at(release, edited.moment - 1)
    after = _at(release, edited.deadline) if edited.deadline else None
    if before is None or _number(release.release) <= _number(before.release):
        return False
    began = parse_time(release.release.get("lastDeployed"))
    if began and managed.last_stored(edited.object, (release.manager,)) >= began:
        return False  # It had written the object already.
    if after is None:
        return None
    started = max(map(_number, after.history), default=0) + (runs.action_of(after) is not None)
    return True if _number(release.release) > started else None


def _at(parent: FluxObject, moment: Time) -> FluxObject | None:
    seen = next(recent(parent.view, parent.observation, moment), None)
    return FluxObject(parent.view, seen) if seen else None


def _number(release: Object) -> int:
    number = release.get("version")
    return number if isinstance(number, int) else 0
