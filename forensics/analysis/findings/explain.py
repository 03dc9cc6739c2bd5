"""Everything that happened to the objects in a recording."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from forensics.analysis.findings import admission, describe, fights, leads
from forensics.analysis.findings.aftermath import Aftermath
from forensics.analysis.findings.recreation import rebirths
from forensics.analysis.findings.reverts import FieldTracker, Outcome
from forensics.analysis.scope import scope_of_history
from forensics.analysis.writes.attribution import Attribution
from forensics.kube.identity import Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Path, overlap, parse_path
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.reconcilers.registry import CHATTER
from forensics.results.findings import Explanation, Fight, Lead, NeverTookEffect, Revert

_Finding = TypeVar("_Finding", Revert, Fight, Lead, NeverTookEffect)


@dataclass
class _Found:
    """Findings with the moment of each, which not all of them may show."""

    reverts: list[tuple[Time, Revert]] = field(default_factory=list)
    overwrites: list[tuple[Time, Revert]] = field(default_factory=list)
    fights: list[tuple[Time, Fight]] = field(default_factory=list)
    leads: list[tuple[Time, Lead]] = field(default_factory=list)
    ineffective: list[tuple[Time, NeverTookEffect]] = field(default_factory=list)


def explain(
    archive: Estate,
    *,
    identities: Iterable[Identity] | None = None,
    path: Path | None = None,
    since: Time | None = None,
    until: Time | None = None,
    fixes: bool = True,
) -> Explanation:
    """Without `fixes`, it also leaves out the edits that held; both cost a prediction each."""
    search = _Search(archive, path, since, until)
    narrowed = identities is not None
    if identities is None:
        audited = archive.audited() if archive.census().audit_writes else ()
        identities = dict.fromkeys((*archive.identities(changed=True), *audited))
    identities = list(identities)
    for identity in identities:
        if identity.group_kind not in CHATTER:
            search.examine(identity)
    found = search.found
    explanation = Explanation(
        reverts=_in_order(found.reverts),
        overwrites=_in_order(found.overwrites),
        fights=_in_order(found.fights),
        never_took_effect=_in_order(found.ineffective),
        leads=_in_order(found.leads),
        scope=scope_of_history(archive, since, until),
    )
    if narrowed:
        # A gap in an unrelated kind says nothing about these objects or what governs them.
        kinds = {str(identity.group_kind) for identity in identities}
        kinds |= {str(w.kind) for w in registry.watches() if not w.label_selector}
        explanation.scope.gaps = [g for g in explanation.scope.gaps if g.kind in (None, *kinds)]
    if fixes:
        search.aftermath.complete(explanation)
    return explanation


def _in_order(found: list[tuple[Time, _Finding]]) -> list[_Finding]:
    found.sort(key=lambda pair: (pair[0], pair[1].object.identity))
    return [finding for _, finding in found]


class _Search:
    def __init__(
        self, archive: Estate, path: Path | None, since: Time | None, until: Time | None
    ) -> None:
        self._archive, self._path, self._since, self._until = archive, path, since, until
        self.found = _Found()
        self.aftermath = Aftermath(archive.at(until))

    def examine(self, identity: Identity) -> None:
        archive, found = self._archive, self.found
        attribution = Attribution(archive, identity)
        wanted = self._path
        if wanted and attribution.steps:
            wanted = canonical(attribution.steps[-1].after.object, wanted)
        tracker = FieldTracker(attribution)
        struggles, undoings = fights.split(tracker.undoings)

        def in_scope(moment: Time, path: Path | None) -> bool:
            return self._within(moment) and (not wanted or not path or overlap(path, wanted))

        for struggle in struggles:
            if any(in_scope(a.step.after.moment, struggle.path) for a in struggle.rounds):
                fight = describe.fight(attribution, struggle)
                found.fights.append((struggle.rounds[-1].step.after.moment, fight))
                self.aftermath.note_fight(fight, struggle)
        for undoing in sorted(undoings, key=lambda u: registry.is_mark(u.path)):
            if not in_scope(moment := undoing.revert.step.after.moment, undoing.path):
                continue
            if undoing.outcome in (Outcome.DOUBT, Outcome.UNSEEN_EDIT):
                found.leads.append((moment, describe.doubt(undoing)))
            else:
                kept = found.reverts if undoing.outcome is Outcome.REVERT else found.overwrites
                kept.append((moment, describe.revert(attribution, undoing)))
        for rebirth in rebirths(attribution):
            if not self._within(moment := rebirth.creator.step.after.moment):
                continue
            if rebirth.certain and rebirth.deleter:
                revert = describe.came_back(attribution, rebirth.deleter, rebirth.creator)
                found.reverts.append((moment, revert))
            else:
                found.leads.append((moment, describe.doubtful_rebirth(rebirth)))
        hints = [*leads.from_bare_log(archive, identity), *leads.taking_turns(archive, identity)]
        hints = hints or list(leads.changed_unseen(attribution))
        found.leads += [(moment, lead) for moment, lead in hints if self._within(moment)]
        found.ineffective += [
            (moment, request)
            for moment, request in admission.never_took_effect(archive, identity)
            if in_scope(moment, parse_path(request.field))
        ]
        standing = [s for s in tracker.standing.values() if in_scope(s.step.after.moment, s.path)]
        self.aftermath.note_standing(attribution, standing, undoings)

    def _within(self, moment: Time) -> bool:
        since, until = self._since, self._until
        return (since is None or since <= moment) and (until is None or moment <= until)
