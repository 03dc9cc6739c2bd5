"""What a reconciler may say of a deletion that has not happened yet."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.reconcilers.base.edits import Edit, Remedy
from forensics.reconcilers.base.reconciler import Link, Reconciler, Stance
from forensics.results.governance import Timing


@dataclass(frozen=True, slots=True)
class Consequence:
    """Objects that would be deleted or, without a timing, that would stay. It may name none."""

    #: A whole sentence.
    reason: str
    objects: tuple[Identity, ...] = ()
    timing: Timing | None = None
    by: Identity | None = None
    #: For an unknown timing, the command that would tell.
    command: str = ""
    #: False where whatever those objects own or deploy stays.
    cascades: bool = True


class Recreates(Reconciler):
    """It can say whether it would make a deleted object again."""

    @abstractmethod
    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance: ...

    def makers(self, view: View, child: Observation) -> Iterator[Link]:
        """Ties to those that would create an object which shows no sign of them."""
        return iter(())

    def unprompted(self, view: View, target: Observation) -> Stance | None:
        """Its stance on an object that its program makes, with no parent to ask for it."""
        return None

    def remakes(self, target: Observation) -> Stance | None:
        """Its stance on any edit of an object that has no ties, and that it makes anew."""
        return None

    def deletion_pauses(self, view: View, link: Link, child: Observation) -> Iterator[Remedy]:
        """Ways to keep it from making the object again for now, the narrowest first."""
        return iter(())

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        """The way to make it give the object up, where `release_field` has no good one."""
        return None


class Prunes(Reconciler):
    """It deletes objects because of what is done to others."""

    def takes_along(self, view: View, doomed: Observation) -> Iterator[Consequence]:
        """What it does when one of its own objects is deleted."""
        return iter(())

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        """What it deletes once an edit of any object stands, as it does in `after`.

        An edit with the path () deletes its object.
        """
        return iter(())
