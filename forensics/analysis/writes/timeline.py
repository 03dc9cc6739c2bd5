"""Every observation as a step: what changed, who changed it, and whether it is only noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from forensics.analysis.writes import steps as history
from forensics.analysis.writes.attribution import Attribution
from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube.diff import Change, diff
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path
from forensics.kube.times import SECOND, Time, maybe_datetime
from forensics.kube.values import same, string, without_empties
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.reconcilers.registry import CHATTER
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import Explanation, FieldWrite, Fight, Revert, Writer
from forensics.results.timeline import WRITTEN, Action, FieldChange, Step, Timeline

_ENDINGS = {
    EventType.DELETED: Action.DELETED,
    EventType.VANISHED: Action.VANISHED,
    EventType.LEFT: Action.LEFT,
}
#: By object and resourceVersion, or by time where a write has no resourceVersion.
_Citations = dict[tuple[Identity, str | datetime | None], list[str]]


@dataclass(frozen=True)
class Selection:
    """Which part of a recording is meant."""

    identities: Sequence[Identity]
    since: Time | None = None
    until: Time | None = None

    def includes(self, moment: Time) -> bool:
        since, until = self.since, self.until
        return (since is None or since <= moment) and (until is None or moment <= until)


def timeline(
    archive: Estate, selection: Selection, findings: Explanation, *, noise: bool
) -> tuple[Timeline, list[Observation]]:
    """The timeline, and the version behind each of its steps."""
    edits, undoings = _citations(findings)
    rows: list[tuple[Time, Observation, Step | None]] = []
    for identity in sorted(selection.identities):
        attribution = Attribution(archive, identity)
        for raw in attribution.steps:
            version = raw.after
            key = identity, _cited_as(version) or maybe_datetime(version.time)
            cited = key in edits or key in undoings
            # An edit made before the window is still part of a finding inside it.
            if not (cited or selection.includes(version.moment)):
                continue
            action = action_of(archive, raw)
            quiet = not cited and _is_noise(attribution, raw, action)
            shown = noise or not quiet
            step = _step(attribution, raw, action, noise=noise, cited=cited) if shown else None
            if step:
                step.noise, step.edits, step.undoes = (
                    quiet,
                    edits.get(key, []),
                    undoings.get(key, []),
                )
            rows.append((version.moment, version, step))
    rows.sort(key=lambda row: row[0])
    steps, versions = [], []
    for number, (_, version, step) in enumerate(rows, 1):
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


def action_of(archive: Estate, step: history.Step) -> Action:
    version = step.after
    if version.type in _ENDINGS:
        return _ENDINGS[version.type]
    if step.before:
        return Action.DELETING if step.starts_deletion else Action.CHANGED
    start, born = archive.census().start, version.created
    # creationTimestamp is cut to whole seconds.
    is_new = step.index > 0 or (start is not None and born is not None and born >= start - SECOND)
    witnessed = version.source is Source.WATCH and version.type is EventType.ADDED and is_new
    logged = version.source is Source.AUDIT and step.is_creation and (is_new or start is None)
    return Action.CREATED if witnessed or logged else Action.SEEN


def _cited_as(version: Observation) -> str | None:
    """A deletion that only the audit log shows has no resourceVersion of its own."""
    return None if version.derived and version.gone else version.resource_version or None


def real_changes(attribution: Attribution, step: history.Step) -> list[Change]:
    """Without the lists that a controller only padded with empty values when it saved them."""
    return [
        change
        for change in step.changes
        if not (
            isinstance(change.old, list)
            and isinstance(change.new, list)
            and registry.bookkeepers(step.after.identity.group_kind)
            and same(without_empties(change.old), without_empties(change.new))
            and registry.writing_as(attribution.author(step, change.path).manager)
        )
    ]


def _is_noise(attribution: Attribution, step: history.Step, action: Action) -> bool:
    if step.after.identity.group_kind in CHATTER or (action is Action.SEEN and not step.index):
        return True
    return action is Action.CHANGED and not real_changes(attribution, step)


def _step(
    attribution: Attribution, raw: history.Step, action: Action, *, noise: bool, cited: bool
) -> Step:
    version = raw.after
    consecutive = raw.before is None or attribution.consecutive(raw)
    real = raw.changes if cited else real_changes(attribution, raw)
    changes = [_change(change, noise=False) for change in real]
    writer = _writer(attribution, raw, consecutive) if action in WRITTEN else Writer()
    if not consecutive:
        for change, shown in zip(real, changes, strict=True):
            shown.writer = attribution.author(raw, change.path).writer
    if noise and raw.before and not version.gone:
        signal = {change.path for change in real}
        everything = diff(raw.before.object, version.object)
        changes += [_change(c, noise=True) for c in everything if c.path not in signal]
    is_event = version.identity.kind == "Event" and version.identity.group_kind in CHATTER
    return Step(
        number=0,
        time=maybe_datetime(version.time),
        object=ObjectRef.of(version),
        resource_version=_cited_as(version),
        action=action,
        writer=writer,
        changes=changes,
        after_gap=not consecutive and not version.gone,
        note=(string(version.object, "message") or string(version.object, "note") or None)
        if is_event
        else None,
    )


def _writer(attribution: Attribution, raw: history.Step, consecutive: bool) -> Writer:
    """Across a gap, several writers may share a step, and then it has none of its own."""
    before, after = raw.before, raw.after
    only_status = (
        before and not after.gone and before.content_hash == after.content_hash is not None
    )
    if only_status or after.identity.group_kind in CHATTER:
        # No reconciler is ever accused of these, and they are most of a recording.
        return Writer(manager=raw.signature.manager if consecutive and raw.signature else None)
    if not raw.changes:
        return attribution.author(raw).writer
    authors = (attribution.author(raw, change.path) for change in raw.changes)
    if consecutive:
        return next((a for a in authors if not a.by_admission), attribution.author(raw)).writer
    first, *rest = (author.writer for author in authors)
    return first if all(other == first for other in rest) else Writer()


def _change(change: Change, *, noise: bool) -> FieldChange:
    return FieldChange(
        field=format_path(change.path),
        old=FieldValue.of(change.old),
        new=FieldValue.of(change.new),
        noise=noise,
    )


def _citations(findings: Explanation) -> tuple[_Citations, _Citations]:
    edits: _Citations = {}
    undoings: _Citations = {}

    def cite(into: _Citations, finding: Revert | Fight, write: FieldWrite) -> None:
        if mark := write.resource_version or write.time:
            into.setdefault((finding.object.identity, mark), []).append(finding.id)

    for revert in (*findings.reverts, *findings.overwrites):
        cite(edits, revert, revert.edit)
        cite(undoings, revert, revert.revert)
    for fight in findings.fights:
        for round in fight.rounds:
            cite(undoings, fight, round)
    return edits, undoings
