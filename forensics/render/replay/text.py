"""A timeline in the terminal."""

from collections.abc import Sequence
from datetime import datetime

from forensics.render.contrast import change_text
from forensics.render.finding_parts import when_text
from forensics.render.gaps import gap_spans
from forensics.render.scope import write_scope
from forensics.render.steps import deed_text
from forensics.render.stories import found_text, on_timeline
from forensics.render.story import Story
from forensics.render.terminal import Page, count, located
from forensics.render.words import seconds_text, writer_text
from forensics.results.timeline import FieldChange, Step, Timeline

_MARGIN = 14
_CHANGES_SHOWN = 8
_Cues = dict[int, list[Story]]


class Pace:
    """Where playback may wait. This one never does, as in a pipe."""

    def before_step(self, idle: float | None) -> None:
        """`idle` is the seconds since the last step, or None for the first."""

    def before_answer(self) -> None:
        pass


def write_replay(page: Page, timeline: Timeline, pace: Pace, *, quiz: bool = False) -> None:
    asked, completed, untold = _cues(timeline)
    gaps = sorted(gap_spans(timeline.scope), reverse=True)
    last: datetime | None = None
    for index, step in enumerate(timeline.steps):
        idle = (step.time - last).total_seconds() if step.time and last else None
        if quiz and index in asked:
            _ask(page, asked[index], pace)
            page.blank()
        elif index:
            pace.before_step(idle)
        known = step.known_by
        while gaps and known and gaps[-1][0] < known:
            page.hanging(f"{'GAP':<{_MARGIN}}", gaps.pop()[2], lead_style="yellow")
        if step.time and (last is None or last.date() != step.time.date()):
            page.text(f"{step.time:%Y-%m-%d}, times in UTC", style="dim")
        _write_step(page, step, idle, several=len(timeline.scope.clusters) > 1)
        last = step.time or last
        for story in completed.get(index, ()):
            _tell(page, story)
        if (
            index in completed
            and index + 1 < len(timeline.steps)
            and not (quiz and index + 1 in asked)
        ):
            page.blank()
    for *_, text in reversed(gaps):
        page.hanging(f"{'GAP':<{_MARGIN}}", text, lead_style="yellow")
    for story in untold:
        if quiz:
            _ask(page, [story], pace)
        _tell(page, story)
    if not (timeline.steps or untold):
        page.text(f"No change to show. Searched: {timeline.searched}.")
    page.blank()
    findings = timeline.findings
    if not (findings.reverts or findings.overwrites or findings.fights):
        leads = f"{count(len(findings.leads), 'lead')}, so a revert is not ruled out"
        found = found_text(findings)
        if findings.leads:
            found = f"{found}; {leads}" if findings.has_findings else leads
        page.labelled("found", f"{found} (searched {timeline.searched})", indent=0)
    if timeline.hidden:
        what = "of status, bookkeeping, Events and first sightings; --noise shows them"
        page.labelled("hidden", f"{count(timeline.hidden, 'observation')} {what}", indent=0)
    write_scope(page, timeline.scope)


def _cues(timeline: Timeline) -> tuple[_Cues, _Cues, list[Story]]:
    """The stories that each step gives away and completes, and those that are left for the end."""
    asked: _Cues = {}
    completed: _Cues = {}
    untold = []
    for story, placed in on_timeline(timeline):
        if undoings := [step for cite, step in placed if cite.part == "undo"]:
            completed.setdefault(max(undoings), []).append(story)
            given_away = min(undoings) if story.cites[0].deletion else max(undoings)
            asked.setdefault(given_away, []).append(story)
        else:
            untold.append(story)
    return asked, completed, untold


def _write_step(page: Page, step: Step, idle: float | None, *, several: bool) -> None:
    cluster = f" in {step.object.cluster}" if several else ""
    style = "dim" if step.noise else "bold"
    page.hanging(f"{when_text(step)}  ".ljust(_MARGIN), located(step.object) + cluster, style=style)
    version = f", rv {step.resource_version}" if step.resource_version else ""
    gap = " (after a gap: versions may be missing)" if step.after_gap else ""
    since = "" if idle is None else f"+{seconds_text(idle)}"
    page.hanging(f"{since:>12}  ", f"{deed_text(step)}{version}{gap}", lead_style="cyan")
    if step.note:
        page.text(step.note, indent=_MARGIN, style="dim")
    for change in step.changes[:_CHANGES_SHOWN]:
        page.text(_change_text(change, step), indent=_MARGIN, style="dim" if change.noise else "")
    if (more := len(step.changes) - _CHANGES_SHOWN) > 0:
        page.text(f"and {count(more, 'more field')} (-o json lists them)", indent=_MARGIN)


def _change_text(change: FieldChange, step: Step) -> str:
    own = change.writer if change.writer != step.writer else None
    by = f", by {writer_text(own)}" if own else ""
    return f"{change.field}: {change_text(change.old, change.new)}{by}"


def _ask(page: Page, told: Sequence[Story], pace: Pace) -> None:
    page.blank()
    for story in told:
        page.hanging(f"{'QUESTION':<{_MARGIN}}", story.question, lead_style="yellow", style="bold")
    pace.before_answer()


def _tell(page: Page, story: Story) -> None:
    page.blank()
    undone = any(cite.part == "undo" for cite in story.cites)
    subject = f"{story.subject or story.object}  {', '.join(story.fields)}".rstrip()
    page.hanging(
        f"{story.word:<{_MARGIN}}", subject, lead_style="red" if undone else "yellow", style="bold"
    )
    page.text(story.answer, indent=_MARGIN)
    for label, texts in story.rows.items():
        page.labelled(label, *texts, indent=_MARGIN - 10)
