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
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query
from forensics.kube import managed
from forensics.kube.contrast import brief
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get
from forensics.kube.times import SECOND, Time
from forensics.kube.values import same, show
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Held, Revert
from forensics.results.fixes import Fix, FixKind
from forensics.results.governance import Verdict

#: Fixes and outlooks are worked out for this many fields, the latest first.
LIMIT = 50

_SUPERSEDED = "This takes {} off again. Check first that it does not already have your fix."
_COMPUTED = (
    "Only if a person chose this value. If {} is a program that computes it, take the field out of "
    "the source instead."
)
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
    #: Whether a program wrote the value that was lost; None if its writer could be either.
    by_program: bool | None
    #: A reconciler's object wrote it, as against a person who ran Helm.
    by_rival: bool


class _Survivor(NamedTuple):
    history: History
    write: LastWrite
    #: None if that takes more of the history than was judged.
    reverted_before: int | None


class Aftermath:
    def __init__(self, view: Estate, *, held: bool) -> None:
        self._view, self._wants_held = view, held
        self._fights: list[tuple[Fight, FightRounds]] = []
        self._losses: dict[tuple[Identity, Path, str], _Loss] = {}
        self._survivors: list[tuple[bool, Time, int, _Survivor]] = []
        self._serial = count()
        self._dropped = 0

    def note_fight(self, fight: Fight, rounds: FightRounds) -> None:
        self._fights = [*self._fights[1 - LIMIT :], (fight, rounds)]

    def note_loss(
        self, moment: Time, path: Path, finding: Revert, lost: Replacement | None = None
    ) -> None:
        """Give it each field's in order. Against one loop, only the last is worth making again."""
        if finding.reconciler or finding.mechanism is Mechanism.CONTROLLER:
            overwritten = lost is not None and lost.judgement is Judgement.OVERWRITE
            key = finding.object.identity, path, next(map(str, finding.chain), "")
            by_program = _by_program(lost.edit, self._losses.get(key)) if lost else False
            rival = bool(lost and lost.edit.claim and lost.edit.claim.link.is_object)
            self._losses[key] = _Loss(moment, path, finding, overwritten, by_program, rival)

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
            finding.fixes = self._fixes(loss)
            if loss.overwritten and (now := self._view.get(finding.object.identity).last_seen):
                newer = show(value := get(now.object, loss.path))
                finding.cautions += [_SUPERSEDED.format(brief(value))] * bool(finding.fixes)
                for fix in finding.fixes:
                    fix.side_effects.insert(0, _SUPERSEDED.format(newer))
        if (fields := len(self._losses)) > LIMIT:
            notes.append(
                f"Only {LIMIT} of {fields} fields have fixes. Name an object to see its own."
            )

    def _fixes(self, loss: _Loss) -> list[Fix]:
        finding, path = loss.finding, loss.path
        view, edited, written = self._view, finding.edit.value, finding.revert.value
        if (target := view.get(finding.object.identity).last_seen) is None:
            return []
        if not (edited and written):
            return fixes.for_deletion(view, target)
        if loss.by_rival and finding.edited_by and finding.chain:
            sides = [
                (finding.edited_by.identity, edited.raw),
                (finding.chain[0].identity, written.raw),
            ]
            return fixes.for_fight(view, target, path, sides)
        if loss.by_program:
            return fixes.for_program(
                view, Edit(target, path, edited.raw, finding.edit.manager or "")
            )
        found = fixes.for_edit(view, edit := Edit(target, path, edited.raw))
        finding.fixable = bool(found) and loss.by_program is False and not fixes.is_a_restart(edit)
        if not found and finding.edit.manager:
            # It was lost for the way in which it was made, and would hold if made otherwise.
            as_made = fixes.for_edit(view, Edit(target, path, edited.raw, finding.edit.manager))
            found = [fix for fix in as_made if fix.kind is FixKind.LASTING]
        for fix in found:
            if loss.by_program is None and fix.kind is FixKind.LASTING:
                fix.side_effects.insert(0, _COMPUTED.format(finding.edit.manager))
        return found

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
            at_risk=outlook.verdict is not Verdict.HOLDS,
            delivery=_delivery(view, target, write.path),
        )


def _by_program(edit: Author, earlier: _Loss | None) -> bool | None:
    if not edit.is_program:
        return False
    keeps_trying = earlier is not None and earlier.finding.edit.manager == edit.manager
    return True if edit.mechanism is Mechanism.CONTROLLER or keeps_trying else None


def _losses(replacements: list[Replacement], path: Path) -> list[Replacement]:
    unsure = Judgement.DOUBT, Judgement.UNACCOUNTED, Judgement.MAYBE_COMMITTED
    return [r for r in replacements if r.path == path and r.judgement not in unsure]


def _delivery(view: Estate, target: Observation, path: Path) -> str | None:
    """From the nearest reconciler that reads a source, which may be the object itself."""
    chains = (chain_from(view, first) for first in view.governors(target, path)[:1])
    parents = [link.observation for chain in chains for link in chain.links]
    return next(filter(None, map(view.delivery, filter(None, (*parents, target)))), None)


def _by_client(history: History, write: LastWrite) -> bool:
    held = managed.holders_in(write.delta.after.object, write.path)
    natures = {history.view.registry.programs.nature(entry.manager, None) for entry in held}
    if natures == {managers.Nature.AUTOMATIC}:
        return False
    author = history.author(write.delta, write.path)
    by_machine = author.automatic or author.mechanism is Mechanism.CONTROLLER
    return not by_machine and author.actor is not Actor.ADMISSION
