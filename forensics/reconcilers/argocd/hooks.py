"""Hooks: manifests that a sync runs, as opposed to those that it keeps in place."""

from forensics.kube.values import Object, mapping, string
from forensics.reconcilers import helm
from forensics.reconcilers.argocd.kinds import HOOK

_PHASES = ("PreSync", "Sync", "PostSync", "SyncFail")
_HELM_PHASES = {
    **dict.fromkeys(("pre-install", "pre-upgrade"), "PreSync"),
    **dict.fromkeys(("post-install", "post-upgrade"), "PostSync"),
}


def is_hook(obj: Object) -> bool:
    """A manifest marked Skip counts too: it is never applied."""
    return HOOK in mapping(obj, "metadata", "annotations") or helm.is_hook(obj)


def sync_phases(obj: Object) -> list[str]:
    """When a full sync runs it. Helm's install hooks run on every sync, as its upgrade hooks do."""
    if own := _words(obj, HOOK):
        return [phase for phase in _PHASES if phase in own]
    mapped = {_HELM_PHASES.get(word) for word in _words(obj, helm.HOOK)}
    return [phase for phase in _PHASES if phase in mapped]


def _words(obj: Object, annotation: str) -> list[str]:
    return string(obj, "metadata", "annotations", annotation).replace(",", " ").split()
