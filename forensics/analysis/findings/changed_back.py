"""Fields that went and returned, both times because a reconciler followed its source."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from forensics.analysis.chains import chain_from
from forensics.analysis.findings import describe
from forensics.analysis.findings.decision import Pair
from forensics.analysis.findings.likeness import alike
from forensics.analysis.findings.moves import Move, move_behind
from forensics.analysis.findings.run_up import CONTEXT, RunUp
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.writes.author import Author
from forensics.analysis.writes.history import History
from forensics.kube.paths import Path, format_path, overlap
from forensics.kube.times import Time
from forensics.reconcilers.base import Link
from forensics.results.causes import Action, Mechanism, git_log
from forensics.results.changed_back import ChangedBack, Side
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import Confidence

_FROM_A_SOURCE = (
    *(Mechanism.APPLICATIONSET, Mechanism.FLUX),
    *(Mechanism.AUTO_SYNC, Mechanism.MANUAL_SYNC, Mechanism.SELF_HEAL),
)


class _Declared(NamedTuple):
    value: Any
    #: The write that brought it, if that was seen to follow the source.
    author: Author | None


def changed_back(run_up: RunUp, tracker: FieldTracker) -> Iterator[tuple[Time, Path, ChangedBack]]:
    history = run_up.history
    fields: dict[tuple[str, Path], list[Pair]] = {}
    for pair in tracker.pairs:
        fields.setdefault((pair.writer.version.uid, pair.old.path), []).append(pair)
    for (_, path), pairs in fields.items():
        writes = {a.delta.index: a for p in pairs for a in (p.edit, p.writer) if _link(a)}
        if len(writes) < 2 or history.view.registry.is_mark(path):
            continue
        first = pairs[0].old
        undid = (r for r in tracker.replacements if r.revert.delta is first.delta)
        own = run_up.judges(first.delta, path) and not any(overlap(r.path, path) for r in undid)
        start = [_Declared(first.before, None)] if own else []
        for before, away, back in _returns(history, path, start, list(writes.values())):
            if found := _describe(history, path, before, away, back):
                yield back.version.moment, path, found


def _link(author: Author) -> Link | None:
    """The reconciler whose source a write came from."""
    claim = author.claim
    if claim is None or claim.mechanism not in _FROM_A_SOURCE or claim.action is Action.ROLLBACK:
        return None
    return None if author.departs else claim.link


def _returns(
    history: History, path: Path, start: list[_Declared], writes: list[Author]
) -> Iterator[tuple[Any, Author, Author]]:
    """Each value that came back, the write that had left it, and the one that returned to it."""
    values, parent = deque(start, CONTEXT), None
    for author in writes:
        assert author.claim
        value, earlier, parent = author.write.value, parent, author.claim.link.parent
        if earlier not in (None, parent):
            values.clear()
        same = (alike(history.view.registry, author.version, path, value, v.value) for v in values)
        last = max((number for number, found in enumerate(same) if found), default=None)
        if last == len(values) - 1:
            continue
        if author.claim.corrects_drift:
            values.clear()
        elif last is not None and (away := values[last + 1].author):
            yield values[last].value, away, author
        values.append(_Declared(value, author))


def _describe(
    history: History, path: Path, before: Any, away: Author, back: Author
) -> ChangedBack | None:
    assert away.claim
    assert back.claim
    returned = move_behind(history.view, back, away)
    if returned is None or returned.is_echo:
        return None
    went = move_behind(history.view, away) or Move()
    if went.guessed and went.revision == returned.revision:
        went, returned = Move(), returned._replace(revision="", evidence=())
    chain = chain_from(history.view_at(back.version), back.claim.link)
    doubts = describe.unseen_between(history, away, back)
    proven = not doubts and away.is_proven and back.is_proven
    if not all(move.revision or move.by_hand for move in (went, returned)):
        doubts.append(
            f"Which revision {back.claim.link.parent} was following: it records none. Look in "
            "the log of its source, just before each write."
        )
    return ChangedBack(
        id=describe.version_id("changed-back", back.version, path),
        object=ObjectRef.of(back.version),
        field=format_path(path),
        before=FieldValue.of(before),
        away=_side(away, path, went),
        back=_side(back, path, returned),
        lasted_seconds=describe.seconds_between(away, back),
        chain=chain.refs,
        chain_end=chain.end,
        chain_root=chain.root,
        declaration=history.view_at(back.version).declaration(back.claim.link, back.version, path),
        git_log=git_log(went.revision.split(","), returned.revision.split(",")),
        confidence=Confidence.PROVEN if proven else Confidence.INFERRED,
        evidence=list(
            dict.fromkeys((*away.evidence, *went.evidence, *back.evidence, *returned.evidence))
        ),
        meaning=describe.meanings(history, path, away, back),
        unknown=doubts,
    )


def _side(author: Author, path: Path, move: Move) -> Side:
    return Side(
        **dict(author.field_write(path)),
        mechanism=author.mechanism,
        revision=move.revision or None,
        revision_inferred=move.guessed,
        applied=(author.claim and author.claim.revision) or None,
        occasion=list(move.occasion),
    )
