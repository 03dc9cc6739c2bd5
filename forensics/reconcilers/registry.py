"""A set of reconcilers, and what can be asked of it without any evidence."""

from collections.abc import Iterable, Iterator
from typing import Any

from forensics.evidence.observations import AuditWrite, Observation
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import Path, within_any
from forensics.kube.schema import BOOKKEEPING
from forensics.reconcilers import managers
from forensics.reconcilers.argocd.application import Application
from forensics.reconcilers.argocd.applicationset import ApplicationSet
from forensics.reconcilers.base import Reconciler, Watch
from forensics.reconcilers.flux.helmrelease import HelmRelease
from forensics.reconcilers.flux.kustomization import Kustomization
from forensics.reconcilers.helm import Helm
from forensics.reconcilers.kubernetes.autoscaler import Autoscaler
from forensics.reconcilers.kubernetes.owner import Owner

#: Kinds that are bookkeeping from end to end.
CHATTER = (EVENT, GroupKind("events.k8s.io", "Event"), GroupKind("coordination.k8s.io", "Lease"))


class Registry:
    """Reconcilers in order of precedence: a chain follows the first that governs an object."""

    def __init__(self, reconcilers: Iterable[Reconciler]) -> None:
        self.reconcilers = tuple(reconcilers)
        self._profiles = [reconciler.profile for reconciler in self.reconcilers]
        self._bookkeeping: dict[GroupKind, frozenset[Path]] = {}

    def known_kinds(self) -> list[KindInfo]:
        return [info for profile in self._profiles for info in profile.kinds]

    def watches(self) -> list[Watch]:
        return [watch for profile in self._profiles for watch in profile.watches]

    def consulted(self, parent: Observation) -> Iterator[Identity]:
        for reconciler in self.reconcilers:
            yield from reconciler.consults(parent)

    def domains(self) -> list[str]:
        return [domain for profile in self._profiles for domain in profile.domains]

    def settings(self, name: str) -> tuple[str, ...] | None:
        """The prefixes of the keys that findings rest on, if this is a reconciler's settings."""
        return next((p.settings[name] for p in self._profiles if name in p.settings), None)

    def meanings(self, kind: GroupKind, path: Path, value: Any) -> list[str]:
        return [meaning for r in self.reconcilers if (meaning := r.meaning(kind, path, value))]

    def is_bookkeeping(self, kind: GroupKind, path: Path) -> bool:
        if kind not in self._bookkeeping:
            own = (p.bookkeeping.get(key, ()) for p in self._profiles for key in (None, kind))
            self._bookkeeping[kind] = BOOKKEEPING.union(*own)
        return kind in CHATTER or within_any(path, self._bookkeeping[kind])

    def is_mark(self, path: Path) -> bool:
        return any(path in profile.marks for profile in self._profiles)

    def generation_counts_status(self, kind: GroupKind) -> bool:
        return any(kind in profile.generation_counts_status for profile in self._profiles)

    def bookkeepers(self, kind: GroupKind) -> set[str]:
        return {name for profile in self._profiles for name in profile.bookkeepers.get(kind, ())}

    def writing_as(self, manager: str) -> Reconciler | None:
        return next((r for r in self.reconcilers if manager in r.profile.managers), None)

    def is_impostor(self, manager: str, write: AuditWrite) -> bool:
        """Whether the log shows a client borrowing a controller's field manager."""
        reconciler = self.writing_as(manager)
        words = reconciler.profile.accounts if reconciler else ()
        if not words and (
            reconciler or managers.nature(manager, None) is not managers.Nature.AUTOMATIC
        ):
            return False
        account = (write.impersonated or write.user).lower()
        if any(word in account for word in (*words, manager)):
            return False
        # Controllers run under all sorts of accounts, but not from kubectl.
        return managers.is_client(write.agent)


BUILT_IN = Registry(
    (ApplicationSet(), Owner(), Application(), Kustomization(), HelmRelease(), Helm(), Autoscaler())
)
