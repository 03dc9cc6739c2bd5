"""The four questions that a reconciler answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from shlex import quote
from typing import Any, ClassVar

from forensics.evidence.observations import AuditWrite, Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import Path, format_path, get, put
from forensics.kube.times import Time
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, Object, show
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Verdict

_UNREAD = {
    Presence.FORBIDDEN: "reading that is forbidden",
    Presence.NOT_RECORDED: "it is not in the evidence",
}
_ASK = "Ask someone who can read it to run this prediction, or the command below."
_ELSEWHERE = "If that is in another cluster, add it with a second --context, or a dump with --with."


class Relation(StrEnum):
    CONTROLLER = "controller"
    OWNER = "owner"
    #: An ownerReference whose name now belongs to another UID, or to nothing.
    STALE_OWNER = "stale-owner"
    DANGLING_OWNER = "dangling-owner"
    TRACKING = "tracking"
    #: An Application lists the object, but the object's mark names another or none.
    CLAIM = "claim"
    HELM = "helm"
    FLUX = "flux"
    AUTOSCALER = "autoscaler"


@dataclass(frozen=True, slots=True)
class Link:
    """Ties an object to something above it."""

    reconciler: "Reconciler"
    relation: Relation
    parent: Identity
    uid: str
    #: The parent as seen at that moment; None if `presence` is not FOUND or it is no object.
    observation: Observation | None
    presence: Presence
    evidence: str
    #: False where the tie rests on a name or a mark that could not be checked.
    verified: bool = True

    @property
    def governs(self) -> bool:
        return self.relation not in (Relation.OWNER, Relation.STALE_OWNER, Relation.DANGLING_OWNER)

    @property
    def is_object(self) -> bool:
        """False for a parent, such as a Helm release, that is no Kubernetes object."""
        return self.observation is not None or self.presence is not Presence.FOUND


@dataclass(frozen=True, slots=True)
class SourceRef:
    """A repository that a reconciler reads."""

    url: str
    path: str = ""
    #: As written (a branch, say), and as last resolved.
    target: str = ""
    revision: str = ""
    #: The object that stands for the repository, where one does.
    holder: str = ""

    def __str__(self) -> str:
        revision = self.revision[:7] if len(self.revision) in (40, 64) else self.revision
        at = self.target or revision
        at += f" ({revision})" if revision not in ("", at) else ""
        place = f"{self.holder} ({self.url})" if self.holder else self.url
        return ", ".join(
            filter(None, (place, self.path and f"path {self.path}", at and f"at {at}"))
        )


@dataclass(frozen=True, slots=True)
class Write:
    """A write whose cause is sought. `before` is None for a creation."""

    before: Observation | None
    after: Observation
    #: The field asked about; () for a creation or a deletion.
    path: Path
    #: "" where neither managedFields nor the audit log names it.
    manager: str
    subresource: str
    audit: AuditWrite | None
    #: No version can lie unseen between the two.
    consecutive: bool
    #: The server's time of the write, to the second, where managedFields or the log gives it.
    stamp: Time | None = None

    @property
    def value(self) -> Any:
        return get(self.after.object, self.path)

    @property
    def promptly_removed_from(self) -> set[str]:
        """The managers whose field this write removed within moments of their storing it."""
        before, after = self.before, self.after
        if before is None or before.time is None or after.time is None or self.value is not ABSENT:
            return set()
        if not self.consecutive or after.time - before.time > STREAM_SKEW:
            return set()
        latest = managed.last_write_time(before.object) or 0
        held = managed.holders(managed.entries(before.object), self.path)
        return {entry.manager for entry in held if latest - (entry.time or 0) < STREAM_SKEW}


@dataclass(frozen=True, slots=True)
class Claim:
    """A reconciler's answer that it made a write."""

    link: Link
    mechanism: Mechanism
    #: The field manager that it writes as.
    manager: str
    evidence: tuple[str, ...]
    #: A UID or a recorded operation ties the write to the parent.
    tied: bool
    revision: str = ""
    #: Who asked for the write, as with a manual sync.
    person: str = ""
    #: It acts only on drift, so what it replaced cannot have been its own value.
    corrects_drift: bool = False
    #: Its own removal of a field leaves no trace, so one that names no writer may be its own.
    removals_are_silent: bool = False
    #: It may delete an object only to create it again, within one operation.
    may_replace: bool = False


@dataclass(frozen=True, slots=True)
class Edit:
    """A change that someone made, or might make. A value of ABSENT removes the field."""

    target: Observation
    path: Path
    value: Any
    #: The field manager that it is made with; "" if that is not known.
    manager: str = ""

    @property
    def result(self) -> Object:
        edited: Object = put(self.target.object, self.path, self.value)
        return edited

    @classmethod
    def append(cls, target: Observation, path: Path, item: Any) -> "Edit":
        """Adds to a list, keeping the entries that are already in it."""
        items = get(target.object, path)
        return cls(target, path, [*(items if isinstance(items, list) else ()), item])

    @classmethod
    def drop(cls, target: Observation, path: Path, index: int) -> "Edit":
        items = get(target.object, path)
        return cls(target, path, [*items[:index], *items[index + 1 :]] or ABSENT)


@dataclass(frozen=True, slots=True)
class Stance:
    """What one reconciler would do about an edit."""

    verdict: Verdict
    reason: str
    when: str = ""
    warnings: tuple[str, ...] = ()
    #: For an unknown verdict, the command that would tell.
    command: str = ""

    @classmethod
    def unreadable(cls, link: Link) -> "Stance":
        parent = link.parent
        place = f"-n {quote(parent.namespace)}" if parent.namespace else "-A"
        resource = quote(str(parent.group_kind).lower())
        selector = quote(f"metadata.name={parent.name}")
        return cls(
            Verdict.UNKNOWN,
            f"{parent} governs it, but {_UNREAD.get(link.presence, 'no longer exists')}",
            warnings=(_ELSEWHERE if link.presence is Presence.NOT_RECORDED else _ASK,),
            command=f"kubectl get {resource} {place} --field-selector {selector} -o yaml",
        )


