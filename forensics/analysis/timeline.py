"""The stream as the steps of a replay, each marked with the findings that cite it."""

from forensics.analysis.findings.deletions import Deletions
from forensics.analysis.walk import selected
from forensics.analysis.writes.citations import UNDONE, Citations
from forensics.analysis.writes.stream import AttributedWrite, writes
from forensics.evidence.observations import Observation, Source
from forensics.evidence.query import Query, Window
from forensics.kube.diff import Change
from forensics.kube.paths import format_path
from forensics.kube.times import maybe_datetime
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.deletions import Deletion
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.findings import TimeBounds
from forensics.results.timeline import Action, FieldChange, Step, Timeline

_ENDINGS = (Action.DELETING, Action.DELETED, Action.VANISHED)


def timeline(
    view: Estate, query: Query, findings: Explanation, *, noise: bool
) -> tuple[Timeline, list[Observation]]:
    """The timeline, and the version behind each of its steps."""
    citations, since = Citations(findings), query.window.since or 0
    # An edit before the window is part of a finding inside it.
    span = Window(min(since, since if citations.earliest is None else citations.earliest) or None)
    rows: list[tuple[Observation, Step | None]] = []
    deletions = Deletions(view)
    for write in writes(view, Query(objects=tuple(sorted(selected(view, query))), window=span)):
        version, step = write.version, None
        cited = citations.of(version.identity, version.own_version, version.time)
        loops = citations.in_vain(version.identity, version.time)
        if not (cited or loops or query.window.admits(version)):
            continue
        quiet = not (cited or loops) and write.is_noise
        if noise or not quiet:
            step = _step(write, write.delta.changes if cited else write.changes, noise=noise)
            step.noise = quiet
            step.edits = [citation.id for citation in cited if citation.role in UNDONE]
            step.undoes = [citation.id for citation in cited if citation.role not in UNDONE]
            if loops:
                step.undoes += [loop.id for loop in loops]
                targets = ", ".join(dict.fromkeys(str(loop.object) for loop in loops))
                step.note = f"a sync that stored nothing in {targets}"
            if step.action in _ENDINGS and version.identity.group_kind not in CHATTER:
                step.deletion = _deletion(deletions, write)
                if step.deletion and citations.lists(step.deletion):
                    step.undoes.append(step.deletion.id)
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


def _deletion(deletions: Deletions, write: AttributedWrite) -> Deletion | None:
    history, version = write.history, write.version
    asked = history.deletion(write.delta.index) or write.delta
    moment = asked.after.moment
    found = deletions.of(history, Window(moment, moment), every=True)
    return next((each for _, each in found if (each.object.uid or "") == version.uid), None)


def _step(write: AttributedWrite, real: list[Change], *, noise: bool) -> Step:
    version, after_gap = write.version, write.after_gap
    changes = [_change(change, noise=False) for change in real]
    for change, shown in zip(real, changes, strict=True) if after_gap else ():
        shown.writer = write.author(change.path).writer
    if noise:
        signal = {change.path for change in real}
        changes += [_change(c, noise=True) for c in write.all_changes if c.path not in signal]
    return Step(
        number=0,
        time=maybe_datetime(version.time),
        bounds=TimeBounds.of(version) if version.source is Source.WATCH else None,
        object=ObjectRef.of(version),
        resource_version=version.own_version,
        action=write.action,
        writer=write.writer,
        changes=changes,
        after_gap=after_gap and not version.gone,
        note=write.message or None,
    )


def _change(change: Change, *, noise: bool) -> FieldChange:
    return FieldChange(
        field=format_path(change.path),
        old=FieldValue.of(change.old),
        new=FieldValue.of(change.new),
        noise=noise,
    )
