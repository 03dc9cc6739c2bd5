"""What sources yield and a recording holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from forensics.evidence.horizons import Horizon
from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.managed import last_write_time
from forensics.kube.times import SECOND, Time, parse_time
from forensics.kube.values import Object, dig, mapping, string

#: How the origin of a version begins that the API server remembered, and nobody saw arrive.
RECALLED = "look-back:"


class Source(StrEnum):
    WATCH = "watch"
    #: The list that starts or restarts a watch, or a live look-up.
    LIST = "list"
    DUMP = "dump"
    AUDIT = "audit"


class EventType(StrEnum):
    #: First seen, which on its own does not mean created.
    ADDED = "ADDED"
    MODIFIED = "MODIFIED"
    DELETED = "DELETED"
    #: Missing from a fresh list, so deleted during a gap. The body is the last one seen.
    VANISHED = "VANISHED"
    #: No longer matches the recorder's selector. That is no deletion.
    LEFT = "LEFT"


class Bounds(NamedTuple):
    """The first and the last whole second, on the server's clock, in which a write may lie."""

    earliest: Time
    #: None if no later write has a time.
    latest: Time | None


@dataclass(slots=True, eq=False)
class Observation:
    """One version of one object. Build one with `Observation.of`."""

    identity: Identity
    uid: str
    resource_version: str
    generation: int | None
    created: Time | None
    type: EventType
    source: Source
    #: The file or recorder run that it came from. One origin's versions are in stream order.
    origin: str
    #: When it was seen; None if the source does not say.
    time: Time | None
    #: `time`, or else the last time that the object itself shows. For ordering, never for display.
    moment: Time
    has_managed_fields: bool
    body: Object | Callable[[], Object]
    #: Equal for versions that differ only in status and the server's stamps; None if not computed.
    content_hash: int | None = None
    #: Pieced together from an audit response that held only part of the object.
    derived: bool = False
    #: Only for a recalled version. It is worked out on reading (`dating.py`), and never stored.
    bounds: Bounds | None = None
    #: For a recalled version in a recording: a time by which the recorder knew that it was there.
    recalled_at: Time | None = None
    #: When a recorder's list showed a recalled version as the current one. Worked out on reading.
    listed_at: Time | None = None

    @classmethod
    def of(
        cls,
        obj: Object,
        *,
        cluster: str,
        source: Source,
        type: EventType = EventType.ADDED,
        time: Time | None = None,
        origin: str = "",
        recalled_at: Time | None = None,
    ) -> "Observation":
        metadata = mapping(obj, "metadata")
        generation, version = metadata.get("generation"), metadata.get("resourceVersion")
        return cls(
            Identity.of(cluster, obj),
            string(metadata, "uid"),
            str(version) if isinstance(version, str | int) else "",
            generation if isinstance(generation, int) and abs(generation) < 2**63 else None,
            parse_time(metadata.get("creationTimestamp")),
            type,
            source,
            origin,
            time,
            (last_write_time(obj) or 0) if time is None else time,
            bool(metadata.get("managedFields")),
            obj,
            recalled_at=recalled_at,
        )

    @property
    def object(self) -> Object:
        """The whole object, read on demand. It may be shared, so never change it."""
        return self.body if isinstance(self.body, dict) else self.body()

    @property
    def gone(self) -> bool:
        return self.type in (EventType.DELETED, EventType.VANISHED)

    @property
    def out_of_sight(self) -> bool:
        """It is gone, or no longer watched."""
        return self.gone or self.type is EventType.LEFT

    @property
    def deleting(self) -> bool:
        """Its deletion had been asked for."""
        return bool(dig(self.object, "metadata", "deletionTimestamp"))

    @property
    def recalled(self) -> bool:
        return self.time is None and self.origin.startswith(RECALLED)

    @property
    def dated(self) -> Time | None:
        """`time`, or the second in which a recalled version is known to have been written."""
        bounds = self.bounds
        return bounds.latest if bounds and bounds.earliest == bounds.latest else self.time

    @property
    def deadline(self) -> Time | None:
        """A time by which it had been written, if one is known."""
        if self.bounds is None or self.bounds.latest is None:
            return self.time
        return self.bounds.latest + SECOND - 1

    def precedes(self, moment: Time) -> bool:
        """Whether it is known to have been there before a moment."""
        latest = self.deadline if self.bounds else self.moment
        return latest is not None and latest < moment

    def has_content_of(self, other: "Observation") -> bool:
        """Whether the two are known to differ only in status and the server's stamps."""
        return self.content_hash is not None and self.content_hash == other.content_hash

    @property
    def own_version(self) -> str | None:
        """A deletion that only the audit log shows has no resourceVersion of its own."""
        return None if self.derived and self.gone else self.resource_version or None

    @property
    def labels(self) -> Object:
        return mapping(self.object, "metadata", "labels")

    @property
    def annotations(self) -> Object:
        return mapping(self.object, "metadata", "annotations")


