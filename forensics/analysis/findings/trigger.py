"""Why an edit stood for a while, and what then set its reconciler off."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from forensics.analysis.writes.author import Author
from forensics.analysis.writes.history import History
from forensics.analysis.writes.stream import AttributedWrite, writes
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.evidence.timing import REACTION, STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path
from forensics.kube.times import format_duration, to_datetime
from forensics.reconcilers.base import Edit, Link
from forensics.reconcilers.estate import Estate
from forensics.results.governance import Verdict


class Trigger(NamedTuple):
    lines: list[str]
    #: The change to the reconciler that set it off, if one did.
    change: AttributedWrite | None = None


def trigger(history: History, path: Path, edit: Author, writer: Author) -> Trigger:
    claim, made, lines = writer.claim, edit.delta, []
    if claim and made.before and (made.after.bounds or writer.version.bounds):
        asked = Edit(made.before, path, edit.write.value, edit.manager)
        return _of_recalled(history.view, claim.link, asked, edit, writer)
    if claim is None or made.before is None or made.after.time is None:
        return Trigger([])
    if claim.corrects_drift and not _changed_meanwhile(history, claim.link, edit, writer):
        return Trigger([])
    link, view = claim.link, history.view_at(made.after)
    parent = view.get(link.parent).observation
    if parent is None or parent.uid != link.uid:
        if link.observation and (link.observation.created or 0) > made.after.moment - STREAM_SKEW:
            lines.append(f"when the edit was made, this {link.parent} did not exist yet")
        return Trigger(lines)
    asked = Edit(made.before, path, edit.write.value, edit.manager)
    stance = link.reconciler.stance(view, replace(link, observation=parent), asked)
    if stance.verdict not in (Verdict.HOLDS, Verdict.ON_NEXT_SYNC):
        return Trigger([])
    under_way = writer.began is not None and writer.began <= made.after.moment
    waited = not under_way or writer.version.moment - made.after.moment >= REACTION
    refuted = stance.verdict is Verdict.HOLDS and not _moved_on(history, writer, asked, made.after)
    if waited and not refuted:
        lines.append(f"the edit stood at first: {stance.reason}")
    if change := _change_above(history, asked, edit, writer):
        delay = format_duration(max(writer.version.moment - change.version.moment, 0))
        lines.append(f"{delay} before the revert, {who_changed(change)}")
    return Trigger(lines, change)


def _of_recalled(view: Estate, link: Link, asked: Edit, edit: Author, writer: Author) -> Trigger:
    """Whole seconds show only a change that surely came after the edit, and ended its respite."""
    edited, undone = edit.version.deadline, writer.version.dated
    if edited is None or undone is None or writer.person or undone < edited:
        return Trigger([])
    for change in changes_to(view, link.parent, Window(edited + 1, undone)):
        if change.version.dated and _lifts(change, link, asked):
            before = replace(link, observation=change.delta.before)
            stance = link.reconciler.stance(change.history.view_at(change.version), before, asked)
            if stance.verdict in (Verdict.HOLDS, Verdict.ON_NEXT_SYNC):
                when = f"at {to_datetime(change.version.dated):%H:%M:%S}"
                stood = f"the edit stood at first: {stance.reason}"
                return Trigger([stood, f"{when}, {who_changed(change)}"], change)
    return Trigger([])


def who_changed(change: AttributedWrite) -> str:
    author = change.author(change.changes[0].path)
    who = author.name or "an unknown writer"
    if author.claim:
        who = f"{author.claim.link.parent} ({author.mechanism.value})"
    fields = ", ".join(format_path(each.path) for each in change.changes)
    return f"{who} changed {fields} of {author.version.identity}"


def _changed_meanwhile(history: History, link: Link, edit: Author, writer: Author) -> bool:
    """Whether a reconciler's spec is another than when the edit was made, well before."""
    if writer.version.moment - edit.version.moment < REACTION or link.observation is None:
        return False
    then = history.view_at(edit.version).get(link.parent).observation
    return then is not None and then.object.get("spec") != link.observation.object.get("spec")


def _moved_on(history: History, writer: Author, asked: Edit, edited: Observation) -> bool:
    """Whether anything happened that can end an edit that held. If not, it never did hold."""
    if writer.person or writer.claim is None:
        return True
    link = writer.claim.link
    then, now = history.view_at(edited), history.view_at(writer.version)
    old, new = then.get(link.parent).observation, link.observation
    if old is None or new is None or old.object.get("spec") != new.object.get("spec"):
        return True
    if then.sources(old) != now.sources(new):
        return True
    applying = {*writer.claim.revisions} - {source.revision for source in then.sources(old)}
    return bool(applying) or link.reconciler.stance(now, link, asked).verdict is not Verdict.HOLDS


def _change_above(
    history: History, asked: Edit, edit: Author, writer: Author
) -> AttributedWrite | None:
    """The last change to the reconciler that altered its stance, or else came right before."""
    assert writer.claim
    link, moment = writer.claim.link, writer.version.moment
    start = min(edit.version.moment, moment - REACTION)
    changes = changes_to(history.view, link.parent, Window(start, moment))
    lifting = (
        c for c in changes if c.version.moment > edit.version.moment and _lifts(c, link, asked)
    )
    prompt = (c for c in changes if moment - c.version.moment < REACTION)
    return next(chain(lifting, prompt), None)


def changes_to(view: Estate, parent: Identity, window: Window) -> list[AttributedWrite]:
    """The latest first."""
    found = writes(view, Query(objects=(parent,), window=window))
    return [write for write in found if write.changes][::-1]


def _lifts(change: AttributedWrite, link: Link, asked: Edit) -> bool:
    view = change.history.view_at(change.version)
    old, new = (
        link.reconciler.stance(view, replace(link, observation=parent), asked)
        for parent in (change.delta.before, change.version)
    )
    return old.reason != new.reason and new.verdict is not Verdict.HOLDS
