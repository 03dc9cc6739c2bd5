"""The three questions that every reconciler answers, and the types of its answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time
from forensics.reconcilers.base.edits import Edit
from forensics.reconcilers.base.profile import Profile
from forensics.reconcilers.base.writes import Write
from forensics.results.causes import Action, Mechanism
from forensics.results.governance import Verdict
from forensics.results.graph import ORPHANED, EdgeKind

_UNREAD = {
    Presence.FORBIDDEN: "reading that is forbidden",
    Presence.NOT_RECORDED: "it is not in the evidence",
    Presence.IN_GAP: "it was not being watched then",
}
_ASK = "Ask someone who can read it to run this prediction, or the command below."
_ADVICE = {
    Presence.NOT_RECORDED: (
        "If that is in another cluster, add it with a second --context, or a dump with --with."
    ),
    Presence.IN_GAP: "Ask about a moment outside the gap, with --at.",
}


class Reconciler(ABC):
    """One controller. Each method's `view` is at the moment in question.

    `name` and `profile` belong to the instance, so one class may stand for several controllers.
    """

    name: str
    profile: Profile

    @abstractmethod
    def links(self, view: View, child: Observation) -> Iterator["Link"]:
        """The ties from an object up to this reconciler's objects."""

    @abstractmethod
    def claim(self, view: View, link: "Link", write: Write) -> "Claim | None":
        """Whether the link's parent made a write."""

    @abstractmethod
    def stance(self, view: View, link: "Link", edit: Edit) -> "Stance":
        """What the link's parent would do about an edit."""

    def writers(self, link: "Link", child: Observation) -> Collection[str]:
        """The field managers of an object that act for the link's parent."""
        return self.profile.managers

    def unfollowed(self, view: View, child: Observation, path: Path) -> str:
        """Why a tie that may bear on a field could not be followed, if so."""
        return ""

    def unmarked(self, child: Observation, path: Path) -> bool:
        """Whether one of its objects could govern a field, and leave no sign on the object."""
        return bool(path) and self.profile.scope == path


@dataclass(frozen=True, slots=True)
class Link:
    """Ties an object to something above it."""

    reconciler: Reconciler
    relation: EdgeKind
    parent: Identity
    uid: str
    #: The parent as seen at that moment; None if `presence` is not FOUND or it is no object.
    observation: Observation | None
    presence: Presence
    evidence: str
    #: False where the tie rests on a name or a mark that could not be checked.
    verified: bool = True
    #: What a graph calls it, where `relation` has no word of its own.
    label: str = ""
    #: Whether it governs a field, where it does not govern the whole object.
    part: Callable[[Path], bool] | None = field(default=None, compare=False)
    #: Whether a source may go on declaring that part, where an edit holds against it.
    shared: bool = False
    #: Whatever its reconciler needs to remember about it.
    basis: object = field(default=None, compare=False)

    @classmethod
    def named(cls, reconciler: Reconciler, view: View, parent: Identity, evidence: str) -> "Link":
        """An operator's tie to a parent that a mark on the object names, without a UID."""
        found = view.get(parent)
        seen = found.last_seen
        where = parent, seen.uid if seen else "", seen, Presence.FOUND if seen else found.presence
        return cls(reconciler, EdgeKind.OPERATOR, *where, evidence, bool(seen), reconciler.name)

    @classmethod
    def to(
        cls,
        reconciler: Reconciler,
        relation: EdgeKind,
        parent: Observation,
        evidence: str,
        verified: bool = True,
    ) -> "Link":
        where = parent.identity, parent.uid, parent, Presence.FOUND
        label = reconciler.name if relation is EdgeKind.OPERATOR else ""
        return cls(reconciler, relation, *where, evidence, verified, label)

    @property
    def unread(self) -> str:
        """Stands for whatever only the parent would tell."""
        return f"Unknown: {self.parent} is {self.presence.value}."

    @property
    def governs(self) -> bool:
        return self.relation not in (EdgeKind.OWNER, *ORPHANED)

    @property
    def is_object(self) -> bool:
        """False for a parent, such as a Helm release, that is no Kubernetes object."""
        return self.observation is not None or self.presence is not Presence.FOUND

    @property
    def is_program(self) -> bool:
        """Whether the parent is only the name of a program that runs by itself."""
        return self.relation is EdgeKind.OPERATOR and not self.is_object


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
    #: What it was applying, one for each source.
    revisions: tuple[str, ...] = ()
    #: Who asked for the write, as with a manual sync.
    person: str = ""
    #: It acts only on drift, so what it replaced cannot have been its own value.
    corrects_drift: bool = False
    #: Its own removal of a field leaves no trace, so one that names no writer may be its own.
    removals_are_silent: bool = False
    #: It may delete an object only to create it again, within one operation.
    may_replace: bool = False
    #: The object for which its parent acts. The two take turns at a field without fighting.
    acts_for: Identity | None = None
    #: What it was doing, where one mechanism stands for several things.
    action: Action | None = None
    #: When the parent last had the spec that it worked from. A later change is for its next run.
    spec_as_of: Time | None = None

    @property
    def revision(self) -> str:
        """`revisions` as a document gives them."""
        return ",".join(self.revisions)


@dataclass(frozen=True, slots=True)
class Stance:
    """What one reconciler would do about an edit."""

    verdict: Verdict
    reason: str
    when: str = ""
    warnings: tuple[str, ...] = ()
    #: For an unknown verdict, the command that would tell.
    command: str = ""
    #: Where only values within some bounds hold, its stance on the rest.
    out_of_bounds: "Stance | None" = None
    #: Whose it is, filled in by the forecast. None for a writer that no object stands for.
    link: Link | None = None
    #: Another object that has a say in this edit. Unless it is heard too, the verdict is unknown.
    defers_to: Identity | None = None
    #: For an unknown verdict, the gravest that it could be.
    at_worst: Verdict | None = None

    @property
    def feared(self) -> Verdict:
        """What a plan has to reckon with."""
        return self.at_worst or self.verdict

    @classmethod
    def unreadable(cls, link: Link) -> "Stance":
        parent = link.parent
        place = f"-n {quote(parent.namespace)}" if parent.namespace else "-A"
        resource = quote(str(parent.group_kind).lower())
        selector = quote(f"metadata.name={parent.name}")
        return cls(
            Verdict.UNKNOWN,
            f"{parent} governs it, but {_UNREAD.get(link.presence, 'no longer exists')}",
            warnings=(_ADVICE.get(link.presence, _ASK),),
            command=f"kubectl get {resource} {place} --field-selector {selector} -o yaml",
        )
