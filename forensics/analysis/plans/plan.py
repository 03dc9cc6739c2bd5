"""A fix as data: edits in order, and the edits that take them back."""

from dataclasses import dataclass, replace

from forensics.analysis.plans.overlay import Overlay
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit, Remedy, SourceEdit
from forensics.results.fixes import FixKind
from forensics.results.governance import Verdict


@dataclass(frozen=True, slots=True)
class Plan:
    kind: FixKind
    #: The objects as the edits leave them.
    view: Overlay
    #: From the top of the chain down.
    remedies: tuple[Remedy, ...] = ()
    #: Each is against the object as the one before leaves it.
    edits: tuple[Edit, ...] = ()
    #: A remedy has set the field through its reconciler.
    delivered: bool = False
    #: The user's own edit, where its value is hidden or not yet chosen.
    left_to_user: Edit | None = None
    #: What then becomes of the user's edit.
    outlook: Verdict = Verdict.HOLDS
    #: What could not be read, and might still undo it.
    unread: str = ""

    def then(self, edit: Edit) -> "Plan":
        edit = self.view.rebase(edit)
        return replace(self, view=self.view.after(edit), edits=(*self.edits, edit))

    @property
    def inverse(self) -> list[Edit]:
        """The edits that take these back, in the order to make them."""
        found = []
        for edit in reversed(self.edits):
            path = edit.path if edit.path[:1] == ("metadata",) else topmost_new(edit)
            result = replace(edit.target, body=edit.result)
            found.append(Edit(result, path, get(edit.target.object, path)))
        return found

    @property
    def source_edits(self) -> list[SourceEdit]:
        return [remedy.source_edit for remedy in self.remedies if remedy.source_edit]

    @property
    def blast_radius(self) -> list[Identity]:
        return list(dict.fromkeys(i for r in reversed(self.remedies) for i in r.blast_radius))


def topmost_new(edit: Edit) -> Path:
    """The edit's path, cut short at the first step that the object lacks."""
    for depth in range(1, len(edit.path)):
        if get(edit.target.object, edit.path[:depth]) in (ABSENT, None):
            return edit.path[:depth]
    return edit.path
