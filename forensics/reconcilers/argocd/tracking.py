"""Which Application an object belongs to. Marks get copied, so each one is checked."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Presence, View
from forensics.kube.identity import Identity
from forensics.kube.values import mapping, mappings, string
from forensics.reconcilers.argocd import namespaces, policy
from forensics.reconcilers.argocd.hooks import is_hook
from forensics.reconcilers.argocd.kinds import (
    APPLICATION,
    APPLICATION_SET,
    TRACKING_ID,
)
from forensics.reconcilers.argocd.marks import (
    USUAL_LABELS,
    annotated_instance,
    is_applied_server_side,
    is_synced,
)
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Link, Reconciler
from forensics.reconcilers.listed import has_entries
from forensics.results.graph import EdgeKind

_USUAL_NAMESPACE = "argocd"


def links(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    link = _by_annotation(argo, view, child) or _by_label(argo, view, child)
    if link:
        yield link
        if is_synced(child):
            yield from (x for x in _declaring(argo, view, child) if x.parent != link.parent)
    elif TRACKING_ID not in child.annotations and is_synced(child):
        # CRDs carry no mark, and a custom tracking label is not known before the Application is.
        found = [*contenders(argo, view, child), *_creators(argo, view, child)]
        instance = next(filter(None, (string(child.labels, k) for k in USUAL_LABELS[::-1])), "")
        if instance and not found and not (sought := called(view, instance)).observations:
            found += filter(None, [_unseen(argo, view, child, instance, sought)])
        yield from found
    elif is_synced(child) or _is_generated(child) or _may_be_made_anew(child):
        yield from _declaring(argo, view, child)
    if not link and _declares_itself(view, child):
        yield Link.to(argo, EdgeKind.CONTENDER, child, "its own source declares it")


def contenders(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """Every Application whose resource list has the object."""
    for seen in view.referrers(child.identity, APPLICATION, anywhere=True):
        app = ArgoApp(view, seen)
        if app.listed(child.identity) and app.cluster == child.identity.cluster:
            if app.tracking_label and (key := app.label_naming_it(child)):
                yield Link.to(argo, EdgeKind.TRACKING, seen, f"its {key} label names it")
            else:
                yield Link.to(argo, EdgeKind.CONTENDER, seen, "it is in its resource list")


def method(app: ArgoApp) -> str:
    """The default changed from label to annotation in 3.0, so the objects have to tell.

    It is "" if nothing does.
    """
    if app.tracking_method:
        return app.tracking_method
    labelled = False
    for member in filter(None, (app.view.get(i).last_seen for i in app.members(hooks=False))):
        if annotated_instance(member) is not None:
            return "annotation"
        labelled |= bool(app.label_naming_it(member))
    return "label" if labelled else ""


def _declaring(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """Those that would sync an object whatever its mark says."""
    for link in contenders(argo, view, child):
        entry = link.observation and ArgoApp(view, link.observation).listed(child.identity)
        if entry and not entry.get("requiresPruning"):
            yield link
    if is_applied_server_side(child):
        yield from _creators(argo, view, child)


def _creators(argo: Reconciler, view: View, child: Observation) -> Iterator[Link]:
    """A destination namespace is in no resource list, yet each sync applies its metadata."""
    for app in namespaces.managing(view, child):
        evidence = "its managedNamespaceMetadata applies"
        yield Link.to(argo, EdgeKind.CONTENDER, app.observation, evidence)


def _is_generated(child: Observation) -> bool:
    """An ApplicationSet wipes a sync's marks off its Application, and the sync's manager too."""
    owners = mappings(child.object, "metadata", "ownerReferences")
    return any(owner.get("kind") == APPLICATION_SET.kind for owner in owners)


def _may_be_made_anew(child: Observation) -> bool:
    """Whoever creates a declared object anew leaves no mark on it, yet the next sync takes it."""
    return not mappings(child.object, "metadata", "ownerReferences")


def _declares_itself(view: View, child: Observation) -> bool:
    """Its resource list may be that of another source, which its own sync pointed it at."""
    if child.identity.group_kind != APPLICATION:
        return False
    app = ArgoApp(view, child)
    if entry := app.listed(child.identity):
        return not entry.get("requiresPruning") and app.cluster == child.identity.cluster
    last = app.last_sync
    result = last and last.result_for(child.identity)
    if not (last and result) or result.get("status") == "Pruned":
        return False
    return (
        app.cluster == child.identity.cluster
        and policy.is_current(app, mapping(last.state, "syncResult"))
        and not policy.is_current(app, mapping(app.status, "sync", "comparedTo"))
    )


def _by_annotation(argo: Reconciler, view: View, child: Observation) -> Link | None:
    instance = annotated_instance(child)
    if instance is None:
        return None
    named = called(view, instance)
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
    in_list = not unlisted or is_hook(child.object)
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
    """Helm charts set the same label, so it counts only if the Application lists the object.

    A hook is listed only while it exists, and so not yet when a sync creates it.
    """
    is_run = is_hook(child.object) and is_synced(child)
    for key in USUAL_LABELS:
        for seen in called(view, string(child.labels, key)):
            app = ArgoApp(view, seen)
            if (
                app.label_naming_it(child) == key
                and ((listed := bool(app.listed(child.identity))) or is_run)
                and app.tracks_by("label")
                and app.cluster == child.identity.cluster
            ):
                sign = "it is in its resource list" if listed else "it is a hook that a sync made"
                evidence = f"its {key} label names it, and {sign}"
                return Link.to(argo, EdgeKind.TRACKING, seen, evidence, listed)
    return None


def called(view: View, instance: str) -> Listing:
    """The Applications that a mark may mean."""
    namespace, _, name = instance.rpartition("_")
    if not name:
        return Listing(Presence.FOUND)
    found = view.find(APPLICATION, namespace=namespace or None, name=name)
    if not namespace and not found.observations and found.presence is Presence.FORBIDDEN:
        usual = view.find(APPLICATION, namespace=_USUAL_NAMESPACE, name=name)
        found = usual if usual.observations else found
    return Listing(found.presence, [a for a in found if ArgoApp(view, a).is_called(instance)])
