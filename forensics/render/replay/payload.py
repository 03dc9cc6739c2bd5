"""What the replay page's script reads. data.js and graph.js name the columns of its rows."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from forensics.analysis.graph.network import seen_node
from forensics.analysis.graph.over_time import Ownership, Span
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.kube.kinds import Kinds
from forensics.kube.paths import parse_path
from forensics.kube.users import SERVICE_ACCOUNT, is_person
from forensics.render.contrast import change_text, contrast, itemised
from forensics.render.finding_parts import when_text
from forensics.render.gaps import gap_spans
from forensics.render.graph.labels import edge_lines, is_suspect, source_words, states
from forensics.render.replay.cards import cards
from forensics.render.replay.versions import pack
from forensics.render.scope import covered, gap_lines, reach_lines
from forensics.render.steps import ending_text
from forensics.render.terminal import count, printable
from forensics.render.words import writer_text
from forensics.results.document import Scope
from forensics.results.graph import EdgeKind, Node
from forensics.results.timeline import WRITTEN, Action, Step, Timeline

_SEARCHED_CHARACTERS = 400


class _Lane(NamedTuple):
    #: People come first, then programs, then what names no writer.
    rank: int
    name: str


class _Writer(NamedTuple):
    text: str
    #: All that it goes by: its lane, its field manager and its account.
    names: tuple[str, ...]


def payload(
    timeline: Timeline,
    versions: Sequence[Observation],
    ownership: Ownership,
    kinds: Kinds,
    steady: Callable[[bytes], bytes],
) -> dict[str, Any]:
    """`versions` has one entry for each step."""
    steps, several = timeline.steps, len(timeline.scope.clusters) > 1
    nodes = _numbered(list(ownership.nodes))
    listed = {step.object.identity for step in steps if step.note is None or step.undoes}
    objects = _numbered(
        sorted(listed, key=lambda identity: (identity.kind, identity.name, identity))
    )
    programs = _programs(steps)
    lane_of = [_lane(step, programs) for step in steps]
    writer_of = [_writer(step, lane) for step, lane in zip(steps, lane_of, strict=True)]
    lanes, writers = _numbered(sorted(lane_of, key=lambda lane: lane.rank)), _numbered(writer_of)
    aliases: dict[_Lane, dict[str, None]] = {lane: {} for lane in lanes}
    for lane, writer in zip(lane_of, writer_of, strict=True):
        aliases[lane] |= dict.fromkeys(writer.names[1:])
    chunks, places = pack(steps, versions, steady)
    rows = [
        [
            *(step.number, _millis(step.time), nodes[seen_node(versions[n]).id]),
            *(lanes[lane_of[n]], writers[writer_of[n]], printable(step.resource_version or "")),
            *(step.action, int(step.noise), printable(_caption(step)), _searched(step)),
            *(printable(ending_text(step)), *places[n]),
            *([when_text(step)] if step.bounds else []),
        ]
        for n, step in enumerate(steps)
    ]
    return {
        **_coverage(timeline.scope, timeline.searched),
        "lanes": [
            {"name": printable(lane.name), "detail": ", ".join(aliases[lane])} for lane in lanes
        ],
        "writers": [writer._asdict() for writer in writers],
        "objects": [printable(f"{i} {_place(i, several)}") for i in objects],
        "nodes": [
            _node(node, kinds, several)
            | {"object": node.object and objects.get(node.object.identity)}
            | {"gone": ownership.gone.get(id)}
            for id, node in ownership.nodes.items()
        ],
        "ties": [_tie(span, nodes) for span in ownership.spans],
        "steps": rows,
        "cards": cards(timeline, nodes),
        "chunks": chunks,
    }


def _numbered(items: Sequence[Any]) -> dict[Any, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _millis(time: datetime | None) -> float | None:
    return round(time.timestamp() * 1000, 3) if time else None


def _coverage(scope: Scope, searched: str) -> dict[str, Any]:
    gaps = [
        {"start": _millis(start), "end": _millis(end), "text": printable(text)}
        for start, end, text in gap_spans(scope)
    ]
    caveats = [count(len(gaps), "gap")] * bool(gaps) + ["some kinds not seen"] * bool(scope.holes)
    limits = [
        f"Shown: {searched}",
        *(f"Past: {line}" for line in reach_lines(scope)),
        *(f"Gap: {line}" for line in gap_lines(scope)),
        *(f"Not seen: {hole}" for hole in scope.holes),
        *scope.notes,
    ]
    return {
        "gaps": gaps,
        "covered": printable("; ".join([f"Covered: {covered(scope)}", *caveats])),
        "limits": [printable(line) for line in limits],
        "nothing": printable(f"No revert, overwrite, fight, sync loop or deletion in {searched}."),
    }


def _place(identity: Identity, several: bool) -> str:
    namespace = f"-n {identity.namespace}" if identity.namespace else ""
    return printable(f"{namespace} in {identity.cluster}".strip() if several else namespace)


def _node(node: Node, kinds: Kinds, several: bool) -> dict[str, Any]:
    info = kinds.info(node.object.identity.group_kind) if node.object else None
    return {
        "short": printable(info.short_names[0] if info and info.short_names else node.kind),
        "aliases": printable(" ".join(info.names if info else ())),
        "kind": printable(node.kind),
        "name": printable(node.name),
        "place": _place(node.object.identity, several) if node.object else "",
        "unseen": node.presence is not Presence.FOUND,
        "note": ", ".join(states(node)),
    }


def _tie(span: Span, nodes: dict[str, int]) -> list[Any]:
    edge = span.edge
    place = source_words(edge) if edge.kind is EdgeKind.SOURCE else []
    label = printable(" ".join(place) or edge_lines(edge)[0])
    ends = nodes[edge.source], nodes[edge.target]
    return [
        *ends,
        edge.kind,
        label,
        printable(edge.evidence),
        is_suspect(edge),
        span.start,
        span.end,
    ]


def _account(step: Step) -> str:
    user = step.writer.user or ""
    return user.rpartition(":")[2] if user.startswith(SERVICE_ACCOUNT) else user


def _writer(step: Step, lane: _Lane) -> _Writer:
    if step.action not in WRITTEN:
        return _Writer("", (lane.name,))
    names = dict.fromkeys(filter(None, (lane.name, step.writer.manager, _account(step))))
    return _Writer(printable(writer_text(step.writer)), tuple(map(printable, names)))


def _programs(steps: Sequence[Step]) -> dict[str | None, str]:
    """The field manager of each account that has only one, since a deletion names none."""
    managers: dict[str | None, set[str]] = {}
    for step in steps:
        if step.writer.user and step.writer.manager:
            managers.setdefault(step.writer.user, set()).add(step.writer.manager)
    return {user: min(names) for user, names in managers.items() if len(names) == 1}


def _lane(step: Step, programs: dict[str | None, str]) -> _Lane:
    writer = step.writer
    if step.action not in WRITTEN:
        return _Lane(3, "seen by the recorder")
    if writer.user and is_person(writer.user):
        return _Lane(0, writer.user)
    name = writer.manager or programs.get(writer.user) or _account(step)
    if not name and step.deletion and step.deletion.chain:
        name = step.deletion.cause.value
    return _Lane(1, name) if name else _Lane(2, "unknown writer")


def _searched(step: Step) -> str:
    changes = [change for change in step.changes if step.noise or not change.noise]
    fields = " ".join(change.field for change in changes)
    values = " ".join(change_text(c.old, c.new) for c in changes if not c.noise)
    return printable(f"{fields[:_SEARCHED_CHARACTERS]} {values[:_SEARCHED_CHARACTERS]}")


def _caption(step: Step) -> str:
    changes = [change for change in step.changes if not change.noise] or step.changes
    if step.note or step.action is not Action.CHANGED or not changes:
        return (step.note or step.action)[:80]
    first = changes[0]
    if len(changes) > 1:
        return "status" if first.field.startswith("status") else count(len(changes), "field")
    words = [part for part in parse_path(first.field) if isinstance(part, str)]
    if parts := itemised(first.old, first.new):
        return f"{words[-1]}: {parts}"[:80]
    return f"{words[-1]} → {contrast(first.old, first.new)[1]}"
