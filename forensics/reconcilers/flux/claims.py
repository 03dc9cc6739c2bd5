"""Whether Flux made a write, and in which run."""

from forensics.evidence.observations import Observation
from forensics.evidence.timing import MARGIN, QUEUED_REACTION, STREAM_SKEW
from forensics.kube import managed
from forensics.kube.times import SECOND, Time
from forensics.kube.values import ABSENT, string
from forensics.reconcilers import helm
from forensics.reconcilers.base import Claim, Link, Write
from forensics.reconcilers.flux import fields, runs
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.flux.runs import Report, Run
from forensics.results.causes import Action, Mechanism, short_commits

_DOING = {
    Action.APPLY: "applying revision {}",
    Action.INSTALL: "installing chart {}",
    Action.UPGRADE: "upgrading its release to chart {}",
    Action.ROLLBACK: "rolling its release back to chart {}",
    Action.UNINSTALL: "uninstalling chart {}",
    Action.DRIFT_CORRECTION: "correcting drift from chart {}",
}


def unseen_claim(link: Link, write: Write) -> Claim:
    return Claim(link, Mechanism.FLUX, write.manager, (applies(link),), tied=False)


def claim(parent: FluxObject, link: Link, write: Write) -> Claim | None:
    moment, timed = write.after.moment, write.after.dated is not None
    if write.manager != parent.manager and (write.manager or write.value is not ABSENT):
        return None
    nearby = runs.around(parent, moment) if timed else []
    current = runs.during(nearby, moment)
    taken = None
    if current and write.before and write.path:
        taken = fields.takeover(parent, write.before, write.path, current[0].start - STREAM_SKEW)
    dropping = None if write.manager or taken else _dropping(parent, write)
    if not (write.manager or taken or dropping):
        return None
    current = [dropping] if dropping else current
    told = list(runs.reports(parent, write.after.identity, moment)) if timed else []
    if not (current or told or write.audit) and _was_idle(parent, nearby, write):
        return None
    action = _action(current, told)
    revision = _revision(parent, action, current)
    evidence = [applies(link)]
    if action:
        evidence.append(doing(action, revision))
    lines = [report.line for report in told if report.line and report.action is action]
    evidence += [f"its Event says: {line}" for line in lines[:1]]
    if taken:
        evidence.append(f"it first took the field over from {taken.manager}")
        if write.value is ABSENT:
            evidence.append("its source omits the field, and it removes what kubectl adds")
    if dropping:
        evidence.append("it alone held the field, and made no other write here at that revision")
    recorded = bool(current or told or write.audit)
    return Claim(
        link,
        Mechanism.FLUX,
        parent.manager,
        tuple(evidence),
        tied=bool(lines) or (recorded and (link.verified or not parent.has_inventory)),
        revisions=(revision,) if revision else (),
        corrects_drift=action is Action.DRIFT_CORRECTION,
        action=action,
        removals_are_silent=write.after.recalled and len(_changes_before(parent, write)) > 1,
        may_replace=forces(parent, write.after) or is_its_hook(parent, write.after),
        spec_as_of=current[0].spec_as_of if len(current) == 1 else None,
    )


def _dropping(parent: FluxObject, write: Write) -> Run | None:
    """The run that removed a field which its source no longer has. A removal names no manager."""
    before, after = write.before, write.after
    if not (before and write.path and write.consecutive and after.deadline):
        return None
    held = {entry.manager for entry in managed.holders_in(before.object, write.path)}
    possible = [
        run
        for run in (_changes_before(parent, write) if held == {parent.manager} else ())
        if run.end is None or after.moment <= run.end + MARGIN
    ]
    # A recalled removal that may have come well after the run may be anyone's.
    if len(possible) != 1 or possible[0].distance(after.deadline) > QUEUED_REACTION:
        return None
    # A run writes an object once, so its next write must be of another revision.
    stored = managed.last_stored(before.object, (parent.manager,))
    following = (v for v in parent.view.history(after.identity, after.moment) if not v.gone)
    again = next(
        (v for v in following if managed.last_stored(v.object, (parent.manager,)) > stored), None
    )
    return None if again and applying(parent, again) in ("", possible[0].revision) else possible[0]


def _changes_before(parent: FluxObject, write: Write) -> list[Run]:
    """The runs of a change that had begun by a write, since Flux last stored a value there."""
    if write.before is None or (latest := write.after.deadline) is None:
        return []
    stored = managed.last_stored(write.before.object, (parent.manager,)) + SECOND
    nearby = runs.around(parent, latest)
    return [run for run in nearby if run.is_of_a_change and stored <= run.start <= latest]


def applying(parent: FluxObject, version: Observation) -> str:
    """The revision behind a version that it wrote; "" if that cannot be told."""
    current = runs.during(runs.around(parent, version.moment), version.moment)
    return _revision(parent, _action(current, []), current)


def doing(action: Action, revision: str) -> str:
    shown = short_commits(revision) or "(unknown)"
    return f"it was {_DOING[action].format(shown)} at that moment"


def applies(link: Link) -> str:
    return f"{link.parent} applies this object: {link.evidence}"


def _action(current: list[Run], told: list[Report]) -> Action | None:
    possible = {run.action for run in current}
    if len(possible) == 1:
        return possible.pop()
    return next((report.action for report in told if report.action in (possible or Action)), None)


def _revision(parent: FluxObject, action: Action | None, current: list[Run]) -> str:
    if current:
        found = {run.revision for run in current if action in (None, run.action)}
        return found.pop() if len(found) == 1 else ""
    failed = (string(r, "chartVersion") for r in parent.history if r.get("status") == "failed")
    if action in (Action.ROLLBACK, Action.DRIFT_CORRECTION) or parent.attempted in failed:
        return parent.applied
    return parent.attempted or parent.applied


def _was_idle(parent: FluxObject, nearby: list[Run], write: Write) -> bool:
    """Whether the evidence shows that it was not running, so that another used its name."""
    moment = write.after.moment
    if parent.suspended:
        then = parent.view.at(moment + STREAM_SKEW).get(parent.identity).last_seen
        if then is None or FluxObject(parent.view, then).suspended:
            return True
    if not (write.consecutive and is_followed(parent, nearby, moment)):
        return False
    return all(run.distance(moment) > QUEUED_REACTION for run in nearby)


def is_followed(parent: FluxObject, nearby: list[Run], moment: Time) -> bool:
    """Whether a run at that moment would be in the evidence."""
    hidden = any(
        gap.hides_between(parent.identity, moment - STREAM_SKEW, moment + STREAM_SKEW)
        for gap in parent.view.gaps()
    )
    if parent.observation.recalled and parent.observation.moment > moment:
        return False
    return bool(nearby) and not hidden


def is_its_hook(parent: FluxObject, child: Observation) -> bool:
    return parent.runs_helm and helm.is_hook(child.object)


def forces(parent: FluxObject, child: Observation) -> bool:
    """Whether it deletes and creates an object where an immutable field has to change."""
    key = f"{parent.identity.group}/force"
    marked = (string(marks, key).lower() for marks in (child.labels, child.annotations))
    return parent.spec.get("force") is True or "enabled" in marked
