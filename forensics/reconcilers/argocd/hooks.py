"""Hooks: manifests that a sync runs, as opposed to those that it keeps in place."""

from forensics.kube.values import Object, mapping, string
from forensics.reconcilers import helm
from forensics.reconcilers.argocd.kinds import HOOK

_PHASES = ("PreSync", "Sync", "PostSync", "SyncFail")
_TYPES = (*_PHASES, "Skip", "PreDelete", "PostDelete")
_DELETE_POLICIES = {
    "argocd.argoproj.io/hook-delete-policy": ("BeforeHookCreation", "HookSucceeded", "HookFailed"),
    helm.HOOK_POLICY: ("before-hook-creation", "hook-succeeded", "hook-failed"),
}
_HELM_PHASES = {
    **dict.fromkeys(("pre-install", "pre-upgrade"), "PreSync"),
    **dict.fromkeys(("post-install", "post-upgrade"), "PostSync"),
}


def is_hook(obj: Object) -> bool:
    """A manifest marked Skip counts too: it is never applied."""
    return HOOK in mapping(obj, "metadata", "annotations") or helm.is_hook(obj)


def is_skipped(obj: Object) -> bool:
    return _types(obj) == ["Skip"]


def is_kept(obj: Object) -> bool:
    """Whether a sync that succeeds applies a hook in place, and leaves it there."""
    named = [
        known.index(word)
        for annotation, known in _DELETE_POLICIES.items()
        for word in _words(obj, annotation)
        if word in known
    ]
    return set(named) == {2}


def sync_phases(obj: Object) -> list[str]:
    """When a full sync runs it. Helm's install hooks run on every sync, as its upgrade hooks do."""
    if own := _types(obj):
        return [phase for phase in _PHASES if phase in own]
    mapped = {_HELM_PHASES.get(word) for word in _words(obj, helm.HOOK)}
    return [phase for phase in _PHASES if phase in mapped]


def next_run(obj: Object) -> str:
    """When a hook is next run; "" if no sync runs it."""
    if not (phases := sync_phases(obj)):
        return ""
    return "at the next sync that fails" if phases == ["SyncFail"] else "at the next full sync"


def _types(obj: Object) -> list[str]:
    words = _words(obj, HOOK)
    return [name for name in _TYPES if name in words]


def _words(obj: Object, annotation: str) -> list[str]:
    return string(obj, "metadata", "annotations", annotation).replace(",", " ").split()
