"""What follows from the findings: how to make each edit hold, and which edits have held."""

import heapq
from dataclasses import dataclass
from itertools import count

from forensics.analysis.chains import chain_from
from forensics.analysis.findings.describe import field_write
from forensics.analysis.findings.fights import Struggle
from forensics.analysis.findings.reverts import Outcome, Standing, Undoing
from forensics.analysis.plans import fixes
from forensics.analysis.plans.predict import forecast
from forensics.analysis.writes.attribution import Attribution
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import format_path, parse_path
from forensics.kube.times import SECOND, Time
from forensics.kube.values import same, show
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit, Link
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.findings import Explanation, Fight, Held, Revert
from forensics.results.fixes import Fix
from forensics.results.governance import Verdict

#: Fixes and outlooks are worked out for this many fields, the latest first.
LIMIT = 50
_SUPERSEDED = "This takes {} off again. Check first that it does not already have your fix."


@dataclass(frozen=True, slots=True)
class _Survivor:
    attribution: Attribution
    standing: Standing
    reverted_before: int


class Aftermath:
    def __init__(self, view: Estate) -> None:
        self._view = view
        self._fights: list[tuple[Fight, Struggle]] = []
        self._survivors: list[tuple[bool, Time, int, _Survivor]] = []
        self._serial = count()
        self._dropped = 0

    def note_fight(self, fight: Fight, struggle: Struggle) -> None:
        self._fights = [*self._fights[1 - LIMIT :], (fight, struggle)]

    def note_standing(
        self, attribution: Attribution, standing: list[Standing], undoings: list[Undoing]
    ) -> None:
        """Keeps the people's edits that are still in place, and lost edits that got their way."""
        if not standing or attribution.steps[-1].after.gone:
            return
        for write in standing:
            lost = [u for u in undoings if u.path == write.path and u.outcome is not Outcome.DOUBT]
            prevailed = any(
                not u.edit.automatic and same(u.edit.write.value, write.after) for u in lost
            )
            undid = any(u.revert.step is write.step for u in lost)
            if undid or not (
                prevailed or (not write.restorative and _by_client(attribution, write))
            ):
                continue
            survivor = _Survivor(attribution, write, len(lost))
            heapq.heappush(
                self._survivors, (bool(lost), write.step.after.moment, next(self._serial), survivor)
            )
            if len(self._survivors) > LIMIT:
                heapq.heappop(self._survivors)
                self._dropped += 1

    def complete(self, explanation: Explanation) -> None:
        by_time = sorted(self._survivors, key=lambda entry: entry[1:3])
        explanation.held = [held for *_, survivor in by_time if (held := self._held(survivor))]
        if self._dropped:
            explanation.scope.notes.append(
                f"{self._dropped} earlier edits also held. Name an object to see its own."
            )
        for fight, struggle in self._fights:
            if target := self._view.get(fight.object.identity).observation:
                sides = [
                    (claim.link.parent, author.write.value) for claim, author in struggle.sides
                ]
                fight.fixes = fixes.for_fight(self._view, target, struggle.path, sides)
        lost = {id(finding) for finding in explanation.overwrites}
        latest = {
            (finding.object.identity, finding.field): finding
            for finding in (*explanation.overwrites, *explanation.reverts)
            if finding.chain_end
        }
        for finding in list(latest.values())[-LIMIT:]:
            finding.fixes = self._fixes(finding)
            if id(finding) in lost and finding.revert.value:
                newer = show(finding.revert.value.raw)
                for fix in finding.fixes:
                    fix.side_effects.insert(0, _SUPERSEDED.format(newer))
        if len(latest) > LIMIT:
            explanation.scope.notes.append(
                f"Only {LIMIT} of {len(latest)} fields have fixes. Name an object to see its own."
            )

    def _fixes(self, finding: Revert) -> list[Fix]:
        view = self._view
        target = view.get(finding.object.identity).observation
        if target is None:
            return []
        if not (finding.field and finding.edit.value and finding.revert.value):
            return fixes.for_deletion(view, target)
        path, wanted = parse_path(finding.field), finding.edit.value.raw
        if finding.edited_by and finding.chain:
            sides = [(finding.edited_by.identity, wanted)]
            sides.append((finding.chain[0].identity, finding.revert.value.raw))
            return fixes.for_fight(view, target, path, sides)
        return fixes.for_edit(view, Edit(target, path, wanted))

    def _held(self, survivor: _Survivor) -> Held | None:
        view, write = self._view, survivor.standing
        target = view.get(survivor.attribution.identity).observation
        if target is None:
            return None
        author = survivor.attribution.author(write.step, write.path)
        links = view.governors(target, write.path)
        outlook = forecast(
            view, Edit(target, write.path, write.after, author.manager), standing=True
        )
        start, end = write.step.after.time, view.moment
        return Held(
            object=ObjectRef.of(target),
            field=format_path(write.path),
            edit=field_write(author, write.path),
            held_seconds=None if start is None or end is None else max(end - start, 0) / SECOND,
            reverted_before=survivor.reverted_before,
            outlook=_OUTLOOKS[outlook.verdict].format(outlook.reason),
            delivery=_delivery(view, target, links),
        )


_OUTLOOKS = {
    Verdict.HOLDS: "it will stay: {}",
    Verdict.ON_NEXT_SYNC: "it will be lost at the next sync: {}",
    Verdict.REVERTED: "it will still be reverted: {}",
    Verdict.UNKNOWN: "whether it stays is unknown: {}",
}


def _delivery(view: Estate, target: Observation, links: list[Link]) -> str | None:
    """From the nearest reconciler that reads a source, which may be the object itself."""
    above = [link for first in links[:1] for link in chain_from(view, first).links]
    for parent in filter(None, (*(link.observation for link in above), target)):
        if answer := view.delivery(parent):
            return answer
    return None


def _by_client(attribution: Attribution, write: Standing) -> bool:
    held = managed.holders_in(write.step.after.object, write.path)
    if held and not any(
        managers.nature(e.manager, None) is not managers.Nature.AUTOMATIC for e in held
    ):
        return False
    author = attribution.author(write.step, write.path)
    return not (author.automatic or author.by_admission or author.mechanism is Mechanism.CONTROLLER)
