"""What reconcilers render from the tips of their branches, with a patch and without."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from forensics.analysis.chains import TALLEST_CHAIN
from forensics.analysis.origins.rendering import Field, Probe
from forensics.analysis.patches.branches import Branch, Branches, Patched, Sought
from forensics.evidence.observations import Observation
from forensics.kube.diff import apply, diff
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.values import Object
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.recipe import Checkout, Given, Upcoming, Workshop
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Link, Renders
from forensics.reconcilers.estate import Estate


@dataclass(eq=False)
class Stage:
    """One reconciler's next rendering."""

    parent: Observation
    upcoming: Upcoming
    #: One for each checkout.
    branches: list[Sought]
    #: As it last synced.
    synced: Inputs

    def sources_on(self, branch: Branch) -> list[int]:
        checkouts, names = self.upcoming.recipe.checkouts, self.upcoming.targets
        return [
            n
            for n, own in enumerate(self.branches)
            if (
                branch.may_be(checkouts[n].url, names[n])
                if isinstance(own, str)
                else own.is_same(branch)
            )
        ]

    def inputs(self, patched: Patched | None) -> Inputs:
        """Its cluster objects are as they are now."""
        trees = tuple(own if isinstance(own, str) else own.tip for own in self.branches)
        inputs = Inputs(trees, self.synced.objects)
        if patched:
            for n in self.sources_on(patched.branch):
                inputs = inputs.with_tree(n, patched.branch.tip)
                inputs = inputs.replacing({File(n, p): t for p, t in patched.files.items()})
        return inputs


@dataclass
class Stages:
    view: Estate
    workshop: Workshop
    _of: dict[Identity, list[Stage]] = field(default_factory=dict)
    _makers: dict[Identity, tuple[Link, Stage] | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._branches = Branches(self.workshop, self._revisions)

    def of(self, reconciler: Renders, parent: Observation) -> list[Stage]:
        """The likeliest first. Raises `Unavailable`."""
        if parent.identity not in self._of:
            self._of[parent.identity] = [
                self._stage(parent, own) for own in reconciler.upcoming(self.view, parent)
            ]
        return self._of[parent.identity]

    def making(self, child: Observation, path: Path) -> Iterator[tuple[Link, Stage]]:
        for link in self.view.governors(child, path or None):
            if isinstance(link.reconciler, Renders) and link.observation:
                yield from ((link, stage) for stage in self.of(link.reconciler, link.observation))

    def maker(self, child: Observation) -> tuple[Link, Stage] | None:
        """What renders an object that goes into another rendering."""
        if child.identity not in self._makers:
            self._makers[child.identity] = None
            with suppress(Unavailable):
                self._makers[child.identity] = next(self.making(child, ()), None)
        return self._makers[child.identity]

    def probe(self, stage: Stage, wanted: Field) -> Probe:
        return Probe(self.workshop, stage.upcoming.recipe, wanted)

    def inputs(
        self, stage: Stage, patched: Patched | None, below: tuple[Stage, ...] = ()
    ) -> Inputs:
        """Its cluster objects are as the reconcilers above it will leave them."""
        below = *below, stage
        objects = {
            given.version.identity: self._next(given, patched, below)
            for given in stage.upcoming.recipe.objects
        }
        return replace(stage.inputs(patched), objects=objects)

    def _next(self, given: Given, patched: Patched | None, below: tuple[Stage, ...]) -> Object:
        """An object that cannot be rendered stays as it is."""
        made = self.maker(given.version)
        if made is None or made[1] in below or len(below) > TALLEST_CHAIN:
            return given.object
        stage, version = made[1], given.version
        inputs = self.inputs(stage, patched, below)
        if _state(inputs) == _state(stage.synced):
            return given.object
        probe = self.probe(stage, Field(version.identity, ()))
        try:
            old, new = probe.manifest(stage.synced), probe.manifest(inputs)
        except Unavailable:
            return given.object
        body = apply(version.object, diff(old, new)) if old and new else version.object
        return given._replace(version=replace(version, body=body)).object

    def _stage(self, parent: Observation, upcoming: Upcoming) -> Stage:
        branches = list(map(self._branches.of, upcoming.recipe.checkouts, upcoming.targets))
        trees = tuple(own if isinstance(own, str) else own.synced for own in branches)
        objects = {given.version.identity: given.object for given in upcoming.recipe.objects}
        return Stage(parent, upcoming, branches, Inputs(trees, objects))

    def _revisions(self) -> set[Checkout]:
        sources = (own for _, parent in parents(self.view) for own in self.view.sources(parent))
        return {Checkout(own.url, own.revision) for own in sources if own.url and own.revision}


def parents(view: Estate) -> Iterator[tuple[Renders, Observation]]:
    for reconciler in view.registry.having(Renders):
        if kind := reconciler.profile.parent:
            yield from ((reconciler, parent) for parent in view.find(kind.kind))


def _state(inputs: Inputs) -> tuple[Any, ...]:
    return inputs.trees, inputs.objects, inputs.replaced
