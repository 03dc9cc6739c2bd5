"""Sync options, which an Application, one sync and each object may all set."""

from collections.abc import Sequence
from typing import NamedTuple

from forensics.kube.values import Object, string
from forensics.reconcilers.argocd.kinds import SYNC_OPTIONS

OPTIONS = ("spec", "syncPolicy", "syncOptions")
RESPECT = "RespectIgnoreDifferences=true"
SELECTIVE = "ApplyOutOfSyncOnly=true"
CREATE_NAMESPACE = "CreateNamespace=true"
_ANNOTATION = ("metadata", "annotations", SYNC_OPTIONS)


class SyncOptions(NamedTuple):
    """An object can turn an option on. Only ServerSideApply and Prune can it also turn off."""

    #: The Application's, or the sync's.
    general: Sequence[str]
    manifest: Object | None = None
    live: Object | None = None

    def on(self, option: str) -> bool:
        """For an option that objects have no say in."""
        return option in self.general

    @property
    def replace(self) -> bool:
        return "Replace=true" in self._anywhere

    @property
    def force(self) -> bool:
        return "Force=true" in self._anywhere

    @property
    def server_side(self) -> bool:
        own = _own(self.manifest)
        asked = "ServerSideApply=true" in (*own, *self.general)
        return asked and "ServerSideApply=false" not in own and not self.replace

    @property
    def prune(self) -> str:
        return {"false": "disabled", "confirm": "confirm"}.get(self._value("Prune"), "enabled")

    @property
    def spares(self) -> bool:
        """The object outlives its Application."""
        return self._value("Delete") == "false"

    @property
    def confirms_deletion(self) -> bool:
        return self._value("Delete") == "confirm"

    @property
    def propagation(self) -> str:
        return self._value("PrunePropagationPolicy") or "foreground"

    def _value(self, name: str) -> str:
        return next((o.partition("=")[2] for o in self._anywhere if o.startswith(f"{name}=")), "")

    @property
    def _anywhere(self) -> tuple[str, ...]:
        return *_own(self.manifest), *_own(self.live), *self.general


def _own(obj: Object | None) -> list[str]:
    return string(obj, *_ANNOTATION).replace(" ", "").split(",")
