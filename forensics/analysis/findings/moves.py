"""What had moved in a reconciler's source, or in the reconciler itself, when it wrote."""

from dataclasses import replace
from typing import NamedTuple

from forensics.analysis.findings.decision import DOUBTS
from forensics.analysis.findings.run_up import RunUp
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.findings.trigger import changes_to, who_changed
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.stream import AttributedWrite
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.evidence.timing import QUEUED_REACTION, STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.paths import overlap
from forensics.reconcilers.base import Declares, Link
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Action


class Move(NamedTuple):
    revision: str = ""
    #: The revision rests on time alone.
    guessed: bool = False
    #: The changes to the reconcilers above, the nearest first.
    occasion: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    #: It began with a person's edit of a reconciler, so no revision is to be found.
    by_hand: bool = False
    #: It began with the undoing of such an edit, which is a finding of its own.
    is_echo: bool = False


def move_behind(
    view: Estate, author: Author, previous: Author | None = None, below: tuple[Identity, ...] = ()
) -> Move | None:
    """None if the same revision was applied as by the `previous` write, and nothing else moved."""
    claim = author.claim
    if claim is None or claim.link.parent in below:
        return Move(by_hand=author.actor is Actor.CLIENT)
    earlier = previous.claim.revisions if previous and previous.claim else ()
    above = _latest_change(view, author, previous)
    if above is None and claim.revisions:
        stayed = claim.revisions == earlier and claim.action is not Action.UPGRADE
        return None if stayed else Move(claim.revision)
    if above is None:
        own, link = claim.link.reconciler, claim.link
        read = own.revision_read(view, link, author.write) if isinstance(own, Declares) else None
        return Move(read[0], True, evidence=(read[1],)) if read else Move()
    changer = above.author(above.changes[0].path)
    if previous and changer.claim and changer.claim.corrects_drift:
        return Move(is_echo=True)
    move = move_behind(view, changer, None, (*below, claim.link.parent)) or Move()
    move = move._replace(occasion=(who_changed(above), *move.occasion))
    if claim.revisions and (not move.revision or earlier not in ((), claim.revisions)):
        move = move._replace(revision=claim.revision, guessed=False)
    return move._replace(is_echo=move.is_echo or _undid_an_edit(view, above.version))


def _latest_change(view: Estate, author: Author, previous: Author | None) -> AttributedWrite | None:
    """To the write's reconciler: just before it, or since it last applied the same revision."""
    claim, moment = author.claim, author.version.moment
    assert claim
    read = min(claim.spec_as_of or moment, moment)
    start = (author.began or read) - QUEUED_REACTION
    if previous and previous.claim:
        same = claim.revisions and claim.revisions == previous.claim.revisions
        unread = min((previous.claim.spec_as_of or moment) + 1, previous.version.moment)
        start = unread if same else max(start, unread)
    # Without an operation to wait for, the effect may be seen before its cause.
    end = moment if claim.revisions else moment + STREAM_SKEW
    changes = changes_to(view, claim.link.parent, Window(start, end))
    changes.sort(key=lambda change: change.version.moment > read)
    return next((change for change in changes if _bears_on(change, claim.link, author)), None)


def _bears_on(change: AttributedWrite, link: Link, author: Author) -> bool:
    """Whether a change to a reconciler could be why it wrote another value."""
    kind = link.reconciler.profile.parent
    inputs = [("spec", key) for key in kind.inputs] if kind else []
    if not any(overlap(each.path, field) for each in change.changes for field in inputs):
        return False
    view = change.history.view_at(author.version)
    old, new = (
        view.declaration(replace(link, observation=parent), author.version, author.write.path)
        for parent in (change.delta.before, change.version)
    )
    return not (old and new and old.field and new.value and old.value == new.value)


def around(view: Estate, version: Observation) -> tuple[RunUp, FieldTracker]:
    """Follows the fields that changed in one version."""
    run_up = RunUp(view, version.identity, Query(window=Window(version.moment, version.moment)))
    return run_up, FieldTracker(run_up)


def _undid_an_edit(view: Estate, version: Observation) -> bool:
    return any(
        found.revert.version.resource_version == version.resource_version
        for found in around(view, version)[1].replacements
        if found.judgement not in DOUBTS
    )
