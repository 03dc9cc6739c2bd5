"""The stream as the steps of a replay, each marked with the findings that cite it."""

from dataclasses import replace
from datetime import datetime

from forensics.analysis.walk import selected
from forensics.analysis.writes.stream import AttributedWrite, writes
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path
from forensics.kube.times import from_datetime, maybe_datetime
from forensics.kube.values import string
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import Explanation, FieldWrite, Fight, Revert
from forensics.results.timeline import FieldChange, Step, Timeline

#: By object and resourceVersion, or by time where a write has no resourceVersion.
_Citations = dict[tuple[Identity, str | datetime | None], list[str]]


def timeline(
    view: Estate, query: Query, findings: Explanation, *, noise: bool
) -> tuple[Timeline, list[Observation]]:
    """The timeline, and the version behind each of its steps."""
    edits, undoings, span = _citations(findings, query.window)
    rows: list[tuple[Observation, Step | None]] = []
    for write in writes(view, Query(objects=tuple(sorted(selected(view, query))), window=span)):
        version, step = write.version, None
        key = version.identity, version.own_version or maybe_datetime(version.time)
        cited = key in edits or key in undoings
        if not (cited or version.moment in query.window):
            continue
        quiet = not cited and write.is_noise
        if noise or not quiet:
            step = _step(write, write.delta.changes if cited else write.changes, noise=noise)
            step.noise, step.edits, step.undoes = quiet, edits.get(key, []), undoings.get(key, [])
        rows.append((version, step))
    rows.sort(key=lambda row: row[0].moment)
    steps, versions = [], []
    for number, (version, step) in enumerate(rows, 1):
        if step:
            step.number = number
            steps.append(step)
            versions.append(version)
    told = Timeline(
        steps=steps,
        hidden=len(rows) - len(steps),
        findings=findings,
        searched=findings.searched,
        scope=findings.scope,
    )
    return told, versions


def _step(write: AttributedWrite, real: list[Change], *, noise: bool) -> Step:
    version, after_gap = write.version, write.after_gap
    changes = [_change(change, noise=False) for change in real]
    for change, shown in zip(real, changes, strict=True) if after_gap else ():
        shown.writer = write.author(change.path).writer
    if noise:
        signal = {change.path for change in real}
        changes += [_change(c, noise=True) for c in write.all_changes if c.path not in signal]
    is_event = version.identity.kind == "Event" and version.identity.group_kind in CHATTER
    body = version.object if is_event else {}
    return Step(
        number=0,
        time=maybe_datetime(version.time),
        object=ObjectRef.of(version),
        resource_version=version.own_version,
        action=write.action,
        writer=write.writer,
        changes=changes,
        after_gap=after_gap and not version.gone,
        note=string(body, "message") or string(body, "note") or None,
    )


def _change(change: Change, *, noise: bool) -> FieldChange:
    return FieldChange(
        field=format_path(change.path),
        old=FieldValue.of(change.old),
        new=FieldValue.of(change.new),
        noise=noise,
    )


def _citations(findings: Explanation, window: Window) -> tuple[_Citations, _Citations, Window]:
    """Also the window that holds them all: an edit before it is part of a finding inside it."""
    edits: _Citations = {}
    undoings: _Citations = {}
    times = [window.since or 0]

    def cite(into: _Citations, finding: Revert | Fight, write: FieldWrite) -> None:
        times.append(from_datetime(write.time) if write.time else 0)
        if mark := write.resource_version or write.time:
            into.setdefault((finding.object.identity, mark), []).append(finding.id)

    for revert in (*findings.reverts, *findings.overwrites):
        cite(edits, revert, revert.edit)
        cite(undoings, revert, revert.revert)
    for fight in findings.fights:
        for round in fight.rounds:
            cite(undoings, fight, round)
    return edits, undoings, replace(window, since=min(times) or None, until=None)
