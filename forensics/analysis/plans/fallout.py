"""What a deletion takes with it, and what an edit gets deleted, down to the last dependent."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from forensics.analysis.plans.overlay import Overlay
from forensics.evidence.observations import Observation
from forensics.kube.definitions import CRD
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.kube.kinds import Kinds
from forensics.reconcilers.base import Consequence, Edit, Link, Prunes, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import dependents
from forensics.reconcilers.registry import CHATTER
from forensics.results.document import ObjectRef
from forensics.results.governance import Casualty, Timing, Verdict
from forensics.results.graph import EdgeKind

_SOONEST_FIRST = list(Timing)
_FEW = 5
_VERDICTS = {
    Timing.AT_ONCE: Verdict.REVERTED,
    Timing.ON_NEXT_SYNC: Verdict.ON_NEXT_SYNC,
    Timing.UNKNOWN: Verdict.UNKNOWN,
}


@dataclass(slots=True)
class Fallout:
    #: The first consequence that names each object.
    doomed: dict[Identity, Consequence] = field(default_factory=dict)
    #: What the change itself sets off, whether or not that deletes anything.
    direct: list[Consequence] = field(default_factory=list)
    #: What else to know of the objects that go.
    notes: list[str] = field(default_factory=list)
    #: Where an edit gets its own object deleted, and so is lost.
    stance: Stance | None = None

    @property
    def warnings(self) -> list[str]:
        """Each cause once, or a few of them where many objects have one each."""
        told = self.stance.reason if self.stance else None
        reasons = dict.fromkeys(c.reason for c in self.direct if c.reason.rstrip(".") != told)
        return [*_few(list(reasons)), *_few(list(dict.fromkeys(self.notes)))]

    @property
    def command(self) -> str:
        return next((found.command for found in self.direct if found.command), "")

    def named(self) -> str:
        names = list(map(str, self.doomed))
        return ", ".join(names[:_FEW]) + (f" and {len(names) - _FEW} more" if names[_FEW:] else "")

    def casualties(self, view: Estate) -> list[Casualty]:
        def ref(identity: Identity) -> ObjectRef:
            return ObjectRef.of(view.get(identity).last_seen or identity)

        return [
            Casualty(
                object=ref(i), timing=c.timing, by=ref(c.by) if c.by else None, reason=c.reason
            )
            for i, c in self.doomed.items()
            if c.timing
        ]


def fallout(view: Estate, edit: Edit) -> Fallout:
    """An edit with the path () deletes its object."""
    if edit.path and not edit.changes:
        return Fallout()
    after, found = Overlay(view).after(edit), Fallout()
    for loop in view.registry.having(Prunes):
        for cause in loop.sets_off(view, after, edit):
            found.direct.append(cause)
            if edit.path and edit.target.identity in cause.objects and not found.stance:
                found.stance = _stance(view, loop, cause)
    seen = set()
    if not edit.path:
        seen.add(edit.target.identity)
        found.direct += _going_with(view, edit.target)
        found.notes += filter(None, [dependents.lost_data(view, edit.target)])
        found.notes += dependents.delays(view, edit.target)
    queue = deque(_soonest_first(found.direct))
    while queue:
        cause = queue.popleft()
        for identity in (i for i in cause.objects if cause.timing and i not in seen):
            seen.add(identity)
            found.doomed[identity] = cause
            if cause.cascades and (live := view.get(identity).last_seen):
                found.notes += filter(None, [dependents.lost_data(view, live)])
                below = _going_with(view, live)
                queue += (replace(c, timing=_later(c.timing, cause.timing)) for c in below)
    return found


def _stance(view: Estate, loop: Prunes, cause: Consequence) -> Stance | None:
    if cause.timing is None or cause.timing not in _VERDICTS:
        return None
    parent = view.get(cause.by).last_seen if cause.by else None
    link = Link.to(loop, EdgeKind.TRACKING, parent, "its mark would name it") if parent else None
    return Stance(
        _VERDICTS[cause.timing], cause.reason.rstrip("."), command=cause.command, link=link
    )


def _few(sentences: list[str]) -> list[str]:
    more = [f"And {len(sentences) - _FEW} more like these."] if sentences[_FEW:] else []
    return [*sentences[:_FEW], *more]


def _going_with(view: Estate, doomed: Observation) -> Iterator[Consequence]:
    own = doomed.identity
    told = [
        c for r in view.registry.having(Prunes, own.group_kind) for c in r.takes_along(view, doomed)
    ]
    yield from told
    named = {identity for found in told for identity in found.objects}
    collected = dependents.collected(view, doomed, _searched(view, doomed), orphan=False)
    going = tuple(seen.identity for seen in collected if seen.identity not in named)
    if own.group_kind == NAMESPACE:
        reason = f"Everything in {own} is deleted with it, of every kind."
    elif own.group_kind == CRD:
        reason = f"Every object of the kind that {own} defines is deleted with it."
    elif own.group_kind == dependents.CLAIM and going:
        reason = f"The volume of {own} is deleted with it."
    elif going:
        reason = f"Kubernetes deletes what {own} owns along with it."
    else:
        return
    yield Consequence(reason, going, Timing.AT_ONCE, own)


def _searched(view: Estate, doomed: Observation) -> list[GroupKind]:
    """Besides the common ones. Each costs a live cluster a request for every namespace."""
    if not view.live:
        kinds = list(view.census().kinds)
    else:
        kinds = [watch.kind for watch in view.registry.watches()]
        kinds += (info.kind for info in Kinds() if doomed.identity.group_kind == NAMESPACE)
    return [kind for kind in kinds if kind not in CHATTER]


def _soonest_first(found: Iterable[Consequence]) -> list[Consequence]:
    return sorted(found, key=lambda c: _SOONEST_FIRST.index(c.timing or Timing.AT_ONCE))


def _later(own: Timing | None, cause: Timing | None) -> Timing | None:
    return own and cause and max(own, cause, key=_SOONEST_FIRST.index)
