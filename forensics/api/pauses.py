"""`pauses`: what is paused, since when, by whom and why."""

from collections.abc import Sequence

from forensics.analysis.plans.marks import damaged_on
from forensics.analysis.plans.pauses import Hold, holds
from forensics.analysis.plans.survey import survey, unseen_kinds
from forensics.analysis.scope import scope_of_moment
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.targets import (
    MissingError,
    cluster_named,
    require_live_namespace,
    require_namespace,
    require_one,
    resolve,
    split_target,
)
from forensics.checks.live import observed_at
from forensics.checks.pauses.choosing import Choice, is_older, names_of
from forensics.checks.pauses.entries import entries, urgency
from forensics.checks.pauses.lifting import is_lifted, runbook
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import maybe_datetime, parse_duration
from forensics.reconcilers.base import Provenance
from forensics.reconcilers.estate import Estate
from forensics.render.pauses import before_lifting
from forensics.results.document import ObjectRef
from forensics.results.pauses import PauseKind, Pauses

#: A live question looks back on this many of the objects that carry a pause without marks.
_LOOKS = 40


def pauses(
    *targets: str,
    namespace: str | None = None,
    selector: str | None = None,
    cluster: str | None = None,
    older_than: str | None = None,
    reason: str | None = None,
    lift: bool = False,
    where: Where | None = None,
    look_back: bool = True,
) -> Pauses:
    """Every pause in force, or those that bear on the objects named.

    `older_than` is a duration such as `7d`. `reason` matches whole words of a mark's reason.
    `lift` adds the script that lifts the marked ones, and others whose object is named.
    """
    for target in targets:
        refuse_file(target, where)
    labels = LabelSelector(selector) if selector else None
    age = None if older_than is None else parse_duration(older_than)
    if reason is not None and not reason.strip():
        raise UsageError("--reason is empty. Give words of the reason, or leave the flag out.")
    with open_view(where, look_back=look_back) as view:
        moment, cluster = observed_at(view), cluster_named(view, cluster)
        if age is not None and moment is None:
            raise UsageError("The evidence has no time to count --older-than back from.")
        objects = survey(view, namespace)
        every = _every(view, objects)
        named = [_identity(view, target, namespace, cluster, every) for target in targets]
        choice = Choice(named, namespace, cluster, labels, reason and reason.strip())
        chosen, maybe = choice.among(view, every), []
        if namespace and not chosen:
            (require_live_namespace if view.live else require_namespace)(view, namespace)
        if age is not None and moment is not None:
            ages = [(hold, is_older(hold, moment - age)) for hold in chosen]
            chosen = [hold for hold, older in ages if older]
            maybe = [hold for hold, older in ages if older is None and _is_pause(hold)]
        found = entries(view, chosen, every, moment)
        listed = sorted(found, key=urgency)
        unseen, scope = unseen_kinds(view, namespace), scope_of_moment(view)
        scope.start = scope.end = maybe_datetime(moment)
        if unseen and view.coverage():
            scope.notes.append(
                f"There may be more pauses on what was not seen: {', '.join(unseen)}."
            )
        damaged = [f"{key} on {obj.identity}" for obj in objects for key in damaged_on(obj)]
        if damaged:
            more = f", nor {len(damaged) - 1} more" * (len(damaged) > 1)
            scope.notes.append(
                f"The mark {damaged[0]} cannot be read{more}. What it paused is listed as unmarked."
            )
        report = Pauses(
            pauses=[entry for entry in listed if entry.kind is not PauseKind.PERMANENT],
            permanent=[entry for entry in listed if entry.kind is PauseKind.PERMANENT],
            maybe_older=[*map(ObjectRef.of, dict.fromkeys(hold.subject for hold in maybe))],
            complete=not unseen,
            scope=scope,
        )
        if lift:
            fates = [(entry, is_lifted(h, choice)) for h, entry in zip(chosen, found, strict=True)]
            going = [hold for hold in chosen if is_lifted(hold, choice)]
            report.runbook = runbook(view, going, every, list(before_lifting(report, fates)))
        return report


def _every(view: Estate, objects: Sequence[Observation]) -> list[Hold]:
    """Live, it looks twice: the first look shows whose past is worth asking for."""
    found = holds(view, objects)
    dated = (hold.settings[0].holder.identity for hold in found if hold.onset and _is_pause(hold))
    if view.live and (holders := list(dict.fromkeys(dated))):
        view.recall(holders[:_LOOKS])
        return holds(view, objects)
    return found


def _is_pause(hold: Hold) -> bool:
    return hold.provenance is not Provenance.DECLARED


def _identity(
    view: Estate, target: str, namespace: str | None, cluster: str | None, every: Sequence[Hold]
) -> Identity:
    """A pause may outlive the object that it was made for."""
    target = target if "/" in target else f"{view.registry.app_kind}/{target}"
    kinds, name = split_target(view, target)
    paused = {
        each
        for hold in every
        for each in names_of(hold)
        if each.group_kind in kinds and each.name == name
        if namespace in (None, each.namespace) and cluster in (None, each.cluster)
    }
    try:
        return resolve(view, target, namespace, cluster).identity
    except MissingError:
        if not paused:
            raise
    require_one(target, sorted(paused))
    return paused.pop()
