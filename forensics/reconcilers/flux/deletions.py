"""Which deletions were Flux's: garbage collection, a Helm action, or its own object's cascade."""

from dataclasses import replace
from itertools import dropwhile, groupby

from forensics.evidence.observations import EventType, Observation
from forensics.evidence.timing import BACK_OFF, QUEUED_REACTION, STREAM_SKEW
from forensics.evidence.versions import later
from forensics.kube.times import Time, parse_time
from forensics.kube.values import mappings, string
from forensics.reconcilers import endings, events, helm
from forensics.reconcilers.base import DeletionClaim, Link, Write
from forensics.reconcilers.flux import claims, helmchart, marks, runs
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.flux.runs import Run
from forensics.results.causes import Action, Mechanism
from forensics.results.deletions import DeletionCause

# What decides which objects it declares, besides the revision.
_INPUTS = ("path", "sourceRef", "chart", "chartRef", "values", "valuesFrom", "components")


def claim(parent: FluxObject, link: Link, write: Write) -> DeletionClaim | None:
    last, view = write.after, parent.view
    start, end = endings.span(view, write)
    unseen = last.type is EventType.VANISHED and not write.audit
    current = [] if unseen or last.time is None else _writing(runs.around(parent, end), end)
    run = current[-1] if current else None
    ending = endings.parent_ending(view, link, write)
    if ending and run and ending.moment > end and not run.distance(end):
        ending = None  # It was still at work, and was deleted only afterwards.
    if ending and endings.may_precede(last, ending) and _let_go(FluxObject(view, ending), last):
        ending = None
    if ending and (write.audit or _takes_along(FluxObject(view, ending), last)):
        does = "uninstalls its release" if parent.runs_helm else "deletes what it applied"
        evidence = f"{link.parent} had been deleted, and its finalizer {does}"
        return endings.cascade(replace(link, verified=True), ending, parent.manager, evidence)
    if last.recalled:
        return _as_its_event_says(parent, link, last)
    if unseen or last.time is None:
        return _in_a_gap(parent, link, last, start) if unseen else None
    told = [r.line for r in runs.reports(parent, last.identity, end) if r.line.endswith(" deleted")]
    if told:
        return _claim(parent, link, run, f"its Event says: {told[0]}", pruned=True)
    if run is None:
        return None
    if claims.is_its_hook(parent, last):
        return _claim(parent, link, run, "Helm deletes a hook as its policy says", routine=True)
    if run.action is Action.UNINSTALL:
        return _claim(parent, link, run, "that deletes the release's objects")
    if (write.audit or _may_prune(parent, last)) and _left_the_inventory(parent, run, last):
        return _claim(parent, link, run, "the object then left its inventory", pruned=True)
    if claims.forces(parent, last) and (write.audit or run.end is not None):
        return _claim(parent, link, run, "it deletes an object to create it again", routine=True)
    if write.audit or _dropped_by_helm(parent, run, last):
        return _claim(parent, link, run, "that deletes what is no longer declared", pruned=True)
    return None


def deleted(parent: FluxObject, link: Link, last: Observation) -> bool | None:
    moment = last.moment
    if claims.is_its_hook(parent, last) and _may_have_cleared(parent, last):
        return True
    if last.time is None and not last.recalled:
        return None
    if claim(parent, link, endings.unlogged(last)):
        return True
    if last.recalled:
        return False if _kept_it(parent, last) else None
    nearby = runs.around(parent, moment)
    if not claims.is_followed(parent, nearby, moment):
        return None
    if not (current := _writing(nearby, moment)):
        return False
    if _left_the_inventory(parent, current[-1], last):
        return True
    undecided = current[-1].end is None or not parent.has_inventory or parent.runs_helm
    return None if undecided else False


def _may_have_cleared(parent: FluxObject, hook: Observation) -> bool:
    """Whether a hook may have gone by design, outside any run that is in the evidence."""
    tests = "test" in string(hook.annotations, helm.HOOK)
    if tests or hook.identity.kind in helm.RUN_TO_AN_END:
        return True
    untimed = hook.time is None or hook.type is EventType.VANISHED
    return untimed or not claims.is_followed(parent, runs.around(parent, hook.moment), hook.moment)


def _kept_it(parent: FluxObject, last: Observation) -> bool:
    """Whether it is remembered never to have dropped or replaced an object that it made again."""
    seen = endings.meanwhile(parent.view, parent.identity, last)
    if seen is None or any(map(endings.is_going, seen)):
        return False
    versions = [FluxObject(parent.view, version) for version in seen]
    if any(claims.forces(each, last) for each in versions):
        return False
    if parent.runs_helm:
        # To drop an object takes one release, and to bring it back another.
        actions = (action for action, _ in groupby(versions, runs.action_of))
        releases = [each for each in actions if each not in (None, Action.DRIFT_CORRECTION)]
        since_made = releases[1:] if releases[:1] == [Action.INSTALL] else releases
        return since_made in ([], [Action.UPGRADE])
    # The run that made the object lists it only as it ends.
    versions = list(dropwhile(lambda each: not each.lists(last.identity), versions))
    _, end = endings.span(parent.view, endings.unlogged(last))
    listed = all(each.lists(last.identity) for each in versions)
    return bool(versions) and listed and versions[0].observation.precedes(end)


