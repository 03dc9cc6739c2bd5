"""Renders everything with a patch applied, from the top down, and describes what it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from forensics.analysis.origins import describe, unknowable
from forensics.analysis.origins.candidates import texts
from forensics.analysis.origins.rendering import Field
from forensics.analysis.patches import diffs, effects, holding, secrecy
from forensics.analysis.patches.branches import Patched
from forensics.analysis.patches.effects import Effect, Moved
from forensics.analysis.patches.search import is_wanted
from forensics.analysis.patches.stages import Stage, Stages
from forensics.kube.diff import diff
from forensics.kube.identity import SECRET, GroupKind, Identity
from forensics.kube.paths import Key, format_path, get, put, within
from forensics.kube.tokens import PREFIX
from forensics.kube.values import ABSENT, without_empties
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Edit, Link
from forensics.results.causes import short_revision
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.patches import Affected, Patch, RenderedChange, Unrendered

_SHA1_LENGTH = 40


class Rejected(Exception):
    """The message says why a patch will not do."""


@dataclass
class Check:
    stages: Stages
    link: Link
    stage: Stage
    field: Field
    edit: Edit

    def of(self, patched: Patched) -> Patch:
        """Raises `Rejected`."""
        stages, stage, branch = self.stages, self.stage, patched.branch
        try:
            works = is_wanted(
                stages.probe(stage, self.field), stages.inputs(stage, patched), self.edit.value
            )
        except Unavailable:
            works = False
        if describe.has_token(describe.scrubbed(stages.view, self._declared)):
            raise Rejected("Its source renders a Secret there, and a Secret's line gets no patch.")
        if unknowable.rests_on_a_token(
            stages.probe(stage, self.field), stages.inputs(stage, patched)
        ):
            raise Rejected(unknowable.REASON)
        if any(PREFIX in text for text in patched.files.values()):
            raise Rejected("The change would copy a hidden value into the file.")
        own = effects.on(stages, stage, patched)
        if not works:
            raise Rejected(f"A change to {', '.join(patched.files)} does not reach the field.")
        others = [
            e
            for e in effects.everywhere(stages, patched)
            if e.parent.identity != own.parent.identity
        ]
        every, besides = [own, *others], list(self._besides(own, patched))
        if broken := next((e for e in every if e.broken), None):
            raise Rejected(f"With that value, {broken.parent.identity} no longer renders.")
        if any(GroupKind.of(m.object) == SECRET for effect in every for m in effect.moved):
            raise Rejected("Its line also goes into a Secret, and a Secret's line gets no patch.")
        if lost := next((m for m in besides if _is_lost(m, besides)), None):
            what = format_path(lost.change.path) or effects.identity_of(lost.object, own.parent)
            raise Rejected(f"The change that gives that value also removes {what}.")
        diff_text, notes = self._diff(patched, every)
        if branch.tip.commit != branch.synced.commit:
            tip, synced = (short_revision(tree.commit) for tree in (branch.tip, branch.synced))
            notes.append(f"{branch.name} has moved on from {synced}, which was synced, to {tip}.")
        if reasons := "; ".join(effects.unlisted(stages.view)):
            notes.append(f"The blast radius may be larger: {reasons}.")
        warnings = [
            *holding.at_the_object(stages.view, stage, self.edit),
            *holding.on_the_way(stages, self.link, stage, self.edit, patched),
        ]
        return Patch(
            repository=branch.url or None,
            branch=branch.name,
            revision=branch.tip.commit,
            synced=branch.synced.commit,
            declared=FieldValue.of(describe.scrubbed(stages.view, self._declared)),
            files=list(patched.files),
            diff=diff_text,
            also_changes=[self._shown(own, moved) for moved in besides],
            blast_radius=[
                Affected(
                    reconciler=ObjectRef.of(e.parent), changes=[self._shown(e, m) for m in e.moved]
                )
                for e in every
                if e.moved
            ],
            shared=self._is_shared(others) or self._has_siblings(besides),
            unknown=[
                Unrendered(reconciler=ObjectRef.of(e.parent), reason=e.unknown)
                for e in every
                if e.unknown
            ],
            warnings=list(dict.fromkeys(warnings)),
            notes=notes,
        )

    @cached_property
    def _declared(self) -> Any:
        return self.stages.probe(self.stage, self.field).value(self.stages.inputs(self.stage, None))

    def _besides(self, own: Effect, patched: Patched) -> Iterator[Moved]:
        """What moves in its own reconciler's rendering, other than the field."""
        probe, path = self.stages.probe(self.stage, self.field), self.field.path
        old, new = (
            probe.manifest(self.stages.inputs(self.stage, p)) or {} for p in (None, patched)
        )
        expected = put(old, path, self.field.of(new))
        unexpected = diff(without_empties(expected), without_empties(new))
        for moved in own.moved:
            if moved.object != old:
                yield moved
            else:
                inside = (c for c in unexpected if within(c.path, moved.change.path))
                yield from (Moved(old, change) for change in inside)

    def _on_the_way(self) -> set[Identity]:
        """The object, its reconciler, what that reads, and so on up."""
        found, pending = {self.field.identity}, [self.stage]
        while pending:
            for version in (given.version for given in pending.pop().upcoming.recipe.objects):
                made = self.stages.maker(version)
                pending += [made[1]] if made and version.identity not in found else []
                found.add(version.identity)
        return found

    def _is_shared(self, others: list[Effect]) -> bool:
        way = self._on_the_way()
        # What the object itself renders, if it is a reconciler, is meant to follow.
        return any(
            effect.parent.identity not in way
            or any(not any(Field(i, ()).pick([m.object]) for i in way) for m in effect.moved)
            for effect in others
            if effect.moved or effect.unknown
        )

    def _has_siblings(self, besides: list[Moved]) -> bool:
        """Other Applications of one generator, say."""
        syncing = self.stages.view.registry.syncing
        return any(
            syncing(GroupKind.of(m.object)) and not self.field.pick([m.object]) for m in besides
        )

    def _diff(self, patched: Patched, every: list[Effect]) -> tuple[str, list[str]]:
        tip, parts, notes = patched.branch.tip, [], []
        values = secrecy.values_of(obj for effect in every for obj in effect.rendered)
        public = set() if self._declared is ABSENT else set(texts(self._declared))
        for path, new in sorted(patched.files.items()):
            old = Inputs((tip,), {}).text(File(0, path))
            hidden = secrecy.hidden_rows(old, values - public)
            runs = diffs.replaced(old, new)
            if any(row in hidden for gone, _ in runs for row in gone):
                raise Rejected(f"Its line in {path} may hold a secret, and so gets no patch.")
            if (text := diffs.unified(path, old, new, hidden)) is None:
                text = diffs.delta(
                    path, old, new, "sha1" if len(tip.commit) == _SHA1_LENGTH else "sha256"
                )
                notes.append(
                    f"A line beside the change cannot be shown, so {path} is in Git's binary form."
                )
                notes += (
                    describe.scrubbed(
                        self.stages.view,
                        f"Line {gone.start + 1} becomes: {''.join(come).strip()!a}",
                    )
                    for gone, come in runs
                )
            parts.append(text)
        return "".join(parts), notes

    def _shown(self, effect: Effect, moved: Moved) -> RenderedChange:
        path, *sides = moved.change[:3]
        # Whether a value is a Secret's shows only in the object around it.
        scrub = self.stages.view.secrets.scrub
        before, after = (
            FieldValue.of(get(scrub(put(moved.object, path, v)), path)) if path else None
            for v in sides
        )
        return RenderedChange(
            object=ObjectRef.of(effects.identity_of(moved.object, effect.parent)),
            field=format_path(moved.change.path) or None,
            before=before,
            after=after,
        )


def _is_lost(moved: Moved, others: list[Moved]) -> bool:
    """A list's item whose key changes, such as a port, goes as another comes."""
    path = moved.change.path
    come = (m.change.path[:-1] for m in others if m.change.old is ABSENT)
    replaced = bool(path) and isinstance(path[-1], Key) and path[:-1] in come
    return moved.change.new is ABSENT and not replaced
