"""Objects that were deleted: which of them matter, by whom, and what set that off."""

import re
from collections.abc import Collection, Iterator

from forensics.analysis import between
from forensics.analysis.chains import chain_from
from forensics.analysis.findings.describe import SETTLE_WRITER, finding_id
from forensics.analysis.writes.author import CONTROL_PLANE, Actor, Author, logged
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.observations import AuditWrite, EventType, Observation, Source
from forensics.evidence.query import Window
from forensics.evidence.timing import JITTER, STREAM_SKEW
from forensics.kube import contrast, managed
from forensics.kube.identity import POD, Identity
from forensics.kube.paths import format_path
from forensics.kube.times import Time, format_time, maybe_datetime, to_datetime
from forensics.kube.values import dig
from forensics.reconcilers import endings
from forensics.reconcilers.base import DeletionClaim
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.managers import Nature
from forensics.results.causes import Mechanism, short_commits
from forensics.results.deletions import Deletion, DeletionCause, Span
from forensics.results.document import ObjectRef
from forensics.results.findings import Confidence

_CHANGES_TOLD = 3
#: What the API server appends to a generateName.
_GENERATED = re.compile("-[bcdfghjklmnpqrstvwxz2456789]{5}$")


class Deletions:
    """Many deletions share one occasion, which is worked out once."""

    def __init__(self, view: Estate) -> None:
        self._view = view
        self._occasions: dict[tuple[Identity, str, str], list[str]] = {}
        self._told_elsewhere: set[str] = set()

    def of(
        self, history: History, window: Window, *, every: bool, told: Collection[int] = ()
    ) -> Iterator[tuple[Time, Deletion]]:
        """Without `every`, only those that matter. `told` has the deltas of other findings."""
        if history.requests and _is_only_logged(history):
            yield from self._only_logged(history, window, every=every)
        elif history.deltas and (every or not self._is_churn(history)):
            # A deletion cannot be taken back, so the last change spares decoding the others.
            last = {d.after.uid: d.after for d in history.deltas if not d.only_status}
            going = {uid for uid, version in last.items() if endings.is_going(version)}
            going |= {delta.after.uid for delta in history.deltas if delta.after.gone}
            for delta in history.deltas:
                if delta.index in told:
                    self._told_elsewhere.add(_id(delta.after))
                elif delta.after.uid not in going:
                    continue
                elif _ends(history, delta) and window.overlaps(*_bounds(history, delta)):
                    author = history.author(delta)
                    if every or not (self._is_routine(author) or _began_earlier(author)):
                        yield delta.after.moment, self._described(history, author)

    def without_echoes(self, found: list[Deletion]) -> list[Deletion]:
        """What went with an object whose deletion another finding tells of adds nothing to it."""
        hidden = set(self._told_elsewhere)
        while more := {d.id for d in found if d.follows in hidden} - hidden:
            hidden |= more
        return [deletion for deletion in found if deletion.id not in hidden]

    def last(self, identity: Identity, by: Time | None) -> Deletion | None:
        """None if the object may have been there again by that moment."""
        history, window = History(self._view, identity), Window(None, by)
        found = list(self.of(history, window, every=True))
        if not found:
            return None
        offset = self._view.clock_offset(identity.cluster) or 0
        seen = [delta.after for delta in history.deltas if delta.after.moment in window]
        verbs = [w.verb for w in history.requests if w.completed + offset in window]
        is_gone = endings.is_going(seen[-1]) if seen else verbs[-1:] == ["delete"]
        return found[-1][1] if is_gone else None

    def _is_churn(self, history: History) -> bool:
        """A workload's Pods go all the time. Only a person's request makes one worth a look."""
        return _is_owned_pod(history.deltas[-1].after) and not any(
            map(self._by_hand, history.requests)
        )

    def _by_hand(self, request: AuditWrite) -> bool:
        registry = self._view.registry
        if request.verb != "delete" or registry.writing_as(request.agent):
            return False
        return registry.programs.nature(request.agent, request) is Nature.CLIENT

    def _is_routine(self, author: Author) -> bool:
        last, registry = author.version.object, self._view.registry
        if author.actor is Actor.CLIENT:
            return False
        if registry.is_record(last) or _is_owned_pod(author.version):
            return True
        if isinstance(author.claim, DeletionClaim):
            return author.claim.routine
        if registry.is_hook(last):
            return True
        writers = {entry.manager for entry in managed.entries(last)}
        return bool(dig(last, "metadata", "ownerReferences")) and writers.issubset(CONTROL_PLANE)

    def _described(self, history: History, author: Author) -> Deletion:
        last, claim = author.version, author.claim
        chain = chain_from(history.view_at(last), claim.link) if claim else None
        start, end = endings.span(self._view, author.write)
        deleter, unseen = author.field_write(()), start < end and not last.recalled
        if last.type is EventType.VANISHED:
            deleter.time, deleter.resource_version = (
                maybe_datetime(end if start == end else None),
                None,
            )
        parent = claim.link if claim and author.cause is DeletionCause.COLLECTED else None
        return Deletion(
            id=_id(last),
            object=ObjectRef.of(last),
            deleter=deleter,
            between=Span(start=to_datetime(start), end=to_datetime(end)) if unseen else None,
            cause=author.cause,
            mechanism=author.mechanism,
            reconciler=author.reconciler if claim else None,
            chain=chain.refs if chain else [],
            chain_end=chain.end if chain else None,
            chain_root=chain.root if chain else None,
            revision=(claim and claim.revision) or None,
            git_log=between.since_the_sync_before(
                history.view_at(last), claim.link, claim.revisions
            )
            if claim and claim.revisions and author.cause is DeletionCause.PRUNED
            else None,
            action=claim.action if claim else None,
            initiator=(claim and claim.person) or None,
            confidence=_confidence(author),
            occasion=self._occasion(author),
            follows=_id(parent.observation) if parent and parent.observation else None,
            routine=self._is_routine(author),
            came_back=any(
                later.before is None for later in history.deltas[author.delta.index + 1 :]
            ),
            evidence=[*_naming(author), *author.evidence],
            unknown=[*author.unknown, *_unknown(author, unseen)],
        )

    def _only_logged(
        self, history: History, window: Window, *, every: bool
    ) -> Iterator[tuple[Time, Deletion]]:
        """Of an object that was never seen before it."""
        offset = self._view.clock_offset(history.identity.cluster) or 0
        requests = history.requests
        for index, request in enumerate(requests):
            by_hand, moment = self._by_hand(request), request.completed + offset
            if request.verb != "delete" or moment not in window or not (by_hand or every):
                continue
            unseen = f"Why {request.user} deleted it: the evidence has no earlier version of it."
            yield (
                moment,
                Deletion(
                    id=finding_id(
                        "deletion", *history.identity[1:], request.uid or request.audit_id
                    ),
                    object=ObjectRef.of(history.identity, request.uid),
                    deleter=logged(request).model_copy(update={"manager": None}),
                    cause=DeletionCause.DELETED if by_hand else DeletionCause.UNKNOWN,
                    mechanism=Mechanism.CLIENT if by_hand else Mechanism.UNKNOWN,
                    confidence=Confidence.PROVEN if by_hand else Confidence.UNKNOWN,
                    came_back=any(w.verb == "create" or w.code == 201 for w in requests[index:]),
                    evidence=[f"the audit log has the request, from {request.user}"],
                    unknown=[] if by_hand else [unseen],
                ),
            )

    def _occasion(self, author: Author) -> list[str]:
        claim = author.claim
        if not isinstance(claim, DeletionClaim):
            return []
        prompt = claim.link.observation if claim.cause is DeletionCause.COLLECTED else claim.prompt
        return [*(self._told(prompt) if prompt else ()), *claim.occasion]

    def _told(self, version: Observation) -> list[str]:
        """Who made a version and, if it is a deletion, what set that off in turn."""
        key = version.identity, version.uid, version.resource_version
        if key not in self._occasions:
            self._occasions[key] = []  # Two objects may own each other.
            history = History(self._view, version.identity, version.moment - STREAM_SKEW)
            same = (d for d in history.deltas if (d.after.uid, d.after.resource_version) == key[1:])
            found = [d for d in same if d.after.type is version.type]
            self._occasions[key] = self._tell(history, found[0]) if found else []
        return self._occasions[key]

    def _tell(self, history: History, delta: Delta) -> list[str]:
        version = delta.after
        at = f"at {format_time(version.moment, 'seconds')[11:19]}, " if version.time else ""
        if endings.is_going(version) and (delta.starts_deletion or version.gone):
            author = history.author(delta)
            at = "" if author.version.type is EventType.VANISHED else at
            did = "pruned" if author.cause is DeletionCause.PRUNED else "deleted"
            line = f"{at}{_who(author)} {did} {version.identity}"
            if author.claim and author.cause is DeletionCause.COLLECTED:
                line = f"{version.identity} went with {author.claim.link.parent}"
            return [line, *self._occasion(author)]
        lines = []
        for change in delta.changes[:_CHANGES_TOLD]:
            how = contrast.itemised(change.old, change.new) or " -> ".join(
                contrast.apart(change.old, change.new)
            )
            who = _who(history.author(delta, change.path))
            lines.append(
                f"{at}{who} changed {format_path(change.path)} of {version.identity}: {how}"
            )
        return lines


