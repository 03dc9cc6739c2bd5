"""Follows each field of one object, and has each write that replaces another judged."""

from dataclasses import replace
from typing import Any

from forensics.analysis.findings.decision import (
    UNSEEN,
    Judgement,
    LastWrite,
    Pair,
    Replacement,
    answers_drift,
    judge,
)
from forensics.analysis.findings.likeness import alike, same_meaning
from forensics.analysis.findings.run_up import RunUp, field_changes
from forensics.analysis.writes.author import Actor, Author, Parties, parties
from forensics.analysis.writes.deltas import Delta
from forensics.evidence.observations import Source
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.paths import Path, format_pointer, get, put, within
from forensics.kube.tokens import incomparable, same_but_for_tokens
from forensics.kube.values import ABSENT, same, string, without_empties
from forensics.reconcilers import managers


class FieldTracker:
    def __init__(self, run_up: RunUp) -> None:
        self._run_up, self._history = run_up, run_up.history
        self._registry = run_up.history.view.registry
        self.last_writes: dict[Path, LastWrite] = {}
        self.replacements: list[Replacement] = []
        #: Each write that was weighed against the one before.
        self.pairs: list[Pair] = []
        if _only_came_and_went(self._history.deltas):
            return
        for delta, changes in field_changes(self._history):
            if changes is None:
                self.last_writes, self._first = {}, delta
            for change in changes or ():
                self._follow(delta, change)

    def _follow(self, delta: Delta, change: Change) -> None:
        if same_meaning(self._registry, delta.after, change.path, change.old, change.new):
            self._carry_over(change)
            return
        if self._is_round_trip(delta, change) or self._is_padding(delta, change):
            if change.path in self.last_writes:
                self.last_writes[change.path].after = change.new
            return
        fresh, disturbed = (
            LastWrite(change.path, delta, change.old, change.new),
            self._disturbed(delta, change),
        )
        if self._run_up.judges(delta, change.path):
            for old in disturbed:
                self._judge(old, fresh)
            if not disturbed:
                self._judge_opening(fresh)
        self.last_writes[change.path] = fresh

    def _alike(self, delta: Delta, path: Path, a: Any, b: Any) -> bool:
        return alike(self._registry, delta.after, path, a, b)

    def _carry_over(self, change: Change) -> None:
        """A move between two values that mean the same leaves the last write standing."""
        path = change.path
        inside = [old for old in self.last_writes.values() if within(old.path, path)]
        for old in sorted(inside, key=lambda old: old.delta.index):
            rest = self.last_writes.pop(old.path).path[len(path) :]
            before, *origins = (put(change.old, rest, v) for v in (old.before, *old.origins))
            self.last_writes[path] = replace(
                old, path=path, before=before, after=change.new, origins=origins
            )

    def _is_padding(self, delta: Delta, change: Change) -> bool:
        """A program that saves a whole object writes out the empty maps that its types have."""
        path, old, new, _ = change
        if not isinstance(new, dict | list) or not same(without_empties(old), without_empties(new)):
            return False
        if self._registry.meanings(delta.after.identity.group_kind, path, new):
            return False
        author, last = self._history.author(delta, path), self.last_writes.get(path)
        undoes = last is not None and not self._history.author(last.delta, path).automatic
        return author.is_program and not undoes

    def _is_round_trip(self, delta: Delta, change: Change) -> bool:
        """A typed client that saves a whole object drops nulls, and adds or drops empty values."""
        kind, (path, old, new, _) = delta.after.identity.group_kind, change
        if not (old is None and new is ABSENT):
            if not self._registry.bookkeepers(kind):
                return False
            meant, means = (self._registry.meanings(kind, path, value) for value in (old, new))
            dropped = old is False and new is ABSENT and not meant
            if meant != means or not (dropped or same(without_empties(old), without_empties(new))):
                return False
        author = self._history.author(delta, path)
        return author.claim is None and not author.manager.startswith("kubectl")

    def _disturbed(self, delta: Delta, change: Change) -> list[LastWrite]:
        """The writes that a change replaces, in whole or in part."""
        path, found = change.path, []
        for old in list(self.last_writes.values()):
            if within(old.path, path):
                rest = old.path[len(path) :]
                if not rest or not same(get(change.old, rest), get(change.new, rest)):
                    found.append(self.last_writes.pop(old.path))
        if any(old.path == path for old in found):
            return found
        around = (self.last_writes.get(path[:depth]) for depth in range(len(path) - 1, 0, -1))
        if outer := next(filter(None, around), None):
            rest = path[len(outer.path) :]
            before, after = get(outer.before, rest), get(outer.after, rest)
            whole = get(delta.after.object, outer.path)
            if same_meaning(self._registry, delta.after, outer.path, whole, outer.before):
                found.append(self.last_writes.pop(outer.path))
            elif not same(before, after) and same(after, change.old):
                found.append(LastWrite(path, outer.delta, before, after, [], outer.restorative))
        return found

    def _judge(self, old: LastWrite, fresh: LastWrite) -> None:
        if _is_routine(old.delta, fresh.delta, old.path):
            fresh.origins = (old.origins or [old.before]) if old.path == fresh.path else []
        elif pair := self._pair(old, fresh.delta):
            found = judge(pair)
            self.pairs.append(pair)
            swaps_marks = (
                pair.edit.reconciles and pair.writer.reconciles and self._registry.is_mark(old.path)
            )
            if found.judgement is not Judgement.NONE and not swaps_marks:
                self.replacements.append(found)
            _continue_run(pair, fresh)
            fresh.restorative |= found.judgement is Judgement.REVERT and old.path == fresh.path

    def _pair(self, old: LastWrite, delta: Delta) -> Pair | None:
        """None where there is nothing to judge."""
        edit, writer = (self._history.author(d, old.path) for d in (old.delta, delta))
        if Actor.ADMISSION in (edit.actor, writer.actor):
            return None
        value, earlier = get(delta.after.object, old.path), [*old.origins, old.before]
        restores = any(self._alike(delta, old.path, value, v) for v in earlier)
        if not restores and any(incomparable(value, v) for v in earlier):
            # The tokens cannot tell, but what corrects drift puts back what it declares.
            edited = get(old.delta.after.object, old.path)
            corrects = writer.claim and writer.claim.corrects_drift
            if not corrects and same_but_for_tokens(value, edited):
                return None
            restores = True
        return Pair(self._history.view, old, edit, writer, parties(edit, writer), restores)

    def _judge_opening(self, fresh: LastWrite) -> None:
        """An edit that was already in the first version shows only in managedFields."""
        first, path = self._first, fresh.path
        if first.is_creation or (value := get(first.after.object, path)) is ABSENT:
            return
        held = managed.holders(first.entries, path)
        # Whoever applied or created the object holds its defaults too, so only editors count.
        by_editor = len(held) == 1 and managers.is_editor(held[0].manager, held[0].subresource)
        if not (by_editor and same(value, fresh.before)):
            return
        edit, writer = (self._history.author(delta, path) for delta in (first, fresh.delta))
        if writer.claim or writer.reconciles or writer.is_program:
            seen = writer.claim and answers_drift(edit, writer) and _is_its_response(edit)
            judgement = Judgement.REVERT if seen else Judgement.UNSEEN_EDIT
            found = Replacement(judgement, "opening-edit", path, UNSEEN, edit, writer)
            self.replacements.append(found)


