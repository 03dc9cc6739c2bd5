"""What the evidence says of who made one write, and whether two writes came from one party."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from forensics.analysis.writes.deltas import Delta
from forensics.evidence.observations import AuditWrite, Observation
from forensics.kube.paths import Path, get
from forensics.kube.times import Time, maybe_datetime, to_datetime
from forensics.reconcilers.base import Claim, Write
from forensics.reconcilers.base.operations import OperationClaim
from forensics.reconcilers.managers import CONTROLLER_MANAGERS
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause
from forensics.results.document import FieldValue
from forensics.results.findings import FieldWrite, TimeBounds, Writer

#: The field managers of Kubernetes' own programs.
CONTROL_PLANE = (*CONTROLLER_MANAGERS, "kubelet", "kube-scheduler", "kube-apiserver")


class Actor(Enum):
    #: A person or a script.
    CLIENT = auto()
    #: Even if the evidence does not show which of its objects.
    RECONCILER = auto()
    #: Something else that runs by itself.
    CONTROLLER = auto()
    #: The field changed during another's request without being part of it.
    ADMISSION = auto()
    UNKNOWN = auto()


@dataclass(slots=True)
class Author:
    """Of one write to one field. Empty strings are unknown."""

    delta: Delta
    write: Write
    manager: str = ""
    #: managedFields or the audit log names the manager for this very field.
    named: bool = False
    #: The attribution rule that decided the rest.
    rule: str = ""
    actor: Actor = Actor.UNKNOWN
    mechanism: Mechanism = Mechanism.UNKNOWN
    person: str = ""
    claim: Claim | None = None
    #: For a reconciler's write, the registry's name for that reconciler.
    reconciler: str = ""
    #: Of a deletion.
    cause: DeletionCause = DeletionCause.UNKNOWN
    evidence: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @property
    def version(self) -> Observation:
        return self.delta.after

    @property
    def audit(self) -> AuditWrite | None:
        return self.write.audit

    @property
    def account(self) -> str:
        return self.audit.user if self.audit else ""

    @property
    def name(self) -> str:
        """The most exact one that is known."""
        return self.person or self.account or self.manager

    @property
    def reconciles(self) -> bool:
        return self.actor is Actor.RECONCILER

    @property
    def automatic(self) -> bool:
        return self.actor in (Actor.RECONCILER, Actor.CONTROLLER)

    @property
    def is_program(self) -> bool:
        """It has a name, and is neither a known client nor a reconciler."""
        named = bool(self.manager or self.account)
        return self.actor is Actor.CONTROLLER or (self.actor is Actor.UNKNOWN and named)

    @property
    def is_proven(self) -> bool:
        """The writer is named, and tied to a reconciler's object."""
        return bool(self.named and self.claim and self.claim.tied)

    @property
    def began(self) -> Time | None:
        """When the recorded operation that made this write began."""
        return self.claim.began if isinstance(self.claim, OperationClaim) else None

    @property
    def departs(self) -> bool:
        """It is a person's edit, made through a reconciler."""
        return isinstance(self.claim, OperationClaim) and self.claim.departs

    @property
    def writer(self) -> Writer:
        return Writer(**self._writer())

    def field_write(self, path: Path) -> FieldWrite:
        version = self.version
        return FieldWrite(
            **self._writer(),
            resource_version=version.own_version,
            time=maybe_datetime(version.dated),
            bounds=TimeBounds.of(version),
            value=FieldValue.of(get(version.object, path)) if path else None,
        )

    def _writer(self) -> dict[str, Any]:
        return {
            "manager": self.manager or None,
            "manager_inferred": bool(self.manager) and not self.named,
            "user": self.person or self.account or None,
            "proxy": (self.account or self.manager or None) if self.person else None,
            **(_client(self.audit) if self.audit else {}),
        }


def logged(request: AuditWrite) -> FieldWrite:
    """A write that only the audit log shows."""
    return FieldWrite(
        manager=request.manager or None,
        user=request.user or None,
        resource_version=request.resource_version or None,
        time=to_datetime(request.completed),
        **_client(request),
    )


def _client(request: AuditWrite) -> dict[str, Any]:
    names = "impersonated", "user_agent", "source_ip", "audit_id"
    return {name: getattr(request, name) or None for name in names}


class Parties(Enum):
    SAME = auto()
    DIFFERENT = auto()
    #: One field manager, and no user to tell two writers apart by.
    INDISTINCT = auto()
    #: At least one write names no writer at all.
    UNKNOWN = auto()


def _same_if(same: bool) -> Parties:
    return Parties.SAME if same else Parties.DIFFERENT


def _users(a: Author, b: Author) -> set[str]:
    """Empty unless both are known. Two people are compared, or else two accounts."""
    users = {a.person, b.person} if a.person and b.person else {a.account, b.account}
    return users if all(users) else set()


def _by_claims(a: Author, b: Author) -> Parties | None:
    if not (a.claim and b.claim):
        return None
    first, second = (claim.acts_for or claim.link.parent for claim in (a.claim, b.claim))
    return _same_if(first == second)


def _nameless(a: Author, b: Author) -> Parties | None:
    return None if (a.manager or a.account) and (b.manager or b.account) else Parties.UNKNOWN


def _by_reconcilers(a: Author, b: Author) -> Parties | None:
    if a.reconciles and b.reconciles:
        return _same_if(a.reconciler == b.reconciler)
    told_apart = a.manager != b.manager or Actor.CLIENT in (a.actor, b.actor)
    return Parties.DIFFERENT if a.reconciles != b.reconciles and told_apart else None


def _by_users(a: Author, b: Author) -> Parties | None:
    return Parties.DIFFERENT if len(_users(a, b)) > 1 else None


def _by_one_manager(a: Author, b: Author) -> Parties | None:
    if a.manager != b.manager:
        return None
    identified = bool(_users(a, b)) and bool(a.person) == bool(b.person)
    return Parties.SAME if identified or a.automatic else Parties.INDISTINCT


def _by_kubectl(a: Author, b: Author) -> Parties:
    """kubectl has a manager for each subcommand, and one person uses many of them."""
    by_kubectl = all(x.manager.startswith("kubectl") or not x.manager for x in (a, b))
    return _same_if(bool(_users(a, b)) and by_kubectl)


_PARTY_RULES: tuple[Callable[[Author, Author], Parties | None], ...] = (
    *(_by_claims, _nameless, _by_reconcilers, _by_users, _by_one_manager),
)


def parties(a: Author, b: Author) -> Parties:
    """Whether two writes came from one party. The first rule that answers decides."""
    return next(filter(None, (rule(a, b) for rule in _PARTY_RULES)), None) or _by_kubectl(a, b)
