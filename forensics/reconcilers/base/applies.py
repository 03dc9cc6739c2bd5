"""A reconciler that applies its source again whenever an object differs from it."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from forensics.evidence.observations import Observation
from forensics.evidence.query import Window
from forensics.evidence.timing import RUN_UP
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time
from forensics.kube.values import Object
from forensics.reconcilers.base.edits import Edit, Remedy
from forensics.reconcilers.base.reconciler import Link, Reconciler
from forensics.results.causes import Mechanism
from forensics.results.governance import Verdict
from forensics.results.sync_loops import LoopCause


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    """One time that a parent, with nobody asking, applied the objects that it found to differ."""

    parent: Observation
    start: Time
    end: Time
    mechanism: Mechanism
    revision: str
    #: Equal for applies of one revision with the same parameters.
    inputs: Hashable
    #: Those objects, each with the parent's own words for what it did.
    members: Mapping[Identity, str]
    #: Whether the same inputs always give the same manifests; None if some inputs are unseen.
    repeatable: bool | None = False
    #: It compares with a server-side dry run, so what admission always rewrites alike is no drift.
    dry_run: bool = False


class Reapplies(Reconciler):
    """It can tell of its applies, which is what finds its sync loops."""

    @abstractmethod
    def applies(self, view: View, parent: Identity, window: Window) -> Iterator[Apply]:
        """Those that succeeded and ended in a window, the latest first."""

    @abstractmethod
    def differed(self, view: View, member: Identity, start: Apply, end: Time) -> bool:
        """Whether the parent found an object to differ every time, from one apply to a moment."""

    def tells_of(self, seen: Observation) -> tuple[Identity, Hashable] | None:
        """The parent of whose apply a version may tell, and a mark that differs for each apply.

        `record` asks this of every version of a parent or an Event, so it must be cheap.
        """
        return None

    def longest_wait(self, view: View, parent: Observation) -> int:
        """How long it may leave an object that differs."""
        return RUN_UP // 3

    def differing(self, view: View, parent: Observation) -> Iterator[Identity]:
        """The members that its status says it would apply."""
        return iter(())

    def attempts(self, view: View, parent: Observation) -> int:
        """How many applies in a row its status counts."""
        return 0

    def last_sent(self, view: View, parent: Observation, child: Observation) -> Object | None:
        """The manifest that it last applied, if the object keeps that."""
        return None

    def comparison(self, parent: Observation) -> str:
        """The command that shows what it finds to differ."""
        return ""

    def loop_breakers(
        self, view: View, link: Link, edit: Edit, cause: LoopCause
    ) -> Iterator[Remedy]:
        """Live edits after which it lets a field differ, or for the path () an object be gone."""
        return iter(())

    def stops(self, view: View, link: Link, edit: Edit, cause: LoopCause) -> bool:
        """Whether, as things stand, that difference sets off no apply."""
        return self.stance(view, link, edit).verdict in (Verdict.HOLDS, Verdict.ON_NEXT_SYNC)

    def loop_advice(self, path: Path, cause: LoopCause) -> tuple[str, ...]:
        """What its users should know besides, as they mend the source."""
        return ()
