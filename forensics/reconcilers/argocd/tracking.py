"""Which Application an object belongs to. Marks get copied, so each one is checked."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Presence, View
from forensics.kube import managed
from forensics.kube.identity import NAMESPACE, Identity
from forensics.kube.values import mapping, string
from forensics.reconcilers.argocd.kinds import (
    APPLICATION,
    HOOK,
    SYNC_MANAGER,
    SYNC_MANAGERS,
    TRACKING_ID,
)
from forensics.reconcilers.argocd.marks import USUAL_LABELS, annotated_instance
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Link, Reconciler
from forensics.reconcilers.listed import has_entries
from forensics.results.graph import EdgeKind

_USUAL_NAMESPACE = "argocd"


def links(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    link = _by_annotation(argo, view, child) or _by_label(argo, view, child)
    if link:
        yield link
    elif TRACKING_ID not in child.annotations and _synced_by_argo(child):
        # CRDs carry no mark, and a custom tracking label is not known before the Application is.
        found = [*contenders(argo, view, child), *_creators(argo, view, child)]
        instance = next(filter(None, (string(child.labels, k) for k in USUAL_LABELS[::-1])), "")
        if instance and not found and not (sought := _named(view, instance)).observations:
            found += filter(None, [_unseen(argo, view, child, instance, sought)])
        yield from found


def contenders(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """Every Application whose resource list has the object."""
    for seen in view.referrers(child.identity, APPLICATION, anywhere=True):
        app = ArgoApp(view, seen)
        if app.listed(child.identity) and app.cluster == child.identity.cluster:
            if app.tracking_label and (key := app.label_naming_it(child)):
                yield Link.to(argo, EdgeKind.TRACKING, seen, f"its {key} label names it")
            else:
                yield Link.to(argo, EdgeKind.CONTENDER, seen, "it is in its resource list")


def _creators(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """A destination namespace is in no resource list, yet each sync applies its metadata."""
    for seen in view.find(APPLICATION) if child.identity.group_kind == NAMESPACE else ():
        app = ArgoApp(view, seen)
        if (
            string(app.destination, "namespace") == child.identity.name
            and mapping(app.spec, "syncPolicy", "managedNamespaceMetadata")
            and app.cluster == child.identity.cluster
        ):
            yield Link.to(argo, EdgeKind.CONTENDER, seen, "its managedNamespaceMetadata applies")


def _synced_by_argo(child: Observation) -> bool:
    own = (SYNC_MANAGER,) if child.identity.group_kind == APPLICATION else SYNC_MANAGERS
    return any(entry.manager in own for entry in managed.entries(child.object))


def _by_annotation(argo: Reconciler, view: View, child: Observation) -> Link | None:
    instance = annotated_instance(child)
    if instance is None:
        return None
    named = _named(view, instance)
    if not named.observations:
        return _unseen(argo, view, child, instance, named)
    apps = (ArgoApp(view, seen) for seen in named)
    # Namesakes on other hubs lose to the Application that lists the object and deploys there.
    ranked = [
        ((app.cluster != child.identity.cluster, not app.listed(child.identity)), app)
        for app in apps
        if app.annotation_names_it(child)
    ]
    if not ranked:
        return None
    ranked.sort(key=lambda pair: pair[0])
    (elsewhere, unlisted), app = ranked[0]
    in_list = not unlisted or HOOK in child.annotations
    if (elsewhere and app.cluster is not None) or (not in_list and _has_left_out(app, child)):
        return None
    evidence = "its tracking-id annotation names it"
    evidence += (
        ", and it is in its resource list" if in_list else ", but is not in its resource list"
    )
    sole = len(ranked) == 1 or ranked[1][0] != ranked[0][0]
    return Link.to(argo, EdgeKind.TRACKING, app.observation, evidence, in_list and sole)


def _unseen(
    argo: Reconciler, view: View, child: Observation, instance: str, sought: Listing
) -> Link | None:
    """A tie to an Application that may live in a namespace or a cluster that is out of sight."""
    namespace, _, name = instance.rpartition("_")
    places = (
        Identity(c.name, *APPLICATION, namespace or _USUAL_NAMESPACE, name) for c in view.clusters()
    )
    if any(view.history(identity, view.moment) for identity in places):
        return None  # The mark outlives an Application that was deleted without cascade.
    presence = Presence.NOT_RECORDED if sought.presence is Presence.FOUND else sought.presence
    parent = child.identity.sibling(APPLICATION, name, namespace)
    evidence = "its tracking mark names it"
    return Link(argo, EdgeKind.TRACKING, parent, "", None, presence, evidence, verified=False)


def _has_left_out(app: ArgoApp, child: Observation) -> bool:
    """A resource list lags behind a sync, so a missing entry counts only once that has passed."""
    last = app.last_sync
    lags = last is not None and (last.phase == "Running" or last.result_for(child.identity))
    return has_entries(app.status.get("resources")) and not (lags or app.object.get("operation"))


def _by_label(argo: Reconciler, view: View, child: Observation) -> Link | None:
    """Helm charts set the same label, so it counts only if the Application lists the object."""
    for key in USUAL_LABELS:
        for seen in _named(view, string(child.labels, key)):
            app = ArgoApp(view, seen)
            if (
                app.label_naming_it(child) == key
                and app.listed(child.identity)
                and app.tracks_by("label")
                and app.cluster == child.identity.cluster
            ):
                evidence = f"its {key} label names it, and it is in its resource list"
                return Link.to(argo, EdgeKind.TRACKING, seen, evidence)
    return None


def _named(view: View, instance: str) -> Listing:
    namespace, _, name = instance.rpartition("_")
    if not name:
        return Listing(Presence.FOUND)
    found = view.find(APPLICATION, namespace=namespace or None, name=name)
    if not namespace and not found.observations and found.presence is Presence.FORBIDDEN:
        usual = view.find(APPLICATION, namespace=_USUAL_NAMESPACE, name=name)
        found = usual if usual.observations else found
    return Listing(found.presence, [a for a in found if ArgoApp(view, a).is_called(instance)])
