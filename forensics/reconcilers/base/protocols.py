"""What a reconciler may answer besides. It takes one of these on by inheriting from it.

A `parent` is always of the kind that the reconciler's profile names.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time
from forensics.kube.values import Object
from forensics.recipes.recipe import Recipe, Upcoming
from forensics.reconcilers.base.deletions import DeletionClaim
from forensics.reconcilers.base.edits import ActivePause, Edit, Remedy
from forensics.reconcilers.base.reconciler import Claim, Link, Reconciler, Stance
from forensics.reconcilers.base.writes import Write
from forensics.results.causes import Declaration, Mechanism, SourceRef
from forensics.results.governance import Sign
from forensics.results.status import FalseGreen, Health, Sync


class Activity(NamedTuple):
    """Whether a reconciler is acting now, and on what."""

    active: bool | None
    state: str
    reverts: str

    @classmethod
    def unreadable(cls, link: Link) -> "Activity":
        return cls(None, link.presence.value, "unknown")


class Declares(Reconciler):
    """It can say where it gets a value from, and when it acts."""

    @abstractmethod
    def activity(self, view: View, link: Link, child: Observation) -> Activity: ...

    @abstractmethod
    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None: ...

    def adopted(self, view: View, claim: Claim, edit: Write, write: Write) -> bool | None:
        """Whether its source came to have an edit's value before it made the write after it.

        None where it may have. It is asked where `declaration` does not show that value, and of a
        deletion, whose path is ().
        """
        return False

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        """What its earlier writes to an object have left behind."""
        return iter(())

    def revision_read(self, view: View, link: Link, write: Write) -> tuple[str, str] | None:
        """If its claims have no revision: the one that a write probably followed, and why."""
        return None


class Renders(Reconciler):
    """It makes its objects from files in Git."""

    def recipes(
        self, view: View, link: Link, child: Observation, revisions: Sequence[str] = ()
    ) -> Iterator[Recipe]:
        """One for each revision that an object may be from, the likeliest first.

        `revisions` are a claim's, and leave no choice.
        """
        return iter(())

    def upcoming(self, view: View, parent: Observation) -> Iterator[Upcoming]:
        """The likeliest first. Raises `Unavailable` if no commit to its source would last."""
        return iter(())

    def obstacles(self, view: View, link: Link, edit: Edit) -> Iterator[str]:
        """Why a commit that declares an edit's value would not bring it by itself, as clauses."""
        return iter(())

    def past_recipes(self, view: View, link: Link) -> Iterator[Recipe]:
        """Those of earlier syncs that the parent itself remembers, the newest first."""
        return iter(())


class Lists(Reconciler):
    """Its objects list what they manage."""

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        return iter(())

    def unlisted(self, view: View) -> str | None:
        """What a recorder cannot have known to follow, since its objects do not list it."""
        return None

    def contenders(self, view: View, child: Observation) -> Iterator[Link]:
        """Ties that only the parents show. Finding them may mean reading every parent."""
        return iter(())

    def stray(self, view: View, edit: Edit) -> Stance | None:
        """Its stance on a field that it holds, in an object that none of its own is tied to."""
        return None


class Deletes(Reconciler):
    @abstractmethod
    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        """Whether it deleted this object itself; None if the evidence cannot tell."""

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        """Its claim to a deletion, with the cause. The link's parent may be gone by then."""
        if not (write.may_be_from(self.profile) and self.deleted(view, link, write.after)):
            return None
        manager = next(iter(self.profile.managers), "")
        evidence = f"{self.name} deleted it for {link.parent}"
        return DeletionClaim(link, Mechanism.OPERATOR, manager, (evidence,), tied=False)


class Proxy(Reconciler):
    """People write through its server."""

    @abstractmethod
    def person(self, view: View, write: Write) -> tuple[str, str] | None:
        """Who made a write that way, and the server's name."""


