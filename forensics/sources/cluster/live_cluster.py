"""What one cluster's answers mean for a live view: found, absent, or a hole."""

from copy import copy

from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.evidence.observations import Access, Coverage, Observation
from forensics.evidence.view import Listing, Lookup, Presence
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import now
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import field_selector
from forensics.sources.cluster.fetcher import Fetcher, Request


class LiveCluster:
    """It knows only what it was asked about, whatever else its fetcher holds."""

    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher, self.connection = fetcher, fetcher.connection
        self.cluster = self.connection.cluster
        self.coverage: dict[tuple[GroupKind, str, str], Coverage] = {}
        self._namespaces = {self.connection.context.namespace}
        self._lookups: dict[Identity, Lookup] = {}
        self._listings: dict[Request, Listing] = {}
        self._misses: list[tuple[Fetcher, Request]] | None = None

    def stage(self, misses: list[tuple[Fetcher, Request]]) -> "LiveCluster":
        """A copy that adds to `misses` in place of sending a request, and answers NOT_RECORDED."""
        stage = copy(self)
        stage.coverage, stage._namespaces = dict(self.coverage), set(self._namespaces)
        stage._lookups, stage._listings = dict(self._lookups), dict(self._listings)
        stage._misses = misses
        return stage

    def identities(self) -> list[Identity]:
        return [identity for identity, lookup in self._lookups.items() if lookup.observation]

    def get(self, identity: Identity) -> Lookup:
        if identity in self._lookups:
            return self._lookups[identity]
        kind, namespace, name = identity.group_kind, identity.namespace, identity.name
        try:
            info = self.connection.served(kind)
            if info is None or info.namespaced != bool(namespace) or not name:
                return Lookup(Presence.ABSENT)
            self._namespaces.update(filter(None, [namespace]))
            if self._postponed(request := Request(info, namespace, name)):
                return Lookup.unseen(identity, Presence.NOT_RECORDED)
            found = self._fetched(request)
            lookup = Lookup(Presence.FOUND, found[0]) if found else Lookup(Presence.ABSENT)
        except ApiError as error:
            selector = field_selector({"metadata.name": name})
            lookup = Lookup.unseen(identity, self._missed(kind, namespace, error, selector))
        self._lookups[identity] = lookup
        return lookup

    def find(self, kind: GroupKind, namespace: str | None, fields: dict[str, str]) -> Listing:
        """The result may be wider than `fields`, so the caller narrows it."""
        try:
            info = self.connection.served(kind)
        except ApiError as error:
            return Listing(self._missed(kind, "", error))
        if info is None:
            self._note(kind, "", Access.NOT_SERVED)
            return Listing(Presence.FOUND)
        if info.namespaced and namespace == "":
            return Listing(Presence.FOUND)
        where = (namespace or "") if info.namespaced else ""
        name, selector = fields.get("metadata.name", ""), field_selector(fields)
        listing = self._list(Request(info, where, name, selector))
        if listing.presence is not Presence.FORBIDDEN:
            return listing
        if info.namespaced and not where:
            parts = [self.find(kind, known, fields) for known in sorted(self._namespaces)]
            return Listing(Presence.FORBIDDEN, [found for part in parts for found in part])
        if name:
            lookup = self.get(Identity(self.cluster.name, *kind, where, name))
            if lookup.presence in (Presence.FOUND, Presence.ABSENT):
                self.coverage.pop((kind, where, selector), None)
                return Listing(Presence.FOUND, [lookup.observation] if lookup.observation else [])
        return listing

    def _list(self, request: Request) -> Listing:
        if request not in self._listings:
            if self._postponed(request):
                return Listing(Presence.NOT_RECORDED)
            kind, where, selector = request.info.kind, request.namespace, request.selector
            try:
                self._listings[request] = Listing(Presence.FOUND, self._fetched(request))
                self._note(kind, where, Access.WATCHED, selector)
            except ApiError as error:
                self._listings[request] = Listing(self._missed(kind, where, error, selector))
        return self._listings[request]

    def _postponed(self, request: Request) -> bool:
        if self._misses is None or self.fetcher.has(request):
            return False
        self._misses.append((self.fetcher, request))
        return True

    def _fetched(self, request: Request) -> list[Observation]:
        return [self._first(seen) for seen in self.fetcher.result(request)]

    def _first(self, seen: Observation) -> Observation:
        """The first version that was read stands, so that one answer never mixes two."""
        known = self._lookups.get(seen.identity)
        if known and known.observation:
            return known.observation
        self._lookups[seen.identity] = Lookup(Presence.FOUND, seen)
        self._namespaces.update(filter(None, [seen.identity.namespace]))
        return seen

    def _missed(self, kind: GroupKind, where: str, error: ApiError, selector: str = "") -> Presence:
        if error.is_fatal:
            raise error
        access = Access.FORBIDDEN if error.status == 403 else Access.UNREACHABLE
        self._note(kind, where, access, selector, error.cause)
        return Presence.FORBIDDEN if error.status == 403 else Presence.NOT_RECORDED

    def _note(
        self, kind: GroupKind, namespace: str, access: Access, selector: str = "", reason: str = ""
    ) -> None:
        moment, narrowing = now(), Narrowing((selector,)) if selector else WHOLE
        self.coverage[kind, namespace, selector] = Coverage(
            self.cluster.name, kind, namespace, access, moment, moment, narrowing, reason
        )
