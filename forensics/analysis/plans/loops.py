"""The plans that end a sync loop. Each live edit is tried on a copy of the objects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from forensics.analysis.plans import planner
from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.plan import Plan
from forensics.kube.paths import Key, Path, format_path
from forensics.kube.values import ABSENT, dig
from forensics.reconcilers.base import Edit, Fixable, Link, Reapplies, Remedy
from forensics.reconcilers.estate import Estate
from forensics.results.fixes import FixKind
from forensics.results.sync_loops import LoopCause

_TTL = ("spec", "ttlSecondsAfterFinished")
_NO_RELEASES = (
    "This stops releases: a new image in the source never arrives, and nothing shows that. "
    "Prefer another fix here."
)


def for_loop(view: Estate, link: Link, edits: Sequence[Edit], cause: LoopCause) -> list[Plan]:
    """`edits` are the ways in which one object keeps differing; that of the path () is its end."""
    loop = link.reconciler
    assert isinstance(loop, Reapplies)
    left = [edit for edit in edits if not loop.stops(view, link, edit, cause)]
    found: list[Plan] = []
    for choice in range(len(list(loop.loop_breakers(view, link, left[0], cause))) if left else 0):
        if remedy := _breaker(view, link, left, cause, choice):
            found += filter(None, [planner.applied(view, link, remedy)])
            # To stop a reconciler for the sake of one object is nothing to make permanent.
            if left[0].path and not _stops_releases(remedy):
                lasting = _without_requests(view, remedy)
                found += filter(None, [planner.at_the_top(view, link, lasting, left[0])])
    return [*found, *_in_the_source(view, link, edits, cause)]


def _breaker(
    view: Estate, link: Link, edits: Sequence[Edit], cause: LoopCause, choice: int
) -> Remedy | None:
    """One of the reconciler's ways, for every field at once, if the loop then stops."""
    loop, parts = link.reconciler, []
    assert isinstance(loop, Reapplies)
    trial, now = Overlay(view), link
    for edit in edits:
        if loop.stops(trial, now, edit, cause):
            continue
        parts += list(loop.loop_breakers(trial, now, edit, cause))[choice : choice + 1]
        for step in parts[-1].edits if parts else ():
            trial = trial.after(step)
        now = replace(link, observation=trial.get(link.parent).last_seen)
        if not loop.stops(trial, now, edit, cause):
            return None
    # A later edit of a list has the items of the earlier ones too.
    steps = {step.path: step for part in parts for step in part.edits}.values()
    first, *others = (part.summary for part in parts)
    effects = dict.fromkeys(effect for part in parts for effect in part.side_effects)
    images = (edit for edit in edits if _is_an_image(edit.path))
    ignored = any(loop.stops(trial, now, edit, LoopCause.UNKNOWN) for edit in images)
    return replace(
        parts[0],
        summary=", and ".join([first, *(other[0].lower() + other[1:] for other in others)]),
        edits=tuple(replace(step, target=link.observation or step.target) for step in steps),
        side_effects=(*[_NO_RELEASES] * ignored, *effects),
        delivers=True,
    )


def _without_requests(view: Estate, remedy: Remedy) -> Remedy:
    """A request, as for a refresh, is taken off once it is met, and so belongs in no source."""
    is_bookkeeping = view.registry.is_bookkeeping
    kept = (e for e in remedy.edits if not is_bookkeeping(e.target.identity.group_kind, e.path))
    return replace(remedy, edits=tuple(kept))


def _is_an_image(path: Path) -> bool:
    last = path[-1] if path else ""
    return last in ("image", "containers") or (isinstance(last, Key) and path[-2] == "containers")


def _stops_releases(remedy: Remedy) -> bool:
    return _NO_RELEASES in remedy.side_effects


def _in_the_source(
    view: Estate, link: Link, edits: Sequence[Edit], cause: LoopCause
) -> Iterator[Plan]:
    """No value is advised: each one that the evidence has was made up by a program."""
    loop, target = link.reconciler, edits[0].target
    assert isinstance(loop, Reapplies)
    if cause is LoopCause.ANOTHER_WRITER and isinstance(loop, Fixable):
        if not edits[0].path and dig(target.object, *_TTL) is not None:
            removal = loop.lasting(view, link, Edit(target, _TTL, ABSENT))
            effect = "The Job runs once more, and then stays, so that nothing has to create it."
            remedies = [removal and replace(removal, side_effects=(effect, *removal.side_effects))]
        else:
            remedies = [loop.release_field(view, link, edit) for edit in edits]
        for remedy in filter(None, remedies):
            yield Plan(FixKind.LASTING, Overlay(view), (remedy,))
        return
    place = view.origin(link)
    fields = " and ".join(format_path(edit.path) for edit in edits)
    what = f"{fields} of {target.identity}"
    effects: tuple[str, ...]
    if cause is LoopCause.UNSTABLE_RENDER:
        summary = (
            f"In {place}, make {what} render the same each time: pass the value in, or refer to "
            "a Secret that the source does not generate"
        )
        effects = ("The value changes once more, unless you pass in the one that is in use.",)
    else:
        summary = (
            f"Exempt {target.identity} from the rewriting, or in {place}, write {fields} in a "
            "form that admission leaves alone"
        )
        effects = ("Ask the owner of the webhook or policy first: it may be there for a reason.",)
    effects += loop.loop_advice(edits[0].path, cause)
    yield Plan(FixKind.LASTING, Overlay(view), (Remedy(summary, (), effects, (target.identity,)),))
