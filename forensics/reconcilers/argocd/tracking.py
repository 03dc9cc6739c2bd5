"""Which Application an object belongs to. Marks get copied, so each one is checked."""

from collections.abc import Iterator
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Presence, View
from forensics.kube import managed
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.kube.values import Object, mapping, mappings, string
from forensics.reconcilers.argocd import settings
from forensics.reconcilers.argocd.kinds import (
    APPLICATION,
    HOOK,
    INSTALLATION_ID,
    INSTANCE_LABEL,
    SYNC_MANAGERS,
    TRACKING_ID,
)
from forensics.reconcilers.base import Link, Reconciler, Relation

_USUAL_NAMESPACE = "argocd"
_USUAL_LABELS = (INSTANCE_LABEL, "argocd.argoproj.io/instance")


class TrackingId(NamedTuple):
    app: str
    kind: GroupKind
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Observation) -> "TrackingId | None":
        """The object's annotation, unless it is malformed or was copied from another object."""
        parts = string(obj.annotations, TRACKING_ID).split(":", 2)
        if len(parts) != 3 or "/" not in parts[1] or "/" not in parts[2]:
            return None
        group, _, kind = parts[1].partition("/")
        namespace, _, name = parts[2].partition("/")
        own = obj.identity
        if (group, kind, name) != (own.group, own.kind, own.name):
            return None
        # A cluster-scoped object carries its Application's destination namespace.
        return (
            cls(parts[0], own.group_kind, namespace, name)
            if own.namespace in ("", namespace)
            else None
        )


def instance_name(app: Observation) -> str:
    """What an Application's marks call it."""
    namespace, name = app.identity.namespace, app.identity.name
    return name if namespace == settings.control_namespace(app) else f"{namespace}_{name}"


def entry_for(entries: list[Object], identity: Identity) -> Object | None:
    """An object's entry in a resource list. Some lists have no namespaces, and some add one."""
    for entry in entries:
        if (
            entry.get("name") == identity.name
            and entry.get("kind") == identity.kind
            and string(entry, "group") == identity.group
            and (not identity.namespace or string(entry, "namespace") in ("", identity.namespace))
        ):
            return entry
    return None


def listed(app: Observation, identity: Identity) -> Object | None:
    return entry_for(mappings(app.object, "status", "resources"), identity)


def members(view: View, app: Observation) -> Iterator[Identity]:
    cluster = settings.destination_cluster(view, app)
    if cluster is None:
        return
    for entry in mappings(app.object, "status", "resources"):
        parts = (string(entry, key) for key in ("group", "kind", "namespace", "name"))
        yield Identity(cluster, *parts)


