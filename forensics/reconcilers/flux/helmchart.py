"""The HelmChart that a HelmRelease applies from `spec.chart`, at the start of every run.

It has the release's labels but is no part of the release, so drift detection has no say in it.
"""

from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube.conditions import condition
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path, format_path, get, overlap, within_any
from forensics.kube.values import ABSENT, mapping, same
from forensics.reconcilers import declared
from forensics.reconcilers.base import Activity, Edit, Remedy, Stance
from forensics.reconcilers.flux.kinds import HELM_RELEASE, SOURCE_GROUP
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.flux_labels import label_paths
from forensics.results.causes import Declaration
from forensics.results.document import FieldValue
from forensics.results.governance import Verdict

_KIND = GroupKind(SOURCE_GROUP, "HelmChart")
_TEMPLATE = ("spec", "chart")
_INTERVAL = ("spec", "interval")
_DEFAULTS: dict[Path, str] = {
    ("spec", "version"): "*",
    ("spec", "reconcileStrategy"): "ChartVersion",
}
_COPIED = (
    *(_INTERVAL, *_DEFAULTS),
    *(("spec", key) for key in ("chart", "valuesFiles", "ignoreMissingValuesFiles")),
    *(("spec", "sourceRef", key) for key in ("kind", "name")),
    *(("spec", "verify", key) for key in ("provider", "secretRef")),
    *(("metadata", key) for key in ("labels", "annotations")),
)
_MARKS = label_paths(HELM_RELEASE)


def is_made_for(release: FluxObject, child: Observation) -> bool:
    own, name = release.identity, child.identity.name
    named = child.identity.group_kind == _KIND and name == f"{own.namespace}-{own.name}"
    return named and bool(mapping(release.object, *_TEMPLATE))


def activity(release: FluxObject) -> Activity:
    what = "the fields that come from spec.chart"
    if wait := _wait(release):
        return Activity(False, wait[0], f"{what}, {wait[1]}")
    return Activity(True, "applies it at every run", f"{what}, {release.interval}")


def stance(release: FluxObject, edit: Edit) -> Stance:
    template, wanted = f"spec.chart of {release.identity}", _wanted(release, edit.path)
    if wanted is ABSENT:
        return Stance(Verdict.HOLDS, f"{template} does not declare this field")
    held = declared.sent_by(edit.target, edit.path, (release.manager,))
    if same(wanted, edit.value) or (held and not edit.changes):
        return Stance(Verdict.HOLDS, f"{template} declares that value")
    reason = f"{template} declares this field"
    if wait := _wait(release):
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but it is {wait[0]}", wait[1])
    return Stance(Verdict.REVERTED, f"{reason}, and every run applies it", release.interval)


def on_deletion(release: FluxObject) -> Stance:
    reason = f"{release.identity} makes it from spec.chart"
    if wait := _wait(release):
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but it is {wait[0]}", wait[1])
    return Stance(Verdict.REVERTED, reason, release.interval)


def declaration(release: FluxObject, path: Path) -> Declaration | None:
    if (wanted := _wanted(release, path)) is ABSENT:
        return None
    description = f"spec.chart of {release.identity}"
    return Declaration(source="template", description=description, value=FieldValue.of(wanted))


def lasting(release: FluxObject, edit: Edit) -> Remedy | None:
    if not within_any(edit.path, _COPIED) or edit.path in _MARKS:
        return None
    if edit.value is ABSENT and edit.path in (_INTERVAL, *_DEFAULTS):
        return None
    change = Edit(release.observation, (*_TEMPLATE, *edit.path), edit.value)
    field = f"{format_path(change.path)} of {release.identity}"
    effects = ["If that yields another chart, the release is upgraded."]
    effects += [f"It arrives only once {release.identity} is resumed."] * release.suspended
    return Remedy(
        f"Remove {field}" if edit.value is ABSENT else f"Set {field} to {edit.shown_value}",
        (change,),
        tuple(effects),
        (release.identity, edit.target.identity),
        delivers=True,
    )


def _wanted(release: FluxObject, path: Path) -> Any:
    """What it sends for a field, or ABSENT."""
    if path in _MARKS:
        return getattr(release.identity, _MARKS[path])
    if not any(overlap(path, copied) for copied in _COPIED):
        return ABSENT
    value = get(release.object, (*_TEMPLATE, *path))
    if value is not ABSENT and value is not False:
        return value
    return get(release.object, path) if path == _INTERVAL else _DEFAULTS.get(path, ABSENT)


def _wait(release: FluxObject) -> tuple[str, str] | None:
    """Why no run is due, and when the next one is."""
    if release.suspended:
        return "suspended", "once it is resumed"
    if condition(release.object, "Stalled").true:
        return "stalled", "at its next run, which a new revision of the chart starts at once"
    return None
