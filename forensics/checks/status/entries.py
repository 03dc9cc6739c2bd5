"""Each object that reports sync and health, in its cell."""

from collections import Counter
from collections.abc import Sequence

from forensics.checks.status.false_greens import inspect
from forensics.checks.status.out_of_sync import add_differences
from forensics.evidence.observations import Observation
from forensics.reconcilers.base import Reading
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.status import Health, StatusCell, StatusEntry, StatusReport, Sync, cell_name

_GREEN = cell_name(Sync.SYNCED, Health.HEALTHY)
#: What `--fail-on` takes.
CONDITIONS = (
    *(cell_name(sync, health) for sync in Sync for health in Health),
    *dict.fromkeys(state.lower() for state in (*Sync, *Health)),
    *("false-green", "incomplete", "any-non-green"),
)

_BY_SYNC = {
    Sync.OUT_OF_SYNC: "Git and the drift",
    Sync.UNKNOWN: "the source and the reconciler, which could not compare",
}
_BY_HEALTH = {
    Health.DEGRADED: "the workload",
    Health.PROGRESSING: "the rollout, which has not settled",
    Health.SUSPENDED: "whatever is suspended or paused, and why",
    Health.MISSING: "the objects that do not exist",
    Health.UNKNOWN: "the workload, whose health nothing reports",
}
_URGENCY = (
    *(Health.DEGRADED, Health.MISSING, Health.UNKNOWN),
    *(Health.PROGRESSING, Health.SUSPENDED, Health.HEALTHY),
)


def entry_of(view: Estate, subject: Observation) -> StatusEntry:
    reading = view.reading(subject)
    if blind := view.get(subject.identity).blind:
        earlier = f"last seen {reading.sync} and {reading.health}"
        reading = Reading(Sync.UNKNOWN, Health.UNKNOWN, (), [blind, earlier])
    entry = StatusEntry(
        object=ObjectRef.of(subject),
        sync=reading.sync,
        health=reading.health,
        cell=cell_name(reading.sync, reading.health),
        revision=",".join(reading.revisions) or None,
        look_first="another moment: this one is in a gap" if blind else _look_first(reading),
        details=list(reading.details),
    )
    if not blind:
        found = inspect(view, subject, reading)
        entry.details = list(dict.fromkeys(entry.details + found.details))
        entry.false_greens, entry.not_checked = found.false_greens, found.not_checked
    if reading.sync is Sync.OUT_OF_SYNC:
        add_differences(view, subject, entry)
    if entry.false_greens and entry.cell == _GREEN:
        entry.look_first = "the false green below, before metrics and logs"
    return entry


def urgency(entry: StatusEntry) -> tuple[object, ...]:
    calm = entry.cell == _GREEN and not entry.false_greens
    return calm, _URGENCY.index(entry.health), entry.sync is Sync.SYNCED, entry.object.identity


def matrix(entries: Sequence[StatusEntry]) -> list[StatusCell]:
    counts = Counter(entry.cell for entry in entries)
    return [
        StatusCell(cell=name, sync=sync, health=health, count=counts[name])
        for sync in Sync
        for health in Health
        if (name := cell_name(sync, health))
    ]


def conditions_met(report: StatusReport) -> set[str]:
    met = set() if report.complete else {"incomplete"}
    for entry in report.entries:
        met |= {entry.cell, entry.sync.lower(), entry.health.lower()}
        met |= {"false-green"} if entry.false_greens else set()
    if met - {_GREEN, "synced", "healthy"} or not report.entries:
        met.add("any-non-green")
    return met


def _look_first(reading: Reading) -> str:
    places = [p for p in (_BY_SYNC.get(reading.sync), _BY_HEALTH.get(reading.health)) if p]
    return (
        f"both: {'; and '.join(places)}"
        if len(places) == 2
        else "".join(places) or "metrics and logs"
    )
