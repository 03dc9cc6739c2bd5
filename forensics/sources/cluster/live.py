"""Live clusters as a view of the evidence. It fetches only what is asked for, and only once."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

from forensics.errors import ClusterError
from forensics.evidence.horizons import Horizon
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
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.references import references
from forensics.kube.times import Time, now
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.config import Context
from forensics.sources.cluster.connection import (
    EVERY_KIND,
    Connection,
    cause_of,
    connect,
    field_selector,
)
from forensics.sources.cluster.fetcher import Fetcher, Request
from forensics.sources.cluster.live_cluster import LiveCluster

#: How often a question is rehearsed. Each time takes it at least one request further.
_REHEARSALS = 12
_CLUSTERS_AT_ONCE = 4


class LiveView:
    """Implements `View`. A cluster that does not answer is a hole, as long as another does."""

    live = True

    def __init__(
        self, contexts: Sequence[Context], known_kinds: Iterable[KindInfo] = (), spare: int = 0
    ) -> None:
        self.secrets = SecretTokens()
        self.default_namespace = contexts[0].namespace
        self._reached: dict[str, LiveCluster] = {}
        self._unreached: list[tuple[Cluster, Coverage]] = []
        self._referrers: dict[
            tuple[object, ...], tuple[Presence, dict[tuple[str, str, str], list[Observation]]]
        ] = {}
        #: In a rehearsal, what a question has asked for that is not yet fetched.
        self._misses: list[tuple[Fetcher, Request]] | None = None
        for context, result in zip(
            contexts, connect(contexts, spare // len(contexts)), strict=True
        ):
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

    def connection(self, cluster: str) -> Connection | None:
        return self._reached[cluster].connection if cluster in self._reached else None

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
        if not (known := self._referrers.get(key)):
            missed = len(self._misses or ())
            listing = self._find(kind, cluster, namespace, fields)
            by_target: dict[tuple[str, str, str], list[Observation]] = {}
            for found in listing:
                for target in references(found.object):
                    by_target.setdefault(target, []).append(found)
            known = listing.presence, by_target
            if missed == len(self._misses or ()):
                self._referrers[key] = known
        presence, by_target = known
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
            for each in cluster.identities():
                there = namespace in (None, each.namespace) and name in (None, each.name)
                if there and kind in (None, each.group_kind):
                    yield each

    def audited(self, since: Time | None = None) -> Iterator[Identity]:
        return iter(())

    def clock_offset(self, cluster: str) -> int | None:
        return None

    def horizons(self) -> Sequence[Horizon]:
        return ()

    def prefetch(self, *questions: Callable[["LiveView"], object]) -> None:
        """Rehearses each question on what is at hand, fetches all that they missed, and repeats."""
        fetchers = [reached.fetcher for reached in self._reached.values()]
        for _ in range(_REHEARSALS if self._misses is None else 0):
            wanted: dict[Fetcher, list[Request]] = {f: [] for f in fetchers if not f.strained}
            misses: list[tuple[Fetcher, Request]] = []
            stage, unfinished = self._stage(misses), []
            for question in questions:
                misses.clear()
                # If it was not for want of evidence, the question will fail again when it is asked.
                with suppress(Exception):
                    question(stage)
                # Only the first is sure to be asked for: the rest followed a blind answer.
                sent = [*misses[:1], *(miss for miss in misses[1:] if miss[1].is_modest)]
                for fetcher, request in sent:
                    wanted.get(fetcher, []).append(request)
                unfinished += [question] * bool(misses)
            if not any(wanted.values()):
                return
            at_once(lambda job: job[0].fetch(job[1]), wanted.items(), _CLUSTERS_AT_ONCE)
            questions = tuple(unfinished)

    def recall(self, identities: Iterable[Identity], asked: Collection[Identity] = ()) -> None:
        """It shows only the present. `RememberedView` looks back."""

    def recall_kinds(
        self, kinds: Iterable[GroupKind], namespace: str | None = None, name: str = ""
    ) -> None:
        """Likewise."""

    def gaps(self) -> Sequence[Gap]:
        return ()

    def _stage(self, misses: list[tuple[Fetcher, Request]]) -> "LiveView":
        """A copy that sends nothing. What it notes, such as a hole, never reaches an answer."""
        stage = copy(self)
        stage._misses, stage._referrers = misses, dict(self._referrers)
        stage._reached = {name: each.stage(misses) for name, each in self._reached.items()}
        return stage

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
        self._reached[name] = LiveCluster(Fetcher(result, self.secrets))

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
