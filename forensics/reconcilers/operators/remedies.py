"""An entry's pauses and lasting changes, as typed edits."""

from collections.abc import Iterable, Iterator

from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.base import ActivePause, Edit, Remedy
from forensics.reconcilers.catalog import expressions, patterns
from forensics.reconcilers.catalog.entry import PLACEHOLDER, Change, Entry, Pause
from forensics.reconcilers.operators.scene import Scene, in_force


def offered(scene: Scene, changes: Iterable[Change]) -> Iterator[Remedy]:
    for change in changes:
        try:
            if scene.fits(change.fields, change.condition):
                yield from _remedy(scene, change)
        except expressions.Unevaluated:
            continue


def passed_down(scene: Scene) -> Iterator[Remedy]:
    """The edit made on the parent, if the program copies that field."""
    parent, source = scene.link.observation, source_field(scene)
    if parent and source and scene.allows(scene.tie.accepts):
        yield Remedy(
            f"Set {format_path(source)} of {parent.identity}, which passes it down",
            (Edit(parent, source, scene.edit.value),),
            _caveats(scene.entry.caveat),
            (parent.identity,),
            delivers=True,
        )


def source_field(scene: Scene) -> Path | None:
    path = scene.edit.path
    for pattern, source in scene.tie.declares.items():
        if patterns.inside(path, pattern):
            return (*patterns.parsed(source), *path[len(patterns.parsed(pattern)) :])
    return None


def active(entry: Entry, pauses: Iterable[Pause], holder: Observation) -> Iterator[ActivePause]:
    for pause in pauses:
        try:
            if not in_force(pause, holder):
                continue
        except expressions.Unevaluated:
            continue
        state = PLACEHOLDER.sub("it", pause.state)
        paths = [*map(patterns.parsed, (*pause.set, *pause.compute))]
        path = next((p for p in paths if get(holder.object, p) is not ABSENT), paths[0])
        description = f"{state} ({entry.caveat or entry.title})"
        yield ActivePause(holder, description, _lift(pause, holder), path)


def _lift(pause: Pause, holder: Observation) -> tuple[Edit, ...]:
    """Only a mark or a switch says what it was before."""
    edits = []
    for path in map(patterns.parsed, (*pause.set, *pause.compute)):
        value = get(holder.object, path)
        if not (path[0] == "metadata" or value is ABSENT or isinstance(value, bool)):
            return ()
        if value is not ABSENT:
            edits.append(Edit(holder, path, True if value is False else ABSENT))
    return tuple(edits)


def _remedy(scene: Scene, change: Change) -> Iterator[Remedy]:
    computed = {f: expressions.value(jq, scene.subject) for f, jq in change.compute.items()}
    holder, edits = scene.holder(change.target), []
    for field, value in (computed | change.set).items():
        if holder is None:
            return
        edit = Edit(holder, patterns.parsed(field), ABSENT if value is None else value)
        if not same(get(holder.object, edit.path), edit.value):
            edits.append(edit)
    if edits or not (change.set or change.compute):
        yield Remedy(
            scene.say(change.summary),
            tuple(edits),
            (*map(scene.say, change.effects), *_caveats(scene.entry.caveat_on(change))),
            (holder.identity,) if holder and edits else (),
            change.delivers,
        )


def _caveats(caveat: str) -> tuple[str, ...]:
    return (f"It may not work as described: {caveat}.",) if caveat else ()
