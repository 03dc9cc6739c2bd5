"""How an object is delivered, and what green, pruning and conflicts mean on that path."""

from collections.abc import Iterator, Sequence

from forensics.checks.manifests import Manifest
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.identity import Identity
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


def deliveries(view: Estate, manifests: Sequence[Manifest]) -> list[Delivery]:
    """An object that does not exist has no path of its own, so it counts only if none does."""
    pairs = [(m, view.get(m.identity)) for m in manifests if not m.generated_name]
    found: dict[tuple[str, Identity | None, bool], Delivery] = {}
    for manifest, seen in [pair for pair in pairs if pair[1].observation] or pairs:
        live = seen.observation
        path, link = _path(view, live) if live else (_UNSEEN if seen.blind else _FILES, None)
        config_hub = _has_config_hub_marks(manifest.object, live.object if live else {})
        key = path.name, link.parent if link else None, config_hub
        if key not in found:
            found[key] = _delivery(path, link, config_hub=config_hub)
        found[key].objects.append(ObjectRef.of(live or manifest.identity))
    return list(found.values())


def _path(view: Estate, live: Observation) -> tuple[DeliveryPath, Link | None]:
    for tool, link in _tools(view, live):
        return tool.delivery_path(view, link), link
    writers = {(entry.manager, entry.operation) for entry in managed.entries(live.object)}
    applied = LAST_APPLIED in live.annotations or ("kubectl", "Apply") in writers
    return _KUBECTL if applied else _FILES, None


def _has_config_hub_marks(*objects: Object) -> bool:
    marks = (
        mapping(obj, "metadata", part) for obj in objects for part in ("labels", "annotations")
    )
    return any(key.startswith(_CONFIG_HUB) for keys in marks for key in keys)


def _delivery(path: DeliveryPath, link: Link | None, *, config_hub: bool) -> Delivery:
    description = f"{path.description} {link.parent.name}" if link else path.description
    caveat = " ConfigHub's marks name the unit of origin, not that its latest revision is live."
    return Delivery(
        path=path.name,
        by=ObjectRef.of(link.parent, link.uid) if link and link.is_object else None,
        config_hub=config_hub,
        description=description + ", under ConfigHub's marks" * config_hub,
        green_means=path.green + caveat * config_hub,
        pruning=path.pruning,
        conflicts=path.conflicts,
    )


def _tools(view: Estate, live: Observation) -> Iterator[tuple[Delivers, Link]]:
    return ((k.reconciler, k) for k in view.governors(live) if isinstance(k.reconciler, Delivers))
