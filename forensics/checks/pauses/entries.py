"""Pauses as they are listed: since when, by whom, why, and what is at stake."""

from collections.abc import Sequence

from forensics.analysis.plans.marks import Change
from forensics.analysis.plans.onset import Onset
from forensics.analysis.plans.pauses import Hold, what_for
from forensics.analysis.writes.audit_join import by_stamp
from forensics.analysis.writes.author import logged
from forensics.analysis.writes.history import History
from forensics.checks.live import ref
from forensics.checks.pauses.hotfixes import of_lifting
from forensics.evidence.observations import AuditWrite
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, get, overlap, put
from forensics.kube.times import Time, maybe_datetime
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import ActivePause, Provenance
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.findings import Writer
from forensics.results.pauses import ListedPause, PauseKind, Pauses, PauseSetting, PauseState

CONDITIONS = ("any", "expired", "unmarked", "lapsed", "incomplete")

_KINDS = {
    Provenance.ADDED: PauseKind.BY_HAND,
    Provenance.UNKNOWN: PauseKind.UNCERTAIN,
    Provenance.DECLARED: PauseKind.PERMANENT,
}


def entries(
    view: Estate, chosen: Sequence[Hold], every: Sequence[Hold], moment: Time | None
) -> list[ListedPause]:
    """One for each that is chosen, in their order."""
    of_subject: dict[Identity, list[Hold]] = {}
    for hold in every:
        if hold.provenance is not Provenance.DECLARED:
            of_subject.setdefault(hold.subject, []).append(hold)

    def entry(view: Estate, hold: Hold) -> ListedPause:
        found = _marked(view, hold, moment) if hold.onset is None else _unmarked(view, hold)
        if found.kind is not PauseKind.PERMANENT and not hold.lapsed:
            others = [other for other in of_subject[hold.subject] if other is not hold]
            losses = of_lifting(view, hold, others)
            found.wipes, found.unchecked = losses.wipes, losses.unchecked
        return found

    return view.ask_each(entry, chosen)


def urgency(entry: ListedPause) -> tuple[object, ...]:
    """Overdue or broken, then the oldest. What may be no pause comes last."""
    since = entry.since.timestamp() if entry.since else float("inf")
    lesser = entry.kind is PauseKind.UNCERTAIN
    return (
        lesser,
        not entry.expired,
        entry.state is PauseState.IN_FORCE,
        since,
        entry.object.identity,
    )


def conditions_met(report: Pauses) -> set[str]:
    holding = [entry for entry in report.pauses if entry.state is not PauseState.LAPSED]
    met = {
        "any": holding,
        "expired": any(entry.expired for entry in holding),
        "unmarked": any(entry.kind is not PauseKind.MARKED for entry in holding),
        "lapsed": any(entry.state is not PauseState.IN_FORCE for entry in report.pauses),
        "incomplete": not report.complete,
    }
    return {name for name in CONDITIONS if met[name]}


def _marked(view: Estate, hold: Hold, moment: Time | None) -> ListedPause:
    mark = min(hold.marks, key=lambda mark: (mark.since is None, mark.since))
    state = PauseState.PARTIAL if hold.lost else PauseState.IN_FORCE
    overdue = mark.until is not None and moment is not None and mark.until <= moment
    subject = ref(hold.subject, view.get(hold.subject).last_seen)
    return ListedPause(
        object=subject,
        description=what_for(mark),
        since=maybe_datetime(hold.since),
        by=mark.by or None,
        reason=mark.reason or None,
        until=maybe_datetime(mark.until),
        expired=overdue and not hold.lapsed,
        kind=PauseKind.MARKED,
        state=PauseState.LAPSED if hold.lapsed else state,
        mark=mark.id,
        settings=[*map(_setting, hold.settings)],
        lost=[*map(_lost, hold.lost)],
        affects=[subject],
    )


def _unmarked(view: Estate, hold: Hold) -> ListedPause:
    main, began = hold.settings[0], hold.onset
    assert began
    kind, description = _KINDS[hold.provenance], main.description
    if len(hold.affects) > 1:
        description = description.replace(
            str(main.about), f"{len(hold.affects)} {main.about.kind}s"
        )
    writer = None if kind is PauseKind.PERMANENT else _writer(view, main, began)
    since, exact = maybe_datetime(hold.since), began.exact
    if writer and not began.before and (request := _request(view, main, began)):
        write = logged(request)
        writer, since, exact = Writer(**dict(write)), write.time, True
    return ListedPause(
        object=ref(hold.subject, view.get(hold.subject).last_seen),
        description=description,
        since=since,
        since_is_bound=since is not None and not exact,
        by=writer and (writer.user or writer.manager),
        writer=writer,
        kind=kind,
        settings=[*map(_setting, hold.settings)],
        affects=[*map(ObjectRef.of, hold.affects)],
    )


def _writer(view: Estate, pause: ActivePause, began: Onset) -> Writer | None:
    """A person is named only for the very write that made it."""
    if began.before:
        history = History(view, pause.holder.identity)
        key = began.first.uid, began.first.resource_version
        for delta in (d for d in history.deltas if (d.after.uid, d.after.resource_version) == key):
            path = next((c.path for c in delta.changes if overlap(c.path, pause.path)), None)
            if path and history.consecutive(delta):
                writer = history.author(delta, path).writer
                return writer if writer.manager or writer.user else None
    # Whoever writes a list last holds all of it.
    value = get(began.first.object, pause.path)
    held = {entry.manager for entry in managed.holders_in(began.first.object, pause.path)}
    if len(held) != 1 or value is ABSENT:
        return None
    inferred = isinstance(value, list)
    if inferred and not view.registry.programs.is_client(*held):
        return None
    return Writer(manager=held.pop(), manager_inferred=inferred)


def _request(view: Estate, pause: ActivePause, began: Onset) -> AuditWrite | None:
    """The patch that moved its manager's time, if that asked for the pause and nothing else."""
    obj, requests = began.first.object, view.writes(pause.holder.identity)
    held = managed.holders_in(obj, pause.path) if pause.entry is ABSENT else []
    fitting = [w for entry in held for w in by_stamp(requests, entry, view.registry)]
    asked = put({}, pause.path, get(obj, pause.path))
    return fitting[0] if len(fitting) == 1 and same(fitting[0].request, asked) else None


def _setting(pause: ActivePause) -> PauseSetting:
    return PauseSetting(
        object=ObjectRef.of(pause.holder),
        field=format_path(pause.path) or None,
        description=pause.description.removesuffix(Provenance.UNKNOWN.doubt),
    )


def _lost(change: Change) -> PauseSetting:
    name = format_path(change.path)
    return PauseSetting(
        object=ObjectRef.of(change.object), field=name, description=f"{name} has changed since"
    )
