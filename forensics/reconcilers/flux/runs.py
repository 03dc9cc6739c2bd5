"""When a Kustomization or a HelmRelease was writing, and what, as its status and Events show."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.query import Window
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.versions import later, recent
from forensics.evidence.view import View
from forensics.kube.conditions import condition
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.kube.values import string
from forensics.reconcilers import events
from forensics.reconcilers.flux.reader import FluxObject
from forensics.results.causes import Action

# A run leaves about six versions.
_NEARBY = 12
_HELM_ACTION = re.compile(r"Running '([a-z ]+)' action")
_CHECKING = "Running health checks"
# The reasons that a Kustomization gives for Ready once it has applied everything.
_APPLIED = ("ReconciliationSucceeded", "PruneFailed", "HealthCheckFailed", "HealthCheckCanceled")


_RUNNING = {action.value: action for action in Action} | {
    "correct cluster drift": Action.DRIFT_CORRECTION
}
LISTING_EVENTS = {"Progressing": Action.APPLY, "DriftCorrected": Action.DRIFT_CORRECTION}
_RELEASE_EVENTS = {
    f"{action.title()}Succeeded": action
    for action in (Action.INSTALL, Action.UPGRADE, Action.ROLLBACK)
}


class Run(NamedTuple):
    action: Action
    first: FluxObject
    #: The version that follows its last, or else its last so far.
    outcome: FluxObject
    start: Time
    end: Time | None

    def distance(self, moment: Time) -> int:
        return max(self.start - moment, 0 if self.end is None else moment - self.end, 0)

    @property
    def is_of_a_change(self) -> bool:
        """It applies other manifests than the run before."""
        if self.action is Action.APPLY:
            return self.revision != self.first.applied
        return self.action in (Action.UPGRADE, Action.ROLLBACK)

    @property
    def spec_as_of(self) -> Time:
        """Its start, unless a HelmRelease says that it worked from an older spec."""
        if self.action is not Action.UPGRADE or self.outcome is self.first:
            return self.start
        # The version that announces an upgrade still has the generation of the one before.
        attempted = self.outcome.status.get("lastAttemptedGeneration", -1)
        versions = recent(self.first.view, self.first.observation)
        return next((v.moment for v in versions if v.generation == attempted), self.start)

    @property
    def revision(self) -> str:
        if self.action is Action.ROLLBACK:
            # The newest release is the one that it takes back, which is deployed if a test failed.
            older = (r for r in self.first.history[1:] if r.get("status") != "failed")
            return string(next(older, {}), "chartVersion")
        if self.action in (Action.DRIFT_CORRECTION, Action.UNINSTALL):
            return self.first.applied
        return self.outcome.attempted or self.outcome.applied


class Report(NamedTuple):
    action: Action
    #: What its Event says of one object; "" if it is about the whole release.
    line: str


def action_of(parent: FluxObject) -> Action | None:
    """What it is doing in this version, if that may write."""
    reconciling = condition(parent.object, "Reconciling")
    if not reconciling.true or reconciling.reason == "ProgressingWithRetry":
        return None
    if not parent.runs_helm:
        return None if reconciling.message.startswith(_CHECKING) else Action.APPLY
    named = _HELM_ACTION.match(reconciling.message)
    action = _RUNNING.get(named[1]) if named else None
    # The message stays for a while after Ready has been given the outcome.
    over = condition(parent.object, "Ready").status in ("True", "False")
    return None if over and action in (Action.INSTALL, Action.UPGRADE) else action


def has_applied(parent: FluxObject) -> bool:
    """Whether this version says that its latest run applied every object."""
    ready = condition(parent.object, "Ready")
    if parent.runs_helm:
        return ready.true
    checking = condition(parent.object, "Reconciling").message.startswith(_CHECKING)
    return ready.true or ready.reason in _APPLIED or checking


def around(parent: FluxObject, moment: Time) -> list[Run]:
    """The last few runs before a moment, and the next few."""
    before = list(islice(recent(parent.view, parent.observation, moment), _NEARBY))
    after = islice(later(parent.view, parent.observation, moment), _NEARBY)
    versions = (FluxObject(parent.view, seen) for seen in (*reversed(before), *after))
    phases = [(action, list(group)) for action, group in groupby(versions, action_of)]
    found = []
    for index, (action, group) in enumerate(phases):
        following = phases[index + 1][1][0] if index + 1 < len(phases) else None
        if action:
            end = following.observation.moment if following else None
            start = group[0].observation.moment
            found.append(Run(action, group[0], following or group[-1], start, end))
    return found


def during(runs: list[Run], moment: Time) -> list[Run]:
    """The run at a moment. Between two close runs it is either, as either stream may be late."""
    covering = [run for run in runs if not run.distance(moment)]
    if covering and covering[-1].first.observation.recalled:
        return covering  # Whole seconds do not tell which of them it was.
    return covering[-1:] or [run for run in runs if run.distance(moment) <= STREAM_SKEW]


def at_rest(parent: FluxObject) -> FluxObject:
    """Itself or, while it retries a revision, as its last attempt left it."""
    if action_of(parent) is Action.APPLY:
        for seen in islice(recent(parent.view, parent.observation), _NEARBY):
            if action_of(version := FluxObject(parent.view, seen)) is None:
                return version if version.attempted == parent.attempted else parent
    return parent


def last_apply(parent: FluxObject) -> Time | None:
    """When it was last seen to have finished applying its whole source."""
    finished = None
    for seen in recent(parent.view, parent.observation):
        version = FluxObject(parent.view, seen)
        action = action_of(version)
        if finished is not None and action not in (None, Action.DRIFT_CORRECTION):
            return finished
        if has_applied(version):
            finished = seen.moment
    return None


def applied_after(parent: FluxObject, start: Time, end: Time) -> Run | None:
    """A recent run that began after one moment, and had applied everything by another."""
    ended = (run for run in around(parent, end) if run.end is not None and run.end <= end)
    return next((run for run in ended if run.start > start and has_applied(run.outcome)), None)


def reports(parent: FluxObject, member: Identity, moment: Time) -> Iterator[Report]:
    """What its Events around a moment say of a member, and then of its release.

    An Event that is raised again keeps its first revision annotation, so that is never read.
    """
    raised = list(
        events.near(parent.view, parent.identity, moment, *LISTING_EVENTS, *_RELEASE_EVENTS)
    )
    for event in raised:
        if action := LISTING_EVENTS.get(events.reason(event)):
            lines = events.message(event).splitlines()
            yield from (Report(action, x) for x in lines if x.startswith(f"{subject(member)} "))
    for event in raised:
        if action := _RELEASE_EVENTS.get(events.reason(event)):
            yield Report(action, "")


def listings(view: View, parent: Identity, window: Window) -> list[Observation]:
    """Each time that an Event listed the objects that a run wrote, oldest first."""
    start, end = window.since or 0, window.until or view.census().end or 0
    raised = (
        version
        for first in view.events(parent, start, end)
        if events.reason(first) in LISTING_EVENTS
        for version in view.history(first.identity, start)
        if version.moment in window and not version.gone
        if not events.is_old(view, version, version.moment)
    )
    return sorted(raised, key=lambda version: version.moment)


def subject(member: Identity) -> str:
    """As Flux names an object."""
    return "/".join(filter(None, (member.kind, member.namespace, member.name)))
