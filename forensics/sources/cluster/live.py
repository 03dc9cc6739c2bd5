"""Live clusters as a view of the evidence. It fetches only what is asked for, and only once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forensics.errors import ClusterError
from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.evidence.observations import (
    Access,
    AuditWrite,
    Cluster,
    Coverage,
    Gap,
    Observation,
    Source,
)
from forensics.evidence.secrets import SecretTokens
from forensics.evidence.view import Census, Listing, Lookup, Presence
from forensics.kube.identity import EVENT, SECRET, GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.references import references
from forensics.kube.times import Time, now
from forensics.kube.values import Object
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.config import Context
from forensics.sources.cluster.connection import (
    EVERY_KIND,
    Connection,
    cause_of,
    connect,
    field_selector,
)

# After this many requests about one kind, a single list is cheaper than the requests to come.
_REQUESTS_BEFORE_LISTING = 25


class _LiveCluster:
    def __init__(self, connection: Connection, secrets: SecretTokens) -> None:
        self.connection, self.cluster, self._secrets = connection, connection.cluster, secrets
        self.coverage: dict[tuple[GroupKind, str, str], Coverage] = {}
        self._namespaces = {connection.context.namespace}
        self._lookups: dict[Identity, Lookup] = {}
        self._listings: dict[tuple[GroupKind, str, str], Listing] = {}
        self.by_name: dict[tuple[GroupKind, str], list[Observation]] = {}
        self._requests: Counter[GroupKind] = Counter()

    def get(self, identity: Identity) -> Lookup:
        if identity not in self._lookups:
            self._lookups[identity] = self._look_up(identity)
        return self._lookups[identity]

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
        name = fields.get("metadata.name")
        if name and self._listed(info, where) is not None:
            named = self.by_name.get((kind, name), [])
            return Listing(
                Presence.FOUND, [o for o in named if where in ("", o.identity.namespace)]
            )
        listing = self._from_wider(info, where) or self._list(info, where, field_selector(fields))
        if listing.presence is not Presence.FORBIDDEN:
            return listing
        if info.namespaced and not where:
            parts = [self.find(kind, known, fields) for known in sorted(self._namespaces)]
            return Listing(Presence.FORBIDDEN, [found for part in parts for found in part])
        if name:
            lookup = self.get(Identity(self.cluster.name, *kind, where, name))
            if lookup.presence in (Presence.FOUND, Presence.ABSENT):
                self.coverage.pop((kind, where, field_selector(fields)), None)
                return Listing(Presence.FOUND, [lookup.observation] if lookup.observation else [])
        return listing

    def _look_up(self, identity: Identity) -> Lookup:
        kind, namespace = identity.group_kind, identity.namespace
        try:
            info = self.connection.served(kind)
            if info is None or info.namespaced != bool(namespace):
                return Lookup(Presence.ABSENT)
            self._namespaces.update(filter(None, [namespace]))
            if self._listed(info, namespace) is not None:
                return self._lookups.get(identity, Lookup(Presence.ABSENT))
            obj = self.connection.read(info, namespace, identity.name)
        except ApiError as error:
            selector = field_selector({"metadata.name": identity.name})
            return Lookup.unseen(identity, self._missed(kind, namespace, error, selector))
        return Lookup(Presence.FOUND, self._observe(obj)) if obj else Lookup(Presence.ABSENT)

    def _from_wider(self, info: KindInfo, namespace: str) -> Listing | None:
        listing = self._listed(info, namespace)
        if listing is None or not namespace:
            return listing
        key = info.kind, namespace, ""
        if key not in self._listings:
            inside = [o for o in listing if o.identity.namespace == namespace]
            self._listings[key] = Listing(Presence.FOUND, inside)
        return self._listings[key]

    def _listed(self, info: KindInfo, namespace: str) -> Listing | None:
        """A complete listing that includes the namespace, if there is one or one is now due."""
        self._requests[info.kind] += 1
        if self._requests[info.kind] == _REQUESTS_BEFORE_LISTING and info.kind != SECRET:
            self._list(info, "", "", asked=False)
        for where in ("", namespace):
            listing = self._listings.get((info.kind, where, ""))
            if listing and listing.presence is Presence.FOUND:
                return listing
        return None

    def _list(self, info: KindInfo, namespace: str, fields: str, *, asked: bool = True) -> Listing:
        key = info.kind, namespace, fields
        if key not in self._listings:
            pages = self.connection.pages(
                info, namespace, {"fieldSelector": fields} if fields else {}
            )
            try:
                found = [self._observe(obj) for items, _ in pages for obj in items]
            except ApiError as error:
                if not asked:
                    return Listing(Presence.NOT_RECORDED)
                self._listings[key] = Listing(self._missed(info.kind, namespace, error, fields))
            else:
                self._note(info.kind, namespace, Access.WATCHED, fields)
                self._listings[key] = Listing(Presence.FOUND, found)
        return self._listings[key]

    def _observe(self, obj: Object) -> Observation:
        """The first version fetched stands, so that one answer never mixes two of an object."""
        identity = Identity.of(self.cluster.name, obj)
        known = self._lookups.get(identity)
        if known and known.observation:
            return known.observation
        seen = Observation.of(
            self._secrets.scrub(obj), cluster=self.cluster.name, source=Source.LIST, time=now()
        )
        self._lookups[identity] = Lookup(Presence.FOUND, seen)
        self.by_name.setdefault((identity.group_kind, identity.name), []).append(seen)
        self._namespaces.update(filter(None, [identity.namespace]))
        return seen

    def _missed(self, kind: GroupKind, where: str, error: ApiError, selector: str = "") -> Presence:
        if error.status in (0, 401):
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


class LiveView:
    """Implements `View`. A cluster that does not answer is a hole, as long as another does."""

    live = True

    def __init__(self, contexts: Sequence[Context], known_kinds: Iterable[KindInfo] = ()) -> None:
        self.secrets = SecretTokens()
        self.default_namespace = contexts[0].namespace
        self._reached: dict[str, _LiveCluster] = {}
        self._unreached: list[tuple[Cluster, Coverage]] = []
        self._referrers: dict[
            tuple[object, ...], tuple[Presence, dict[tuple[str, str, str], list[Observation]]]
        ] = {}
        for context, result in zip(contexts, connect(contexts), strict=True):
            self._add(context, result)
        served = (c.connection.discovery.kinds.values() for c in self._reached.values())
        self.kinds = Kinds([*known_kinds, *(info for kinds in served for info in kinds)])

    def close(self) -> None:
        for reached in self._reached.values():
            reached.connection.client.close()

    @property
    def moment(self) -> Time:
        return now()

    def clusters(self) -> Sequence[Cluster]:
        return [c.cluster for c in self._reached.values()] + [c for c, _ in self._unreached]

    def at(self, moment: Time | None, *, nearest: bool = False) -> "LiveView":
        return self

    def get(self, identity: Identity) -> Lookup:
        reached = self._reached.get(identity.cluster)
        return reached.get(identity) if reached else Lookup.unseen(identity, Presence.NOT_RECORDED)

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        listing = self._find(kind, cluster, namespace, {"metadata.name": name} if name else {})
        return Listing(listing.presence, [o for o in listing if name in (None, o.identity.name)])

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        subject = {"involvedObject.kind": identity.kind, "involvedObject.name": identity.name}
        cluster = None if anywhere else identity.cluster
        namespace = None if anywhere else identity.namespace or None
        fields = subject if kind == EVENT else {}
        key = kind, cluster, namespace, field_selector(fields)
        if key not in self._referrers:
            listing = self._find(kind, cluster, namespace, fields)
            by_target: dict[tuple[str, str, str], list[Observation]] = {}
            for found in listing:
                for target in references(found.object):
                    by_target.setdefault(target, []).append(found)
            self._referrers[key] = listing.presence, by_target
        presence, by_target = self._referrers[key]
        return Listing(
            presence, by_target.get((identity.kind, identity.namespace, identity.name), [])
        )

    def events(self, subject: Identity, start: Time, end: Time) -> Sequence[Observation]:
        return [event for event in self.referrers(subject, EVENT) if start <= event.moment <= end]

    def states(self, identity: Identity, before: Time) -> Sequence[Observation]:
        return ()

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        current = self.get(identity).observation
        return [current] if current else []

    def writes(self, identity: Identity, since: Time | None = None) -> Sequence[AuditWrite]:
        return ()

    def coverage(self) -> Sequence[Coverage]:
        asked = [span for c in self._reached.values() for span in c.coverage.values()]
        return asked + [span for _, span in self._unreached]

    def census(self) -> Census:
        kinds = Counter(identity.group_kind for identity in self.identities())
        return Census(None, None, kinds.total(), {Source.LIST: kinds.total()}, kinds)

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
        since: Time | None = None,
    ) -> Iterator[Identity]:
        """Of those fetched so far, none of which was seen to change."""
        for cluster in () if changed else self._reached.values():
            for (its_kind, its_name), found in list(cluster.by_name.items()):
                if kind in (None, its_kind) and name in (None, its_name):
                    yield from (
                        o.identity for o in found if namespace in (None, o.identity.namespace)
                    )

    def audited(self, since: Time | None = None) -> Iterator[Identity]:
        return iter(())

    def clock_offset(self, cluster: str) -> int | None:
        return None

    def gaps(self) -> Sequence[Gap]:
        return ()

    def _add(self, context: Context, result: Connection | ClusterError) -> None:
        name, moment = context.name, now()
        if isinstance(result, ClusterError):
            hole = Coverage(
                name, EVERY_KIND, "", Access.UNREACHABLE, moment, moment, reason=cause_of(result)
            )
            self._unreached.append((context.cluster(), hole))
            return
        for twin in self._reached.values():
            if twin.cluster.uid and twin.cluster.uid == result.cluster.uid:
                twin.cluster = replace(twin.cluster, contexts=(*twin.cluster.contexts, name))
                result.client.close()
                return
        self._reached[name] = _LiveCluster(result, self.secrets)

    def _find(
        self, kind: GroupKind, cluster: str | None, namespace: str | None, fields: dict[str, str]
    ) -> Listing:
        parts = [
            self._reached[name].find(kind, namespace, fields)
            if name in self._reached
            else Listing(Presence.NOT_RECORDED)
            for name in ([cluster] if cluster else [c.name for c in self.clusters()])
        ]
        holes = {part.presence for part in parts} - {Presence.FOUND}
        found = sorted((o for part in parts for o in part), key=lambda o: o.identity)
        return Listing(min(holes, default=Presence.FOUND), found)