@dataclass(frozen=True, slots=True)
class Activity:
    """Whether a reconciler is acting now, and on what."""

    active: bool | None
    state: str
    reverts: str

    @classmethod
    def unreadable(cls, link: Link) -> "Activity":
        return cls(None, link.presence.value, "unknown")


@dataclass(frozen=True, slots=True)
class Remedy:
    """Edits that stop one reconciler, or advice where no command can."""

    summary: str
    edits: tuple[Edit, ...] = ()
    side_effects: tuple[str, ...] = ()
    blast_radius: tuple[Identity, ...] = ()
    #: The edits change the field through the reconciler, so the user's own edit is not needed.
    delivers: bool = False

    @classmethod
    def commit(cls, source: str, edit: Edit) -> "Remedy":
        """The advice to make an edit in the repository that declares the object."""
        field, target = format_path(edit.path), edit.target.identity
        value = "your value" if contains_token(edit.value) else show(edit.value)
        change = f"remove {field}" if edit.value is ABSENT else f"set {field} to {value}"
        change = f"in {target}, {change}" if edit.path else f"remove {target}"
        return cls(f"Commit it to {source}: {change}", blast_radius=(target,))


@dataclass(frozen=True, slots=True)
class Brake:
    """A pause that is in force, with the edits that lift it."""

    holder: Observation
    description: str
    release: tuple[Edit, ...] = ()


@dataclass(frozen=True, slots=True)
class Trace:
    """A sign that something happened, without the versions that would prove it."""

    time: Time | None
    description: str


@dataclass(frozen=True, slots=True)
class Watch:
    """A kind to record for a reconciler's sake, narrowed where only a few objects matter."""

    kind: GroupKind
    label_selector: str = ""
    field_selector: str = ""


@dataclass(frozen=True, slots=True)
class Profile:
    """What a reconciler needs from the layers that do not know it."""

    kinds: tuple[KindInfo, ...] = ()
    watches: tuple[Watch, ...] = ()
    #: The only part of an object that it governs; () is all of it.
    scope: Path = ()
    #: Fields that it maintains and whose changes are never findings; None stands for any kind.
    bookkeeping: dict[GroupKind | None, tuple[Path, ...]] = field(default_factory=dict)
    #: Fields that mark an object as its own. Two reconcilers swapping them is no fight of its own.
    marks: tuple[Path, ...] = ()
    #: The field managers that it writes as, and words that its accounts' names contain.
    managers: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    #: Field managers that write nothing but bookkeeping on a kind.
    bookkeepers: dict[GroupKind, tuple[str, ...]] = field(default_factory=dict)
    #: Kinds whose `generation` also moves on status writes.
    generation_counts_status: tuple[GroupKind, ...] = ()
    #: The domain of its annotations, which redaction must leave in working order.
    domains: tuple[str, ...] = ()
    #: For each of its ConfigMaps and Secrets, the prefixes of the keys that findings rest on.
    settings: dict[str, tuple[str, ...]] = field(default_factory=dict)


class Reconciler:
    """One thing that rewrites objects. Each method's `view` is at the moment in question."""

    name: ClassVar[str]
    profile: ClassVar[Profile] = Profile()

    # Which objects do I govern, and by what evidence?

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        """The ties from an object up to this reconciler's objects."""
        raise NotImplementedError

    def contenders(self, view: View, child: Observation) -> Iterator[Link]:
        """Ties that only the parents show. Finding them may mean reading every parent."""
        return iter(())

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        """The objects that one of this reconciler's objects says it manages."""
        return iter(())

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        return ()

    def consults(self, parent: Observation) -> Iterator[Identity]:
        """Objects that steer one of this reconciler's objects without owning it."""
        return iter(())

    # What do I declare for this field, and when do I act?

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        return None

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        raise NotImplementedError

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        raise NotImplementedError

    def stray(self, view: View, edit: Edit) -> Stance | None:
        """Its stance on a field that it wrote, in an object that none of its own is tied to."""
        return None

    def effective(self, view: View, edit: Edit) -> tuple[Edit, str] | None:
        """For an edit of its own object that this version would ignore: one that works, and why."""
        return None

    def meaning(self, kind: GroupKind, path: Path, value: Any) -> str | None:
        """What a value of one of this reconciler's own fields means, where that is not obvious."""
        return None

    # Did I make this write?

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        raise NotImplementedError

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        """Whether it deleted this object itself; None if the evidence cannot tell."""
        return None

    def person(self, view: View, write: Write) -> tuple[str, str] | None:
        """The person who made a write through this reconciler's server, and the server's name."""
        return None

    def traces(self, view: View, link: Link, child: Observation) -> Iterator[Trace]:
        return iter(())

    def delivery(self, view: View, parent: Observation) -> str | None:
        """Whether one of this reconciler's objects has applied its source's latest revision."""
        return None

    # How can a change be made to hold against me?

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        """Ways to make it leave the edit alone, the narrowest first."""
        return iter(())

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        """The way to make it declare the edit's value."""
        return None

    def concession(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        """The way to make it stop declaring a field or, for the path (), the whole object."""
        return None

    def brakes(self, view: View, parent: Observation) -> Iterator[Brake]:
        """The pauses in force on one of this reconciler's objects."""
        return iter(())