def is_unexplained(deleter: Author) -> bool:
    """Then the object's return is a lead, which tells of the deletion too."""
    routine = isinstance(deleter.claim, DeletionClaim) and deleter.claim.routine
    return routine or deleter.cause is DeletionCause.UNKNOWN


def _id(version: Observation) -> str:
    """An incarnation is deleted once."""
    return finding_id("deletion", *version.identity[1:], version.uid or version.created)


def _is_owned_pod(version: Observation) -> bool:
    if version.identity.group_kind != POD:
        return False
    # The name spares decoding the body.
    generated = _GENERATED.search(version.identity.name)
    return bool(generated or dig(version.object, "metadata", "ownerReferences"))


def _ends(history: History, delta: Delta) -> bool:
    """Whether a version is the first to show a deletion, or the last where none showed it begin."""
    if delta.starts_deletion or not delta.after.gone:
        return delta.starts_deletion
    return history.deletion(delta.index) is None


def _is_only_logged(history: History) -> bool:
    """No version shows a deletion begin or end, as where the only one is the request's answer."""
    deltas = history.deltas
    if not deltas:
        return True
    ended = any(delta.after.gone for delta in deltas)
    return (
        not ended and deltas[0].after.source is Source.AUDIT and endings.is_going(deltas[0].after)
    )


