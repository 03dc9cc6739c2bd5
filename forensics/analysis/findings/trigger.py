"""Why an edit stood for a while, and what then set its reconciler off."""

from collections.abc import Iterator
from dataclasses import replace

from forensics.analysis.writes.author import Author
from forensics.analysis.writes.history import History
from forensics.evidence.timing import REACTION, STREAM_SKEW
from forensics.kube.paths import Path, format_path
from forensics.kube.times import format_duration
from forensics.reconcilers.base import Edit, Link
from forensics.results.governance import Verdict


def trigger(history: History, path: Path, edit: Author, writer: Author) -> Iterator[str]:
    claim, made = writer.claim, edit.delta
    if claim is None or claim.corrects_drift or made.before is None or made.after.time is None:
        return
    link, view = claim.link, history.view_at(made.after)
    parent = view.get(link.parent).observation
    if parent is None or parent.uid != link.uid:
        if link.observation and (link.observation.created or 0) > made.after.moment - STREAM_SKEW:
            yield f"when the edit was made, this {link.parent} did not exist yet"
        return
    asked = Edit(made.before, path, edit.write.value, edit.manager)
    stance = link.reconciler.stance(view, replace(link, observation=parent), asked)
    if stance.verdict in (Verdict.HOLDS, Verdict.ON_NEXT_SYNC):
        yield f"the edit stood at first: {stance.reason}"
        yield from _change_above(history, link, writer)


def _change_above(history: History, link: Link, writer: Author) -> Iterator[str]:
    """The last change to the reconciler itself, if the revert came right after it."""
    moment = writer.version.moment
    above = History(history.view, link.parent, moment - REACTION)
    recent = [s for s in above.deltas if 0 <= moment - s.after.moment < REACTION and s.changes]
    if not recent:
        return
    delta = recent[-1]
    author = above.author(delta, delta.changes[0].path)
    who = author.person or author.account or author.manager or "an unknown writer"
    if author.claim:
        who = f"{author.claim.link.parent} ({author.mechanism.value})"
    fields = ", ".join(format_path(change.path) for change in delta.changes)
    delay = format_duration(moment - delta.after.moment)
    yield f"{delay} before the revert, {who} changed {fields} of {link.parent}"
