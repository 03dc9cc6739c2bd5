"""How an object is delivered, and what green, pruning and conflicts mean on that path."""

from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import Path
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import Object, dig, mapping, string
from forensics.reconcilers.argocd import hooks, policy, tracking
from forensics.reconcilers.argocd.kinds import APPLICATION, INSTANCE_LABEL
from forensics.reconcilers.base import Link, Relation
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.flux.kinds import HELM_RELEASE, KUSTOMIZATION
from forensics.reconcilers.helm import RELEASE
from forensics.results.document import ObjectRef
from forensics.results.receipts import Delivery

_CONFIG_HUB = "confighub.com/"


class _Path(NamedTuple):
    name: str
    description: str
    green: str
    pruning: str
    conflicts: str


_FILES = _Path(
    "files",
    "files alone, with no mark of any tool",
    "Only that the files rendered. Nothing watches the cluster for them.",
    "Nothing removes an object that is left out of the files.",
    "Nowhere: a live edit stays until someone compares.",
)
_UNSEEN = _Path(
    "unknown",
    "unknown, since the objects could not be read",
    *["Unknown."] * 3,
)
_KUBECTL = _Path(
    "kubectl",
    "kubectl apply",
    "The API server accepted the objects at that moment. Nothing checks them afterwards.",
    "Omitted objects stay, unless apply is run with --prune.",
    "A client-side apply overwrites edits silently; --server-side fails with a field conflict.",
)
_HELM = _Path(
    "helm",
    "Helm release",
    "`deployed` means that Helm's requests succeeded; readiness was awaited only with --wait.",
    "The next upgrade deletes omitted objects, but for CRDs from crds/, hooks and those with "
    "helm.sh/resource-policy: keep.",
    "Only at the next upgrade, which overwrites edits or, server-side, fails with a conflict.",
)


def is_hook(obj: Object) -> bool:
    return hooks.is_hook(obj)


def is_release_record(obj: Object) -> bool:
    return string(obj, "metadata", "labels", "owner") == "helm"


def stamps(view: Estate, live: Observation) -> dict[Path, str]:
    """The fields that the delivering tool sets over whatever the manifest says."""
    found: dict[Path, str] = {}
    for link in view.governors(live):
        app, kind = link.observation, link.parent.group_kind
        if kind == APPLICATION and app:
            if live.labels.get(INSTANCE_LABEL) == tracking.instance_name(app):
                found["metadata", "labels", INSTANCE_LABEL] = "Argo CD's tracking label replaces it"
        elif kind in (RELEASE, HELM_RELEASE):
            label = "app.kubernetes.io/managed-by"
            if live.labels.get(label) == "Helm":
                found["metadata", "labels", label] = "Helm's own label replaces it"
    return found


def delivery_of(
    view: Estate, manifest: Object, live: Observation | None, *, unseen: bool
) -> Delivery:
    path, by = _UNSEEN if unseen else _FILES, None
    if live:
        relations = (Relation.TRACKING, Relation.CLAIM, Relation.FLUX, Relation.HELM)
        link = next((k for k in view.governors(live) if k.relation in relations), None)
        if link:
            path = _of_link(link)
            path = path._replace(description=f"{path.description} {link.parent.name}")
            by = ObjectRef.of(link.parent, link.uid) if link.is_object else None
        elif LAST_APPLIED in live.annotations or any(
            (entry.manager, entry.operation) == ("kubectl", "Apply")
            for entry in managed.entries(live.object)
        ):
            path = _KUBECTL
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


def _of_link(link: Link) -> _Path:
    kind, parent = link.parent.group_kind, link.observation.object if link.observation else None
    unread = f"Unknown: {link.parent} is {link.presence.value}."
    if kind == APPLICATION:
        prunes = policy.is_automated(parent or {}) and dig(parent, *policy.AUTOMATED, "prune")
        pruning = "by its automated syncs" if prunes else "only by a sync that asks for pruning"
        return _Path(
            "argocd",
            "Argo CD Application",
            "Synced means that the fields it compares match the source. Health is a separate axis.",
            f"Omitted objects are deleted {pruning}, unless Prune=false." if parent else unread,
            "As OutOfSync and in `argocd app diff`; a second Application shows as a "
            "SharedResourceWarning. A sync overwrites other managers without an error.",
        )
    if kind == KUSTOMIZATION:
        checked = dig(parent, "spec", "wait") or dig(parent, "spec", "healthChecks")
        health = "and its health checks passed" if checked else "and says nothing about health"
        pruning = (
            "are deleted: prune is on" if dig(parent, "spec", "prune") else "stay: prune is off"
        )
        return _Path(
            "flux",
            "Flux Kustomization",
            f"Ready means that the revision was applied, {health}." if parent else unread,
            f"Omitted objects {pruning}." if parent else unread,
            "Only in its Events and log: each interval it forces its fields back.",
        )
    if kind == HELM_RELEASE:
        mode = string(parent, "spec", "driftDetection", "mode")
        watched = f"In its Events, as driftDetection is {mode}."
        return _Path(
            "flux",
            "Flux HelmRelease",
            "Ready means that the last Helm action succeeded, not that it still works.",
            _HELM.pruning,
            (watched if mode in ("enabled", "warn") else _HELM.conflicts) if parent else unread,
        )
    return _HELM
