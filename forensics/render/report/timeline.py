"""The timeline: what was observed, with the conclusions in a column of their own."""

from collections.abc import Iterator
from datetime import UTC, datetime

from forensics.render import markdown as md
from forensics.render.contrast import change_text
from forensics.render.deletions import deleted_at, kinds_text, moment_of
from forensics.render.finding_parts import when_text
from forensics.render.gaps import gap_spans
from forensics.render.report.cause import Cause
from forensics.render.report.episodes import Deleted, Looped
from forensics.render.steps import ending_text
from forensics.render.story import unique
from forensics.render.terminal import clock, count
from forensics.render.words import writer_text
from forensics.results.postmortem import Postmortem
from forensics.results.timeline import WRITTEN, Action, FieldChange, Step

_ROWS_SHOWN = 200
_CHANGES_SHOWN = 4
_NEVER = datetime.max.replace(tzinfo=UTC)
_RECALLED = "Whole seconds are the API server's, for a write that nobody saw arrive. "
#: A row that no one step stands behind, after its time, and with that time's text if it has bounds.
_Row = tuple[datetime | None, list[str]] | tuple[datetime | None, list[str], str]


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    occasions = [cause for cause in found if isinstance(cause, Deleted)]
    told = {x.id for cause in occasions for x in (*cause.deletions, *cause.along)}
    every = steps = [
        step
        for step in facts.timeline
        if step.note is None and (step.edits or not (step.deletion and step.deletion.id in told))
    ]
    if len(steps) > _ROWS_SHOWN:
        prompts = {step.number for cause in occasions for step in _before(cause, steps)}
        steps = [s for s in steps if s.edits or s.undoes or s.number in prompts][:_ROWS_SHOWN]
    requests = _requests(facts) + [_deletion_row(cause) for cause in occasions]
    requests += (row for cause in found if isinstance(cause, Looped) for row in _in_vain(cause))
    gaps = [
        (start, ["", "", "", f"**Gap:** {md.text(text)}", ""])
        for start, _, text in gap_spans(facts.findings.scope)
    ]
    between = sorted([*gaps, *requests], key=lambda row: row[0] or _NEVER)[::-1]
    if not (steps or requests):
        yield "No change to list. `forensics replay` lists every change in the evidence."
        return
    days = {
        time.date() for time in (*(s.known_by for s in steps), *(g[0] for g in between)) if time
    }
    day = f" on {min(days)}" if len(days) == 1 else ""

    def when(time: datetime | None) -> str:
        return f"{time:%Y-%m-%d} {clock(time)}" if time and not day else clock(time)

    def rows_before(until: datetime | None) -> Iterator[list[str]]:
        while between and (until is None or (between[-1][0] or _NEVER) < until):
            row = between.pop()
            yield [row[2] if len(row) == 3 else when(row[0]), *row[1]]

    roles = _roles(facts, found)
    for cause in occasions:
        for step in _before(cause, steps):
            role = f"its last change before cause {cause.number}"
            roles.setdefault((step.object.identity, step.resource_version), []).append(role)
    rows: list[list[str]] = []
    for step in steps:
        rows += rows_before(step.known_by) if step.known_by else ()
        version = step.object.identity, step.resource_version
        written = step.action in WRITTEN
        rows.append(
            [
                when_text(step) if step.bounds else when(step.time),
                md.code(str(step.object)),
                md.text(step.resource_version or "unknown"),
                md.text(writer_text(step.writer)) if written else "",
                _observed(step),
                "; ".join(unique(roles.get(version, ()))),
            ]
        )
    rows += rows_before(None)
    yield (
        f"Changes to the objects involved{day}. A time is when the version was seen. "
        + _RECALLED * any(step.bounds for step in steps)
        + "Status and bookkeeping are left out."
    )
    yield md.table(("Time", "Object", "resourceVersion", "Writer", "Observed", "Conclusion"), rows)
    if left := len(every) - len(steps):
        yield f"{count(left, 'more change')} did not fit. `forensics replay` lists them all."


