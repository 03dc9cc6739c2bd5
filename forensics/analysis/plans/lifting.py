"""Takes pauses back: on a copy of the objects, and as the steps of a script."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from shlex import join

from forensics.analysis.plans.literals import literal
from forensics.analysis.plans.marks import BY_ITS_LOOP, Change, How, Mark, marks_on
from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.patches import via
from forensics.analysis.plans.shell.script import Script, call, comment, lines, said
from forensics.analysis.walk import breadth_first
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.contrast import brief
from forensics.kube.identity import SECRET, Identity
from forensics.kube.paths import Path, format_path, get, put
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import ActivePause, Edit
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.runbooks import Runbook, Step

_ADVICE = "What is not lifted yet keeps its mark. It is safe to run this again."
_Noted = tuple[Mark | None, Change]


def above(view: Estate, obj: Observation) -> Iterator[Observation]:
    """An object, and whatever governs or steers it, however far up."""

    def parents(child: Observation) -> Iterator[Observation]:
        yield from (link.observation for link in view.loops(child) if link.observation)
        consulted = view.registry.consulted(child)
        yield from filter(None, (view.get(other).last_seen for other in consulted))

    return breadth_first([obj], parents, key=lambda seen: seen.identity)


def lifted(view: Estate, marks: Iterable[Mark]) -> Overlay:
    """The objects without what these marks changed, whatever other marks may need."""
    after = Overlay(view)
    for change in (change for mark in marks for change in mark.changes if change.is_own):
        if (seen := after.get(change.object).last_seen) and change.stands_in(seen.object):
            after = after.after(_back(seen, change))
    return after


def lift(
    view: Estate,
    marks: Iterable[Mark],
    by_hand: Iterable[ActivePause] = (),
    warnings: Iterable[str] = (),
) -> Runbook:
    """The whole of each mark's pause, and then the pauses that have no mark."""
    script, book, work = Script(view, "lifting"), Runbook(steps=[], warnings=[*warnings]), []
    ordered = sorted(marks, key=_pause)
    for _, some in groupby(ordered, key=_pause):
        work += _marked(view, script, book, list(some))
    going = {mark.id for mark in ordered}
    for pause in by_hand:
        work += _unmarked(view, script, book, pause, going)
    book.blast_radius = list({ref.identity: ref for ref in book.blast_radius}.values())
    book.script = script.text("Lifts these pauses:", book, _ADVICE, *work) if work else None
    return book


def lift_command(view: Estate, subjects: list[Identity], reason: str) -> str:
    words = ["forensics", "pauses"]
    if len(subjects) == 1:
        words += [str(subjects[0]), *("-n", subjects[0].namespace) * bool(subjects[0].namespace)]
    words += ["--reason", reason]
    contexts = (cluster.contexts[0] for cluster in view.clusters() if cluster.contexts)
    return join([*words, *(f"--context={context}" for context in contexts), "-o", "sh"])


def _pause(mark: Mark) -> tuple[Identity, str, str]:
    """More than the ID, which another mark can borrow."""
    return mark.subject, mark.reason, mark.id


def _marked(view: Estate, script: Script, book: Runbook, some: list[Mark]) -> list[str]:
    first = some[0]
    what = f"the fix of {format_path(first.field)} of" if first.field else "the freeze of"
    what = f"{what} {first.subject}"
    marks = {mark.holder.identity: mark for mark in some}
    needed = [*first.elsewhere, *(change.object for change in first.changes)]
    for holder in (view.get(other).last_seen for other in first.elsewhere):
        for mark in (m for m in (marks_on(holder) if holder else ()) if _pause(m) == _pause(first)):
            marks[mark.holder.identity] = mark
            needed += [change.object for change in mark.changes]
    if unseen := [other for other in needed if _is_out_of_sight(view, other)]:
        book.warnings.append(f"It leaves {what}: {unseen[0]}, which is part of it, was not seen.")
        return []
    noted = [(mark, change) for mark in marks.values() for change in mark.changes]
    step = Step(summary=f"Lift {what}" + f" ({first.reason})" * bool(first.reason))
    own = sorted((pair for pair in noted if pair[1].is_own), key=lambda pair: pair[1].rank)
    step.effects += [
        f"{change.place} was like that before, and stays so."
        for _, change in noted
        if not change.is_own
    ]
    changes = script.function(f"changes {first.subject}", *_taken_back(view, script, step, own))
    places = [(script.object(mark.holder.identity), mark) for mark in marks.values()]
    unmark = script.function("unmark", *(call("unmark", on, mark.key) for on, mark in places))
    book.steps.append(step)
    book.blast_radius.append(ObjectRef.of(view.get(first.subject).last_seen or first.subject))
    return [
        comment(f"{len(book.steps)}. {step.summary}"),
        "found=''",
        *(
            f"if {call('expect', on, mark.key)} {lines(mark.facts)}; then found=yes; fi"
            for on, mark in places
        ),
        f'if [ -n "$found" ]; then {call("lift", changes, unmark)}; fi',
        said(f"Lifted: {what}."),
    ]


def _unmarked(
    view: Estate, script: Script, book: Runbook, pause: ActivePause, going: set[str]
) -> list[str]:
    what = f"{pause.holder.identity}: {pause.description}"
    if not pause.lift:
        book.warnings.append(f"It leaves {what}. Nothing shows what was there before.")
        return []
    staying = (m for seen in above(view, pause.holder) for m in marks_on(seen) if m.id not in going)
    for mark in staying:
        if any(_is_broken(change, edit) for change in mark.changes for edit in pause.lift):
            book.warnings.append(f"It leaves {what}. The pause {mark.id} relies on that.")
            return []
    step = Step(summary=f"End this pause of {what}")
    work = _taken_back(view, script, step, [(None, _undone_by(edit)) for edit in pause.lift])
    book.steps.append(step)
    book.blast_radius.append(ObjectRef.of(pause.holder))
    return [comment(f"{len(book.steps)}. {step.summary}"), *work]


