"""The timeline: what was observed, with the conclusions in a column of their own."""

from collections.abc import Iterator
from datetime import datetime

from forensics.render import markdown as md
from forensics.render.contrast import contrast
from forensics.render.gaps import gap_spans
from forensics.render.report.causes import Cause
from forensics.render.stories import begins_with_edit, editor_text, unique
from forensics.render.terminal import clock, count, value_text
from forensics.render.words import writer_text
from forensics.results.postmortem import Postmortem
from forensics.results.timeline import WRITTEN, Action, FieldChange, Step

_ROWS_SHOWN = 200
_CHANGES_SHOWN = 4


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    steps = facts.timeline
    if len(steps) > _ROWS_SHOWN:
        steps = [step for step in steps if step.edits or step.undoes][:_ROWS_SHOWN]
    requests = _requests(facts)
    gaps = [
        (start, ["", "", "", f"**Gap:** {md.text(text)}", ""])
        for start, _, text in gap_spans(facts.findings.scope)
    ]
    between = sorted([*gaps, *requests], reverse=True)
    if not (steps or requests):
        yield "No change to list. `forensics replay` lists every change in the evidence."
        return
    days = {time.date() for time in (*(s.time for s in steps), *(g[0] for g in between)) if time}
    day = f" on {min(days)}" if len(days) == 1 else ""

    def when(time: datetime | None) -> str:
        return f"{time:%Y-%m-%d} {clock(time)}" if time and not day else clock(time)

    def rows_before(until: datetime | None) -> Iterator[list[str]]:
        while between and (until is None or between[-1][0] < until):
            start, cells = between.pop()
            yield [when(start), *cells]

    roles = _roles(facts, found)
    rows: list[list[str]] = []
    for step in steps:
        rows += rows_before(step.time) if step.time else ()
        version = step.object.identity, step.resource_version
        written = step.action in WRITTEN
        rows.append(
            [
                when(step.time),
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
        "Status and bookkeeping are left out."
    )
    yield md.table(("Time", "Object", "resourceVersion", "Writer", "Observed", "Conclusion"), rows)
    if left := len(facts.timeline) - len(steps):
        yield f"{count(left, 'more change')} did not fit. `forensics replay` lists them all."


def _requests(facts: Postmortem) -> list[tuple[datetime, list[str]]]:
    """The leads' writes that only the audit log shows, since no version came with them."""
    shown = {step.writer.audit_id for step in facts.timeline}
    return [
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
    ][:_ROWS_SHOWN]


def _roles(facts: Postmortem, found: list[Cause]) -> dict[object, list[str]]:
    roles: dict[object, list[str]] = {}
    for cause in found:
        for revert in cause.reverts:
            verdict = f"**{cause.verb(revert)}**: cause {cause.number}, {revert.confidence}"
            edit = f"edit by {md.code(str(revert.edited_by))}" if revert.edited_by else "edit"
            if begins_with_edit(revert):
                field, value = md.code(revert.field or ""), md.code(value_text(revert.edit.value))
                edit = f"edit: {md.text(editor_text(revert))} had set {field} to {value}"
            for write, role in ((revert.edit, edit), (revert.revert, verdict)):
                roles.setdefault((revert.object.identity, write.resource_version), []).append(role)
        for number, round in enumerate(cause.fight.rounds if cause.fight else (), 1):
            assert cause.fight
            role = f"round {number}, {md.code(str(round.party))}: cause {cause.number}"
            roles.setdefault((cause.fight.object.identity, round.resource_version), []).append(role)
    for held in facts.findings.held:
        roles.setdefault((held.object.identity, held.edit.resource_version), []).append(
            "edit that held"
        )
    return roles


def _observed(step: Step) -> str:
    if step.action is not Action.CHANGED:
        return step.action.value + (f" (UID {md.code(step.object.uid)})" if step.object.uid else "")
    parts = [_change(change, step) for change in step.changes[:_CHANGES_SHOWN]]
    if (more := len(step.changes) - _CHANGES_SHOWN) > 0:
        parts.append(f"and {count(more, 'more field')}")
    return "; ".join(parts) + (
        " (versions may be missing before this one)" if step.after_gap else ""
    )


def _change(change: FieldChange, step: Step) -> str:
    old, new = map(md.code, contrast(change.old, change.new))
    own = change.writer and change.writer != step.writer and change.writer
    return f"{md.code(change.field)}: {old} → {new}" + (
        f" by {md.text(writer_text(own))}" if own else ""
    )
