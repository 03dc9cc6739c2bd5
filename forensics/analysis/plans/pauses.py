"""The pauses that are in force. A root Application stays Synced over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from forensics.analysis.chains import chain_from
from forensics.analysis.plans import patches
from forensics.analysis.plans.lifting import above, lift_command
from forensics.analysis.plans.marks import BY_ITS_LOOP, Change, Mark, covering, marks_on
from forensics.analysis.plans.onset import Onset, onset
from forensics.analysis.plans.survey import survey
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, get
from forensics.kube.times import Time
from forensics.kube.values import same, show
from forensics.reconcilers import declared, managers
from forensics.reconcilers.base import ActivePause, Fixable, Provenance
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.fixes import Pause


@dataclass(frozen=True, slots=True)
class Hold:
    """One pause as a person thinks of it, however many settings it took."""

    subject: Identity
    #: The main one first. For a marked pause, those of its settings that are still there.
    settings: tuple[ActivePause, ...]
    provenance: Provenance
    since: Time | None
    #: The reconcilers and objects that it holds.
    affects: tuple[Identity, ...]
    marks: tuple[Mark, ...] = ()
    #: What its marks say was changed, and is no longer so.
    lost: tuple[Change, ...] = ()
    #: Of a pause without marks.
    onset: Onset | None = None

    @property
    def changes(self) -> list[Change]:
        """Those that pause something, as against the edit that a fix is for."""
        return [c for mark in self.marks for c in mark.changes if c.via != BY_ITS_LOOP]

    @property
    def lapsed(self) -> bool:
        """Only its marks are left."""
        return bool(self.lost) and all(change in self.lost for change in self.changes)


def pauses_in_force(view: Estate, objects: Sequence[Observation] | None = None) -> list[Hold]:
    """Across the evidence, without permanent configuration."""
    found = holds(view, survey(view) if objects is None else objects)
    return [h for h in found if h.provenance is not Provenance.DECLARED and not h.lapsed]


def holds(view: Estate, objects: Sequence[Observation]) -> list[Hold]:
    """Every pause on some objects, with what is permanent and what has lapsed."""
    found = [p for each in view.ask_each(lambda v, o: list(_on(v, o)), objects) for p in each]
    marked: dict[tuple[str, Identity], list[Mark]] = {}
    by_object: dict[Identity, list[Mark]] = {}
    for mark in (mark for obj in objects for mark in marks_on(obj)):
        marked.setdefault((mark.id, mark.subject), []).append(mark)
        for changed in {change.object for change in mark.changes}:
            by_object.setdefault(changed, []).append(mark)
    made: dict[tuple[str, Identity], list[ActivePause]] = {key: [] for key in marked}
    by_hand = []
    for pause in found:
        keys = {
            (m.id, m.subject) for m in covering(pause, by_object.get(pause.holder.identity, ()))
        }
        for key in keys:
            made[key].append(pause)
        by_hand += [] if keys else [pause]
    return [*(_marked(view, marked[key], made[key]) for key in marked), *_unmarked(view, by_hand)]


def pauses_around(view: Estate, objects: Iterable[Observation]) -> list[Pause]:
    """On the objects themselves, and those above them that bear on them."""
    known: dict[Identity, list[ActivePause]] = {}
    bearing: dict[Identity, set[int]] = {}
    for obj in objects:
        for holder, child in _steps(view, obj):
            if holder.identity not in known:
                known[holder.identity] = list(_on(view, holder))
            bearing.setdefault(holder.identity, set()).update(
                number
                for number, pause in enumerate(known[holder.identity])
                if not (child and pause.selects) or pause.selects(child)
            )
    pauses = (known[holder][n] for holder, numbers in bearing.items() for n in sorted(numbers))
    told = (_told(view, pause) for pause in pauses)
    return list({(each.object.identity, each.description): each for each in told}.values())


def _told(view: Estate, pause: ActivePause) -> Pause:
    """A marked pause is told once, and lifted whole: a patch would leave the rest of it behind."""
    marks = (mark for seen in above(view, pause.holder) for mark in marks_on(seen))
    if mark := next(iter(covering(pause, marks)), None):
        return Pause(
            object=ObjectRef.of(view.get(mark.subject).last_seen or mark.subject),
            description=what_for(mark) + f' for "{mark.reason}"' * bool(mark.reason),
            undo=[lift_command(view, [mark.subject], mark.reason)],
        )
    undo = [] if pause.shared else patches.runnable(view, pause.lift)
    return Pause(object=ObjectRef.of(pause.holder), description=pause.description, undo=undo)


def what_for(mark: Mark) -> str:
    return f"a fix holds {format_path(mark.field)}" if mark.field else "frozen"


def bearing_on(view: Estate, obj: Observation, found: Iterable[Hold]) -> Iterator[Hold]:
    """Those that hold the object, or something above it on its behalf."""
    children = {holder.identity: child for holder, child in _steps(view, obj)}
    for hold in found:
        selects = hold.settings[0].selects if hold.settings else None
        below = [children[each] for each in hold.affects if each in children]
        if any(child is None or selects is None or selects(child) for child in below):
            yield hold


def _steps(view: Estate, obj: Observation) -> Iterator[tuple[Observation, Observation | None]]:
    """The object, then each one above it, with the child through which it was reached."""
    yield obj, None
    for first in view.loops(obj):
        child: Observation | None = obj
        for link in chain_from(view, first).links:
            if link.observation:
                yield link.observation, child
            child = link.observation


def _on(view: Estate, subject: Observation) -> Iterator[ActivePause]:
    for reconciler in view.registry.having(Fixable, subject.identity.group_kind):
        yield from reconciler.active_pauses(view, subject)
    for reconciler in view.registry.having(Fixable):
        yield from reconciler.opt_outs(subject)


def _marked(view: Estate, marks: list[Mark], settings: list[ActivePause]) -> Hold:
    subject = marks[0].subject
    lost = (change for mark in marks for change in mark.changes if _is_lost(view, change))
    return Hold(
        subject,
        tuple(sorted(settings, key=lambda p: (p.about != subject, p.serves is not None))),
        Provenance.ADDED,
        min(filter(None, (mark.since for mark in marks)), default=None),
        (subject,),
        tuple(marks),
        tuple(lost),
    )


def _is_lost(view: Estate, change: Change) -> bool:
    found = view.get(change.object)
    if found.last_seen:
        return not change.stands_in(found.last_seen.object)
    return found.presence is Presence.ABSENT


def _unmarked(view: Estate, pauses: list[ActivePause]) -> Iterator[Hold]:
    """A setting that holds several objects is one pause, and one that serves another joins it."""
    alike: dict[tuple[object, ...], list[ActivePause]] = {}
    for pause in pauses:
        setting = (pause.path, show(pause.entry)) if pause.path else pause.description
        alike.setdefault((pause.holder.identity, setting), []).append(pause)
    about: dict[Identity, list[ActivePause]] = {}
    for each in alike.values():
        reached = tuple(dict.fromkeys(p.about for p in each))
        first = replace(each[0], provenance=each[0].provenance or _by_holder(view, each[0]))
        if first.shared:
            yield _hold(view, first.holder.identity, [first], reached)
        else:
            about.setdefault(first.about, []).append(first)
    for subject, own in about.items():
        lasting = [p for p in own if p.provenance is not Provenance.DECLARED]
        served = {id(p): [q for q in lasting if q.serves and q.serves(p)] for p in lasting}
        helpers = {id(q) for each in served.values() for q in each}
        for pause in (p for p in own if id(p) not in helpers):
            direct = served.get(id(pause), [])
            settings = [pause, *direct, *(r for q in direct for r in served[id(q)])]
            yield _hold(view, subject, list({id(p): p for p in settings}.values()), (subject,))


def _hold(
    view: Estate, subject: Identity, settings: list[ActivePause], affects: tuple[Identity, ...]
) -> Hold:
    main = settings[0]
    began = onset(view, main)
    known = main.provenance or Provenance.UNKNOWN
    return Hold(subject, tuple(settings), known, began.since, affects, onset=began)


def _by_holder(view: Estate, pause: ActivePause) -> Provenance:
    obj, path, registry = pause.holder, pause.path, view.registry
    if not path:
        return Provenance.UNKNOWN
    if obj.generation == 1 and path[0] == "spec":
        return Provenance.DECLARED
    manifest, value = declared.last_applied(obj), get(obj.object, path)
    held = managed.holders_in(obj.object, path)
    if any(e.operation == "Apply" or registry.writing_as(e.manager) for e in held):
        by_hand = all(registry.programs.is_client(e.manager) for e in held)
        return Provenance.UNKNOWN if by_hand else Provenance.DECLARED
    if any(registry.programs.nature(e.manager, None) is managers.Nature.AUTOMATIC for e in held):
        return Provenance.DECLARED
    if manifest:
        return Provenance.DECLARED if same(get(manifest, path), value) else Provenance.ADDED
    if managers.is_held_by_editor(obj.object, path):
        return Provenance.ADDED
    entries = managed.entries(obj.object)
    start = min(filter(None, (entry.time for entry in entries)), default=None)
    if held and all(entry.time and entry.time == start == obj.created for entry in held):
        makers = {e.manager for e in entries if e.time == start and not e.subresource}
        return Provenance.DECLARED if len(makers) == 1 else Provenance.UNKNOWN
    holders = {entry.manager for entry in held}
    made_by_another = any(e.manager not in holders and e.node(("spec",)) for e in entries)
    by_client = holders and all(map(registry.programs.is_client, holders))
    return Provenance.ADDED if by_client and made_by_another else Provenance.UNKNOWN
