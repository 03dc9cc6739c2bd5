"""Everything that happened to the objects in a recording."""

from operator import itemgetter
from typing import Any

from forensics.analysis.findings import admission, describe, leads
from forensics.analysis.findings.aftermath import Aftermath
from forensics.analysis.findings.decision import Judgement, Replacement
from forensics.analysis.findings.fights import fights_among
from forensics.analysis.findings.recreation import recreations
from forensics.analysis.findings.run_up import RunUp
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.scope import scope_of_history
from forensics.analysis.walk import selected
from forensics.analysis.writes.history import History
from forensics.evidence.query import Query
from forensics.kube.identity import Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Path, overlap
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.document import Scope
from forensics.results.findings import Explanation, Fight, Lead, NeverTookEffect, Revert

_EVERYTHING = Query()


def explain(
    view: Estate, query: Query = _EVERYTHING, *, fixes: bool = True, held: bool = True
) -> Explanation:
    """Without `fixes`, it also leaves out the edits that held; both cost a prediction each."""
    search = _Search(
        view, query, Aftermath(view.at(query.window.until), held=held) if fixes else None
    )
    for identity in selected(view, query, changed=True):
        if identity.group_kind not in CHATTER:
            search.examine(identity)
    return search.explanation()


class _Search:
    def __init__(self, view: Estate, query: Query, aftermath: Aftermath | None) -> None:
        self._view, self._query, self._aftermath = view, query, aftermath
        self._field = query.field
        #: By the field of `Explanation` that they go in, each with the moment that orders it.
        self._found: dict[str, list[tuple[Time, Identity, Any]]] = {}
        self._partial = False

    def explanation(self) -> Explanation:
        in_order = {
            name: [finding for *_, finding in sorted(found, key=itemgetter(0, 1))]
            for name, found in self._found.items()
        }
        explanation = Explanation(
            **in_order, partial=self._partial, searched=str(self._query), scope=self._scope()
        )
        if self._aftermath:
            self._aftermath.complete(explanation)
        return explanation

    def examine(self, identity: Identity) -> None:
        run_up = RunUp(self._view, identity, self._query)
        history, tracker = run_up.history, FieldTracker(run_up)
        if self._query.field and history.deltas:
            self._field = canonical(history.deltas[-1].after.object, self._query.field)
        fights, others = fights_among(tracker.replacements)
        for fight in fights:
            if any(self._wants(author.version.moment, fight.path) for author in fight.rounds):
                found = describe.fight(history, fight)
                self._add("fights", fight.rounds[-1].version.moment, found)
                self._partial |= fight.path in run_up.trimmed
                if self._aftermath:
                    self._aftermath.note_fight(found, fight)
        for replacement in sorted(others, key=lambda r: self._view.registry.is_mark(r.path)):
            if self._wants(replacement.revert.version.moment, replacement.path):
                self._replacement(history, replacement)
        self._partial |= bool(self._query.latest and run_up.trimmed)
        self._recreations(history)
        self._from_requests(history)
        if self._aftermath:
            last = tracker.last_writes.values()
            standing = [w for w in last if self._wants(w.delta.after.moment, w.path)]
            self._aftermath.note_standing(run_up, standing, others)

    def _replacement(self, history: History, replacement: Replacement) -> None:
        moment, judgement = replacement.revert.version.moment, replacement.judgement
        if judgement in (Judgement.DOUBT, Judgement.UNSEEN_EDIT):
            self._add("leads", moment, describe.doubt(replacement))
            return
        found = describe.revert(history, replacement)
        self._add("reverts" if judgement is Judgement.REVERT else "overwrites", moment, found)
        if self._aftermath:
            overwritten = judgement is Judgement.OVERWRITE
            self._aftermath.note_loss(moment, replacement.path, found, overwritten=overwritten)

    def _recreations(self, history: History) -> None:
        for recreation in recreations(history, self._query.window):
            judgement, rule, deleter, creator = recreation
            moment = creator.version.moment
            if judgement is Judgement.REVERT and deleter:
                self._add(
                    "reverts", moment, found := describe.came_back(history, rule, deleter, creator)
                )
                if self._aftermath:
                    self._aftermath.note_loss(moment, (), found)
            else:
                self._add("leads", moment, describe.doubtful_recreation(recreation))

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

    def _add(self, name: str, moment: Time, found: Revert | Fight | Lead | NeverTookEffect) -> None:
        self._found.setdefault(name, []).append((moment, found.object.identity, found))

    def _scope(self) -> Scope:
        view, query = self._view, self._query
        scope = scope_of_history(view, query.window)
        if query.narrows_objects and scope.gaps:
            # A gap in an unrelated kind says nothing about these objects or what governs them.
            kinds = {str(identity.group_kind) for identity in selected(view, query)}
            kinds |= {str(w.kind) for w in view.registry.watches() if not w.label_selector}
            scope.gaps = [gap for gap in scope.gaps if gap.kind in (None, *kinds)]
        if self._partial:
            scope.notes.append("A fight's rounds long before or after this span are not listed.")
        return scope
