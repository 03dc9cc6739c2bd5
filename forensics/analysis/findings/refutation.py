"""Findings that a watch alone would give, and that the audit log refutes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from forensics.analysis.findings.decision import DOUBTS, Judgement, Replacement
from forensics.analysis.findings.describe import version_id
from forensics.analysis.findings.fights import fights_among
from forensics.analysis.findings.recreation import recreations
from forensics.analysis.findings.run_up import RunUp
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.writes.author import Author
from forensics.analysis.writes.history import History
from forensics.evidence.observations import AuditWrite, Observation, Source
from forensics.evidence.query import Query
from forensics.evidence.wrapper import ViewWrapper
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, overlap
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.findings import Refuted


class _Unlogged(ViewWrapper):
    """The evidence without its audit log."""

    def writes(self, identity: Identity, since: Time | None = None) -> Sequence[AuditWrite]:
        return ()

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        # The version that a watch started from was listed too, though it is dated by the log.
        return [
            version
            for version, following in pairwise([*super().history(identity, since), None])
            if version
            if version.source is not Source.AUDIT
            or (following and following.source is Source.WATCH)
        ]


def refuted(
    history: History, tracker: FieldTracker, query: Query
) -> Iterator[tuple[Time, Path, Refuted]]:
    came_back = any(delta.before is None for delta in history.deltas[1:])
    if not (tracker.pairs or came_back) or not history.requests:
        return
    if all(delta.after.source is Source.AUDIT for delta in history.deltas):
        return
    standing: dict[tuple[str, str], list[Path]] = {}
    for found in _undoings(history, tracker, query):
        standing.setdefault(_key(found.revert.version), []).append(found.path)

    def stands(version: Observation, field: Path) -> bool:
        return any(overlap(field, path) for path in standing.get(_key(version), ()))

    # Where the log added no version and dismissed no write, it has refuted nothing.
    added = any(delta.after.source is Source.AUDIT for delta in history.deltas)
    dismissed = not all(stands(pair.writer.version, pair.old.path) for pair in tracker.pairs)
    if not (came_back or added or dismissed):
        return
    view = Estate(_Unlogged(history.view), history.view.registry)
    alone = RunUp(view, history.identity, query)
    for found in _undoings(alone.history, FieldTracker(alone), query):
        version = found.revert.version
        if not stands(version, found.path):
            yield version.moment, found.path, _describe(history, alone.history, found)


def _key(version: Observation) -> tuple[str, str]:
    return version.uid, version.resource_version


def _undoings(history: History, tracker: FieldTracker, query: Query) -> Iterator[Replacement]:
    """Reverts, overwrites, and the rounds of fights."""
    fights, others = fights_among(tracker.replacements)
    yield from (found for found in others if found.judgement not in DOUBTS)
    for fight in fights:
        for edit, revert in pairwise(fight.rounds):
            yield Replacement(Judgement.TURN, "", fight.path, None, edit, revert)
    for judgement, rule, deleter, creator in recreations(history, query.window):
        if judgement is Judgement.REVERT and deleter:
            yield Replacement(judgement, rule, (), None, deleter, creator)


def _describe(history: History, alone: History, found: Replacement) -> Refuted:
    path, version = found.path, found.revert.version
    first, second = (_with_the_log(history, a, path) for a in (found.edit, found.revert))
    as_seen = (first.actor, second.actor) == (found.edit.actor, found.revert.actor)
    cited, reason = [first, second], "the audit log has versions that the watch missed"
    if first.account and first.account == second.account:
        reason = f"the audit log shows that {first.account} made both writes"
    elif as_seen and (earlier := _named_earlier(history, alone, found)):
        cited.insert(0, earlier)
        reason = f"the audit log shows that {_who(earlier)} made the first of these writes"
        reason += ", so the last one undid no edit"
    elif first.account or second.account:
        reason = f"the audit log shows that {_who(first)} made the first write"
        reason += f", and {_who(second)} the second"
    return Refuted(
        id=version_id("revert", version, path),
        object=ObjectRef.of(version),
        field=format_path(path) or None,
        reason=reason,
        writes=[author.field_write(path) for author in cited],
    )


def _named_earlier(history: History, alone: History, found: Replacement) -> Author | None:
    """Who wrote the field before the edit decides what the edit departed from."""
    for delta in reversed(alone.deltas[: found.edit.delta.index]):
        if any(overlap(change.path, found.path) for change in delta.changes):
            logged = _with_the_log(history, alone.author(delta, found.path), found.path)
            return logged if logged.account else None
    return None


def _with_the_log(history: History, author: Author, path: Path) -> Author:
    key = _key(author.version)
    own = (
        d for d in history.deltas if _key(d.after) == key and d.after.gone == author.version.gone
    )
    delta = next(own, None)
    return history.author(delta, path) if delta else author


def _who(author: Author) -> str:
    name = author.account or author.manager or "an unknown writer"
    return f"{name} ({author.mechanism.value})"
