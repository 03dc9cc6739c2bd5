"""A view that hands every question on to another, for subclasses that add to it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Self

from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import AuditWrite, Cluster, Coverage, Gap, Observation
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.view import Census, Listing, Lookup, View
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import Kinds
from forensics.kube.times import Time


class ViewWrapper:
    def __init__(self, view: View) -> None:
        self._view = view

    def _around(self, view: View) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = {**self.__dict__, "_view": view}
        return other

    @property
    def live(self) -> bool:
        return self._view.live

    @property
    def moment(self) -> Time | None:
        return self._view.moment

    @property
    def default_namespace(self) -> str | None:
        return self._view.default_namespace

    @property
    def secrets(self) -> SecretTokens:
        return self._view.secrets

    @property
    def kinds(self) -> Kinds:
        return self._view.kinds

    def clusters(self) -> Sequence[Cluster]:
        return self._view.clusters()

    def at(self, moment: Time | None, *, nearest: bool = False) -> Self:
        return self._around(self._view.at(moment, nearest=nearest))

    def get(self, identity: Identity) -> Lookup:
        return self._view.get(identity)

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        return self._view.find(kind, cluster=cluster, namespace=namespace, name=name)

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        return self._view.referrers(identity, kind, anywhere=anywhere)

    def events(self, subject: Identity, start: Time, end: Time) -> Sequence[Observation]:
        return self._view.events(subject, start, end)

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        return self._view.history(identity, since)

    def states(self, identity: Identity, before: Time) -> Sequence[Observation]:
        return self._view.states(identity, before)

    def writes(self, identity: Identity, since: Time | None = None) -> Sequence[AuditWrite]:
        return self._view.writes(identity, since)

    def clock_offset(self, cluster: str) -> int | None:
        return self._view.clock_offset(cluster)

    def coverage(self) -> Sequence[Coverage]:
        return self._view.coverage()

    def gaps(self) -> Sequence[Gap]:
        return self._view.gaps()

    def horizons(self) -> Sequence[Horizon]:
        return self._view.horizons()

    def prefetch(self, *questions: Callable[[Self], object]) -> None:
        def wrapped(question: Callable[[Self], object], view: View) -> object:
            return question(self._rehearsing(view))

        self._view.prefetch(*(partial(wrapped, question) for question in questions))

    def _rehearsing(self, view: View) -> Self:
        return self._around(view)

    def recall(self, identities: Iterable[Identity], asked: Collection[Identity] = ()) -> None:
        self._view.recall(identities, asked)

    def recall_kinds(
        self, kinds: Iterable[GroupKind], namespace: str | None = None, name: str = ""
    ) -> None:
        self._view.recall_kinds(kinds, namespace, name)

    def census(self) -> Census:
        return self._view.census()

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
        since: Time | None = None,
    ) -> Iterator[Identity]:
        return self._view.identities(
            kind=kind, namespace=namespace, name=name, changed=changed, since=since
        )

    def audited(self, since: Time | None = None) -> Iterator[Identity]:
        return self._view.audited(since)
