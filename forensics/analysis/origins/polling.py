"""The commits that a reconciler may have read, if it polls a branch and notes no revision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from forensics.evidence.timing import POLLING
from forensics.kube.times import Time, from_datetime
from forensics.recipes.inputs import Inputs, Tree
from forensics.recipes.recipe import Checkout, Recipe, Sightings, Workshop, inputs_of
from forensics.recipes.repository import Commit, Unavailable

_MOST_COMMITS = 10


def readings(workshop: Workshop, recipe: Recipe, moment: Time) -> Iterator[tuple[Recipe, Inputs]]:
    """The likeliest first. With several branches, only one lags at a time."""
    inputs = inputs_of(recipe, workshop)
    choices = {
        source: _choices(workshop, recipe.checkouts[source], inputs.trees[source], seen, moment)
        for source, seen in recipe.polled.items()
    }
    for source, trees in choices.items():
        recipe, inputs = _at(recipe, inputs, source, trees[0])
    yield recipe, inputs
    for source, trees in choices.items():
        yield from (_at(recipe, inputs, source, tree) for tree in trees[1:])


def _at(recipe: Recipe, inputs: Inputs, source: int, tree: Tree | str) -> tuple[Recipe, Inputs]:
    checkouts = list(recipe.checkouts)
    if isinstance(tree, Tree):
        checkouts[source] = checkouts[source]._replace(revision=tree.commit)
    return replace(recipe, checkouts=tuple(checkouts)), inputs.with_tree(source, tree)


def _choices(
    workshop: Workshop, branch: Checkout, tip: Tree | str, seen: Sightings, moment: Time
) -> Sequence[Tree | str]:
    """A clone that lacks the closest sighting is out of date, and gives only a note."""
    sighted: list[Tree] = []
    for revision in filter(None, (seen.at_once, *seen.around)):
        try:
            sighted.append(workshop.checkout(branch._replace(revision=revision)))
        except Unavailable as error:
            if not sighted:
                return [str(error)]
    if sighted and (commit := sighted[0].clone.resolve(branch.revision)):
        tip = Tree(sighted[0].clone, commit)
    try:
        starts = [*sighted, *(_as_of(tip, moment) if isinstance(tip, Tree) else ())]
        # An Application may lag by many commits, across a value's going and return.
        starts.sort(
            key=lambda tree: -sum(tree != other and tree.follows(other) for other in sighted)
        )
        starts = [*sighted[: bool(seen.at_once)], *starts]
        recent = (islice(_recent(start, moment), _MOST_COMMITS) for start in starts)
        found = [*dict.fromkeys(tree for trees in recent for tree in trees)]
    except Unavailable as error:
        return [str(error)]
    return found or [tip if isinstance(tip, str) else "Its branch has no commit of that time."]


def _as_of(tip: Tree, moment: Time) -> list[Tree]:
    commit = tip.clone.commit(tip.commit)
    while _time(commit) > moment:
        if not commit.parents:
            return []
        commit = tip.clone.commit(commit.parents[0])
    return [tip._replace(commit=commit.id)]


def _recent(tree: Tree, moment: Time) -> Iterator[Tree]:
    """Down to the one that was the tip a poll earlier."""
    yield tree
    commit = tree.clone.commit(tree.commit)
    while commit.parents and _time(commit) > moment - POLLING:
        commit = tree.clone.commit(commit.parents[0])
        yield tree._replace(commit=commit.id)


def _time(commit: Commit) -> Time:
    return from_datetime(commit.committed) if commit.committed else 0