def _continue_run(pair: Pair, fresh: LastWrite) -> None:
    """After several edits in a row, a return to the value before the first undoes the last."""
    old, by_people = pair.old, not (pair.edit.automatic or pair.writer.automatic)
    if (pair.parties is Parties.SAME or by_people) and not old.restorative:
        if not within(old.path, fresh.path):
            return
        start = fresh.origins[0] if fresh.origins else fresh.before
        fresh.origins = [put(start, old.path[len(fresh.path) :], [*old.origins, old.before][0])]
        fresh.restorative = alike(
            pair.view.registry, fresh.delta.after, fresh.path, fresh.after, fresh.origins[0]
        )


def _is_its_response(edit: Author) -> bool:
    """Whether the log shows that this first version is the answer to the edit itself."""
    version, path, request = edit.version, edit.write.path, edit.audit
    if version.source is not Source.AUDIT or request is None:
        return False
    if request.resource_version != version.resource_version or request.verb != "patch":
        return False
    if isinstance(request.request, list):
        pointer = format_pointer(version.object, path)
        return any(string(operation, "path") == pointer for operation in request.request)
    return get(request.request, path) is not ABSENT


def _only_came_and_went(deltas: list[Delta]) -> bool:
    """Like most Pods: its one change was to be marked for deletion, so nothing need be decoded."""
    if len(deltas) < 3 or not deltas[-1].after.gone or any(d.before is None for d in deltas[1:]):
        return False
    return deltas[-1].only_status and all(delta.only_status for delta in deltas[1:-2])


def _is_routine(earlier: Delta, later: Delta, path: Path) -> bool:
    """Kubernetes' own controllers wrote both, as in every rollout: not worth attributing."""
    held = [managed.holders(delta.entries, path) for delta in (earlier, later)]
    keys = {entry.key for entries in held for entry in entries}
    return all(held) and len(keys) == 1 and keys.pop()[0] in managers.CONTROLLER_MANAGERS
