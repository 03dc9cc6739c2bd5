"""Follows each field of one object, and notes when one party undoes another."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from forensics.analysis.findings.opening import earlier_edit, is_the_edit
from forensics.analysis.findings.recreation import was_replaced
from forensics.analysis.writes.attribution import Attribution, Author, Kinship, kinship
from forensics.analysis.writes.steps import Step
from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube import managed
from forensics.kube.diff import Change, diff
from forensics.kube.paths import Path, get, put, within
from forensics.kube.times import SECOND
from forensics.kube.tokens import incomparable
from forensics.kube.values import ABSENT, same, without_empties
from forensics.reconcilers import managers
from forensics.reconcilers.base import Link
from forensics.reconcilers.registry import BUILT_IN as registry

_PROMPT = 10 * SECOND


class Outcome(Enum):
    REVERT = auto()
    OVERWRITE = auto()
    #: One reconciler replaced another's value with a third, which matters only in a fight.
    TURN = auto()
    #: The value came back, but the evidence does not show that two parties were involved.
    DOUBT = auto()
    #: A reconciler replaced an edit that was made before the evidence begins.
    UNSEEN_EDIT = auto()


@dataclass(slots=True)
class Standing:
    """The latest write to a field."""

    path: Path
    step: Step
    before: Any
    after: Any
    #: Earlier values whose return would also undo it: those before a run of edits.
    origins: list[Any] = field(default_factory=list)
    #: It put the field back, so it departs from nothing.
    restorative: bool = False


@dataclass(frozen=True, slots=True)
class Undoing:
    outcome: Outcome
    path: Path
    #: The value before the edit, in a list that is empty if it was not seen.
    before: list[Any]
    edit: Author
    revert: Author


class FieldTracker:
    def __init__(self, attribution: Attribution) -> None:
        self._attribution = attribution
        self.standing: dict[Path, Standing] = {}
        self.undoings: list[Undoing] = []
        self._first: Step | None = None
        last: Observation | None = None
        for step in () if _only_came_and_went(attribution.steps) else attribution.steps:
            if step.before is None and not (last and was_replaced(attribution, step)):
                self.standing, self._first = {}, step
            elif step.before is None:
                # Deleting and creating in one sync is, to the fields, one more write.
                self._follow(step, replace(step, before=last).changes)
            elif step.changes:
                self._follow(step, step.changes)
            last = step.after

    def _follow(self, step: Step, changes: list[Change]) -> None:
        for change in changes:
            if self._is_round_trip(step, change):
                if change.path in self.standing:
                    self.standing[change.path].after = change.new
                continue
            fresh = Standing(change.path, step, change.old, change.new)
            disturbed = self._disturbed(change)
            for old in disturbed:
                self._judge(old, step, fresh)
            if not disturbed:
                self._judge_opening(step, change)
            self.standing[change.path] = fresh

    def _is_round_trip(self, step: Step, change: Change) -> bool:
        """A typed client that saves a whole object drops nulls, and adds or drops empty values."""
        kind, old, new = step.after.identity.group_kind, change.old, change.new
        if not (old is None and new is ABSENT):
            dropped = (
                old is False and new is ABSENT and not registry.meanings(kind, change.path, old)
            )
            if not registry.bookkeepers(kind) or not (
                dropped or same(*map(without_empties, (old, new)))
            ):
                return False
            if registry.meanings(kind, change.path, old) != registry.meanings(
                kind, change.path, new
            ):
                return False
        author = self._attribution.author(step, change.path)
        return author.claim is None and not author.manager.startswith("kubectl")

    def _judge_opening(self, step: Step, change: Change) -> None:
        first, path = self._first, change.path
        edit = earlier_edit(self._attribution, first, path) if first else None
        if edit is None or not same(edit.write.value, change.old):
            return
        writer = self._attribution.author(step, path)
        if writer.claim:
            on_drift = writer.claim.corrects_drift or _lasted_under(edit, writer, STREAM_SKEW)
            outcome = Outcome.REVERT if on_drift and is_the_edit(edit) else Outcome.UNSEEN_EDIT
            self.undoings.append(Undoing(outcome, path, [], edit, writer))

    def _disturbed(self, change: Change) -> list[Standing]:
        """The standing writes that a change replaces, in whole or in part."""
        path, found = change.path, []
        for old in list(self.standing.values()):
            if within(old.path, path):
                rest = old.path[len(path) :]
                if not rest or not same(get(change.old, rest), get(change.new, rest)):
                    found.append(self.standing.pop(old.path))
        if any(old.path == path for old in found):
            return found
        around = (self.standing.get(path[:depth]) for depth in range(len(path) - 1, 0, -1))
        if outer := next(filter(None, around), None):
            rest = path[len(outer.path) :]
            before, after = get(outer.before, rest), get(outer.after, rest)
            if not same(before, after) and same(after, change.old):
                found.append(Standing(path, outer.step, before, after, [], outer.restorative))
        return found

    def _judge(self, old: Standing, step: Step, fresh: Standing) -> None:
        if _is_routine(old.step, step, old.path):
            fresh.origins = (old.origins or [old.before]) if old.path == fresh.path else []
            return
        edit = self._attribution.author(old.step, old.path)
        writer = self._attribution.author(step, old.path)
        if edit.by_admission or writer.by_admission:
            return
        value = get(step.after.object, old.path)
        earlier = [*old.origins, old.before]
        restores = any(_alike(step.after, old.path, value, v) for v in earlier)
        if any(incomparable(value, v) for v in earlier) and not restores:
            if not (writer.claim and writer.claim.corrects_drift):
                return
            restores = True
        kin = kinship(edit, writer)
        outcome = self._outcome(old, edit, writer, kin, restores=restores)
        if outcome and not (edit.reconciles and writer.reconciles and registry.is_mark(old.path)):
            self.undoings.append(Undoing(outcome, old.path, [old.before], edit, writer))
        same_run = kin is Kinship.SAME or not (edit.automatic or writer.automatic)
        if same_run and not old.restorative:
            rest = old.path[len(fresh.path) :]
            first = earlier[0]
            fresh.origins = [put(fresh.origins[0] if fresh.origins else fresh.before, rest, first)]
            fresh.restorative = _alike(step.after, fresh.path, fresh.after, fresh.origins[0])
        fresh.restorative |= outcome is Outcome.REVERT and old.path == fresh.path

    def _outcome(
        self, old: Standing, edit: Author, writer: Author, kin: Kinship, *, restores: bool
    ) -> Outcome | None:
        if kin is Kinship.SAME:
            return None
        if writer.reconciles:
            return self._by_reconciler(old, edit, writer, kin, restores=restores)
        # Whatever departs from a reconciler's value is an edit, even if it is an older value.
        if not restores or edit.reconciles or self._departs(writer, old.path):
            return None
        # Whoever lost the last round and tries again is editing, not reverting.
        if old.restorative or (edit.automatic and not writer.automatic):
            return None
        if kin is Kinship.DIFFERENT:
            return Outcome.REVERT
        if writer.automatic and kin is Kinship.UNKNOWN and _lasted_under(edit, writer, _PROMPT):
            return Outcome.REVERT
        return Outcome.DOUBT

    def _by_reconciler(
        self, old: Standing, edit: Author, writer: Author, kin: Kinship, *, restores: bool
    ) -> Outcome | None:
        if edit.reconciles:
            return Outcome.REVERT if restores else Outcome.TURN
        claim = writer.claim
        on_drift = bool(claim and claim.corrects_drift) or _lasted_under(edit, writer, STREAM_SKEW)
        if not on_drift and (old.restorative or (claim and self._adopted(claim.link, old, writer))):
            return None
        if kin is not Kinship.DIFFERENT and not self._was_not_its_own(old, edit, writer, on_drift):
            return Outcome.DOUBT if restores and kin is Kinship.UNKNOWN else None
        if restores:
            return Outcome.REVERT
        return None if edit.automatic else Outcome.OVERWRITE

    def _was_not_its_own(self, old: Standing, edit: Author, writer: Author, on_drift: bool) -> bool:
        """For an edit that names no writer: whether it cannot have been the reconciler's."""
        if writer.claim is None:
            return False
        link, version = writer.claim.link, edit.step.after
        wanted = self._declared(link, version, old.path, version.moment)
        if wanted:
            return not same(wanted[0], old.after)
        silent = writer.claim.removals_are_silent
        return on_drift or (edit.write.consecutive and version.has_managed_fields and not silent)

    def _adopted(self, link: Link, old: Standing, writer: Author) -> bool:
        """Whether the reconciler had come to declare the edit's value before it moved on."""
        before = writer.step.before
        if before is None or writer.step.after.time is None:
            return False
        wanted = self._declared(link, before, old.path, writer.step.after.moment - STREAM_SKEW)
        return bool(wanted) and same(wanted[0], old.after)

    def _departs(self, writer: Author, path: Path) -> bool:
        version = writer.step.after
        for link in self._attribution.view_at(version).governors(version, path):
            if wanted := self._declared(link, version, path, version.moment):
                return not same(wanted[0], get(version.object, path))
        return False

    def _declared(self, link: Link, version: Observation, path: Path, moment: int) -> list[Any]:
        """The value that a parent declared at a moment; an empty list if that is not known."""
        view = self._attribution.view.at(moment, nearest=True)
        parent = view.get(link.parent).observation
        if link.is_object and (parent is None or parent.uid != link.uid):
            return []
        found = view.declaration(replace(link, observation=parent), version, path)
        return [found.value.raw] if found and found.value else []


