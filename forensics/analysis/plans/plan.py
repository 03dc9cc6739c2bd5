"""A fix as data: edits in order, and the edits that take them back."""

from dataclasses import dataclass, replace

from forensics.analysis.plans.overlay import Overlay
from forensics.kube.groups import is_custom
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit, Remedy, SourceEdit
from forensics.reconcilers.base.edits import Verb
from forensics.results.fixes import FixKind
from forensics.results.governance import Verdict

#: Maps whose keys come from many hands.
_SHARED_MAPS = ("labels", "annotations", "data", "nodeSelector", "limits", "requests")


class Guarded(Edit):
    """Takes back a whole map, and must fail if anyone has changed that since."""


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
    #: The deletion that follows the edits. No undo takes it back.
    deletion: Edit | None = None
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
            path = edit.path if _leaves_nothing(edit) else topmost_new(edit)
            result = replace(edit.target, body=edit.widened.result)
            is_map = isinstance(get(edit.result, path), dict) and isinstance(path[-1], str)
            whole = is_map and (path != edit.path or path[-1] in _SHARED_MAPS)
            back = (Guarded if whole else Edit)(result, path, get(edit.target.object, path))
            if edit.verb and edit.verb.opposite and back.value is ABSENT:
                verb = Verb(edit.verb.program, edit.verb.opposite)
                back = replace(back, manager=edit.manager, verb=verb)
            found.append(back)
        return found

    @property
    def source_edits(self) -> list[SourceEdit]:
        return [remedy.source_edit for remedy in self.remedies if remedy.source_edit]

    @property
    def blast_radius(self) -> list[Identity]:
        return list(dict.fromkeys(i for r in reversed(self.remedies) for i in r.blast_radius))


def _leaves_nothing(edit: Edit) -> bool:
    """Whether the server drops the maps that an edit made, once they are empty again."""
    if edit.path[:1] == ("metadata",):
        return True
    made = edit.path[len(topmost_new(edit)) - 1 : -1]
    built_in = not is_custom(edit.target.identity.group_kind)
    return built_in and all(step in ("metadata", *_SHARED_MAPS) for step in made)


def topmost_new(edit: Edit) -> Path:
    """The edit's path, cut short at the first step that the object lacks."""
    for depth in range(1, len(edit.path)):
        if get(edit.target.object, edit.path[:depth]) in (ABSENT, None):
            return edit.path[:depth]
    return edit.path
