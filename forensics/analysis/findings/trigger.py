"""Why an edit stood for a while, and what then set its reconciler off."""

from collections.abc import Iterator
from dataclasses import replace

from forensics.analysis.writes.attribution import Attribution, Author
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.paths import Path, format_path
from forensics.kube.times import format_duration
from forensics.reconcilers.base import Edit, Link
from forensics.results.governance import Verdict


def occasion(attribution: Attribution, path: Path, edit: Author, writer: Author) -> Iterator[str]:
    claim, made = writer.claim, edit.step
    if claim is None or claim.corrects_drift or made.before is None or made.after.time is None:
        return
    link, view = claim.link, attribution.view_at(made.after)
    parent = view.get(link.parent).observation
    if parent is None or parent.uid != link.uid:
        if link.observation and (link.observation.created or 0) > (made.after.moment - STREAM_SKEW):
            yield f"when the edit was made, this {link.parent} did not exist yet"
        return
    asked = Edit(made.before, path, edit.write.value, edit.manager)
    stance = link.reconciler.stance(view, replace(link, observation=parent), asked)
    if stance.verdict in (Verdict.HOLDS, Verdict.ON_NEXT_SYNC):
        yield f"the edit stood at first: {stance.reason}"
        yield from _change_above(attribution, link, writer)


def _change_above(attribution: Attribution, link: Link, writer: Author) -> Iterator[str]:
    """The last change to the reconciler itself, if the revert came right after it."""
    moment, above = writer.step.after.moment, Attribution(attribution.view, link.parent)
    recent = [s for s in above.steps if 0 <= moment - s.after.moment < STREAM_SKEW and s.changes]
    if not recent:
        return
    step = recent[-1]
    author = above.author(step, step.changes[0].path)
    who = author.person or author.account or author.manager or "an unknown writer"
    if author.claim:
        who = f"{author.claim.link.parent} ({author.mechanism.value})"
    fields = ", ".join(format_path(change.path) for change in step.changes)
    delay = format_duration(moment - step.after.moment)
    yield f"{delay} before the revert, {who} changed {fields} of {link.parent}"
