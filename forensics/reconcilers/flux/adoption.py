"""Whether Flux has applied a revision that agreed with an edit."""

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.versions import between, recent
from forensics.kube import managed
from forensics.kube.times import Time, parse_time
from forensics.kube.values import Object
from forensics.reconcilers import declared, helm
from forensics.reconcilers.base import Write
from forensics.reconcilers.base.survival import was_adopted
from forensics.reconcilers.flux import fields, marks, runs
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.listed import was_dropped


def adopted(parent: FluxObject, edit: Write, write: Write) -> bool | None:
    moment = write.after.moment
    if not (write.path or parent.runs_helm):
        versions = between(parent.view, parent.observation, edit.after.moment, moment)
        return was_dropped(FluxObject(parent.view, v).lists(write.after.identity) for v in versions)
    run = next(iter(runs.during(runs.around(parent, moment), moment)), None)
    if parent.runs_helm:
        upgraded = run is not None and upgraded_since(run.first, edit.after)
        return helm.adopted(edit, write, (parent.manager,), upgraded)
    return run is not None and _by_a_kustomization(run, edit, write)


def _by_a_kustomization(run: runs.Run, edit: Write, write: Write) -> bool | None:
    """A run that finds no drift applies nothing, so it takes over only what kubectl holds."""
    parent, kept, path, edited = run.first, write.before, write.path, edit.after
    then = _at(parent, edited.moment - 1)
    # The inputs must have changed twice: to the edit's value, and away from it in this run.
    before = then is None or _inputs(then) != _inputs(parent)
    again = run.is_of_a_change or _inputs(run.outcome) != _inputs(parent)
    if kept is None or edit.before is None or not (before and again):
        return False
    if not kept.recalled and fields.takeover(parent, kept, path, run.start - STREAM_SKEW):
        return False  # This run is the first to meet it.
    since = edited.deadline
    met = since and runs.applied_after(parent, since + STREAM_SKEW, run.start - 1)
    versions = between(parent.view, kept, edited.moment, kept.moment)
    skipped = any(marks.skipping(v.object) or any(marks.creating_only(v)) for v in versions)
    ignored = (met.first if met else parent).ignore_rules.cover(kept, path) is not False
    compared = not (skipped or ignored) and declared.sent_by(edit.before, path, (parent.manager,))
    return was_adopted(edit, write, True if met else None, compared)


def _inputs(parent: FluxObject) -> tuple[str, object]:
    """What its last run worked from."""
    return parent.applied, parent.status.get("observedGeneration")


def upgraded_since(release: FluxObject, edited: Observation) -> bool | None:
    """Whether a release that succeeded has met a version of an object."""
    before = _at(release, edited.moment - 1)
    after = _at(release, edited.deadline + STREAM_SKEW) if edited.deadline else None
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
