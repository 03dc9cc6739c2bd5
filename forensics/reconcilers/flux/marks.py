"""The labels and annotations by which an object opts out of Flux. Either kind counts."""

from collections.abc import Iterator
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import Path, within
from forensics.kube.values import Object, string
from forensics.reconcilers import declared, managers
from forensics.reconcilers.flux.kinds import HELM_RELEASE, KUSTOMIZATION, MANAGERS

RECONCILE = f"{KUSTOMIZATION.group}/reconcile"
_SSA = f"{KUSTOMIZATION.group}/ssa"


class Mark(NamedTuple):
    section: str
    key: str
    value: str

    @property
    def path(self) -> Path:
        return "metadata", self.section, self.key

    def __str__(self) -> str:
        verb = "labelled" if self.section == "labels" else "annotated"
        return f"{verb} {self.key}: {self.value}"


def skipping(obj: Object) -> list[Mark]:
    """These work on the live object, whoever put them there."""
    return [*_marks(obj, RECONCILE, "disabled"), *_marks(obj, _SSA, "ignore")]


def unprunable(obj: Object) -> bool:
    return bool(skipping(obj)) or any(_marks(obj, f"{KUSTOMIZATION.group}/prune", "disabled"))


def merging(obj: Object) -> bool:
    return any(_marks(obj, _SSA, "merge"))


def creating_only(child: Observation) -> Iterator[tuple[Mark, bool | None]]:
    """Each with whether it comes from the source, which is the only place that it is read from."""
    for mark in _marks(child.object, _SSA, "ifnotpresent"):
        known = declared.sent_by(child, mark.path, (MANAGERS[KUSTOMIZATION],))
        yield mark, bool(known) if child.has_managed_fields else None


def counts_only_in_source(obj: Object, path: Path) -> bool:
    return any(within(mark.path, path) for mark in _marks(obj, _SSA, "ifnotpresent"))


def drifting(obj: Object) -> list[Mark]:
    """Like those of `skipping`, these need not come from the chart."""
    return list(_marks(obj, f"{HELM_RELEASE.group}/driftDetection", "disabled"))


def is_by_hand(child: Observation, mark: Mark) -> bool:
    held = managed.holders_in(child.object, mark.path)
    return bool(held) and all(managers.is_editor(entry.manager) for entry in held)


def _marks(obj: Object, key: str, wanted: str) -> Iterator[Mark]:
    for section in ("annotations", "labels"):
        if (value := string(obj, "metadata", section, key)).lower() == wanted:
            yield Mark(section, key, value)
