"""What the replay page's script reads. data.js and graph.js name the columns of its rows."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from forensics.analysis.graph.network import seen_node
from forensics.analysis.graph.over_time import Ownership, Span
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.kube.paths import parse_path
from forensics.kube.users import is_person
from forensics.render.gaps import gap_spans
from forensics.render.graph.labels import edge_lines, is_suspect, source_words, states
from forensics.render.replay.cards import cards
from forensics.render.replay.versions import pack
from forensics.render.scope import covered, gap_lines
from forensics.render.terminal import count, printable, value_text
from forensics.render.words import writer_text
from forensics.results.document import Scope
from forensics.results.graph import EdgeKind, Node
from forensics.results.timeline import WRITTEN, Action, Step, Timeline

_SEARCHED_CHARACTERS = 400


class _Lane(NamedTuple):
    #: People come first, then programs, then what names no writer.
    rank: int
    name: str


def payload(
    timeline: Timeline,
    versions: Sequence[Observation],
    ownership: Ownership,
    steady: Callable[[bytes], bytes],
) -> dict[str, Any]:
    """`versions` has one entry for each step."""
    steps, several = timeline.steps, len(timeline.scope.clusters) > 1
    nodes = _numbered(list(ownership.nodes))
    listed = {step.object.identity for step in steps if step.note is None}
    objects = _numbered(
        sorted(listed, key=lambda identity: (identity.kind, identity.name, identity))
    )
    lane_of, writer_of = [_lane(step) for step in steps], [_writer(step) for step in steps]
    lanes, writers = _numbered(sorted(lane_of, key=lambda lane: lane.rank)), _numbered(writer_of)
    managers: dict[_Lane, dict[str, None]] = {lane: {} for lane in lanes}
    for step, lane in zip(steps, lane_of, strict=True):
        if step.writer.manager and step.writer.manager != lane.name:
            managers[lane][step.writer.manager] = None
    chunks, places = pack(steps, versions, steady)
    rows = [
        [
            *(step.number, _millis(step.time), nodes[seen_node(versions[n]).id]),
            *(lanes[lane_of[n]], writers[writer_of[n]], printable(step.resource_version or "")),
            *(step.action, int(step.noise), printable(_caption(step)), _fields(step), *places[n]),
        ]
        for n, step in enumerate(steps)
    ]
    return {
        **_coverage(timeline.scope, timeline.searched),
        "lanes": [
            {"name": printable(lane.name), "detail": printable(", ".join(managers[lane]))}
            for lane in lanes
        ],
        "writers": list(writers),
        "objects": [printable(f"{i} {_place(i, several)}") for i in objects],
        "nodes": [
            _node(node, several)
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
        *(f"Gap: {line}" for line in gap_lines(scope)),
        *(f"Not seen: {hole}" for hole in scope.holes),
        *scope.notes,
    ]
    return {
        "gaps": gaps,
        "covered": printable("; ".join([f"Covered: {covered(scope)}", *caveats])),
        "limits": [printable(line) for line in limits],
        "nothing": printable(f"No revert, overwrite or fight in {searched}."),
    }


def _place(identity: Identity, several: bool) -> str:
    namespace = f"-n {identity.namespace}" if identity.namespace else ""
    return printable(f"{namespace} in {identity.cluster}".strip() if several else namespace)


def _node(node: Node, several: bool) -> dict[str, Any]:
    return {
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


def _writer(step: Step) -> str:
    return printable(writer_text(step.writer)) if step.action in WRITTEN else ""


def _lane(step: Step) -> _Lane:
    writer = step.writer
    if step.action not in WRITTEN:
        return _Lane(3, "seen by the recorder")
    if writer.user and is_person(writer.user):
        return _Lane(0, writer.user)
    name = writer.manager or (writer.user or "").rpartition(":")[2]
    return _Lane(1, name) if name else _Lane(2, "unknown writer")


def _fields(step: Step) -> str:
    searched = (change.field for change in step.changes if step.noise or not change.noise)
    return printable(" ".join(searched)[:_SEARCHED_CHARACTERS])


def _caption(step: Step) -> str:
    changes = [change for change in step.changes if not change.noise] or step.changes
    if step.note or step.action is not Action.CHANGED or not changes:
        return (step.note or f"{step.object.kind} {step.action}")[:80]
    first = changes[0]
    if len(changes) > 1:
        return "status" if first.field.startswith("status") else count(len(changes), "field")
    words = [part for part in parse_path(first.field) if isinstance(part, str)]
    return f"{words[-1]} → {value_text(first.new, 28)}"
