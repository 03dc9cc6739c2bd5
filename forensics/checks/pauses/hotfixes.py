"""The live edits that hold only thanks to a pause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from forensics.analysis.plans import marks
from forensics.analysis.plans.lifting import lifted
from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.pauses import Hold
from forensics.analysis.plans.predict import forecast
from forensics.checks.live_edits import live_edits
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get, overlap
from forensics.kube.values import ABSENT, same
from forensics.reconcilers import declared
from forensics.reconcilers.base import UNSPECIFIED, Edit, Fixable
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.governance import Verdict
from forensics.results.pauses import Hotfix
from forensics.results.status import Sync

_GRAVITY = list(Verdict)


@dataclass(slots=True)
class Losses:
    wipes: list[Hotfix] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def of_lifting(view: Estate, hold: Hold, others: Sequence[Hold]) -> Losses:
    """Its subject's `others` are taken as lifted, or two pauses would each seem harmless."""
    losses = Losses()
    if not (hold.marks or any(s.lift or s.withheld for s in hold.settings)):
        return Losses(unchecked=["what it was before is not known"])
    trial = _Trial(
        hold,
        _lifted(view, others),
        _lifted(view, [hold]),
        _lifted(view, [hold, *others]),
        [place for each in (hold, *others) for place in _places(each)],
    )
    for live in _reached(view, hold, losses):
        losses.wipes += trial.wiped(view, live)
        if not live.has_managed_fields and not declared.last_applied(live):
            losses.unchecked.append("some of its objects have no managedFields")
    losses.wipes += _overrides(view, hold)
    if not losses.wipes and trial.stops_all:
        seen = filter(None, (view.get(each).last_seen for each in hold.affects))
        if any(view.reading(each).sync is Sync.OUT_OF_SYNC for each in seen):
            losses.unchecked.append("it is out of sync, and no live edit that shows explains that")
    losses.unchecked = list(dict.fromkeys(losses.unchecked))
    return losses


@dataclass(frozen=True, slots=True)
class _Trial:
    hold: Hold
    #: The estate with only this pause, without it, and without any of its subject's.
    alone: Overlay
    without: Overlay
    free: Overlay
    #: The fields that make those pauses, which are no hotfixes.
    places: list[tuple[Identity, Path]]

    @property
    def stops_all(self) -> bool:
        return _stops_all(self.hold)

    def wiped(self, view: Estate, live: Observation) -> Iterator[Hotfix]:
        for change, names, absorbed in _edits(view, live):
            if any(who == live.identity and overlap(p, change.path) for who, p in self.places):
                continue
            value = UNSPECIFIED if absorbed else change.old
            edit = Edit(live, change.path, value, next(iter(names), ""))
            if (then := _verdict(self.free, edit)) is Verdict.HOLDS:
                continue
            now = _verdict(self.alone, edit)
            doubtful = Verdict.UNKNOWN in (now, then) and (self.stops_all or now is not then)
            if doubtful or _GRAVITY.index(then) < _GRAVITY.index(now):
                yield Hotfix(
                    object=ObjectRef.of(live),
                    field=format_path(change.path),
                    value=FieldValue.of(change.old),
                    managers=names,
                    verdict=Verdict.UNKNOWN if absorbed else then,
                    also_held=_verdict(self.without, edit) is not then,
                )


def _stops_all(hold: Hold) -> bool:
    """As against a rule for some fields."""
    return any(setting.selects is None for setting in hold.settings)


def _verdict(view: Overlay, edit: Edit) -> Verdict:
    return forecast(view, view.rebase(edit), standing=True).gravest


def _edits(view: Estate, live: Observation) -> Iterator[tuple[Change, list[str], bool]]:
    """Each with its holders, and whether last-applied may have it only from the live object."""
    links, applied = view.loops(live), declared.last_applied(live)
    if not links:
        return
    writers = {name for x in links for name in x.reconciler.writers(x, live)} | {marks.MANAGER}
    found = {c.path: (c, names) for c, names in live_edits(view, live, writers, None)}
    if applied:
        found |= {c.path: (c, names) for c, names in live_edits(view, live, writers, applied)}
    for change, names in found.values():
        taken_on = bool(applied) and same(get(applied, change.path), change.old)
        yield change, names, taken_on and _is_respected(view, live, change)


def _is_respected(view: Estate, live: Observation, change: Change) -> bool:
    for link in view.loops(live):
        syncs = view.registry.syncing(link.parent.group_kind)
        if syncs and link.observation:
            rules = syncs.drift_rules(view, link.observation, live.identity)
            if rules and rules.sends_live_values and rules.hide_difference(live, change):
                return True
    return False


def _reached(view: Estate, hold: Hold, losses: Losses) -> Iterator[Observation]:
    """The objects that it holds, and their members. It notes those that cannot be read."""
    wide = (s.about for s in hold.settings if s.selects is None and not s.shared)
    for identity in dict.fromkeys((*hold.affects, *wide)):
        if not (top := view.get(identity)).last_seen:
            losses.unchecked += filter(None, [top.blind])
            continue
        yield top.last_seen
        if not view.registry.having(Fixable, identity.group_kind):
            continue
        members, unlisted = view.inventory(top.last_seen)
        if not members and (unlisted or not view.registry.leads_to_syncs(identity.group_kind)):
            losses.unchecked.append(f"its objects were not read, as {unlisted or 'it lists none'}")
        creates = _stops_all(hold) and view.registry.syncing(identity.group_kind)
        for member in members:
            found = view.get(member)
            losses.unchecked += filter(None, [found.blind])
            if found.last_seen:
                yield found.last_seen
            elif found.presence is Presence.ABSENT and creates:
                missing = ObjectRef.of(member)
                losses.wipes.append(Hotfix(object=missing, field=None, verdict=Verdict.UNKNOWN))


def _overrides(view: Estate, hold: Hold) -> Iterator[Hotfix]:
    """A pause that is an edit of what a reconciler renders from is itself the hotfix."""
    for setting in () if hold.marks else hold.settings:
        syncs = view.registry.syncing(setting.holder.identity.group_kind)
        parent = syncs.profile.parent if syncs else None
        if parent and len(setting.path) > 1 and setting.path[1] in parent.inputs:
            holder, name = ObjectRef.of(setting.holder), format_path(setting.path)
            yield Hotfix(object=holder, field=name, verdict=Verdict.REVERTED)


def _places(hold: Hold) -> list[tuple[Identity, Path]]:
    own = [(setting.holder.identity, setting.path) for setting in hold.settings if setting.path]
    return own + [(change.object, change.path) for change in hold.changes]


def _lifted(view: Estate, holds: Sequence[Hold]) -> Overlay:
    after = lifted(view, [mark for hold in holds for mark in hold.marks])
    for setting in (setting for hold in holds if not hold.marks for setting in hold.settings):
        for edit in setting.lift or setting.withheld:
            after = _after(after, edit, setting.entry)
    return after


def _after(view: Overlay, edit: Edit, entry: object) -> Overlay:
    """An entry is taken from its list as that is by now."""
    if entry is not ABSENT:
        entries = get(view.rebase(edit).target.object, edit.path) or []
        edit = replace(edit, value=[each for each in entries if not same(each, entry)] or ABSENT)
    return view.after(edit)
