"""Why a patch that renders the wanted value may still not make the edit hold."""

import shlex
from collections.abc import Iterator

from forensics.analysis.chains import TALLEST_CHAIN
from forensics.analysis.patches import effects
from forensics.analysis.patches.branches import Branch, Patched
from forensics.analysis.patches.stages import Stage, Stages
from forensics.analysis.plans.predict import forecast
from forensics.analysis.plans.why import refusals
from forensics.kube.diff import diff
from forensics.reconcilers.base import Edit, Link, Renders
from forensics.reconcilers.estate import Estate
from forensics.results.causes import short_revision
from forensics.results.governance import Verdict


def at_the_object(view: Estate, stage: Stage, edit: Edit) -> Iterator[str]:
    parent = stage.parent.identity
    yield from refusals(edit)
    outlook = forecast(view, edit)
    for stance in outlook.stances:
        own = stance.link is not None and stance.link.parent == parent
        if not own and stance.verdict is not Verdict.HOLDS:
            fate = "may not" if stance.verdict is Verdict.UNKNOWN else "does not"
            yield f"The patch alone {fate} make it hold: {stance.reason}."
    yield from (f"Not everything was seen: {why}." for why in (outlook.gap, outlook.unread) if why)


def on_the_way(
    stages: Stages, link: Link, stage: Stage, edit: Edit, patched: Patched, depth: int = 0
) -> Iterator[str]:
    """Of the object's own reconciler, and of each above it that the patch goes through."""
    assert isinstance(link.reconciler, Renders)
    for clause in link.reconciler.obstacles(stages.view, link, edit):
        yield f"{link.parent} does not apply the patch by itself: {clause}."
    old, new = stages.inputs(stage, None), stages.inputs(stage, patched)
    if effects.reads(stages, stage, new):
        yield from stage.upcoming.recipe.doubts
        yield from _of_the_branch(patched.branch, stage)
        if stage.upcoming.packaged:
            yield f"{stage.upcoming.packaged} Raise it along with this patch."
    for version in (given.version for given in stage.upcoming.recipe.objects):
        if depth < TALLEST_CHAIN and (made := stages.maker(version)):
            for change in diff(old.objects[version.identity], new.objects[version.identity]):
                above = Edit(version, change.path, change.new)
                yield from on_the_way(stages, *made, above, patched, depth + 1)


def _of_the_branch(branch: Branch, stage: Stage) -> Iterator[str]:
    parent, name = stage.parent.identity, branch.name
    if branch.pinned:
        yield f"{parent} is pinned to {short_revision(name)}, so point it at the new commit too."
    elif not branch.known:
        command = f"git -C {shlex.quote(branch.tip.clone.folder)} fetch --all"
        yield (
            f"{parent} follows {name}, which is no branch of the clone, so the patch is against "
            f"the revision that was synced. If it is a branch, run `{command}`."
        )