def _only_came_and_went(steps: list[Step]) -> bool:
    """Like most Pods: its one change was to be marked for deletion, so nothing need be decoded."""
    if len(steps) < 3 or not steps[-1].after.gone or any(s.before is None for s in steps[1:]):
        return False
    last, others = steps[-1].after.content_hash, {step.after.content_hash for step in steps[:-2]}
    return last is not None and last == steps[-2].after.content_hash and len(others) == 1


def _is_routine(earlier: Step, later: Step, path: Path) -> bool:
    """Kubernetes' own controllers wrote both, as in every rollout: not worth attributing."""
    held = [managed.holders(step.entries, path) for step in (earlier, later)]
    keys = {entry.key for entries in held for entry in entries}
    return all(held) and len(keys) == 1 and keys.pop()[0] in managers.CONTROLLER_MANAGERS


def _lasted_under(edit: Author, writer: Author, limit: int) -> bool:
    start, end = edit.step.after.time, writer.step.after.time
    return start is not None and end is not None and end - start < limit


def _alike(version: Observation, path: Path, a: Any, b: Any) -> bool:
    """Equal, but for the order of keyed lists."""
    if same(a, b) or not (isinstance(a, dict | list) and type(a) is type(b)):
        return same(a, b)
    changes = diff(put(version.object, path, a), put(version.object, path, b), status=False)
    return all(change.cosmetic for change in changes)
