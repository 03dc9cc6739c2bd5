"""What an ApplicationSet writes over a child that it still generates."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.kube.diff import Change, diff
from forensics.kube.paths import get, overlap
from forensics.kube.values import Object, mapping
from forensics.reconcilers.argocd import overwriting
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.policy import bare
from forensics.reconcilers.argocd.reader import AUTOMATED
from forensics.reconcilers.base import Edit


def target(app: Object) -> object:
    """What it deploys, and where."""
    spec = bare(mapping(app, "spec"))
    return [spec.get(key) for key in ("destination", "source", "sources")]


def overwritten(now: Generation, app: Observation, wanted: Object) -> Iterator[Change]:
    def authored(obj: Object) -> Object:
        own = bare(mapping(obj, "metadata"))
        kept = {key: own[key] for key in ("labels", "annotations", "finalizers") if key in own}
        return {"metadata": kept, "spec": bare(mapping(obj, "spec"))}

    for change in diff(authored(app.object), authored(wanted)):
        edit = Edit(app, change.path, change.new)
        held_off = overlap(change.path, AUTOMATED) and now.rolls(app)
        if change.cosmetic or held_off or overwriting.equivalent(edit, change.old):
            continue
        # An ignore rule may name only a part of a block that comes or goes whole.
        whole = change.path == AUTOMATED[:2] and {*mapping(change.old), *mapping(change.new)} == {
            "automated"
        }
        if whole:
            edit = Edit(app, AUTOMATED, get(change.new, ("automated",)))
        if not overwriting.leaves_alone(now, edit):
            yield change
