"""How far back an API server's memory reached. Silence before that point shows nothing."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.kube.identity import GroupKind
from forensics.kube.times import Time


class Limit(StrEnum):
    """Why a look back ends where it does."""

    CREATION = "creation"
    #: The kind's watch cache begins there: it has rolled over, or the server was restarted.
    CACHE = "cache"
    COMPACTION = "compaction"
    #: It had sent as many requests as it may.
    BOUND = "bound"
    #: The server forbade it, failed, or does not keep versions as etcd does.
    REFUSAL = "refusal"
    #: It reached the version that the caller already had.
    RESUMED = "resumed"
    #: Events are only listed. Each keeps its first and its last time, until it expires.
    EXPIRY = "expiry"


@dataclass(frozen=True, slots=True)
class Horizon:
    cluster: str
    kind: GroupKind
    #: "" is every namespace, and every name.
    namespace: str
    name: str
    limit: Limit
    #: Every write after this second was read. None if nothing dates that point.
    since: Time | None = None
    versions: int = 0
    #: For a refusal, what the server did.
    cause: str = ""
    #: The rest is a recorder's. The time of the list that it looked back from.
    until: Time | None = None
    narrowing: Narrowing = WHOLE
    #: On the recorder's clock: no write from here to `until` was missed.
    whole_from: Time | None = None
    #: The earliest time that a write which it read has of its own.
    first: Time | None = None


class Position(NamedTuple):
    """A recording has all that one watch delivered, from its list up to this version."""

    cluster: str
    kind: GroupKind
    namespace: str
    narrowing: Narrowing
    version: str
    listed: Time
