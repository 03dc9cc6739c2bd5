"""Will this edit be reverted, be lost at the next sync, or hold?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.diff import diff
from forensics.kube.identity import Identity
from forensics.kube.lists import whole_field
from forensics.kube.paths import get
from forensics.reconcilers.base import Edit, Lists, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.results.governance import Verdict

_GRAVITY = list(Verdict)


@dataclass(frozen=True, slots=True)
class Forecast:
    #: One for each loop, the gravest first.
    stances: list[Stance]
    #: Why there may be another loop.
    unread: str = ""
    #: Why the object, or one that governs it, may no longer be as it was last seen.
    gap: str = ""

    @property
    def gravest(self) -> Verdict:
        """Among the loops that could be seen."""
        return self.stances[0].verdict if self.stances else Verdict.HOLDS

    @property
    def verdict(self) -> Verdict:
        doubted = self.gap or (self.unread and self.gravest is Verdict.HOLDS)
        return Verdict.UNKNOWN if doubted else self.gravest

    @property
    def reason(self) -> str:
        if self.gap or self.verdict is not self.gravest:
            return self.gap or self.unread
        reasons = (stance.reason for stance in self.stances if stance.verdict is self.verdict)
        return "; ".join(dict.fromkeys(reasons)) or "no reconciler governs this field"

    @property
    def warnings(self) -> list[str]:
        return [warning for stance in self.stances for warning in stance.warnings]

    def out_of_bounds(self) -> "Forecast":
        """The same for a value beyond the bounds that any loop sets."""
        stances = (s.out_of_bounds or s for s in self.stances)
        return replace(self, stances=sorted(stances, key=_rank))


def forecast(view: Estate, edit: Edit, *, standing: bool = False) -> Forecast:
    """`standing` asks about an edit that was already made, not about the reconciler's own value."""
    parts = [edit] if standing else _parts(edit)
    gravest: dict[object, Stance] = {}
    for stance in (stance for part in parts for stance in _stances(view, part)):
        key = stance.link and stance.link.parent
        if key not in gravest or _rank(stance) < _rank(gravest[key]):
            gravest[key] = stance
    unread = next((why for part in parts for why in _unread(view, part)), "")
    stances = sorted(gravest.values(), key=_rank)
    involved = (edit.target.identity, *(s.link.parent for s in stances if s.link))
    return Forecast(stances, unread, next(filter(None, (gap_over(view, i) for i in involved)), ""))


def gap_over(view: Estate, identity: Identity) -> str:
    """Why the version at hand may be out of date. A live view has no gaps."""
    if not view.gaps():
        return ""
    found = view.get(identity)
    return found.blind if found.presence is Presence.IN_GAP and found.before_gap else ""


def _rank(stance: Stance) -> int:
    return _GRAVITY.index(stance.verdict)


def _parts(edit: Edit) -> list[Edit]:
    """Each field that an edit would change; the field itself if it would change none."""
    obj = edit.target.object
    parts = [
        replace(edit, path=c.path, value=c.new) for c in diff(obj, edit.result) if not c.cosmetic
    ]
    path = whole_field(obj, edit.path)
    return parts or [replace(edit, path=path, value=get(edit.result, path))]


def _stances(view: Estate, edit: Edit) -> list[Stance]:
    if edit.path[0] == "status":
        reason = "status belongs to the object's controller, which rewrites it as it sees fit"
        return [Stance(Verdict.UNKNOWN, reason)]
    links = view.governors(edit.target, edit.path)
    stances = [replace(link.reconciler.stance(view, link, edit), link=link) for link in links]
    opposed = any(stance.verdict is not Verdict.HOLDS for stance in stances)
    for entry in managed.holders_in(edit.target.object, edit.path):
        holder = view.registry.writing_as(entry.manager)
        if isinstance(holder, Lists) and all(link.reconciler is not holder for link in links):
            stances += filter(None, [holder.stray(view, edit)])
    other = builtin.stance(view, edit, view.registry.writing_as)
    if other and not (opposed and other.verdict in (Verdict.UNKNOWN, Verdict.HOLDS)):
        stances.append(other)
    return stances


def _unread(view: Estate, edit: Edit) -> Iterator[str]:
    """A loop over one field leaves no mark on its target, so it may hide in a forbidden list."""
    for profile in (reconciler.profile for reconciler in view.registry.reconcilers):
        if profile.parent and profile.scope == edit.path:
            kind = profile.parent.kind
            if view.referrers(edit.target.identity, kind).presence is Presence.FORBIDDEN:
                yield f"a {kind.kind} may govern this field, and listing them is forbidden"
