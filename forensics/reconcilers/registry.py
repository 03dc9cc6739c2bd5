"""A set of reconcilers, and what can be asked of it without any evidence."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from forensics.evidence.observations import AuditWrite, Observation
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.leases import LEASE
from forensics.kube.paths import Path, within_any
from forensics.kube.schema import BOOKKEEPING, PAUSE_MARKS
from forensics.kube.values import Object
from forensics.reconcilers import managers
from forensics.reconcilers.argocd.application import Application
from forensics.reconcilers.argocd.applicationset import ApplicationSet
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.base import Delivers, Interprets, Reconciler, Syncs, Watch
from forensics.reconcilers.catalog.entry import Entry
from forensics.reconcilers.catalog.programs import Programs
from forensics.reconcilers.flux.helmrelease import HelmRelease
from forensics.reconcilers.flux.kustomization import Kustomization
from forensics.reconcilers.helm import Helm
from forensics.reconcilers.kubernetes.autoscaler import Autoscaler
from forensics.reconcilers.kubernetes.owner import Owner
from forensics.reconcilers.operators import clues
from forensics.reconcilers.operators.operator import Operator, operators
from forensics.results.status import Health

R = TypeVar("R", bound=Reconciler)

#: Kinds that are bookkeeping from end to end.
CHATTER = (EVENT, GroupKind("events.k8s.io", "Event"), LEASE)


class Registry:
    """Reconcilers in order of precedence: a chain follows the first that governs an object."""

    #: What `--app NAME`, and a name without a kind, mean.
    app_kind = APPLICATION

    def __init__(
        self, reconcilers: Iterable[Reconciler], programs: Programs = managers.SHIPPED
    ) -> None:
        self.reconcilers, self.programs = tuple(reconcilers), programs
        self._asked: dict[frozenset[clues.Clue], list[Reconciler]] = {}
        self._clues = {c for r in self.reconcilers if isinstance(r, Operator) for c in r.clues}
        self._profiles = [reconciler.profile for reconciler in self.reconcilers]
        self._parents = {p.parent.kind: p.parent for p in self._profiles if p.parent}
        self._by_manager = {m: r for r in reversed(self.reconcilers) for m in r.profile.managers}
        self._marks = {path for profile in self._profiles for path in profile.marks}
        self._by_protocol: dict[tuple[type, GroupKind | None], list[Any]] = {}
        self._bookkeeping: dict[GroupKind, frozenset[Path]] = {}

    def having(self, protocol: type[R], parent: GroupKind | None = None) -> Sequence[R]:
        """Those that follow a protocol and, if a kind is given, whose objects are of that kind."""
        if (protocol, parent) not in self._by_protocol:
            self._by_protocol[protocol, parent] = [
                r
                for r in self.reconcilers
                if isinstance(r, protocol)
                and parent in (None, r.profile.parent and r.profile.parent.kind)
            ]
        return self._by_protocol[protocol, parent]

    def asked_about(self, child: Observation) -> Sequence[Reconciler]:
        """Those that may be tied to an object."""
        shown = frozenset(self._clues.intersection(clues.shown(child, self.programs)))
        if shown not in self._asked:
            self._asked[shown] = [
                r for r in self.reconcilers if not isinstance(r, Operator) or r.clues & shown
            ]
        return self._asked[shown]

    def health(self, seen: Observation) -> tuple[Health, str] | None:
        """With the reason. None where no entry says how to read its kind."""
        return self.programs.health(seen)

    def writing_as(self, manager: str) -> Reconciler | None:
        return self._by_manager.get(manager)

    def syncing(self, kind: GroupKind) -> Syncs | None:
        return next(iter(self.having(Syncs, kind)), None)

    def sync_kinds(self) -> list[GroupKind]:
        """The kinds that report sync and health."""
        return [kind for kind in self._parents if self.syncing(kind)]

    def leads_to_syncs(self, kind: GroupKind) -> bool:
        """Whether a kind reports sync and health, or generates one that does."""
        parent = self._parents.get(kind)
        return parent is not None and self.syncing(parent.generates or kind) is not None

    def watches(self) -> list[Watch]:
        every = (watch for p in self._profiles for watch in (p.parent, *p.watches) if watch)
        return list(dict.fromkeys(every))

    def whole_kinds(self) -> list[GroupKind]:
        """The watched kinds of which every object matters."""
        whole = (w.kind for w in self.watches() if not (w.label_selector or w.field_selector))
        return list(dict.fromkeys(whole))

    def known_kinds(self) -> list[KindInfo]:
        """The watched kinds that are not Kubernetes' own."""
        own = Kinds()
        return [watch.info for watch in self.watches() if watch.kind not in own]

    def domains(self) -> list[str]:
        return [domain for profile in self._profiles for domain in profile.domains]

    def settings(self, name: str) -> tuple[str, ...] | None:
        """The prefixes of the keys that findings rest on, if this is a reconciler's settings."""
        return next((p.settings[name] for p in self._profiles if name in p.settings), None)

    def consulted(self, parent: Observation) -> Iterator[Identity]:
        for reconciler in self.having(Interprets, parent.identity.group_kind):
            yield from reconciler.consults(parent)

    def meanings(self, kind: GroupKind, path: Path, value: Any) -> list[str]:
        return [text for r in self.having(Interprets, kind) if (text := r.meaning(path, value))]

    def normal(self, kind: GroupKind, path: Path, value: Any) -> Any:
        for reconciler in self.having(Interprets, kind):
            value = reconciler.normal(path, value)
        return value

    def is_hook(self, manifest: Object) -> bool:
        return any(reconciler.is_hook(manifest) for reconciler in self.having(Delivers))

    def is_record(self, obj: Object) -> bool:
        return any(reconciler.is_record(obj) for reconciler in self.having(Delivers))

    def is_bookkeeping(self, kind: GroupKind, path: Path) -> bool:
        if kind not in self._bookkeeping:
            own = (p.bookkeeping.get(key, ()) for p in self._profiles for key in (None, kind))
            self._bookkeeping[kind] = BOOKKEEPING.union(*own)
        if len(path) == 3 and path[1] == "annotations" and str(path[2]).startswith(PAUSE_MARKS):
            return True
        return kind in CHATTER or within_any(path, self._bookkeeping[kind])

    def is_mark(self, path: Path) -> bool:
        return path in self._marks

    def generation_counts_status(self, kind: GroupKind) -> bool:
        return kind in self._parents and self._parents[kind].generation_counts_status

    def bookkeepers(self, kind: GroupKind) -> set[str]:
        return set(self._parents[kind].bookkeepers if kind in self._parents else ())

    def is_impostor(self, manager: str, write: AuditWrite) -> bool:
        """Whether the log shows a client borrowing a controller's field manager."""
        reconciler, program = self.writing_as(manager), self.programs.known(manager)
        words = reconciler.profile.accounts if reconciler else program.accounts if program else ()
        if not words and (
            reconciler or self.programs.nature(manager, None) is not managers.Nature.AUTOMATIC
        ):
            return False
        account = (write.impersonated or write.user).lower()
        if any(word in account for word in (*words, manager)):
            return False
        # Controllers run under all sorts of accounts, but not from kubectl.
        return self.programs.is_client(write.agent)


CODED = (
    *(ApplicationSet(), Owner(), Application()),
    *(Kustomization(), HelmRelease(), Helm(), Autoscaler()),
)


def registry_of(added: Sequence[Reconciler] = (), entries: Sequence[Entry] = ()) -> Registry:
    """The more particular come first. Whatever is added replaces a shipped entry of its name."""
    taken = {reconciler.name for reconciler in added}
    programs = Programs(e for e in (*entries, *managers.SHIPPED.entries) if e.name not in taken)
    catalog = (operator for entry in programs.entries for operator in operators(entry))
    return Registry((*added, *catalog, *CODED), programs)


BUILT_IN = registry_of()
