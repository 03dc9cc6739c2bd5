"""An object and its changes, as a decision record has them."""

from typing import Any

from forensics.checks.compare import managers
from forensics.checks.manifests import digest
from forensics.evidence.observations import Observation
from forensics.kube.diff import Change, without_stamps
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.well_known import REVISION
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.review import FieldChange


def state_digest(live: Observation) -> str:
    """Saved records hold this, so what it covers is part of their format."""
    obj = without_stamps(live.object, status=False)
    noted = (LAST_APPLIED, REVISION)
    annotations = {key: text for key, text in live.annotations.items() if key not in noted}
    return digest(put(obj, ("metadata", "annotations"), annotations))


def described(
    identity: Identity, live: Observation | None, note: str | None = None
) -> dict[str, Any]:
    """The fields that every item has."""
    return dict(ObjectRef.of(live or identity)) | {
        "resource_version": live.resource_version or None if live else None,
        "state_digest": state_digest(live) if live else None,
        "note": note,
    }


def field_change(live: Observation, change: Change) -> FieldChange:
    return FieldChange(
        field=format_path(change.path),
        live=FieldValue.of(change.old),
        desired=FieldValue.of(change.new),
        managers=managers(live.object, change.path),
    )
