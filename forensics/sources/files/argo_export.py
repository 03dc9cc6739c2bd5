"""Gives back the namespace that `argocd admin export` takes from Argo CD's own objects."""

from forensics.kube.values import Object, mapping, mappings, string
from forensics.sources.files.tally import Tally

_FIRST = "argocd-cm"
_KINDS = ("ConfigMap", "Secret", "AppProject", "Application", "ApplicationSet")


class ArgoExport:
    """Only an Application's or an ApplicationSet's status names it, and those come last."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._begun, self._namespace = False, ""
        self._held: list[Object] = []

    def claims(self, obj: Object) -> bool:
        metadata = obj["metadata"]
        if "uid" in metadata or "resourceVersion" in metadata or obj["kind"] not in _KINDS:
            return False
        if metadata["name"] == _FIRST and "namespace" not in metadata:
            self._begun, self._namespace = True, ""
        return self._begun

    def place(self, obj: Object) -> list[Object]:
        """The objects whose namespace is now known."""
        self._held.append(obj)
        self._namespace = self._namespace or _own_namespace(obj)
        if not self._namespace:
            return []
        self._tally.form("Argo CD export")
        self._tally.warn(
            "An Argo CD export has no times, writers or owners, and nothing that an Application "
            "manages. Which ApplicationSet owns an Application is inferred."
        )
        held, self._held = self._held, []
        return [o | {"metadata": {"namespace": self._namespace} | o["metadata"]} for o in held]

    def rest(self) -> list[Object]:
        """Nothing named the namespace. They may as well be manifests."""
        if self._held:
            self._tally.form("dump")
        return self._held


def _own_namespace(obj: Object) -> str:
    status = mapping(obj, "status")
    if obj["kind"] == "ApplicationSet" and "namespace" not in obj["metadata"]:
        return next((string(child, "namespace") for child in mappings(status, "resources")), "")
    return string(status, "controllerNamespace")
