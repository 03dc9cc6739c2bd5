"""A destination namespace whose labels and annotations come from `managedNamespaceMetadata`.

Every Application applies them server-side as one manager, so each sync drops what the others set.
"""

from collections.abc import Iterator, Sequence

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import NAMESPACE
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import ABSENT, dig, mapping, same, string
from forensics.reconcilers.argocd import kinds, marks
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit, Remedy, Stance
from forensics.results.causes import Declaration
from forensics.results.document import FieldValue
from forensics.results.governance import Verdict

_BLOCK = ("spec", "syncPolicy", "managedNamespaceMetadata")
_ARGOS_OWN = (
    *(kinds.SYNC_OPTIONS, kinds.TRACKING_ID, kinds.INSTALLATION_ID),
    *marks.USUAL_LABELS,
)
_NEXT = "at the next sync"


def deploying_to(view: View, child: Observation) -> Iterator[ArgoApp]:
    """The Applications whose destination is this Namespace."""
    own = child.identity
    for seen in view.find(kinds.APPLICATION) if own.group_kind == NAMESPACE else ():
        app = ArgoApp(view, seen)
        if string(app.destination, "namespace") == own.name and app.cluster == own.cluster:
            yield app


def managing(view: View, child: Observation) -> Iterator[ArgoApp]:
    """The Applications whose syncs apply a namespace's metadata. An empty block counts."""
    return (app for app in deploying_to(view, child) if isinstance(dig(app.object, *_BLOCK), dict))


def place(app: ArgoApp, child: Observation, path: Path = ()) -> Path | None:
    """Where an Application has a field of its destination namespace, which no manifest declares."""
    if child.identity.group_kind != NAMESPACE or app.listed(child.identity):
        return None
    return *_BLOCK, *path[1:]


def declaration(app: ArgoApp, where: Path) -> Declaration | None:
    if (value := get(app.object, where)) is ABSENT:
        return None
    field = format_path(where)
    return Declaration(
        source="spec", description=f"{app}: {field}", field=field, value=FieldValue.of(value)
    )


def stance(app: ArgoApp, edit: Edit) -> Stance | None:
    if not (where := place(app, edit.target, edit.path)):
        return None
    wanted = get(app.object, where)
    if wanted is not ABSENT and not same(wanted, edit.value):
        reason = f"{app} sets it in managedNamespaceMetadata, which no ignore rule reaches"
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT)
    found = None
    if edit.value is not ABSENT and edit.path in _keys(edit.result):
        found = _dropped(app, edit, declares=wanted is not ABSENT)
    return found or Stance(Verdict.HOLDS, f"{app} has no other value in managedNamespaceMetadata")


def _dropped(app: ArgoApp, edit: Edit, *, declares: bool) -> Stance | None:
    """A sync drops each key that it lacks, and that the syncs' manager alone holds."""
    child = edit.target
    unchanged = same(get(child.object, edit.path), edit.value)
    holders = {entry.manager for entry in managed.holders_in(child.object, edit.path)}
    if unchanged and holders - {kinds.SYNC_MANAGER}:
        return None
    apps = [app, *(x for x in managing(app.view, child) if x.identity != app.identity)]
    # An edit that changes a key makes its own manager the holder, which no such sync overrides.
    other = next((x for x in apps if _declares(x, edit.path)), None)
    if not declares and unchanged and other:
        reason = (
            f"{app} lacks it in managedNamespaceMetadata and applies as the same manager as "
            f"{other}, so its sync removes it"
        )
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT)
    if not declares and unchanged and holders:
        reason = f"only Argo CD holds it, and {app} lacks it in managedNamespaceMetadata"
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT)
    for path in _keys(child.object) if declares else [edit.path]:
        held = managed.holders_in(child.object, path)
        applied = any(e.manager == kinds.SYNC_MANAGER and e.operation == "Apply" for e in held)
        if applied and not any(_declares(x, path) for x in apps):
            reason = (
                f"Argo CD applied {format_path(path)}, which no managedNamespaceMetadata in sight "
                "has, so another Application may manage this namespace too"
            )
            return Stance(Verdict.UNKNOWN, reason)
    return None


def _declares(app: ArgoApp, path: Path) -> bool:
    return get(app.object, (*_BLOCK, *path[1:])) is not ABSENT


def _keys(namespace: object) -> list[Path]:
    return [
        ("metadata", part, key)
        for part in ("labels", "annotations")
        for key in mapping(namespace, "metadata", part)
        if key not in _ARGOS_OWN
    ]


def release(app: ArgoApp, edit: Edit, listing: Sequence[str]) -> Remedy | None:
    """`listing` names the Applications that have the Namespace in their source."""
    target, where = edit.target.identity, place(app, edit.target, edit.path)
    names = [str(x) for x in managing(app.view, edit.target) if not x.listed(target)]
    if where and not edit.path:
        summary = f"Remove CreateNamespace=true from spec.syncPolicy.syncOptions of {app}"
        effect = f"Syncs of {app} then fail for whatever it deploys to {target}."
    elif names and len(parties := [*names, *listing]) > 1:
        summary = (
            f"Give {' and '.join(parties)} the same labels and annotations for {target}, or let "
            "only one of them manage it"
        )
        effect = (
            "They are in spec.syncPolicy.managedNamespaceMetadata, which no ignore rule reaches. "
            "To give it up, remove that whole block: an empty one still drops the others' keys."
        )
    elif where:
        summary = f"In the manifest of {app}, remove {format_path(where)}"
        effect = "Unless another manager holds it at that moment, the next sync removes it once."
    else:
        return None
    return Remedy(summary, (), (effect,), (target,))