def _began_earlier(author: Author) -> bool:
    """It was already being deleted when it was first seen, and no request tells by whom."""
    before = author.delta.before
    return bool(before and endings.is_going(before) and not author.audit)


def _bounds(history: History, delta: Delta) -> tuple[Time, Time]:
    if delta.after.type is EventType.VANISHED:
        return endings.span(history.view, history.author(delta).write)
    last = delta.after
    return last.moment, max(last.moment, (last.bounds and last.deadline) or 0)


def _who(author: Author) -> str:
    if claim := author.claim:
        revisions = short_commits(",".join(claim.revisions))
        details = [revisions and f"at {revisions}", claim.person and f"for {claim.person}"]
        return f"{claim.link.parent} ({', '.join(filter(None, details))})".removesuffix(" ()")
    return author.name or "an unknown writer"


def _confidence(author: Author) -> Confidence:
    if author.cause is DeletionCause.UNKNOWN:
        return Confidence.UNKNOWN
    tied = author.claim is None or author.claim.tied
    return Confidence.PROVEN if author.audit and tied else Confidence.INFERRED


def _naming(author: Author) -> Iterator[str]:
    if author.audit:
        yield f"the audit log has the request, from {author.account}"
    elif author.cause is not DeletionCause.UNKNOWN and author.actor is not Actor.CLIENT:
        yield "a deletion names no writer, so the deleter is inferred"
    if author.actor is Actor.CLIENT and author.person:
        yield f"an Event of the server that it went through names {author.person}"


def _unknown(author: Author, unseen: bool) -> Iterator[str]:
    if unseen:
        yield "When it went: nothing was watching then."
    parent = author.claim.link.observation if author.claim else None
    went_first = parent and parent.moment > author.version.moment + JITTER
    if parent and author.version.recalled:
        if author.cause is DeletionCause.COLLECTED and not author.audit:
            unordered = f"nothing shows that {parent.identity} went before it"
            yield f"Whether someone deleted it first: {unordered}. {SETTLE_WRITER}"
    elif parent and went_first and author.cause is DeletionCause.COLLECTED and not author.audit:
        late = f"{parent.identity} was seen to go only afterwards"
        yield f"Whether someone deleted it first: {late}. {SETTLE_WRITER}"
    if author.cause is not DeletionCause.UNKNOWN or author.unknown:
        return
    if author.audit:
        yield f"Why {author.account} deleted it. That program's own log would tell."
    else:
        yield (
            "Who deleted it: nothing in the evidence accounts for it, so a person or a script may "
            f"have. {SETTLE_WRITER}"
        )
