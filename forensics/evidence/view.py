"""One view of the evidence, whether a recording or the live API stands behind it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, Self

from forensics.evidence.horizons import Horizon
from forensics.evidence.observations import AuditWrite, Cluster, Coverage, Gap, Observation
from forensics.evidence.secrets import SecretTokens
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import Kinds
from forensics.kube.times import Time, format_time


class Presence(StrEnum):
    FOUND = "found"
    ABSENT = "absent"
    FORBIDDEN = "forbidden"
    NOT_RECORDED = "not recorded"
    IN_GAP = "in a gap"

    def blindness(self, kind: str) -> str:
        """Why objects of a kind cannot be seen; "" if they can."""
        if self is Presence.FORBIDDEN:
            return f"this account may not read {kind} objects there"
        if self is Presence.NOT_RECORDED:
            return f"the evidence does not cover {kind} objects there"
        return ""


@dataclass(frozen=True, slots=True)
class Lookup:
    presence: Presence
    observation: Observation | None = None
    #: Why it is neither found nor absent.
    blind: str = ""
    #: For IN_GAP, the version before the gap, which may since have changed or gone.
    before_gap: Observation | None = None

    @classmethod
    def unseen(cls, identity: Identity, presence: Presence) -> "Lookup":
        return cls(presence, None, presence.blindness(identity.kind))

    def behind(self, identity: Identity, gap: Gap) -> "Lookup":
        why = f"{identity.kind} was not watched after {format_time(gap.start, 'seconds')}"
        return Lookup(Presence.IN_GAP, None, f"{why}: {gap.reason}", self.observation)

    @property
    def last_seen(self) -> Observation | None:
        return self.observation or self.before_gap


@dataclass(frozen=True, slots=True)
class Listing:
    """What was found. Unless `presence` is FOUND, there may be more that could not be seen.

    In a gap it has the objects as they were last seen: `get` tells which those are.
    """

    presence: Presence
    observations: list[Observation] = field(default_factory=list)

    def __iter__(self) -> Iterator[Observation]:
        return iter(self.observations)


@dataclass(frozen=True, slots=True)
class Census:
    """How much evidence there is."""

    start: Time | None
    end: Time | None
    observations: int
    #: Observations by source, and objects by kind.
    sources: dict[str, int]
    kinds: dict[GroupKind, int]
    audit_writes: int = 0
    untimed: int = 0
    without_managed_fields: int = 0
    #: Versions that a look back stored, and the earliest time that one of them has of its own.
    recalled: int = 0
    first_recalled: Time | None = None

    @property
    def earliest(self) -> Time | None:
        """`start`, or the time before it to which something was recalled."""
        return min(filter(None, (self.start, self.first_recalled)), default=self.start)


class View(Protocol):
    """The objects at one moment. Secret values are already tokens."""

    @property
    def live(self) -> bool: ...

    @property
    def moment(self) -> Time | None:
        """The moment shown: now if live, and None for evidence that has no times."""

    @property
    def default_namespace(self) -> str | None:
        """The current context's namespace; None for a recording."""

    @property
    def secrets(self) -> SecretTokens:
        """Scrubs other input. Its tokens compare with the view's only if made in the same call."""

    @property
    def kinds(self) -> Kinds: ...

    def clusters(self) -> Sequence[Cluster]: ...

    def at(self, moment: Time | None, *, nearest: bool = False) -> "View":
        """The same evidence at another moment (None is its end); a live view stays as it is.

        With `nearest`, a look-up takes the closest version that was seen: the one before a gap, or
        the first of an object that existed by then.
        """

    def get(self, identity: Identity) -> Lookup: ...

    def find(
        self,
        kind: GroupKind,
        *,
        cluster: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
    ) -> Listing:
        """The objects of a kind, in a stable order. None does not narrow."""

    def referrers(self, identity: Identity, kind: GroupKind, *, anywhere: bool = False) -> Listing:
        """Objects of `kind` that name this one (see `references`): its children, its Events.

        They are sought beside it or, with `anywhere`, in every cluster and namespace.
        """

    def events(self, subject: Identity, start: Time, end: Time) -> Sequence[Observation]:
        """The Events about an object that were raised, or raised again, in a span."""

    def history(self, identity: Identity, since: Time | None = None) -> Sequence[Observation]:
        """Every version of every incarnation, oldest first, whatever the view's moment.

        With `since`, it may leave out old ones, but never the few just before that moment.
        """

    def states(self, identity: Identity, before: Time) -> Sequence[Observation]:
        """One version for each distinct content that an object had before a moment."""

    def writes(self, identity: Identity, since: Time | None = None) -> Sequence[AuditWrite]:
        """The audit log's requests on an object, in order of completion; at least those since."""

    def clock_offset(self, cluster: str) -> int | None:
        """Roughly how far the recorder's clock ran ahead of the API server's, if that shows."""

    def coverage(self) -> Sequence[Coverage]:
        """What was followed; for a live view, what it has asked for so far."""

    def gaps(self) -> Sequence[Gap]: ...

    def horizons(self) -> Sequence[Horizon]:
        """How far each look back into an API server's memory reached."""

    def prefetch(self, *questions: Callable[[Self], object]) -> None:
        """Says what will be asked, so that a view that must fetch can fetch side by side.

        It changes no answer. A question may be run several times, on a view that is partly blind,
        so it must have no effect, and read only through the view that it is given.
        """

    def recall(self, identities: Iterable[Identity], asked: Collection[Identity] = ()) -> None:
        """Says whose histories will be read, so that a view that must fetch them does it at once.

        A live view looks back on an object that is gone only if it is named here. It searches
        harder for earlier incarnations of those among them that the question is `asked` about.
        """

    def recall_kinds(
        self, kinds: Iterable[GroupKind], namespace: str | None = None, name: str = ""
    ) -> None:
        """The same, for every object of some kinds, in one namespace or in all."""

    def census(self) -> Census: ...

    def identities(
        self,
        *,
        kind: GroupKind | None = None,
        namespace: str | None = None,
        name: str | None = None,
        changed: bool = False,
        since: Time | None = None,
    ) -> Iterator[Identity]:
        """Every object ever seen; with `changed`, those that changed outside status or went.

        With `since`, it may leave out those of which nothing was seen from then on.
        """

    def audited(self, since: Time | None = None) -> Iterator[Identity]:
        """Every object in the audit log. A kind that nothing names is given as its resource."""
