"""What a patch changes in each reconciler's rendering."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from forensics.analysis.origins.rendering import manifests, stem
from forensics.analysis.patches.branches import Patched
from forensics.analysis.patches.stages import Stage, Stages, parents
from forensics.evidence.observations import Observation
from forensics.kube.diff import Change, diff
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.values import ABSENT, Object, string
from forensics.recipes.inputs import Inputs
from forensics.recipes.recipe import Build, Computed, Helm, Kustomize
from forensics.recipes.repository import Elsewhere, Unavailable
from forensics.reconcilers.base import Renders
from forensics.reconcilers.estate import Estate


class Moved(NamedTuple):
    """One field, or with the path () a whole object."""

    #: As it was rendered, or for a new one as it will be.
    object: Object
    change: Change


@dataclass
class Effect:
    parent: Observation
    moved: list[Moved] = field(default_factory=list)
    #: Everything that it renders without the patch.
    rendered: list[Object] = field(default_factory=list)
    #: Why it could not be rendered.
    unknown: str = ""
    #: It renders now, but not with the patch.
    broken: bool = False


def unlisted(view: Estate) -> Iterator[str]:
    """Why there may be more of them."""
    for kind in filter(None, (own.profile.parent for own in view.registry.having(Renders))):
        if blind := view.find(kind.kind).presence.blindness(kind.kind.kind):
            yield blind


def everywhere(stages: Stages, patched: Patched) -> list[Effect]:
    """One for each reconciler, which is empty if the patch does not reach it."""
    found = []
    for reconciler, parent in parents(stages.view):
        try:
            found += [on(stages, stage, patched) for stage in stages.of(reconciler, parent)[:1]]
        except Unavailable as error:
            sources = stages.view.sources(parent)
            if any(patched.branch.may_be(s.url or "", s.target or "HEAD") for s in sources):
                found.append(Effect(parent, unknown=str(error)))
    return found


def on(stages: Stages, stage: Stage, patched: Patched) -> Effect:
    """Each source by itself, so that one that does not render hides no other."""
    effect, unpatched = Effect(stage.parent), patched._replace(files={})
    old, new = stages.inputs(stage, unpatched), stages.inputs(stage, patched)
    for plan in stage.upcoming.recipe.plans:
        recipe, before = replace(stage.upcoming.recipe, plans=(plan,)), None
        try:
            if old.objects == new.objects and not _reads(stages, plan, new):
                continue
            before = manifests(stages.workshop, recipe, old)
            effect.rendered += before
            moved = list(_moved(before, manifests(stages.workshop, recipe, new)))
            again = replace(recipe, plans=(partial(_again, plan),))
            twice = manifests(stages.workshop, again, old) if moved else before
        except Unavailable as error:
            effect.unknown, effect.broken = str(error), effect.broken or before is not None
            continue
        effect.moved += _without(moved, random=list(_moved(before, twice)))
    return effect


def _without(moved: list[Moved], *, random: list[Moved]) -> Iterator[Moved]:
    """An object with a random name, such as a test's Pod, is new in every rendering."""

    def mark(each: Moved) -> object:
        key, change = _key(each.object), each.change
        return key[:2] if not change.path and change.old is ABSENT else (key, change.path)

    spare = Counter(map(mark, random))
    for each in moved:
        spare[mark(each)] -= 1
        if spare[mark(each)] < 0:
            yield each


def identity_of(obj: Object, parent: Observation) -> Identity:
    kind, namespace, _ = _key(obj)
    return Identity(parent.identity.cluster, *kind, namespace, string(obj, "metadata", "name"))


def reads(stages: Stages, stage: Stage, inputs: Inputs) -> bool:
    """Whether it is seen to read a patched file."""
    for plan in stage.upcoming.recipe.plans:
        with suppress(Unavailable):
            if _reads(stages, plan, inputs):
                return True
    return False


def _reads(stages: Stages, plan: Callable[[Inputs], Build], inputs: Inputs) -> bool:
    """No chart or overlay is rendered for this. Raises `Unavailable`."""
    if not inputs.replaced:
        return False
    inputs = inputs.replacing({})
    with suppress(Elsewhere):
        if isinstance(tool := plan(inputs).tool, Kustomize | Helm):
            stages.workshop.gather(tool, inputs)
        elif isinstance(tool, Computed):
            tool.objects(stages.workshop)
    return not inputs.read_files.keys().isdisjoint(inputs.replaced)


def _again(plan: Callable[[Inputs], Build], inputs: Inputs) -> Build:
    """The same chart, run anew, to show which of its values are random."""
    build = plan(inputs)
    if isinstance(tool := build.tool, Helm):
        return replace(build, tool=replace(tool, values=[*tool.values, "{}"]))
    return build


def _key(obj: Object) -> tuple[GroupKind, str, str]:
    name = stem(string(obj, "metadata", "name"))
    return GroupKind.of(obj), string(obj, "metadata", "namespace"), name


def _moved(before: list[Object], after: list[Object]) -> Iterator[Moved]:
    old, new = ({_key(obj): obj for obj in side} for side in (before, after))
    for key, obj in (new | old).items():
        if key in old and key in new:
            yield from (Moved(obj, c) for c in diff(obj, new[key]) if not c.cosmetic)
        else:
            yield Moved(obj, Change((), old.get(key, ABSENT), new.get(key, ABSENT)))
