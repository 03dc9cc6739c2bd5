"""What moved a field between two syncs: a checkout's commits, or an object's setting."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from forensics.analysis.origins.questions import Question, Trace, probes, renders_live
from forensics.analysis.origins.rendering import Probe
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, Step, get, put
from forensics.kube.values import same
from forensics.recipes.inputs import Inputs, Tree
from forensics.recipes.recipe import Recipe, inputs_of
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Link, Renders
from forensics.reconcilers.estate import Estate

_MOST_SYNCS = 10


class NewCommits(NamedTuple):
    source: int
    #: The commit that was synced before.
    since: str


class NewSetting(NamedTuple):
    before: Observation
    after: Observation
    path: Path


def previous(view: Estate, link: Link, asked: Question, now: Trace) -> tuple[Probe, Inputs] | None:
    """The rendering that gave the value before, if that came from the source as well."""
    if now.probe.field.opaque:
        return None
    if not (before := asked.before) or before.resource_version == asked.version.resource_version:
        return None if asked.revisions else _remembered(view, link, now)
    view = view.at(before.moment, nearest=True)
    then = Question(before, asked.path, depth=asked.depth)
    for earlier in (x for x in view.governors(before) if x.parent == link.parent):
        for probe, inputs in probes(now.probe.workshop, view, earlier, then):
            if renders_live(view, probe, inputs, then):
                unmoved = probe.field.same(probe.value(inputs), now.probe.value(now.inputs))
                return None if unmoved else (probe, inputs)
    return None


def _remembered(view: Estate, link: Link, now: Trace) -> tuple[Probe, Inputs] | None:
    """With no earlier version in the evidence: the last sync with other settings and value."""
    assert isinstance(link.reconciler, Renders)
    value, later = now.probe.value(now.inputs), now.inputs.objects
    for recipe in islice(link.reconciler.past_recipes(view, link), _MOST_SYNCS):
        probe, inputs = replace(now.probe, recipe=recipe), inputs_of(recipe, now.probe.workshop)
        if inputs.objects != later:
            with suppress(Unavailable):
                if not probe.field.same(probe.value(inputs), value):
                    return probe, inputs
        later = inputs.objects
    return None


def cause(old: Recipe, old_inputs: Inputs, now: Trace) -> NewCommits | NewSetting | None:
    """The first thing that moves the field when it alone is put back."""
    probe, inputs = now.probe, now.inputs
    value = probe.value(inputs)

    def moves(changed: Inputs) -> bool:
        with suppress(Unavailable, IndexError, ValueError):
            return not probe.field.same(probe.value(changed), value)
        return True

    trees = {url: tree for (url, _), tree in zip(old.checkouts, old_inputs.trees, strict=True)}
    for source, (url, _) in enumerate(probe.recipe.checkouts):
        tree = trees.get(url)
        if isinstance(tree, Tree) and moves(inputs.with_tree(source, tree._replace(renames=()))):
            return NewCommits(source, tree.commit)
    earlier = {given.version.identity: given for given in old.objects}
    for given in probe.recipe.objects:
        if was := earlier.get(identity := given.version.identity):
            for path in _differences(was.object, given.object, ()):
                undone = put(given.object, path, get(was.object, path))
                objects = {**inputs.objects, identity: undone}
                if moves(replace(inputs, objects=objects)):
                    return NewSetting(was.version, given.version, path)
    return None


def _differences(old: Any, new: Any, path: Path) -> Iterator[Path]:
    """Unlike a diff of two versions, it looks into a list that kept its length."""
    steps: Iterable[Step] = ()
    if isinstance(old, dict) and isinstance(new, dict):
        steps = old | new
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        steps = range(len(old))
    elif not same(old, new):
        yield path
    for step in steps:
        yield from _differences(get(old, (step,)), get(new, (step,)), (*path, step))
