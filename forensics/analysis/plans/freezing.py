"""The steps that stop whole Applications, Kustomizations and HelmReleases, and what they miss."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from forensics.analysis.plans import holding, marking, planner
from forensics.analysis.plans.lifting import lift_command
from forensics.analysis.plans.marking import Pause, Purpose
from forensics.analysis.plans.predict import forecast
from forensics.analysis.scope import scope_of_moment
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.runbooks import FreezePlan, Runbook


class _Frozen(NamedTuple):
    pause: Pause | None
    radius: list[Identity]
    warnings: list[str]
    checked: bool
    not_stopped: list[str]


def freeze(
    view: Estate, subjects: Sequence[Observation], purpose: Purpose, unseen: list[str]
) -> FreezePlan:
    """Each is a pause of its own, so that it can be lifted alone. `unseen` are kinds."""
    names = [seen.identity for seen in subjects]
    each = view.ask_each(partial(_one, set(names)), subjects)
    if refused := [one.warnings[0] for one in each if one.pause is None]:
        raise UsageError(" ".join(refused))
    pauses = [one.pause for one in each if one.pause]
    warnings = [warning for one in each for warning in one.warnings]
    warnings += purpose.cautions
    warnings += [f"There may be more of these than were seen: {', '.join(unseen)}."] * bool(unseen)
    book = Runbook(
        steps=[step for pause in pauses for step, _ in pause.steps],
        blast_radius=holding.radius(view, [*names, *(i for one in each for i in one.radius)]),
        warnings=list(dict.fromkeys(warnings)),
        checked=all(one.checked for one in each),
        lift=lift_command(view, names, purpose.reason),
    )
    missed = list(dict.fromkeys(text for one in each for text in one.not_stopped))
    what = str(names[0]) if len(names) == 1 else f"{len(names)} objects"
    told = book.model_copy(
        update={"warnings": [*book.warnings, *map("Not stopped: {}".format, missed)]}
    )
    title = f"Freezes {what}: {purpose.reason}"
    book.script = marking.script_of(view, title, told, pauses, purpose, f"Checked: froze {what}.")
    return FreezePlan(
        objects=[ObjectRef.of(seen) for seen in subjects],
        reason=purpose.reason,
        until=purpose.until or None,
        runbook=book,
        not_stopped=missed,
        scope=scope_of_moment(view),
    )


def _one(frozen: set[Identity], view: Estate, subject: Observation) -> _Frozen:
    name, first = subject.identity, marking.unpaused(view, subject)
    own, seen = view.registry.syncing(name.group_kind), first.get(name).last_seen or subject
    if own is None or (remedy := own.freeze(first, seen)) is None:
        return _Frozen(None, [], [f"No way to freeze {name} is known."], False, [])
    edit = remedy.edits[0]
    if (plan := planner.holding(first, edit)) is None:
        why = f"No pause that was tried freezes {name}: {forecast(first, edit).reason}."
        return _Frozen(None, [], [why], False, [])
    return _Frozen(
        marking.pause_of(view, plan, remedy, name, ()),
        plan.blast_radius,
        [*first.effective(edit)[1], *holding.cautions(plan, edit)],
        holding.is_checked(plan),
        [*_other_loops(view, subject, frozen), *own.despite_a_freeze(view, subject)],
    )


def _other_loops(view: Estate, subject: Observation, frozen: set[Identity]) -> Iterator[str]:
    name, inventory = subject.identity, view.inventory(subject)
    if inventory.unlisted:
        yield f"Whatever else writes the objects of {name}, unknown as {inventory.unlisted}."
    unseen = 0
    for member in inventory.members:
        if view.registry.leads_to_syncs(member.group_kind) and member not in frozen:
            yield f"{member}, which {name} manages, and which goes on by itself."
        found = view.get(member)
        unseen += found.last_seen is None and found.presence is not Presence.ABSENT
        for link in view.links(found.last_seen) if found.last_seen else ():
            if link.governs and link.parent not in frozen:
                writer = link.parent.name if link.is_program else link.parent
                yield f"{writer}, which writes {member}."
    if unseen:
        yield f"Whatever else writes the objects of {name} that were not seen: {unseen} of them."
    for link in view.governors(subject):
        if link.parent not in frozen:
            yield f"{link.parent} from changing other settings of what is frozen, or deleting it."
