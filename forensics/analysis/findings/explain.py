"""Everything that happened to the objects in a recording."""

from typing import Any

from forensics.analysis.findings import admission, describe, leads
from forensics.analysis.findings.aftermath import Aftermath
from forensics.analysis.findings.changed_back import changed_back
from forensics.analysis.findings.decision import DOUBTS, Judgement, Replacement
from forensics.analysis.findings.deletions import Deletions, is_unexplained
from forensics.analysis.findings.fights import fights_among
from forensics.analysis.findings.precedents import add_occasion
from forensics.analysis.findings.recreation import recreations
from forensics.analysis.findings.refutation import refuted
from forensics.analysis.findings.run_up import RunUp
from forensics.analysis.findings.sync_loops import SyncLoops
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.scope import is_rekeyed, rekeying_notes, scope_of_history
from forensics.analysis.walk import selected
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query
from forensics.kube.identity import Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Path, overlap
from forensics.kube.times import Time
from forensics.reconcilers.base import Lists
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.document import Scope
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Lead, NeverTookEffect, Refuted, Revert
from forensics.results.sharing import Sharing

_EVERYTHING = Query()
_Finding = Deletion | Revert | Fight | Lead | NeverTookEffect | Refuted | ChangedBack


def explain(
    view: Estate,
    query: Query = _EVERYTHING,
    *,
    fixes: bool = True,
    held: bool = True,
    loops: bool = True,
) -> Explanation:
    """Without `fixes`, it also leaves out the edits that held; both cost a prediction each."""
    aftermath = Aftermath(view.at(query.window.until), held=held) if fixes else None
    search = _Search(view, query, aftermath, SyncLoops(view, query) if loops else None)
    for identity in selected(view, query, changed=True):
        if identity.group_kind not in CHATTER:
            search.examine(identity)
    return search.explanation()


def _order(entry: tuple[Time, _Finding]) -> tuple[Time, Identity]:
    return entry[0], entry[1].object.identity