def _claim(
    parent: FluxObject,
    link: Link,
    run: Run | None,
    sign: str,
    *,
    pruned: bool = False,
    routine: bool = False,
) -> DeletionClaim:
    revision = run.revision if run else parent.attempted
    evidence = [claims.applies(link), *([claims.doing(run.action, revision)] if run else []), sign]
    moment = run.start if run else parent.observation.moment
    prompt = endings.last_change(
        parent.view, parent.observation, moment - BACK_OFF, moment, _inputs
    )
    return DeletionClaim(
        link,
        Mechanism.PRUNE if pruned else Mechanism.FLUX,
        parent.manager,
        tuple(evidence),
        tied=True,
        revisions=(revision,) if revision else (),
        action=run.action if run else None,
        cause=DeletionCause.PRUNED if pruned else DeletionCause.REMOVED,
        routine=routine,
        prompt=None if routine else prompt,
    )


def _as_its_event_says(parent: FluxObject, link: Link, last: Observation) -> DeletionClaim | None:
    """With no time for the deletion, the run and its revision cannot be told."""
    line = f"{runs.subject(last.identity)} deleted"
    raised = events.during(parent.view, parent.identity, last, "Progressing")
    if not any(line in events.message(event).splitlines() for event in raised):
        return None
    found = _claim(parent, link, None, f"its Event says: {line}", pruned=True)
    return replace(found, revisions=(), prompt=None)


def _inputs(version: Observation) -> object:
    spec = version.object.get("spec")
    return [spec.get(key) for key in _INPUTS] if isinstance(spec, dict) else None


def _writing(nearby: list[Run], moment: Time) -> list[Run]:
    return [r for r in runs.during(nearby, moment) if r.action is not Action.DRIFT_CORRECTION]


def _in_a_gap(
    parent: FluxObject, link: Link, last: Observation, start: Time
) -> DeletionClaim | None:
    old, new = (
        parent.view.at(moment, nearest=True).get(parent.identity).last_seen
        for moment in (start, last.moment + STREAM_SKEW)
    )
    if not (old and new and _may_prune(parent, last)):
        return None
    before, after = FluxObject(parent.view, old), FluxObject(parent.view, new)
    if not before.lists(last.identity) or after.lists(last.identity):
        return None
    return _claim(after, link, None, "the object left its inventory in that time", pruned=True)


def _left_the_inventory(parent: FluxObject, run: Run, last: Observation) -> bool:
    if run.end is None or not run.first.lists(last.identity):
        return False
    # The inventory is stored by a write of its own, just after the conditions.
    for seen in later(parent.view, parent.observation, run.start):
        if not FluxObject(parent.view, seen).lists(last.identity):
            return True
        if seen.moment > run.end + STREAM_SKEW:
            break
    return False


def _dropped_by_helm(parent: FluxObject, run: Run, last: Observation) -> bool:
    """With no inventory. Helm deletes straight after it applies, and only then waits."""
    if not parent.runs_helm or parent.has_inventory or not _may_prune(parent, last):
        return False
    _, reborn = endings.comes_back(parent.view, last)
    stayed_away = reborn is None or (run.end is not None and reborn > run.end + QUEUED_REACTION)
    changes = run.action in (Action.UPGRADE, Action.ROLLBACK)
    return changes and stayed_away and last.moment - run.start < QUEUED_REACTION


def _may_prune(parent: FluxObject, last: Observation) -> bool:
    return not _is_spared(parent, last) and (parent.runs_helm or parent.spec.get("prune") is True)


def _let_go(parent: FluxObject, last: Observation) -> bool:
    """With no inventory, any upgrade since the object's last write may have dropped it."""
    if parent.runs_helm and helmchart.is_made_for(parent, last):
        return False
    if parent.has_inventory or not parent.runs_helm:
        return not parent.lists(last.identity)
    releases = mappings(parent.status, "history")
    upgrades = (each for each in releases if each.get("version") != 1)
    return any((parse_time(x.get("lastDeployed")) or last.moment) >= last.moment for x in upgrades)


def _takes_along(parent: FluxObject, last: Observation) -> bool:
    return parent.takes_members_along and not _is_spared(parent, last)


def _is_spared(parent: FluxObject, last: Observation) -> bool:
    return helm.is_kept(last.object) if parent.runs_helm else marks.unprunable(last.object)