def links(reconciler: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    link = _by_annotation(reconciler, view, child) or _by_label(reconciler, view, child)
    if link:
        yield link
    elif TRACKING_ID not in child.annotations and _synced_by_argo(child):
        # CRDs carry no mark, and a custom tracking label is not known before the Application is.
        claims = [*contenders(reconciler, view, child), *_creators(reconciler, view, child)]
        instance = next(
            filter(None, (string(child.labels, key) for key in _USUAL_LABELS[::-1])), ""
        )
        if instance and not claims and not (sought := _named(view, instance)).observations:
            claims += filter(None, [_unseen(reconciler, view, child, instance, sought)])
        yield from claims


def contenders(reconciler: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """Every Application whose resource list has the object."""
    for app in view.referrers(child.identity, APPLICATION, anywhere=True):
        if listed(app, child.identity) and _deploys_there(view, app, child):
            key = string(settings.settings(view, app), "application.instanceLabelKey")
            if key and child.labels.get(key) == instance_name(app):
                yield _found(reconciler, Relation.TRACKING, app, f"its {key} label names it")
            else:
                yield _found(reconciler, Relation.CLAIM, app, "it is in its resource list")


def _creators(reconciler: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """A destination namespace is in no resource list, yet each sync applies its metadata."""
    for app in view.find(APPLICATION) if child.identity.group_kind == NAMESPACE else ():
        spec = mapping(app.object, "spec")
        if (
            string(spec, "destination", "namespace") == child.identity.name
            and mapping(spec, "syncPolicy", "managedNamespaceMetadata")
            and _deploys_there(view, app, child)
        ):
            yield _found(reconciler, Relation.CLAIM, app, "its managedNamespaceMetadata applies")


def is_marked(child: Observation) -> bool:
    return TRACKING_ID in child.annotations or any(key in child.labels for key in _USUAL_LABELS)


def _synced_by_argo(child: Observation) -> bool:
    if child.identity.group_kind == APPLICATION:
        return any(entry.manager == SYNC_MANAGERS[0] for entry in managed.entries(child.object))
    return any(entry.manager in SYNC_MANAGERS for entry in managed.entries(child.object))


def _by_annotation(reconciler: Reconciler, view: View, child: Observation) -> Link | None:
    mark = TrackingId.of(child)
    if mark is None:
        return None
    named = _named(view, mark.app)
    apps = [app for app in named if _honours(view, app, child, "annotation")]
    # Namesakes on other hubs lose to the Application that lists the object and deploys there.
    ranked = sorted(
        (
            ((not _deploys_there(view, app, child), not listed(app, child.identity)), app)
            for app in apps
        ),
        key=lambda pair: pair[0],
    )
    if not ranked:
        return None if named.observations else _unseen(reconciler, view, child, mark.app, named)
    (elsewhere, unlisted), app = ranked[0]
    if elsewhere and settings.destination_cluster(view, app) is not None:
        return None
    in_list = not unlisted or HOOK in child.annotations
    if not in_list and mappings(app.object, "status", "resources") and _is_settled(app, child):
        return None
    evidence = "its tracking-id annotation names it"
    evidence += (
        ", and it is in its resource list" if in_list else ", but is not in its resource list"
    )
    sole = len(ranked) == 1 or ranked[1][0] != ranked[0][0]
    return _found(reconciler, Relation.TRACKING, app, evidence, verified=in_list and sole)


def _unseen(
    reconciler: Reconciler, view: View, child: Observation, instance: str, sought: Listing
) -> Link | None:
    """A tie to an Application that may live in a namespace or a cluster that is out of sight."""
    namespace, _, name = instance.rpartition("_")
    places = (
        Identity(c.name, *APPLICATION, namespace or _USUAL_NAMESPACE, name) for c in view.clusters()
    )
    if any(view.history(identity) for identity in places):
        return None  # The mark outlives an Application that was deleted without cascade.
    presence = Presence.NOT_RECORDED if sought.presence is Presence.FOUND else sought.presence
    parent = child.identity.sibling(APPLICATION, name, namespace)
    evidence = "its tracking mark names it"
    return Link(reconciler, Relation.TRACKING, parent, "", None, presence, evidence, verified=False)


def _is_settled(app: Observation, child: Observation) -> bool:
    """A resource list lags behind a sync, so a missing entry counts only once that has passed."""
    running = string(app.object, "status", "operationState", "phase") == "Running"
    result = mappings(app.object, "status", "operationState", "syncResult", "resources")
    return not (running or app.object.get("operation") or entry_for(result, child.identity))


def _by_label(reconciler: Reconciler, view: View, child: Observation) -> Link | None:
    """Helm charts set the same label, so it counts only if the Application lists the object."""
    for key in _USUAL_LABELS:
        for app in _named(view, string(child.labels, key)):
            configured = string(settings.settings(view, app), "application.instanceLabelKey")
            if (
                configured in ("", key)
                and listed(app, child.identity)
                and _honours(view, app, child, "label")
                and _deploys_there(view, app, child)
            ):
                evidence = f"its {key} label names it, and it is in its resource list"
                return _found(reconciler, Relation.TRACKING, app, evidence)
    return None


def _named(view: View, instance: str) -> Listing:
    namespace, _, name = instance.rpartition("_")
    if not name:
        return Listing(Presence.FOUND)
    found = view.find(APPLICATION, namespace=namespace or None, name=name)
    if not namespace and not found.observations and found.presence is Presence.FORBIDDEN:
        usual = view.find(APPLICATION, namespace=_USUAL_NAMESPACE, name=name)
        found = usual if usual.observations else found
    return Listing(found.presence, [a for a in found if namespace or instance_name(a) == name])


def _honours(view: View, app: Observation, child: Observation, mark: str) -> bool:
    configured = settings.settings(view, app)
    if not configured:
        return True
    method = string(configured, "application.resourceTrackingMethod")
    installation = string(child.annotations, INSTALLATION_ID)
    if mark == "annotation" and installation != string(configured, "installationID"):
        return False
    return not method or method.startswith(mark)


def _deploys_there(view: View, app: Observation, child: Observation) -> bool:
    return settings.destination_cluster(view, app) == child.identity.cluster


def _found(
    reconciler: Reconciler,
    relation: Relation,
    app: Observation,
    evidence: str,
    verified: bool = True,
) -> Link:
    return Link(
        reconciler, relation, app.identity, app.uid, app, Presence.FOUND, evidence, verified
    )
