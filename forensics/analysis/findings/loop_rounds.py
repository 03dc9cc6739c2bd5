"""Why a reconciler had to apply one object again, apply by apply."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from forensics.analysis.findings.admission import not_stored
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.observations import AuditWrite, Source
from forensics.evidence.timing import QUEUED_REACTION, REACTION, STREAM_SKEW
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.paths import Path, get, overlap
from forensics.kube.times import Time
from forensics.kube.values import ABSENT, Object, same
from forensics.reconcilers.base import Apply, Reapplies
from forensics.reconcilers.kubernetes import builtin
from forensics.results.deletions import DeletionCause
from forensics.results.sync_loops import LoopCause


@dataclass(frozen=True, slots=True)
class Round:
    apply: Apply
    cause: LoopCause
    #: () for the whole object, or where the evidence shows no field.
    path: Path = ()
    #: The apply's own write, if it stored anything.
    write: Author | None = None
    #: The write that had undone the apply before.
    undoing: Author | None = None
    #: What it asked for and what was stored, where admission made those differ.
    values: tuple[Any, Any] | None = None
    request: AuditWrite | None = None


class Rounds:
    """An apply that answers a person, a script or another reconciler is no round."""

    def __init__(self, history: History, loop: Reapplies, applies: Sequence[Apply]) -> None:
        self._history, self._loop, self._applies = history, loop, applies
        self._parent = applies[0].parent.identity
        self._moments = [delta.after.moment for delta in history.deltas]
        self._ends = [apply.end for apply in applies]
        #: The writes that would have made rounds, had the audit log not named a client.
        self.cleared: list[Round] = []

    def __iter__(self) -> Iterator[Round]:
        self.cleared = []
        for number in range(len(self._applies)):
            yield from self._of(number)

    def any_since(self, moment: Time) -> bool:
        """Whether the last apply, or one that ended since then, made a round or a cleared one."""
        last = len(self._applies) - 1
        recent = (n for n, end in enumerate(self._ends) if end >= moment or n == last)
        return any(any(self._of(number)) or self.cleared for number in recent)

    def _of(self, number: int) -> Iterator[Round]:
        apply = self._applies[number]
        written = [
            (delta, path)
            for delta in self._between(apply.start - STREAM_SKEW, apply.end + STREAM_SKEW)
            if self._nearest(delta.after.moment) is apply
            for path in self._paths(delta)
            if self._is_own(delta, path, apply)
        ]
        stamps = [(delta, path) for delta, path in written if self._is_stamp(delta, path)]
        rounds: dict[Path, Round] = {}
        for delta, path in written:
            if path not in rounds and (delta, path) not in stamps:
                rounds |= {found.path: found for found in self._answering(apply, delta, path)}
        yield from rounds.values()
        if len(stamps) == len(written) and self._never_settled(number):
            yield from self._in_vain(apply, stamps)

    def _between(self, start: Time, end: Time) -> Sequence[Delta]:
        first, last = bisect_left(self._moments, start), bisect_left(self._moments, end + 1)
        return self._history.deltas[first:last]

    def _nearest(self, moment: Time) -> Apply:
        at = bisect_left(self._ends, moment)
        near = self._applies[max(at - 1, 0) : at + 1]
        return min(near, key=lambda apply: max(apply.start - moment, moment - apply.end, 0))

    def _paths(self, delta: Delta) -> list[Path]:
        if delta.before is None:
            return [()] if delta.index and not delta.after.gone else []
        registry = self._history.view.registry
        return [change.path for change in delta.changes if not registry.is_mark(change.path)]

    def _is_own(self, delta: Delta, path: Path, apply: Apply | None = None) -> bool:
        author = self._history.author(delta, path)
        if author.actor is Actor.ADMISSION:
            return bool(delta.signature and delta.signature.manager in self._loop.profile.managers)
        if claim := author.claim:
            alike = apply is None or claim.mechanism is apply.mechanism
            return claim.link.parent == self._parent and alike and not author.departs
        return author.reconciles and author.manager in self._loop.profile.managers

    def _is_stamp(self, delta: Delta, path: Path) -> bool:
        """A value that came with the apply, but not from it."""
        if not path or get(delta.after.object, path) is ABSENT:
            return False
        author = self._history.author(delta, path)
        if author.actor is Actor.ADMISSION or author.write.unheld:
            return True
        sent = self._sent(delta)
        return sent is not None and get(sent, path) is ABSENT

    def _sent(self, delta: Delta) -> Object | None:
        return self._loop.last_sent(self._history.view, self._applies[-1].parent, delta.after)

    def _last_write(self, before: Delta, path: Path) -> Delta | None:
        """The version that gave a field the value that `before` replaced."""
        deltas = self._history.deltas
        for index in range(before.index - 1, -1, -1):
            earlier = deltas[index]
            if earlier.before is None or any(overlap(c.path, path) for c in earlier.changes):
                return earlier
        return None

    def _answering(self, apply: Apply, delta: Delta, path: Path) -> Iterator[Round]:
        """The round, if what the apply replaced came from no person."""
        history = self._history
        write = history.author(delta, path)
        earlier = self._last_write(delta, path) if path else history.deletion(delta.index - 1)
        if earlier is None or (path and not history.consecutive(delta)):
            return
        if path and self._is_own(earlier, path):
            if cause := self._why_it_moved(apply, earlier, delta, path):
                yield Round(apply, cause, path, write)
            return
        undoing = history.author(earlier, path)
        found = Round(apply, LoopCause.ANOTHER_WRITER, path, write, undoing)
        if undoing.actor is not Actor.CLIENT:
            if not self._is_a_rival(undoing, path) and self._by_itself(undoing, path):
                yield found
        elif undoing.audit and not self._names_a_client(earlier, path):
            self.cleared += [found] * self._by_itself(undoing, path)

    def _is_a_rival(self, undoing: Author, path: Path) -> bool:
        """Two reconcilers at one field make a fight. No fight is about a whole object."""
        if path or not undoing.claim:
            return undoing.reconciles
        return undoing.claim.link.parent == self._parent or bool(undoing.person)

    def _names_a_client(self, delta: Delta, path: Path) -> bool:
        """Whether managedFields does, without the audit log."""
        if not path:
            return False
        entries = managed.holders_in(delta.after.object, path) or filter(None, [delta.signature])
        return any(self._history.view.registry.programs.is_client(e.manager) for e in entries)

    def _why_it_moved(self, apply: Apply, old: Delta, new: Delta, path: Path) -> LoopCause | None:
        """It replaced its own value, although nothing that it reads had changed."""
        if apply.repeatable is None or get(new.after.object, path) is ABSENT:
            return None
        if any(self._history.view.registry.is_mark(change.path) for change in new.changes):
            return None  # It took the object back from a rival that writes under the same name.
        sent = self._sent(old), self._sent(new)
        steady = None not in sent and same(*(get(manifest, path) for manifest in sent))
        return LoopCause.ADMISSION if apply.repeatable or steady else LoopCause.UNSTABLE_RENDER

    def _by_itself(self, undoing: Author, path: Path) -> bool:
        """Whether a program undid the reconciler's write because it always does."""
        history, delta = self._history, undoing.delta
        if undoing.cause is DeletionCause.EXPIRED:
            return True
        undone = self._last_write(delta, path) if path else self._creation(delta)
        while undone and path and undone.before and self._alike(undone, undoing, path):
            undone = self._last_write(undone, path)
        if undone is None or not (undone.index == 0 or self._is_own(undone, path)):
            return False
        if path and builtin.restores(history.view_at(delta.after), delta.after, path):
            return True
        # Something that is not known to run by itself has to react faster than a person does.
        named = undoing.is_program or (path and managed.holders_in(delta.after.object, path))
        limit = QUEUED_REACTION if named else REACTION
        prompt = delta.after.time is not None and delta.after.moment - undone.after.moment <= limit
        return prompt or (undoing.automatic and (not path or self._insists(undoing, undone, path)))

    def _creation(self, delta: Delta) -> Delta:
        deltas = self._history.deltas
        return next(deltas[n] for n in range(delta.index, -1, -1) if deltas[n].before is None)

    def _alike(self, delta: Delta, undoing: Author, path: Path) -> bool:
        author = self._history.author(delta, path)
        return bool(author.manager) and author.manager == undoing.manager

    def _insists(self, undoing: Author, undone: Delta, path: Path) -> bool:
        """It put back the very value that the reconciler had taken away."""
        if undone.before is None:
            return True
        return same(get(undone.before.object, path), undoing.write.value)

    def _never_settled(self, number: int) -> bool:
        """From this apply to the next or, for the last, from the one before."""
        first = min(number, len(self._applies) - 2)
        one, other = self._applies[first : first + 2]
        history = self._history
        gaps, both = history.view.gaps(), (self._parent, history.identity)
        if any(gap.hides_between(each, one.start, other.end) for gap in gaps for each in both):
            return False
        if not self._loop.differed(history.view, history.identity, one, other.start):
            return False
        return not any(
            delta.starts_deletion or not all(self._is_own(delta, p) for p in self._paths(delta))
            for delta in self._between(one.start, other.end)
        )

    def _in_vain(self, apply: Apply, stamps: list[tuple[Delta, Path]]) -> Iterator[Round]:
        """It stored nothing of its own, and the object still differed."""
        history, cause = self._history, LoopCause.ADMISSION
        if apply.dry_run:
            found = [Round(apply, cause, path, history.author(d, path)) for d, path in stamps]
        else:
            found = list(self._rewritten(apply))
        yield from found or [Round(apply, LoopCause.UNKNOWN, request=self._request(apply))]

    def _request(self, apply: Apply) -> AuditWrite | None:
        history = self._history
        if not history.requests:
            return None
        offset = history.view.clock_offset(history.identity.cluster) or 0
        managers, requests = self._loop.profile.managers, history.requests
        start = apply.start - STREAM_SKEW - offset
        for index in range(bisect_left(requests, start, key=lambda w: w.completed), len(requests)):
            request = requests[index]
            if request.completed + offset > apply.end + STREAM_SKEW:
                break
            own = request.manager in managers and not request.subresource
            if own and self._nearest(request.completed + offset) is apply:
                return request
        return None

    def _rewritten(self, apply: Apply) -> Iterator[Round]:
        history, view = self._history, self._history.view.at(apply.end, nearest=True)
        at = bisect_left(self._moments, apply.end + 1) - 1
        if at < 0 or history.deltas[at].after.gone:
            return
        version, request = history.deltas[at].after, self._request(apply)
        if version.source is Source.DUMP:
            return
        manifests = request and request.request, self._sent(history.deltas[at])
        lost = {
            path: values
            for manifest in manifests
            if manifest
            for path, *values in not_stored(view.registry, manifest, version)
        }
        syncs = view.registry.syncing(self._parent.group_kind)
        rules = syncs and syncs.drift_rules(view, apply.parent, history.identity)
        for path, (wanted, stored) in lost.items():
            holders = {entry.manager for entry in managed.holders_in(version.object, path)}
            if holders and holders.isdisjoint(self._loop.profile.managers):
                continue
            if not (rules and rules.hide_difference(version, Change(path, stored, wanted))):
                yield Round(apply, LoopCause.ADMISSION, path, None, None, (wanted, stored), request)
