"""The graph as a Mermaid flowchart."""

import re

from forensics.evidence.view import Presence
from forensics.render.graph.labels import (
    Labels,
    edges_into,
    editors_inside,
    field_lines,
    is_hit,
    picture_lines,
    shorten,
)
from forensics.results.graph import FINDING_EDGES, ORPHANED, EdgeKind, Graph, NodeType

_SHAPES = {
    NodeType.OBJECT: "({})",
    NodeType.RELEASE: "[/{}/]",
    NodeType.PROGRAM: "[/{}/]",
    NodeType.SOURCE: "[({})]",
    NodeType.MANAGER: ">{}]",
    NodeType.WRITER: "([{}])",
}
_FOLD = "[[{}]]"
_ARROWS = {
    **dict.fromkeys(EdgeKind, "-.->"),
    **dict.fromkeys((EdgeKind.CONTROLLER, EdgeKind.OWNER, EdgeKind.EDIT), "-->"),
    EdgeKind.COLLECTED: "--x",
    **dict.fromkeys(ORPHANED, "-.-x"),
    **dict.fromkeys(FINDING_EDGES, "==>"),
    EdgeKind.AUTOSCALER: "--o",
}
# A label is read as Markdown and then as HTML, and some statements are matched even inside one.
_ACTIVE = re.compile(
    r"[^\w ./,=()@…→-]|_|(?<=direction) |(?<=www)\.|(?<=\S)@|^[ =]|^-(?!n )|^\d(?=\d*[.)])| $"
)
_TIMES = re.compile(r"\d\d:\d\d:\d\d(\.\d+| to \d\d:\d\d:\d\d)?")


def to_mermaid(graph: Graph) -> str:
    graph, editors = editors_inside(graph)
    lines = ["flowchart TD"]
    labels, into = Labels(graph), edges_into(graph)
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes, 1)}
    for node in graph.nodes:
        label, fields = labels(node), field_lines(into[node.id]) + editors.get(node.id, [])
        rows = [_text(label.kind), f"**{_text(label.name)}**"]
        rows += [_text(row, 64) for row in (", ".join(label.details), *fields) if row]
        shape = _FOLD if node.count > 1 else _SHAPES[node.type]
        look = "" if node.presence is Presence.FOUND else ":::unseen"
        look = ":::hit" if is_hit(into[node.id]) else look
        lines.append(f"  {ids[node.id]}{shape.format(_label(rows))}{look}")
    if not graph.nodes:
        lines.append(f'  empty["{_text(f"No ties among {graph.searched}", 100)}"]')
    for edge in graph.edges:
        rows = picture_lines(edge, into[edge.target], graph.moment)
        text = _label([_text(row, 64) for row in rows])
        lines.append(f"  {ids[edge.source]} {_ARROWS[edge.kind]}|{text}| {ids[edge.target]}")
    lines.append("  classDef hit stroke:#dc2626,stroke-width:3px")
    lines.append("  classDef unseen stroke-dasharray:5 4")
    if red := [str(n) for n, edge in enumerate(graph.edges) if edge.kind in FINDING_EDGES]:
        lines.append(f"  linkStyle {','.join(red)} stroke:#dc2626,stroke-width:3px")
    return "\n".join(lines) + "\n"


def _label(rows: list[str]) -> str:
    """No `<br>`: a label with a tag has its entities decoded before its Markdown is read."""
    return '"`' + "\n    ".join(rows) + '`"'


def _text(text: str, limit: int = 48) -> str:
    if _TIMES.fullmatch(text):
        return text
    return _ACTIVE.sub(lambda match: f"#{ord(match[0])};", shorten(text, limit) or " ")