@dataclass(slots=True, eq=False)
class AuditWrite:
    """A create, update, patch or delete that succeeded and was no dry run. It may be a no-op.

    A response that is the whole object is not kept here: it is an Observation of its own.
    """

    cluster: str
    audit_id: str
    verb: str
    group: str
    resource: str
    namespace: str
    name: str
    subresource: str
    #: Both are on the API server's clock.
    received: Time
    completed: Time
    user: str
    impersonated: str = ""
    user_agent: str = ""
    source_ip: str = ""
    #: The request's `fieldManager` parameter, if it had one.
    field_manager: str = ""
    code: int = 200
    #: The version that the request was based on, which only an update gives.
    prior_version: str = ""
    #: From the response, where the log has one.
    uid: str = ""
    resource_version: str = ""
    #: The request's body: an object, a merge patch, or a JSON patch (a list).
    request: Any = None
    #: A response that is a Scale, a PartialObjectMetadata or a Status.
    partial_response: Object | None = None
    #: The admission webhooks and policies that the log says changed the request.
    mutators: list[str] = field(default_factory=list)

    @property
    def manager(self) -> str:
        """The field manager's name, derived as the API server derives it."""
        return self.field_manager or self.agent

    @property
    def agent(self) -> str:
        return self.user_agent.partition("/")[0]


class Access(StrEnum):
    WATCHED = "watched"
    FORBIDDEN = "forbidden"
    #: The cluster has no such kind, so no such object.
    NOT_SERVED = "not-served"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True, slots=True)
class Coverage:
    """A span in which a kind was followed, or could not be. Adding it again moves its end."""

    cluster: str
    kind: GroupKind
    #: "" is every namespace.
    namespace: str
    access: Access
    start: Time
    end: Time
    narrowing: Narrowing = WHOLE
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Gap:
    """A span in which a kind (every kind, if None) was not watched."""

    cluster: str
    kind: GroupKind | None
    namespace: str
    start: Time
    end: Time
    reason: str

    def hides(self, identity: Identity) -> bool:
        return (
            self.cluster == identity.cluster
            and self.kind in (None, identity.group_kind)
            and self.namespace in ("", identity.namespace)
        )

    def hides_between(self, identity: Identity, start: Time, end: Time) -> bool:
        return self.start < end and start < self.end and self.hides(identity)


@dataclass(frozen=True, slots=True)
class Cluster:
    """`name` is what identities use: the first context that it was recorded through, if any."""

    name: str
    #: The UID of `kube-system`, where that was readable.
    uid: str = ""
    contexts: tuple[str, ...] = ()
    server: str = ""
    #: Application destinations (names or servers) that the user said mean this cluster.
    destinations: tuple[str, ...] = ()

    @staticmethod
    def named(alias: str, clusters: Iterable["Cluster"]) -> str | None:
        """The name that identities use for the cluster that has this name, UID or context."""
        return next((c.name for c in clusters if alias in (c.name, c.uid, *c.contexts)), None)


Evidence: TypeAlias = Observation | AuditWrite | Coverage | Gap | Horizon | Cluster | KindInfo
