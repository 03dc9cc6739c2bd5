"""Whether an Application would prune one live object, and when."""

from forensics.evidence.observations import Observation
from forensics.kube.definitions import CRD
from forensics.kube.identity import Identity
from forensics.kube.values import dig, mappings, string, strings
from forensics.reconcilers import helm
from forensics.reconcilers.argocd import globs, hooks, kinds, policy, tracking
from forensics.reconcilers.argocd.embedded import embedded_list
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp
from forensics.reconcilers.base import Consequence
from forensics.results.governance import Timing


def is_exempt(live: Observation) -> bool:
    """Whatever its marks say."""
    return bool(dig(live.object, "metadata", "ownerReferences")) or hooks.is_hook(live.object)


def outlives(app: ArgoApp, member: Identity, live: Observation | None) -> bool:
    """Whether the resources finalizer passes an object by."""
    obj = live.object if live else {}
    spared = helm.is_kept(obj) or app.options(live=obj).spares
    return spared or member.group_kind == CRD or member == app.identity


def mark_on(app: ArgoApp, live: Observation) -> str:
    """The mark by which an Application would take an object for its own; "" if it has none."""
    method = tracking.method(app)
    if method != "label" and app.annotation_names_it(live):
        return "tracking-id annotation"
    key = app.label_naming_it(live) if method in ("", "label") else None
    if key and key != kinds.INSTANCE_LABEL and app.settings and not app.tracking_label:
        return ""
    return f"{key} label" if key else ""


def fate(app: ArgoApp, live: Observation, *, woken: bool = True) -> Consequence | None:
    """None if it is declared, or is not the Application's at all.

    A change to the object wakes the Application. Turning prune on does not.
    """
    own, entry = live.identity, app.listed(live.identity)
    if entry and entry.get("status") and not entry.get("requiresPruning"):
        return None
    if app.cluster not in (own.cluster, None) or not (mark := mark_on(app, live)):
        return None
    cause = f"{own} is not in the source of {app}, yet its {mark} names it"
    if is_exempt(live):
        return Consequence(f"{cause}. As a hook, or while it has an owner, it is not pruned.")
    if (option := app.options(live=live.object).prune) == "disabled":
        return Consequence(f"{cause}. Prune=false keeps it, but {app} shows it as OutOfSync.")
    timing, when = _timing(app, live, option, woken=woken)
    if doubt := _doubt(app, live, listed=bool(entry)):
        timing, when = max(timing, Timing.UNKNOWN, key=list(Timing).index), f"{when}, {doubt}"
    cascades = app.options().propagation != "orphan"
    return Consequence(f"{cause}. {when}.", (own,), timing, app.identity, cascades=cascades)


def _timing(app: ArgoApp, live: Observation, option: str, *, woken: bool) -> tuple[Timing, str]:
    if not app.prunes_itself:
        return Timing.ON_REQUEST, "A sync that asks for pruning deletes it"
    if option == "confirm":
        return Timing.ON_REQUEST, "With Prune=confirm, syncs wait until someone lets them prune it"
    entries = mappings(app.status, "resources")
    if all(e.get("requiresPruning") for e in entries) and not dig(
        app.object, *AUTOMATED, "allowEmpty"
    ):
        return Timing.ON_REQUEST, "Without allowEmpty, only a manual sync prunes all that is left"
    if "IgnoreExtraneous" in string(live.annotations, kinds.COMPARE_OPTIONS):
        return Timing.ON_NEXT_SYNC, "With IgnoreExtraneous it starts no sync, but any prunes it"
    state = policy.sync_state(app)
    timing = {True: Timing.AT_ONCE, False: Timing.ON_NEXT_SYNC, None: Timing.UNKNOWN}[state.acts]
    joint = "and" if state.acts else "but"
    when = "by its next refresh, in up to 3 minutes" if state.acts and not woken else state.when
    return timing, f"Prune is on, {joint} {state.state}, so it is deleted {when}"


def _doubt(app: ArgoApp, live: Observation, *, listed: bool) -> str:
    own = live.identity
    if listed:
        blind = string(app.status, "sync", "status") == "Unknown"
        return "if its source, which cannot be read now, still lacks it" if blind else ""
    if app.cluster is None:
        return "if this is the cluster that it deploys to"
    if not tracking.method(app):
        return "if Argo CD tracks by that mark, which could not be seen"
    if own.group_kind == CRD or _may_be_excluded(app, own):
        return "unless Argo CD leaves this kind out"
    return "if its project permits this object" if _may_be_forbidden(app, own) else ""


def _may_be_excluded(app: ArgoApp, own: Identity) -> bool:
    def has(key: str) -> bool:
        return any(
            any(globs.matches(group, own.group) for group in strings(rule, "apiGroups") or ["*"])
            and not {"*", own.kind}.isdisjoint(strings(rule, "kinds") or ["*"])
            for rule in embedded_list(string(app.settings, key))
        )

    narrowed = string(app.settings, "resource.inclusions") and not has("resource.inclusions")
    return bool(narrowed) or has("resource.exclusions")


def _may_be_forbidden(app: ArgoApp, own: Identity) -> bool:
    """Where it already has an object of that kind in that namespace, it is not."""
    if any(member[:4] == own[:4] for member in app.members()) or not (project := app.project):
        return False
    spec = project.object.get("spec")
    if not own.namespace:
        everything = {"group": "*", "kind": "*"} in mappings(spec, "clusterResourceWhitelist")
        return not everything or bool(dig(spec, "clusterResourceBlacklist"))
    places = (string(place, "namespace") for place in mappings(spec, "destinations"))
    limited = dig(spec, "namespaceResourceWhitelist") or dig(spec, "namespaceResourceBlacklist")
    return bool(limited) or not any(globs.matches(place, own.namespace) for place in places)
