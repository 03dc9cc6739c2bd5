"""Will this edit be reverted, be lost at the next sync, or hold?"""

from dataclasses import dataclass, replace

from forensics.analysis.plans import accounting, comeback
from forensics.evidence.view import Presence
from forensics.kube import defaults, managed
from forensics.kube.diff import diff
from forensics.kube.identity import Identity
from forensics.kube.lists import whole_field
from forensics.kube.paths import get
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit, Fixable, Interprets, Link, Lists, Recreates, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.results.governance import Verdict

_GRAVITY = list(Verdict)


@dataclass(frozen=True, slots=True)
class Forecast:
    #: One for each loop, the gravest first.
    stances: list[Stance]
    #: Why there may be another loop, and what would tell.
    doubt: Stance | None = None
    #: Why the object, or one that governs it, may no longer be as it was last seen.
    gap: str = ""

    @property
    def unread(self) -> str:
        return self.doubt.reason if self.doubt else ""

    @property
    def decisive(self) -> Stance | None:
        """The stance that the verdict comes from."""
        if self.doubt and self.gravest is Verdict.HOLDS:
            return self.doubt
        return next(iter(self.stances), None)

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
        stances = [*self.stances, *([self.doubt] if self.decisive is self.doubt else [])]
        return [warning for stance in stances if stance for warning in stance.warnings]

    def including(self, stance: Stance) -> "Forecast":
        """With a stance that comes before its equals."""
        return replace(self, stances=sorted((stance, *self.stances), key=_rank))

    def out_of_bounds(self) -> "Forecast":
        """The same for a value beyond the bounds that any loop sets."""
        stances = (s.out_of_bounds or s for s in self.stances)
        return replace(self, stances=sorted(stances, key=_rank))


def forecast(view: Estate, edit: Edit, *, standing: bool = False) -> Forecast:
    """An edit with the path () deletes its object.

    `standing` asks about an edit that was already made, not about the reconciler's own value.
    """
    parts = [edit] if standing or not edit.path else _parts(edit)
    gravest: dict[object, Stance] = {}
    for stance in (stance for part in parts for stance in _stances(view, part)):
        key = stance.link and stance.link.parent
        if key not in gravest or _rank(stance) < _rank(gravest[key]):
            gravest[key] = stance
    doubt = next((found for part in parts for found in accounting.doubts(view, part)), None)
    stances = sorted(gravest.values(), key=_rank)
    involved = (edit.target.identity, *(s.link.parent for s in stances if s.link))
    return Forecast(stances, doubt, next(filter(None, (gap_over(view, i) for i in involved)), ""))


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
    edit = replace(edit, value=defaults.stored(obj, edit.path, edit.value))
    parts = [
        replace(edit, path=c.path, value=c.new) for c in diff(obj, edit.result) if not c.cosmetic
    ]
    path = whole_field(obj, edit.path)
    return parts or [replace(edit, path=path, value=get(edit.result, path))]


def _stances(view: Estate, edit: Edit) -> list[Stance]:
    if not edit.path:
        return comeback.stances(view, edit.target)
    if edit.path[0] == "status":
        reason = "status belongs to the object's controller, which rewrites it as it sees fit"
        return [Stance(Verdict.UNKNOWN, reason)]
    links = view.governors(edit.target, edit.path)
    stances = [
        _unless_unheard(replace(link.reconciler.stance(view, link, edit), link=link), links)
        for link in links
        if not _is_retired(view, link, links)
    ]
    if not any(link.part is None and not link.reconciler.profile.scope for link in links):
        stances += filter(None, (r.remakes(edit.target) for r in view.registry.having(Recreates)))
    opposed = any(stance.verdict is not Verdict.HOLDS for stance in stances)
    for entry in managed.holders_in(edit.target.object, edit.path):
        holder = view.registry.writing_as(entry.manager)
        if isinstance(holder, Lists) and all(link.reconciler is not holder for link in links):
            stances += filter(None, [holder.stray(view, edit)])
    for own in view.registry.having(Interprets, edit.target.identity.group_kind):
        stances += filter(None, [own.objection(edit)])
    other = builtin.stance(view, edit)
    if other and not (opposed and other.verdict is Verdict.HOLDS):
        stances.append(other)
    return stances


def _unless_unheard(stance: Stance, links: list[Link]) -> Stance:
    other = stance.defers_to
    if other is None or any(link.parent == other for link in links):
        return stance
    reason = f"{stance.reason}, but what {other} does about it is not known"
    return Stance(Verdict.UNKNOWN, reason, command=managers.TRIAL, link=stance.link)


def _is_retired(view: Estate, link: Link, links: list[Link]) -> bool:
    """Another of the loops is paused, and deletes this one's object for that."""
    above = made_by(view, link, links)
    return bool(
        above
        and above.observation
        and isinstance(above.reconciler, Fixable)
        and above.reconciler.retires(above.observation, link.parent)
    )


def made_by(view: Estate, link: Link, links: list[Link]) -> Link | None:
    """Among the loops over one field, the one that keeps another's object in place."""
    if len(links) < 2 or link.observation is None:
        return None
    above = {tie.parent for tie in view.governors(link.observation)}
    return next((x for x in links if x.parent in above and x.part and x is not link), None)
