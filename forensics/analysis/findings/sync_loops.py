"""Reconcilers that apply one revision again and again, to an object that never settles."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from forensics.analysis.findings import describe_loop
from forensics.analysis.findings.aftermath import LIMIT
from forensics.analysis.findings.loop_rounds import Round, Rounds
from forensics.analysis.plans import fixes
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.evidence.timing import RUN_UP
from forensics.kube.identity import Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Path, get, overlap
from forensics.kube.times import Time
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import UNSPECIFIED, Apply, Edit, Reapplies
from forensics.reconcilers.estate import Estate
from forensics.results.deletions import DeletionCause
from forensics.results.explanation import Explanation
from forensics.results.findings import Refuted, Writer
from forensics.results.fixes import Fix
from forensics.results.sync_loops import LoopCause, SyncLoop

#: An object may need a second apply to settle. One that needs this many does not.
ROUNDS = 3
#: How many applies are read from before a window.
_RUN_UP = 4 * ROUNDS


class Found(NamedTuple):
    moment: Time
    path: Path
    loop: SyncLoop
    last: Round


class _Suspect(NamedTuple):
    loop: Reapplies
    #: Oldest first.
    applies: list[Apply]


def sync_loops(view: Estate, query: Query) -> list[SyncLoop]:
    """Only the loops, without their fixes."""
    explanation = Explanation()
    SyncLoops(view, query).complete(explanation, fixes=False)
    return explanation.sync_loops


class SyncLoops:
    """The search begins at the reconcilers, since a looping object may never get a new version."""

    def __init__(self, view: Estate, query: Query) -> None:
        self._view, self._query = view, query
        self._reads_all = query.window.since is None and query.latest is None
        self._suspects: dict[Identity, list[_Suspect]] = {}
        self._found: list[Found] = []
        self._refuted: list[Refuted] = []
        self._unread: dict[Identity, list[Reapplies]] = {}
        for loop, parent in self._parents():
            self._unread.setdefault(parent, []).append(loop)

    def examine(self, history: History) -> None:
        """Spares decoding a history and working out its authors again, if it is long enough."""
        self._read([history.identity, *history.claimants()])
        if history.identity in self._suspects and history.covers(self._start(history.identity)):
            self._judge(history)

    def complete(self, explanation: Explanation, *, fixes: bool) -> None:
        self._read(list(self._unread))
        for member in list(self._suspects):
            self._judge(History(self._view, member, self._start(member)))
        self._found.sort(key=lambda found: (found.moment, found.loop.object.identity))
        explanation.sync_loops = [found.loop for found in self._found if self._is_asked(found)]
        for loop in explanation.sync_loops:
            _retell(loop, explanation)
        explanation.refuted += self._refuted
        if fixes:
            self._advise()

    def _start(self, member: Identity) -> Time | None:
        start = min(suspect.applies[0].start for suspect in self._suspects[member])
        return None if self._reads_all else start - RUN_UP

    def _is_asked(self, found: Found) -> bool:
        field, version = self._query.field, self._view.get(found.loop.object.identity).last_seen
        return overlap(found.path, canonical(version.object, field) if version and field else field)

    def _advise(self) -> None:
        """Gives the latest loops their fixes."""
        view, groups = self._view.at(self._query.window.until), dict[object, list[Found]]()
        for found in self._found:
            key = found.loop.object.identity, found.loop.reconciler.identity, found.loop.cause
            groups.setdefault(key, []).append(found)
        for group in list(groups.values())[-LIMIT:]:
            parent = view.get(group[0].loop.reconciler.identity).last_seen
            advice = _fixes(view, parent, group) if parent else []
            for found in group:
                found.loop.fixes = advice
                found.loop.state = view.delivery(parent) if parent else None

    def _parents(self) -> Iterator[tuple[Reapplies, Identity]]:
        view, query = self._view, self._query
        named = None if query.objects is None else {*query.objects, *self._governors()}
        for loop in view.registry.having(Reapplies):
            if loop.profile.parent is None:
                continue
            kind = loop.profile.parent.kind
            if named is None:
                since = query.window.widened(RUN_UP).since
                parents = list(view.identities(kind=kind, since=since))
            else:
                parents = sorted(identity for identity in named if identity.group_kind == kind)
            yield from ((loop, parent) for parent in parents)

    def _governors(self) -> Iterator[Identity]:
        window = self._query.window
        for identity in self._query.objects or ():
            history = self._view.history(identity, window.since or window.until)
            inside = [v for v in history if window.until is None or v.moment <= window.until]
            # The older one first, so that its parents' histories are read only once.
            for version in dict.fromkeys((*inside[:1], *inside[-1:])):
                view = self._view.at(version.moment, nearest=True)
                yield from (link.parent for link in view.governors(version))

    def _read(self, parents: list[Identity]) -> None:
        for parent in parents:
            for loop in self._unread.pop(parent, ()):
                self._suspect(loop, parent)

    def _suspect(self, loop: Reapplies, parent: Identity) -> None:
        view, window = self._view, self._query.window
        applies = list(islice(loop.applies(view, parent, window), self._query.latest))
        current = {member for apply in applies for member in apply.members}
        if window.since is not None and (seen := view.at(window.since).get(parent).last_seen):
            # It may be waiting out its back-off or its interval for all of a short window.
            waiting = set(loop.differing(view, seen))
            current |= waiting
            if any(self._wants(parent, member) for member in current):
                reach = max(RUN_UP, ROUNDS * loop.longest_wait(view, seen))
                before = loop.applies(view, parent, Window(window.since - reach, window.since - 1))
                applies += (apply for _, apply in zip(range(_RUN_UP), before, strict=False))
        repeats = Counter((member, a.inputs) for a in applies for member in a.members)
        for member in sorted({member for (member, _), n in repeats.items() if n > 1}):
            if member in current and self._wants(parent, member):
                own = [apply for apply in reversed(applies) if member in apply.members]
                self._suspects.setdefault(member, []).append(_Suspect(loop, own))

    def _wants(self, parent: Identity, member: Identity) -> bool:
        query = self._query
        if query.objects is None:
            return query.in_place(member) or query.in_place(parent)
        return member in query.objects or (parent in query.objects and not query.field)

    def _judge(self, history: History) -> None:
        for loop, applies in self._suspects.pop(history.identity, ()):
            rounds = Rounds(history, loop, applies)
            since = self._query.window.since
            if since is not None and not rounds.any_since(since):
                continue
            standing = self._repeated(list(rounds))
            for path, cleared in self._repeated(rounds.cleared).items():
                if path not in standing and cleared[-1].apply.end in self._query.window:
                    self._refuted.append(describe_loop.refuted(path, cleared[-1]))
            for path, repeated in standing.items():
                if self._is_current(history, loop, repeated[-1].apply, applies[-1]):
                    found = describe_loop.sync_loop(history, loop, path, repeated)
                    self._found.append(Found(repeated[-1].apply.end, path, found, repeated[-1]))

    @staticmethod
    def _repeated(rounds: list[Round]) -> dict[Path, list[Round]]:
        """For each field, the rounds of the latest cause that came often enough at one revision."""
        alike: dict[object, list[Round]] = {}
        for each in rounds:
            alike.setdefault((each.path, each.cause, each.apply.inputs), []).append(each)
        enough = {key for key, group in alike.items() if _is_a_loop(group)}
        kept = [r for r in rounds if (r.path, r.cause, r.apply.inputs) in enough]
        known = {r.apply.inputs for r in kept if r.cause is not LoopCause.UNKNOWN}
        kept = [r for r in kept if r.cause is not LoopCause.UNKNOWN or r.apply.inputs not in known]
        causes = {r.path: r.cause for r in kept}
        return {p: [r for r in kept if (r.path, r.cause) == (p, c)] for p, c in causes.items()}

    def _is_current(self, history: History, loop: Reapplies, last: Apply, latest: Apply) -> bool:
        since = self._query.window.since
        if since is None or last.end >= since:
            return True
        return last is latest and loop.differed(history.view, history.identity, last, since)


def _is_a_loop(rounds: list[Round]) -> bool:
    """Two rounds that give three values from one source also count the apply before them."""
    if len(rounds) != ROUNDS - 1 or rounds[0].cause is not LoopCause.UNSTABLE_RENDER:
        return len(rounds) >= ROUNDS
    first, second = (each.write.write for each in rounds if each.write)
    return not (first.before is None or same(get(first.before.object, first.path), second.value))


def _fixes(view: Estate, parent: Observation, group: list[Found]) -> list[Fix]:
    member, last = group[0].loop.object.identity, group[0].last
    target = view.get(member).last_seen or (last.write.version if last.write else None)
    if target is None or last.cause is LoopCause.UNKNOWN:
        return []
    links = (link for link in view.links(target) if link.parent == parent.identity)
    if (link := next(links, None)) is None or link.observation is None:
        return []
    edits = [Edit(target, found.path, _differing_value(found.last)) for found in group]
    return fixes.for_loop(view, link, edits, last.cause)


def _differing_value(last: Round) -> Any:
    if last.undoing:
        return last.undoing.write.value if last.path else ABSENT
    return last.values[1] if last.values else UNSPECIFIED


def _retell(loop: SyncLoop, explanation: Explanation) -> None:
    """Notes the other findings that are only rounds of a loop."""
    if (other := loop.undone_by) is None:
        return
    subject, rounds = loop.object.identity, {write.resource_version for write in loop.rounds}

    def by_other(write: Writer) -> bool:
        named = bool(other.manager or other.user)
        return named and write.manager == other.manager and write.user in (other.user, None)

    for revert in explanation.reverts:
        if (revert.object.identity, revert.field) == (subject, loop.field):
            own = revert.chain[:1] == [loop.reconciler] and by_other(revert.edit)
            loop.retells += [revert.id] * (own or revert.revert.resource_version in rounds)
    for lead in explanation.leads:
        if (lead.object.identity, lead.field) == (subject, loop.field):
            loop.retells += [lead.id] * any(map(by_other, lead.writes))
    for gone in explanation.deletions if loop.field is None else ():
        alike = gone.cause is DeletionCause.EXPIRED or by_other(gone.deleter)
        loop.retells += [gone.id] * (gone.object.identity == subject and alike)