class _Search:
    def __init__(
        self, view: Estate, query: Query, aftermath: Aftermath | None, loops: SyncLoops | None
    ) -> None:
        self._view, self._query, self._aftermath, self._loops = view, query, aftermath, loops
        self._field = query.field
        #: By the field of `Explanation` that they go in, each with the moment that orders it.
        self._found: dict[str, list[tuple[Time, Any]]] = {}
        self._sharing = Sharing()
        self._partial = False
        self._rekeyed: list[Identity] = []
        self._deletions = Deletions(view)
        self._named = len({identity.name for identity in query.objects or ()}) == 1

    def explanation(self) -> Explanation:
        in_order = {
            name: [finding for _, finding in sorted(found, key=_order)]
            for name, found in self._found.items()
        }
        explanation = Explanation(
            **in_order, partial=self._partial, searched=str(self._query), scope=self._scope()
        )
        if not self._named:
            explanation.deletions = self._deletions.without_echoes(explanation.deletions)
        if self._loops:
            self._loops.complete(explanation, fixes=self._aftermath is not None)
        if self._aftermath:
            self._aftermath.complete(explanation)
        return explanation

    def examine(self, identity: Identity) -> None:
        run_up = RunUp(self._view, identity, self._query)
        history, tracker = run_up.history, FieldTracker(run_up)
        if self._query.field and history.deltas:
            self._field = canonical(history.deltas[-1].after.object, self._query.field)
        if is_rekeyed([delta.after for delta in history.deltas]):
            self._rekeyed.append(identity)
        fights, others = fights_among(tracker.replacements)
        for fight in fights:
            if any(self._admits(author.version, fight.path) for author in fight.rounds):
                found = describe.fight(history, fight)
                self._add("fights", fight.rounds[-1].version.moment, found)
                self._partial |= fight.path in run_up.trimmed
                if self._aftermath:
                    self._aftermath.note_fight(found, fight)
        for replacement in sorted(others, key=lambda r: self._view.registry.is_mark(r.path)):
            if self._admits(replacement.revert.version, replacement.path):
                self._replacement(history, replacement)
        for moment, path, change in changed_back(run_up, tracker):
            if self._wants(moment, path):
                self._add("changed_back", moment, change)
        self._partial |= bool(self._query.latest and run_up.trimmed)
        self._deleted(history)
        self._from_requests(history)
        if self._loops:
            self._loops.examine(history)
        for moment, path, refutation in refuted(history, tracker, self._query):
            if self._wants(moment, path):
                self._add("refuted", moment, refutation)
        if self._aftermath:
            last = tracker.last_writes.values()
            standing = [w for w in last if self._admits(w.delta.after, w.path)]
            self._aftermath.note_standing(run_up, standing, others)

    def _replacement(self, history: History, replacement: Replacement) -> None:
        moment, judgement = replacement.revert.version.moment, replacement.judgement
        if judgement in DOUBTS:
            self._add("leads", moment, describe.doubt(replacement))
            return
        found = describe.revert(history, replacement)
        add_occasion(history, replacement, found)
        self._add("reverts" if judgement is Judgement.REVERT else "overwrites", moment, found)
        if self._aftermath:
            self._aftermath.note_loss(moment, replacement.path, found, replacement)

    def _deleted(self, history: History) -> None:
        undone = set()
        asked = self._named and not self._field
        for recreation in recreations(history, self._query.window, asked=asked):
            judgement, rule, deleter, creator = recreation
            moment = creator.version.moment
            if deleter and (judgement is Judgement.REVERT or is_unexplained(deleter)):
                undone.add(deleter.delta.index)
            if judgement is Judgement.REVERT and deleter:
                self._add(
                    "reverts", moment, found := describe.came_back(history, rule, deleter, creator)
                )
                if self._aftermath:
                    self._aftermath.note_loss(moment, (), found)
            elif not deleter or is_unexplained(deleter):
                self._add("leads", moment, describe.doubtful_recreation(recreation))
        window = self._query.window
        for moment, gone in self._deletions.of(history, window, every=self._named, told=undone):
            self._add("deletions", moment, gone)

    def _from_requests(self, history: History) -> None:
        logged = [*leads.from_bare_log(history), *leads.taking_turns(history)]
        for moment, lead in logged or leads.changed_unseen(history):
            if self._wants(moment, ()):
                self._add("leads", moment, lead)
        for moment, path, request in admission.never_took_effect(history):
            if self._wants(moment, path):
                self._add("never_took_effect", moment, request)

    def _wants(self, moment: Time, path: Path) -> bool:
        return moment in self._query.window and overlap(path, self._field)

    def _admits(self, version: Observation, path: Path) -> bool:
        return self._query.window.admits(version) and overlap(path, self._field)

    def _add(self, name: str, moment: Time, found: _Finding) -> None:
        self._sharing.apply_to(found)
        self._found.setdefault(name, []).append((moment, found))

    def _scope(self) -> Scope:
        view, query = self._view, self._query
        scope = scope_of_history(view, query.window)
        if query.narrows_objects and (scope.gaps or scope.horizons) and not view.live:
            # A gap in an unrelated kind says nothing about these objects or what governs them.
            kinds = {str(identity.group_kind) for identity in selected(view, query)}
            kinds |= {str(w.kind) for w in view.registry.watches() if not w.label_selector}
            scope.gaps = [gap for gap in scope.gaps if gap.kind in (None, *kinds)]
            scope.horizons = [reach for reach in scope.horizons if reach.kind in kinds]
        if query.objects is None and not view.live and view.coverage():
            scope.notes += filter(None, (r.unlisted(view) for r in view.registry.having(Lists)))
        scope.notes += rekeying_notes(self._rekeyed)
        if self._partial:
            scope.notes.append("A fight's rounds long before or after this span are not listed.")
        return scope