class Fixable(Reconciler):
    """A change can be made to hold against it."""

    @abstractmethod
    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        """The way to make it declare the edit's value."""

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        """Ways to make it leave the edit alone, the narrowest first."""
        return iter(())

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        """The way to make it stop declaring a field or, for the path (), the whole object."""
        return None

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return iter(())

    def opt_outs(self, child: Observation) -> Iterator[ActivePause]:
        """The pauses that an object of any kind carries itself."""
        return iter(())

    def retires(self, parent: Observation, child: Identity) -> bool:
        """Whether a pause that is in force makes it delete a child."""
        return False


class Interprets(Reconciler):
    """Its own objects mean more than they say."""

    @abstractmethod
    def meaning(self, path: Path, value: Any) -> str | None:
        """What a value of one of their fields means, where that is not obvious."""

    def normal(self, path: Path, value: Any) -> Any:
        """One value for all those of a field that mean the same to it."""
        return value

    def effective(self, view: View, edit: Edit) -> tuple[Edit, str] | None:
        """For an edit of one that this version would ignore: an edit that works, and why."""
        return None

    def objection(self, edit: Edit) -> Stance | None:
        """What the controller of one would itself do about an edit of it."""
        return None

    def consults(self, parent: Observation) -> Iterator[Identity]:
        """Objects that steer one without owning it."""
        return iter(())


class DeliveryPath(NamedTuple):
    """One way into the cluster, and what green, pruning and conflicts mean on it."""

    name: str
    description: str
    green: str = "Unknown."
    pruning: str = "Unknown."
    conflicts: str = "Unknown."


class Delivers(Reconciler):
    """It brings manifests into the cluster."""

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        return DeliveryPath(self.name, link.parent.kind)

    def stamps(self, view: View, link: Link, live: Observation) -> dict[Path, str]:
        """The fields that it sets over whatever the manifest says, each with the reason."""
        return {}

    def is_hook(self, manifest: Object) -> bool:
        """Whether it runs a manifest, as opposed to keeping it in place."""
        return False

    def is_record(self, obj: Object) -> bool:
        """Whether it keeps its own state in an object."""
        return False


class Reading(NamedTuple):
    """What a parent's own status says."""

    sync: Sync
    health: Health
    #: One for each source.
    revisions: Sequence[str] = ()
    details: Sequence[str] = ()


class Inventory(NamedTuple):
    """The objects that a parent keeps in place."""

    members: list[Identity]
    #: Why they cannot be listed, if so.
    unlisted: str = ""


class DriftRules(Protocol):
    """The ignore rules that bear on one member. It is false if there are none."""

    @property
    def sends_live_values(self) -> bool:
        """A sync applies an ignored field's live value, and so comes to share the field."""

    def hide_difference(self, live: Observation, change: Change) -> bool: ...


class Syncs(Lists, Delivers):
    """Its objects apply a source, and report sync and health."""

    @abstractmethod
    def read(self, view: View, parent: Observation) -> Reading: ...

    def doubts(self, view: View, parent: Observation, moment: Time | None) -> Iterator[FalseGreen]:
        """Why the reading may not be about `moment`."""
        return iter(())

    def compared_with(self, view: View, parent: Observation) -> Identity | None:
        """Another object on whose status the reading depends."""
        return None

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        return ()

    def progress(self, view: View, parent: Observation) -> str | None:
        """Whether it has applied its source's latest revision."""
        return None

    def inventory(self, view: View, parent: Observation) -> Inventory:
        members = list(self.members(view, parent))
        return Inventory(members, "" if members else "it lists none")

    def freeze(self, view: View, parent: Observation) -> Remedy | None:
        """The one edit after which a parent applies nothing by itself."""
        return None

    def despite_a_freeze(self, view: View, parent: Observation) -> Iterator[str]:
        """What can still make it apply something then."""
        return iter(())

    def counts_for_health(self, member: Observation) -> bool:
        return True

    def drift_rules(self, view: View, parent: Observation, member: Identity) -> DriftRules | None:
        return None