def _before(cause: Deleted, steps: list[Step]) -> list[Step]:
    """The last change to each object in the chain of a deletion."""
    first = cause.deletions[0]
    chain, time = {ref.identity for ref in first.chain}, moment_of(first) or _NEVER
    earlier = (s for s in steps if s.object.identity in chain and (s.known_by or _NEVER) < time)
    return list({step.object.identity: step for step in earlier}.values())


def _deletion_row(cause: Deleted) -> _Row:
    """One for all that an action deleted."""
    first, last = cause.deletions[0], cause.deletions[-1]
    what, version = md.code(str(first.object)), first.deleter.resource_version or "unknown"
    observed = ["found gone" if first.between else "deleted"]
    if not cause.is_single:
        what, version = f"{md.text(kinds_text(cause.deletions))}: {cause.listed()}", ""
    if len(cause.deletions) > 1 and moment_of(last) != moment_of(first):
        ended = deleted_at(last) if last.deleter.bounds else clock(moment_of(last))
        observed.append(f"the last at {ended}")
    if cause.along:
        observed.append(cause.along_text())
    known = first.deleter.manager or first.deleter.user
    verdict = next(cause.roles()).text
    writer = md.text(writer_text(first.deleter)) if known else ""
    cells = [what, md.text(version), writer, "; ".join(observed), verdict]
    if bounds := first.deleter.bounds:
        return bounds.latest, cells, deleted_at(first)
    return moment_of(first), cells


def _in_vain(cause: Looped) -> list[_Row]:
    """A loop's first and last syncs that stored nothing, and so made no version."""
    loop = cause.loops[0]
    rounds = list(enumerate(loop.rounds, 1))
    return [
        (
            write.time,
            [
                *(md.code(str(loop.object)), "none", md.text(writer_text(write))),
                f"a sync of {md.code(str(loop.reconciler))} that stored nothing",
                f"**sync loop**, round {number} of {len(rounds)}: cause {cause.number}",
            ],
        )
        for number, write in (*rounds[:-1][:_CHANGES_SHOWN], rounds[-1])
        if not write.resource_version
    ]


def _requests(facts: Postmortem) -> list[_Row]:
    """The leads' writes that only the audit log shows, since no version came with them."""
    shown = {step.writer.audit_id for step in facts.timeline}
    rows: list[_Row] = [
        (
            write.time,
            [
                md.code(str(lead.object)),
                md.text(write.resource_version or "unknown"),
                md.text(writer_text(write)),
                "a request in the audit log",
                f"lead {number}",
            ],
        )
        for number, lead in enumerate(facts.findings.leads, 1)
        for write in lead.writes
        if write.time and write.audit_id and write.audit_id not in shown
    ]
    return rows[:_ROWS_SHOWN]


def _roles(facts: Postmortem, found: list[Cause]) -> dict[object, list[str]]:
    roles: dict[object, list[str]] = {}
    for cause in found:
        for ref, write, text in () if isinstance(cause, Deleted) else cause.roles():
            roles.setdefault((ref.identity, write.resource_version), []).append(text)
    for held in facts.findings.held:
        roles.setdefault((held.object.identity, held.edit.resource_version), []).append(
            "edit that held"
        )
    return roles


def _observed(step: Step) -> str:
    if ending := ending_text(step):
        return md.text(ending)
    if step.action is not Action.CHANGED:
        return step.action.value + (f" (UID {md.code(step.object.uid)})" if step.object.uid else "")
    parts = [_change(change, step) for change in step.changes[:_CHANGES_SHOWN]]
    if (more := len(step.changes) - _CHANGES_SHOWN) > 0:
        parts.append(f"and {count(more, 'more field')}")
    return "; ".join(parts) + (
        " (versions may be missing before this one)" if step.after_gap else ""
    )


def _change(change: FieldChange, step: Step) -> str:
    values = change_text(change.old, change.new, "→", md.code)
    own = change.writer and change.writer != step.writer and change.writer
    return f"{md.code(change.field)}: {values}" + (
        f" by {md.text(writer_text(own))}" if own else ""
    )
