"""Tries proposals until one renders the wanted value, and carries it up to files in Git."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from forensics.analysis.chains import TALLEST_CHAIN
from forensics.analysis.origins import proof
from forensics.analysis.origins.candidates import Line
from forensics.analysis.origins.rendering import Field, Probe
from forensics.analysis.patches.adding import Additions
from forensics.analysis.patches.branches import Branch, Patched
from forensics.analysis.patches.revaluing import Proposal, revalued
from forensics.analysis.patches.stages import Stage, Stages
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get, put
from forensics.kube.quantities import same_quantity
from forensics.kube.values import ABSENT, Object, same
from forensics.recipes import editing
from forensics.recipes.inputs import Inputs
from forensics.recipes.positions import Malformed, load
from forensics.recipes.repository import Unavailable

_MOST_TRIALS, _MOST_A_WAY = 200, 40


class Search:
    def __init__(self, stages: Stages) -> None:
        self._stages, self._left = stages, _MOST_TRIALS
        #: Why a change that would have worked could not be made in Git.
        self.dead_ends: list[str] = []

    def ways(
        self, stage: Stage, field: Field, wanted: Any, done: Patched | None = None, depth: int = 0
    ) -> Iterator[Iterator[Patched]]:
        """Groups of patches on top of `done`, the most natural first. Raises `Unavailable`."""
        probe, inputs = self._stages.probe(stage, field), self._stages.inputs(stage, done)
        if (manifest := probe.manifest(inputs)) is None:
            raise Unavailable(
                f"The source of {stage.parent.identity} does not render {field.identity}."
            )
        old = field.of(manifest)
        lines = [] if old is ABSENT else proof.deciding(probe, inputs, old)
        add = Additions(probe, stage.upcoming, inputs, manifest, lines, wanted)

        def checked(proposals: Iterable[Proposal]) -> Iterator[Patched]:
            distinct = _distinct(islice(proposals, _MOST_A_WAY))
            for proposal in (p for p in distinct if self._gives(probe, inputs, p, wanted)):
                yield from self._lifted(stage, inputs, proposal, done, depth)

        if probe.recipe.switches and (old is ABSENT or isinstance(old, bool | dict)):
            switch = proof.switch(probe, inputs, old)
            yield checked([proof.flipped(switch.line)] if switch else ())
        if type(old) is type(wanted) and isinstance(old, dict | list):
            parts = list(editing.differences(old, wanted, field.path))
            if parts and parts[0][0] != field.path:
                goal = put(manifest, field.path, wanted)
                yield self._each(stage, field.identity, goal, parts, done, depth)
        # A chart's version says more than one field, so a value that replaces it comes first.
        plain = [line for line in lines if not _is_version(line)]
        if wanted is ABSENT or old is ABSENT:
            yield checked(add.in_manifests())
        yield checked(revalued(plain, old, wanted))
        yield checked(add.in_values())
        if old is not ABSENT and not lines:
            yield checked(add.in_manifests())
        yield checked(add.in_overlays())
        if wanted is ABSENT or old is ABSENT:
            yield checked(add.in_its_object(alone=False))
        yield checked(add.in_its_object(alone=True))
        yield checked(revalued(lines, old, wanted) if plain != lines else ())
        if wanted is ABSENT or old is ABSENT:
            yield checked(add.in_templates())

    def _gives(self, probe: Probe, inputs: Inputs, proposal: Proposal, wanted: Any) -> bool:
        self._left -= 1
        try:
            return self._left >= 0 and is_wanted(probe, inputs.replacing(proposal), wanted)
        except (Unavailable, Malformed):
            return False

    def _lifted(
        self, stage: Stage, inputs: Inputs, proposal: Proposal, done: Patched | None, depth: int
    ) -> Iterator[Patched]:
        """A change to a cluster object is made in whatever renders that object."""
        settings = []
        for file, text in proposal.items():
            if isinstance(file.source, Identity):
                settings.append((file.source, load(text)))
                continue
            branch = stage.branches[file.source]
            if not isinstance(branch, Branch) or (done and not done.branch.is_same(branch)):
                return
            done = Patched(branch, {**(done.files if done else {}), file.path: text})
        if not settings:
            yield from filter(None, [done])
            return
        identity, goal = settings[0]
        parts = list(editing.differences(inputs.object(identity), goal))
        if not parts or len(settings) > 1 or depth > TALLEST_CHAIN:
            return
        holders = (given.version for given in stage.upcoming.recipe.objects)
        made = self._stages.maker(next(v for v in holders if v.identity == identity))
        if made is None:
            where = f"{format_path(parts[0][0])} of {identity}"
            self.dead_ends.append(f"It takes a change to {where}, which nothing renders from Git.")
            return
        try:
            yield from self._each(made[1], identity, goal, parts, done, depth + 1)
        except Unavailable as error:
            self.dead_ends.append(f"It takes a change to {identity}. {error}")

    def _each(
        self,
        stage: Stage,
        identity: Identity,
        goal: Object,
        parts: list[tuple[Path, Any]],
        done: Patched | None,
        depth: int,
    ) -> Iterator[Patched]:
        """Patches that make several changes to one object."""
        if not parts:
            yield from filter(None, [done])
            return
        (path, value), *rest = parts
        probe = self._stages.probe(stage, Field(identity, ()))
        manifest = probe.manifest(self._stages.inputs(stage, done))
        # An item that only the live list has cannot be found by its position.
        for n in (n for n, step in enumerate(path[:-1]) if isinstance(step, int)):
            if get(goal, path[: n + 1]) is not ABSENT and get(manifest, path[: n + 1]) is ABSENT:
                path, value = path[:n], get(goal, path[:n])
                break
        field = Field(identity, path, None if value is ABSENT else goal)
        if done and is_wanted(replace(probe, field=field), self._stages.inputs(stage, done), value):
            yield from self._each(stage, identity, goal, rest, done, depth)
            return
        for way in self.ways(stage, field, value, done, depth):
            for patched in way:
                yield from self._each(stage, identity, goal, rest, patched, depth)


def is_wanted(probe: Probe, inputs: Inputs, wanted: Any) -> bool:
    """An object that is no longer rendered has not lost a field. Raises `Unavailable`."""
    manifest = probe.manifest(inputs)
    value, wanted = probe.field.of(manifest), ABSENT if wanted is None else wanted
    is_equal = same(value, wanted) or same_quantity(probe.field.path, value, wanted)
    return manifest is not None and is_equal


def _is_version(line: Line) -> bool:
    return line.file.name == "Chart.yaml"


def _distinct(proposals: Iterable[Proposal]) -> Iterator[Proposal]:
    seen = []
    for proposal in proposals:
        if proposal and proposal not in seen:
            seen.append(proposal)
            yield proposal
