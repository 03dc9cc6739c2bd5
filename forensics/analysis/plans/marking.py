"""A plan as the steps of a script, with a mark for each change where that mark will hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from forensics.analysis.chains import chain_from
from forensics.analysis.plans import marks, undo
from forensics.analysis.plans.lifting import above, is_hidden, lifted
from forensics.analysis.plans.literals import literal
from forensics.analysis.plans.marks import Change, How, marks_on
from forensics.analysis.plans.patches import via
from forensics.analysis.plans.plan import Plan
from forensics.analysis.plans.predict import forecast
from forensics.analysis.plans.shell.script import Script, call, comment, said
from forensics.evidence.observations import Observation
from forensics.kube.diff import Change as Difference
from forensics.kube.diff import diff
from forensics.kube.groups import is_custom
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get, put, within
from forensics.kube.quantities import same_quantity
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT, same, show
from forensics.reconcilers import declared
from forensics.reconcilers.base import UNSPECIFIED, Edit, Fixable, Remedy
from forensics.reconcilers.estate import Estate
from forensics.results.governance import Verdict
from forensics.results.runbooks import Runbook, Step
from forensics.results.status import Sync

_ADVICE = "It is safe to run this again. What it has done is marked: `forensics pauses` lifts it."
_SAMPLE = ("metadata", "annotations", f"{marks.PREFIX}fix-0000000000")


#: An object, a field and, since one list may get several entries, the last of them.
_Place = tuple[Identity, Path, str]


@dataclass(frozen=True, slots=True)
class Purpose:
    reason: str = ""
    #: A time, or a duration from when the script runs.
    until: str = ""

    @property
    def cautions(self) -> list[str]:
        told = (
            f"Nothing lifts it by itself: after {self.until}, `forensics pauses` calls it expired."
        )
        return [told] * bool(self.until)


@dataclass(frozen=True, slots=True)
class Write:
    change: Change
    #: How it is made; the change says how it is taken back.
    via: str
    #: None for an edit that pauses nothing.
    holder: Identity | None


@dataclass(frozen=True, slots=True)
class Pause:
    """One plan, ready to be written into a script."""

    subject: Identity
    #: () for a freeze.
    field: Path
    steps: list[tuple[Step, list[Write]]]

    @property
    def holders(self) -> list[Identity]:
        writes = (write for _, some in self.steps for write in some)
        return list(dict.fromkeys(write.holder for write in writes if write.holder))


def unpaused(view: Estate, obj: Observation) -> Estate:
    """What to plan on. A plan that leaned on a marked pause would end when that is lifted."""
    chain = list(above(view, obj))
    after = lifted(view, [mark for seen in chain for mark in marks_on(seen)])
    for seen in chain:
        bare = after.get(seen.identity).last_seen or seen
        was_paused = not same(bare.object, seen.object)
        if (was_paused or _is_a_loop(view, seen)) and (doubt := _doubted(after, bare)):
            after = after.after(doubt)
    return after


def _doubted(view: Estate, obj: Observation) -> Edit | None:
    """Takes from last-applied the values that a sync under a pause may have left in it.

    Were they its source's, their difference from the live ones would be drift.
    """
    manifest = declared.last_applied(obj)
    parents = (link.observation for link in view.governors(obj) if link.observation)
    if manifest is None or not any(view.reading(p).sync is Sync.SYNCED for p in parents):
        return None
    stale = [c.path for c in diff(manifest, obj.object) if _is_replaced(c)]
    for path in stale:
        manifest = put(manifest, path, UNSPECIFIED.value)
    return Edit(obj, ("metadata", "annotations", LAST_APPLIED), show(manifest)) if stale else None


def _is_replaced(change: Difference) -> bool:
    return not change.cosmetic and change.old is not ABSENT and change.new is not ABSENT


def pause_of(view: Estate, plan: Plan, last: Remedy, subject: Identity, field: Path) -> Pause:
    """`last` has the edit that the plan is for, in words."""
    wanted, first = last.edits[0], plan.view.unedited
    marked = bool(plan.remedies) or not field or _is_a_loop(view, wanted.target)
    # A script uses no other program's command, so it is not told in that one's words.
    told_already = plan.delivered and not any(edit.verb for edit in plan.edits[-1:])
    if plan.delivered and not told_already:
        # But for its field manager, this is the very edit that would be reverted.
        last = replace(last, summary=f"{last.summary}, as the field manager {via(plan.edits[-1])}")
    remedies = [*plan.remedies, *[last] * (not told_already)]
    steps: dict[int, tuple[Step, list[Write]]] = {}
    writes = {
        _place(e): _write(first, e, w, b, wanted if field else None, marked)
        for e, w, b in _forms(plan)
    }
    if field and plan.remedies and not plan.delivered and (own_edit := writes.get(_place(wanted))):
        left = replace(own_edit.change, via=marks.BY_ITS_LOOP)
        writes[_place(wanted)] = replace(own_edit, change=left)
    for number, remedy in enumerate(remedies):
        # A remedy may deliver another's edit in a form of its own. The two are one step.
        later = (n for n, other in enumerate(remedies) if _places(other) == _places(remedy))
        told = Step(summary=remedy.summary)
        step, own = steps.setdefault(max(later) if remedy.edits else number, (told, []))
        step.summary, step.effects = remedy.summary, [*remedy.side_effects, *step.effects]
        own += [writes.pop(place) for place in _places(remedy) if place in writes]
    for step, own in steps.values():
        step.effects = list(dict.fromkeys(step.effects))
        step.changes = [_told(write.change) for write in own]
        step.in_place = bool(own) and all(_stands(view, write.change) for write in own)
    return Pause(subject, field, list(steps.values()))


def script_of(
    view: Estate, title: str, book: Runbook, pauses: Sequence[Pause], purpose: Purpose, *end: str
) -> str | None:
    if not any(writes for pause in pauses for _, writes in pause.steps):
        return None
    script = Script(view, "pausing")
    work = [line for pause in pauses for line in _lines(script, pause, purpose)]
    steps = script.function("steps", *work)
    return script.text(title, book, _ADVICE, call("until_it_stays", steps), *map(said, end))


def _lines(script: Script, pause: Pause, purpose: Purpose) -> Iterator[str]:
    key = marks.PREFIX + _id(pause, purpose)
    told = {"field": format_path(pause.field), "reason": purpose.reason, "until": purpose.until}

    def made(write: Write) -> Iterator[str]:
        change, holder, head = write.change, write.holder, ""
        if holder:
            others = [other for other in pause.holders if other != holder]
            head = marks.head(holder, pause.subject, others, **told)
        yield call("marked", script.object(holder), key, head)
        yield call("on", script.object(change.object), script.field(change.path), write.via)
        back = literal({"rank": change.rank, "via": change.via})[1:-1]
        yield call(_function(change), literal(change.value), back)

    for step, writes in pause.steps:
        yield comment(step.summary)
        yield from script.in_order([(write.change, [*made(write)]) for write in writes])


def _id(pause: Pause, purpose: Purpose) -> str:
    """The same for the same pause, whenever and by whomever it was prepared."""
    made = [
        [marks.reference(w.change.object), format_path(w.change.path), w.change.value]
        for _, writes in pause.steps
        for w in writes
    ]
    about = literal(
        [marks.reference(pause.subject), format_path(pause.field), purpose.reason, made]
    )
    return f"{'fix' if pause.field else 'freeze'}-{sha256(about.encode()).hexdigest()[:10]}"


def _function(change: Change) -> str:
    if change.how is How.ADD:
        return "add_entry"
    value = change.value
    if value is ABSENT:
        return "set_field" if change.path[0] == "metadata" else "set_as_stored"
    reworded = not value or same_quantity(change.path, value, value)
    loose = isinstance(value, dict | list) or (reworded and not is_custom(change.object.group_kind))
    return "set_as_stored" if loose else "set_field"


def _forms(plan: Plan) -> Iterator[tuple[Edit, str, tuple[int, str]]]:
    """Each place's edit, how it is made, and when and how it is taken back."""
    trial = undo.tried(plan)
    edits = list({_place(edit): None for edit in plan.edits})
    order = [*reversed(edits)]
    if len(trial.undo) > 1 and _undoes(trial.undo[-1], order[0]):
        order.append(order.pop(0))
    for place in edits:
        edit = next(edit for edit in plan.edits if _place(edit) == place)
        made = next((form for form in trial.edits if _place(form) == place), edit)
        back = next((form for form in trial.undo if _undoes(form, place)), made)
        yield edit, via(made), (order.index(place), via(back))