def _is_out_of_sight(view: Estate, identity: Identity) -> bool:
    found = view.get(identity)
    return found.last_seen is None and found.presence is not Presence.ABSENT


def _is_broken(change: Change, edit: Edit) -> bool:
    stands = change.object == edit.target.identity and change.stands_in(edit.target.object)
    return stands and not change.stands_in(edit.result)


def _undone_by(edit: Edit) -> Change:
    """The change that an edit takes back."""
    old, new = get(edit.target.object, edit.path), edit.value
    change = Change(edit.target.identity, edit.path, How.SET, old, new, via=via(edit))
    for index, entry in enumerate(old if isinstance(old, list) else ()):
        if same([*old[:index], *old[index + 1 :]] or ABSENT, new or ABSENT):
            return replace(change, how=How.ADD, value=entry, was=ABSENT, made=(edit.path,))
    return change


def _taken_back(view: Estate, script: Script, step: Step, noted: Sequence[_Noted]) -> list[str]:
    """The script's lines. The step tells of each, so that no mark gets anything written unseen."""
    work, warnings = [], []
    for mark, change in noted:
        if (seen := view.get(change.object).last_seen) is None:
            continue
        if objection := _objection(view, seen, mark, change):
            step.effects.append(f"It leaves {change.place} as it is: {objection}.")
            warnings.append(said(step.effects[-1], "warn"))
            continue
        rivals = _rivals(mark, change)
        instead = next((c.value for c in rivals if not same(c.value, change.value)), change.value)
        left = change.via == BY_ITS_LOOP and change.how is How.SET
        left &= not any(same(v, change.was) for _, v in _declared(view, seen, change.path))
        back = replace(change, was=change.value, made=(), via="") if left else change
        now = get(seen.object, change.path)
        if left:
            step.effects.append(f"Its loop then decides {change.place} again, as its source says.")
        elif change.how is How.SET and not (rivals or same(now, back.value) or same(now, back.was)):
            told = f"{change.place} has been changed since, to {brief(now)}, and is not set back."
            step.effects.append(told)
        if not (left and same(instead, change.value)):
            step.changes.append(_told(back, instead, shared=bool(rivals)))
            work.append((change, [*_lines(script, mark, back, instead)]))
    return [*warnings, *script.in_order(work)]


def _lines(script: Script, mark: Mark | None, change: Change, instead: object) -> Iterator[str]:
    field = script.field(change.path)
    yield call(
        "noted", script.object(mark.holder.identity if mark else None), mark.key if mark else ""
    )
    yield call("on", script.object(change.object), field, change.via or via(None))
    outer = [w for p in change.made for w in (script.field(p), literal(_only(change, p)))]
    if change.how is How.SET:
        yield call("restore", *map(literal, (change.value, change.was, instead)), *outer, field)
    else:
        yield call("take_entry", literal(change.value), *outer, field)


def _objection(view: Estate, seen: Observation, mark: Mark | None, change: Change) -> str:
    if is_hidden(seen, change.path, change.value, change.was):
        return "its value is hidden"
    if mark and all(other.identity != mark.holder.identity for other in above(view, seen)):
        return f"its mark is on {mark.holder.identity}, which does not govern it"
    for parent, value in _declared(view, seen, change.path) if mark else ():
        if value is not ABSENT and change.stands_in(put({}, change.path, value)):
            return f"{parent} declares that by now"
    return ""


def _declared(view: Estate, seen: Observation, path: Path) -> Iterator[tuple[Identity, object]]:
    for link in view.governors(seen, path):
        if (found := view.declaration(link, seen, path)) and found.value:
            yield link.parent, found.value.raw


def is_hidden(obj: Observation, path: Path, *values: object) -> bool:
    """Whether a script must neither read a field nor write it."""
    if obj.identity.group_kind == SECRET and path[1:2] not in (("labels",), ("annotations",)):
        return True
    return any(contains_token(value) for value in (get(obj.object, path), *values))


def _rivals(mark: Mark | None, change: Change) -> list[Change]:
    """What other pauses have asked of the same field or entry, the latest first."""
    others = [other for other in marks_on(mark.holder) if other.id != mark.id] if mark else []
    return [
        other
        for each in sorted(others, key=lambda other: -(other.since or 0))
        for other in each.changes
        if (other.object, other.path, other.how) == (change.object, change.path, change.how)
        if change.how is How.SET or same(other.value, change.value)
    ]


def _told(change: Change, instead: object, *, shared: bool) -> str:
    place = change.place
    if same(change.value, change.was):
        return f"sets {place} to {literal(instead)}, while another pause needs that"
    if change.how is not How.SET:
        text = f"removes {literal(change.value)} from {place}"
    elif change.was is ABSENT:
        text = f"removes {place}"
    else:
        text = f"sets {place} back to {literal(change.was)}"
    if not same(instead, change.value):
        return f"{text}, or to {literal(instead)} while another pause needs that"
    return text + ", once no other pause needs it" * shared


def _only(change: Change, outer: Path) -> object:
    """A map or a list with nothing in it but the change."""
    return get(
        put({}, change.path, change.value if change.how is How.SET else [change.value]), outer
    )


def _back(seen: Observation, change: Change) -> Edit:
    for outer in change.made:
        if change.was is ABSENT and same(get(seen.object, outer), _only(change, outer)):
            return Edit(seen, outer, ABSENT)
    if change.how is How.SET:
        return Edit(seen, change.path, change.was)
    kept = [entry for entry in get(seen.object, change.path) if not same(entry, change.value)]
    return Edit(seen, change.path, kept)
