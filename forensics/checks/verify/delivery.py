"""How an object is delivered, and what green, pruning and conflicts mean on that path."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import Path
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import Object, mapping
from forensics.reconcilers.base import Delivers, DeliveryPath, Link
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.receipts import Delivery

_CONFIG_HUB = "confighub.com/"
_UNSEEN = DeliveryPath("unknown", "unknown, since the objects could not be read")
_FILES = DeliveryPath(
    "files",
    "files alone, with no mark of any tool",
    "Only that the files rendered. Nothing watches the cluster for them.",
    "Nothing removes an object that is left out of the files.",
    "Nowhere: a live edit stays until someone compares.",
)
_KUBECTL = DeliveryPath(
    "kubectl",
    "kubectl apply",
    "The API server accepted the objects at that moment. Nothing checks them afterwards.",
    "Omitted objects stay, unless apply is run with --prune.",
    "A client-side apply overwrites edits silently; --server-side fails with a field conflict.",
)


def stamps(view: Estate, live: Observation) -> dict[Path, str]:
    """The fields that the delivering tool sets over whatever the manifest says."""
    found: dict[Path, str] = {}
    for tool, link in _tools(view, live):
        found |= tool.stamps(view, link, live)
    return found


def delivery_of(
    view: Estate, manifest: Object, live: Observation | None, *, unseen: bool
) -> Delivery:
    path, by = _path(view, live) if live else (_UNSEEN if unseen else _FILES, None)
    config_hub = any(
        key.startswith(_CONFIG_HUB)
        for obj in (manifest, live.object if live else {})
        for marks in ("labels", "annotations")
        for key in mapping(obj, "metadata", marks)
    )
    caveat = " ConfigHub's marks name the unit of origin, not that its latest revision is live."
    return Delivery(
        path=path.name,
        by=by,
        config_hub=config_hub,
        description=path.description + ", under ConfigHub's marks" * config_hub,
        green_means=path.green + caveat * config_hub,
        pruning=path.pruning,
        conflicts=path.conflicts,
    )


def _path(view: Estate, live: Observation) -> tuple[DeliveryPath, ObjectRef | None]:
    for tool, link in _tools(view, live):
        path = tool.delivery_path(view, link)
        by = ObjectRef.of(link.parent, link.uid) if link.is_object else None
        return path._replace(description=f"{path.description} {link.parent.name}"), by
    writers = {(entry.manager, entry.operation) for entry in managed.entries(live.object)}
    applied = LAST_APPLIED in live.annotations or ("kubectl", "Apply") in writers
    return _KUBECTL if applied else _FILES, None


def _tools(view: Estate, live: Observation) -> Iterator[tuple[Delivers, Link]]:
    return ((k.reconciler, k) for k in view.governors(live) if isinstance(k.reconciler, Delivers))
