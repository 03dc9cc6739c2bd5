"""What follows from the findings: how to make each edit hold, and which edits have held."""

import heapq
from itertools import count
from typing import NamedTuple

from forensics.analysis.chains import chain_from
from forensics.analysis.findings.decision import Judgement, LastWrite, Replacement
from forensics.analysis.findings.fights import FightRounds, fights_among
from forensics.analysis.findings.run_up import RunUp
from forensics.analysis.findings.tracker import FieldTracker
from forensics.analysis.plans import fixes
from forensics.analysis.plans.predict import forecast
from forensics.analysis.writes.author import Actor
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path
from forensics.kube.times import SECOND, Time
from forensics.kube.values import same, show
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.findings import Explanation, Fight, Held, Revert
from forensics.results.fixes import Fix
from forensics.results.governance import Verdict

#: Fixes and outlooks are worked out for this many fields, the latest first.
LIMIT = 50

_SUPERSEDED = "This takes {} off again. Check first that it does not already have your fix."
_OUTLOOKS = {
    Verdict.HOLDS: "it will stay: {}",
    Verdict.ON_NEXT_SYNC: "it will be lost at the next sync: {}",
    Verdict.REVERTED: "it will still be reverted: {}",
    Verdict.UNKNOWN: "whether it stays is unknown: {}",
}


class _Loss(NamedTuple):
    moment: Time
    path: Path
    finding: Revert
    overwritten: bool


class _Survivor(NamedTuple):
    history: History
    write: LastWrite
    #: None if that takes more of the history than was judged.
    reverted_before: int | None


class Aftermath:
    def __init__(self, view: Estate, *, held: bool) -> None:
        self._view, self._wants_held = view, held
        self._fights: list[tuple[Fight, FightRounds]] = []
        self._losses: dict[tuple[Identity, Path], _Loss] = {}
        self._survivors: list[tuple[bool, Time, int, _Survivor]] = []
        self._serial = count()
        self._dropped = 0

    def note_fight(self, fight: Fight, rounds: FightRounds) -> None:
        self._fights = [*self._fights[1 - LIMIT :], (fight, rounds)]

    def note_loss(
        self, moment: Time, path: Path, finding: Revert, *, overwritten: bool = False
    ) -> None:
        """Give it each field's in order. Only the edit that was lost last is worth making again."""
        if finding.reconciler:
            self._losses[finding.object.identity, path] = _Loss(moment, path, finding, overwritten)

    def note_standing(
        self, run_up: RunUp, standing: list[LastWrite], replacements: list[Replacement]
    ) -> None:
        """Keeps the people's edits that are still in place, and lost edits that got their way."""
        history = run_up.history
        if not (self._wants_held and standing) or history.deltas[-1].after.gone:
            return
        for write in standing:
            lost = _losses(replacements, write.path)
            if any(loss.revert.delta is write.delta for loss in lost):
                continue
            edits = (loss.edit for loss in lost if not loss.edit.automatic)
            prevailed = any(same(edit.write.value, write.after) for edit in edits)
            if prevailed or (not write.restorative and _by_client(history, write)):
                known = None if write.path in run_up.trimmed else len(lost)
                rank = bool(lost), write.delta.after.moment, next(self._serial)
                heapq.heappush(self._survivors, (*rank, _Survivor(history, write, known)))
                if len(self._survivors) > LIMIT:
                    heapq.heappop(self._survivors)
                    self._dropped += 1

    def complete(self, explanation: Explanation) -> None:
        notes = explanation.scope.notes
        by_time = sorted(self._survivors, key=lambda entry: entry[1:3])
        explanation.held = [held for *_, survivor in by_time if (held := self._held(survivor))]
        if self._dropped:
            notes.append(f"{self._dropped} earlier edits also held. Name an object to see its own.")
        for fight, rounds in self._fights:
            if target := self._view.get(fight.object.identity).last_seen:
                sides = [(claim.link.parent, author.write.value) for claim, author in rounds.sides]
                fight.fixes = fixes.for_fight(self._view, target, rounds.path, sides)
        for loss in sorted(self._losses.values(), key=lambda loss: loss.moment)[-LIMIT:]:
            finding = loss.finding
            finding.fixes = self._fixes(finding, loss.path)
            if loss.overwritten and (newer := finding.revert.value):
                for fix in finding.fixes:
                    fix.side_effects.insert(0, _SUPERSEDED.format(show(newer.raw)))
        if (fields := len(self._losses)) > LIMIT:
            notes.append(
                f"Only {LIMIT} of {fields} fields have fixes. Name an object to see its own."
            )

    def _fixes(self, finding: Revert, path: Path) -> list[Fix]:
        view, edited, written = self._view, finding.edit.value, finding.revert.value
        if (target := view.get(finding.object.identity).last_seen) is None:
            return []
        if not (edited and written):
            return fixes.for_deletion(view, target)
        if finding.edited_by and finding.chain:
            sides = [
                (finding.edited_by.identity, edited.raw),
                (finding.chain[0].identity, written.raw),
            ]
            return fixes.for_fight(view, target, path, sides)
        return fixes.for_edit(view, Edit(target, path, edited.raw))

    def _held(self, survivor: _Survivor) -> Held | None:
        view, (history, write, reverted_before) = self._view, survivor
        if (target := view.get(history.identity).last_seen) is None:
            return None
        if reverted_before is None:
            whole = FieldTracker(RunUp(history.view, history.identity, Query()))
            reverted_before = len(_losses(fights_among(whole.replacements)[1], write.path))
        author = history.author(write.delta, write.path)
        edit = Edit(target, write.path, write.after, author.manager)
        outlook = forecast(view, edit, standing=True)
        start, end = write.delta.after.time, view.moment
        return Held(
            object=ObjectRef.of(target),
            field=format_path(write.path),
            edit=author.field_write(write.path),
            held_seconds=None if start is None or end is None else max(end - start, 0) / SECOND,
            reverted_before=reverted_before,
            outlook=_OUTLOOKS[outlook.verdict].format(outlook.reason),
            delivery=_delivery(view, target, write.path),
        )


def _losses(replacements: list[Replacement], path: Path) -> list[Replacement]:
    return [r for r in replacements if r.path == path and r.judgement is not Judgement.DOUBT]


def _delivery(view: Estate, target: Observation, path: Path) -> str | None:
    """From the nearest reconciler that reads a source, which may be the object itself."""
    chains = (chain_from(view, first) for first in view.governors(target, path)[:1])
    parents = [link.observation for chain in chains for link in chain.links]
    return next(filter(None, map(view.delivery, filter(None, (*parents, target)))), None)


def _by_client(history: History, write: LastWrite) -> bool:
    held = managed.holders_in(write.delta.after.object, write.path)
    if held and all(managers.nature(e.manager, None) is managers.Nature.AUTOMATIC for e in held):
        return False
    author = history.author(write.delta, write.path)
    by_machine = author.automatic or author.mechanism is Mechanism.CONTROLLER
    return not by_machine and author.actor is not Actor.ADMISSION