def _undoes(back: Edit, place: _Place) -> bool:
    return back.target.identity == place[0] and within(place[1], back.path)


def _write(
    view: Estate, edit: Edit, how: str, back: tuple[int, str], own: Edit | None, marked: bool
) -> Write:
    change = Change(edit.target.identity, edit.path, How.SET, edit.value, rank=back[0], via=back[1])
    old = get(edit.target.object, edit.path)
    appends = isinstance(edit.value, list) and edit.value and same(edit.value[:-1], old or [])
    if appends and not (own and _place(edit) == _place(own)):
        change = replace(change, how=How.ADD, value=edit.value[-1])
    seen = view.get(change.object).last_seen or edit.target
    return Write(change, how, _holder(view, seen, edit.path) if marked else None)


def _holder(view: Estate, obj: Observation, path: Path) -> Identity:
    """It depends on the field alone, so that pauses which share a change find each other.

    A reconciler's object is preferred: a workload would pass the mark on to what it makes.
    """
    links = [link for x in view.governors(obj, path) for link in chain_from(view, x).links]
    seen = [obj, *(link.observation for link in links if link.observation)]
    near = [other for other in seen if other.identity.cluster == obj.identity.cluster]
    near.sort(key=lambda other: not _is_a_loop(view, other))
    for other in near:
        if forecast(view, Edit(other, _SAMPLE, "mark", marks.MANAGER)).gravest is Verdict.HOLDS:
            return other.identity
    return near[0].identity


def _is_a_loop(view: Estate, obj: Observation) -> bool:
    return bool(view.registry.having(Fixable, obj.identity.group_kind))


def _place(edit: Edit) -> _Place:
    last = edit.value[-1:] if isinstance(edit.value, list) else None
    return edit.target.identity, edit.path, literal(last)


def _places(remedy: Remedy) -> list[_Place]:
    return [_place(edit) for edit in remedy.edits]


def _stands(view: Estate, change: Change) -> bool:
    seen = view.get(change.object).last_seen
    return seen is not None and change.stands_in(seen.object)


def _told(change: Change) -> str:
    place = change.place
    if change.how is How.ADD:
        return f"adds {literal(change.value)} to {place}"
    return (
        f"removes {place}" if change.value is ABSENT else f"sets {place} to {literal(change.value)}"
    )


def has_hidden(plan: Plan) -> bool:
    return any(is_hidden(edit.target, edit.path, edit.value) for edit in plan.edits)
