"""The graph as DOT. Kinds of edge differ in line, arrowhead and label, not only in colour."""

import html
import textwrap
from collections import Counter
from typing import NamedTuple

import graphviz

from forensics.evidence.view import Presence
from forensics.render.graph.labels import (
    Label,
    Labels,
    Words,
    edges_into,
    editors_inside,
    field_lines,
    is_hit,
    legend,
    picture_lines,
    shorten,
)
from forensics.render.scope import gap_lines
from forensics.render.terminal import count, stamp
from forensics.results.graph import FINDING_EDGES, Edge, EdgeKind, Graph, Node, NodeType

_FONT = "Helvetica,Arial,sans-serif"
_INK, _GREY, _RED, _BLUE, _AMBER = "#1f2937", "#5b6472", "#b91c1c", "#1d4ed8", "#92400e"
_WIDEST_ROW = 6
_NOTE_WIDTH = 62
# These give way, so that a chain of owners is drawn straight.
_SLACK = (EdgeKind.SOURCE, EdgeKind.EDIT, EdgeKind.MANAGER)


class _Stroke(NamedTuple):
    line: str
    head: str
    colour: str
    width: int = 1


_STROKES = {
    EdgeKind.CONTROLLER: _Stroke("solid", "normal", _INK),
    EdgeKind.OWNER: _Stroke("solid", "empty", _GREY),
    EdgeKind.STALE_OWNER: _Stroke("dotted", "box", _AMBER, 2),
    EdgeKind.DANGLING_OWNER: _Stroke("dotted", "obox", _AMBER, 2),
    EdgeKind.TRACKING: _Stroke("dashed", "normal", _BLUE),
    EdgeKind.CONTENDER: _Stroke("dashed", "empty", _AMBER),
    EdgeKind.HELM: _Stroke("dashed", "diamond", _BLUE),
    EdgeKind.FLUX: _Stroke("dashed", "odiamond", _BLUE),
    EdgeKind.AUTOSCALER: _Stroke("solid", "dot", _BLUE),
    EdgeKind.OPERATOR: _Stroke("dashed", "dot", _BLUE),
    EdgeKind.LISTED: _Stroke("dotted", "empty", _GREY),
    EdgeKind.SOURCE: _Stroke("dotted", "normal", _GREY),
    EdgeKind.MANAGER: _Stroke("dotted", "odot", _GREY),
    EdgeKind.RECREATED: _Stroke("dashed", "odot", _GREY),
    EdgeKind.EDIT: _Stroke("solid", "empty", _AMBER, 2),
    EdgeKind.REVERT: _Stroke("solid", "normal", _RED, 3),
    EdgeKind.OVERWRITE: _Stroke("solid", "box", _RED, 3),
    EdgeKind.FIGHT: _Stroke("solid", "diamond", _RED, 3),
    EdgeKind.SYNC_LOOP: _Stroke("solid", "dot", _RED, 3),
    EdgeKind.CHANGED_BACK: _Stroke("dashed", "normal", _RED, 3),
    EdgeKind.DELETION: _Stroke("solid", "obox", _RED, 3),
    EdgeKind.COLLECTED: _Stroke("solid", "obox", _GREY),
}
_GLYPHS = {
    "normal": "►",
    "empty": "▷",
    "box": "■",
    "obox": "□",
    "diamond": "◆",
    "odiamond": "◇",
    "dot": "●",
    "odot": "○",
}
_SHAPES = {
    NodeType.OBJECT: "box",
    NodeType.RELEASE: "tab",
    NodeType.PROGRAM: "tab",
    NodeType.SOURCE: "folder",
    NodeType.MANAGER: "note",
    NodeType.WRITER: "ellipse",
}


def to_dot(graph: Graph) -> str:
    graph, editors = editors_inside(graph)
    picture = graphviz.Digraph(
        "ownership",
        graph_attr={
            "rankdir": "LR" if _widest_row(graph) > _WIDEST_ROW else "TB",
            "fontname": _FONT,
            "label": _legend(graph),
            "labelloc": "b",
            "labeljust": "l",
            "bgcolor": "white",
            "pad": "0.3",
            "nodesep": "0.45",
            "ranksep": "0.45",
        },
        node_attr={"fontname": _FONT, "fontsize": "13", "fontcolor": _INK, "margin": "0.14,0.06"},
        edge_attr={"fontname": _FONT, "fontsize": "11"},
    )
    labels, into = Labels(graph), edges_into(graph)
    for node in graph.nodes:
        fields = field_lines(into[node.id]) + editors.get(node.id, [])
        look = _look(node, is_hit(into[node.id]))
        picture.node(node.id, _node_label(node, labels(node), fields), **look)
    for edge in graph.edges:
        stroke = _STROKES[edge.kind]
        picture.edge(
            edge.source,
            edge.target,
            _edge_label(edge, picture_lines(edge, into[edge.target], graph.moment)),
            style=stroke.line,
            arrowhead=stroke.head,
            color=stroke.colour,
            fontcolor=stroke.colour,
            penwidth=str(stroke.width + 0.2),
            arrowsize="0.8" if stroke.width > 1 else "0.9",
            weight="1" if edge.kind in _SLACK else "6",
            tooltip=_tooltip(edge.evidence),
            labeltooltip=_tooltip(edge.evidence),
            **{"class": edge.kind.value},
        )
    source: str = picture.source
    return source


def _text(text: str, limit: int = 48) -> str:
    """For an HTML-like label, in which Graphviz also expands `\\N` and its like."""
    return html.escape(shorten(text, limit)).replace("\\", "\\\\") or " "


def _tooltip(text: str) -> str:
    # Graphviz expands backslashes in a tooltip twice.
    return _text(text, 600).replace("\\", "\\\\")


def _small(text: str, colour: str = _GREY, limit: int = 48) -> str:
    return f'<font point-size="11" color="{colour}">{_text(text, limit)}</font>'


def _table(rows: list[str], padding: int = 1) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="{padding}">{cells}</table>>'


def _node_label(node: Node, label: Label, fields: list[str]) -> str:
    if node.count > 1:
        rows = [f"<b>{_text(label.kind)}</b>", _small(label.name)]
    else:
        rows = [_small(label.kind), f"<b>{_text(label.name)}</b>"]
    rows += [_small(", ".join(label.details), limit=64)] if label.details else []
    return _table([*rows, *(_small(field, _RED, 60) for field in fields)])


def _edge_label(edge: Edge, lines: list[str]) -> str:
    first, *rest = (f" {_text(line, 64)} " for line in lines)
    return _table([f"<b>{first}</b>" if edge.kind in FINDING_EDGES else first, *rest], 2)


def _look(node: Node, hit: bool) -> dict[str, str]:
    shape = "box3d" if node.count > 1 else _SHAPES[node.type]
    styles = ["filled", *(["rounded"] if shape == "box" else [])]
    look = {"shape": shape, "color": _GREY, "fillcolor": "#f3f4f6", "penwidth": "1"}
    if node.presence is not Presence.FOUND:
        styles.append("dashed")
        look["fillcolor"] = "white"
    if node.type is NodeType.WRITER:
        look |= {"color": _AMBER, "fillcolor": "#fffbeb", "margin": "0.02"}
    if node.count > 1:
        look["margin"] = "0.18,0.12"
    if node.focus:
        look |= {"color": _INK, "penwidth": "2.5"}
    if hit:
        look |= {"color": _RED, "fillcolor": "#fef2f2", "penwidth": "2.5"}
    if node.conflict and shape == "box":
        look["peripheries"] = "2"
    named = [str(member) for member in node.members[:20]] or [f"{node.kind} {node.name}"]
    uid = f", UID {node.object.uid}" if node.object and node.object.uid else ""
    return look | {"style": ",".join(styles), "tooltip": _tooltip(", ".join(named) + uid)}


def _widest_row(graph: Graph) -> int:
    """About how many nodes would stand side by side."""
    depth = dict.fromkeys((node.id for node in graph.nodes), 0)
    for _ in range(6):
        for edge in graph.edges:
            if edge.source != edge.target:
                depth[edge.target] = max(depth[edge.target], depth[edge.source] + 1)
    return max(Counter(depth.values()).values(), default=0)


def _legend(graph: Graph) -> str:
    rows = [_legend_row(kind, words) for kind, words in legend(graph)]
    notes = [
        note
        for note, applies in (
            ("Dashed box: gone or not seen", any(n.presence != "found" for n in graph.nodes)),
            ("Double box: two Applications claim it", any(n.conflict for n in graph.nodes)),
            ("Deep box: like siblings, folded", any(n.count > 1 for n in graph.nodes)),
            ("Times are UTC; values are the last write's", any(e.writes for e in graph.edges)),
        )
        if applies
    ]
    when = f", at {stamp(graph.moment)}" if graph.moment else ""
    notes.append(f"Shown: {graph.searched}{when}")
    notes += [f"Not seen: {hole}" for hole in graph.scope.holes]
    if gaps := gap_lines(graph.scope):
        notes.append(f"Not watched: {gaps[0] if len(gaps) == 1 else count(len(gaps), 'gap')}")
    # A note wider than the rows above it would stretch their samples.
    lines = (line for note in notes for line in textwrap.wrap(shorten(note, 200), _NOTE_WIDTH))
    rows += [f'<td colspan="3" align="left">{_small(line, limit=200)}</td>' for line in lines]
    title = '<td colspan="3" align="left"><font point-size="11"><b>Legend</b></font></td>'
    body = "".join(f"<tr>{row}</tr>" for row in (title, *rows))
    box = f'<table border="1" color="#d1d5db" cellborder="0" cellspacing="3" cellpadding="1">{body}'
    return (
        '<<table border="0" cellspacing="0" cellpadding="0"><tr><td height="18"></td></tr>'
        f"<tr><td>{box}</table></td></tr></table>>"
    )


def _legend_row(kind: EdgeKind, words: Words) -> str:
    stroke = _STROKES[kind]
    # A cell's border cannot be dashed on one side alone, so the line is a row of filled cells.
    dash, space, times = {"solid": (44, 0, 1), "dashed": (6, 3, 5), "dotted": (2, 4, 7)}[
        stroke.line
    ]
    size = f'height="{stroke.width}" fixedsize="true"'
    piece = f'<td width="{dash}" {size} bgcolor="{stroke.colour}"></td>'
    piece += f'<td width="{space}" {size}></td>' if space else ""
    head = f'<td align="left">{_small(_GLYPHS[stroke.head], stroke.colour)}</td>'
    sample = (
        f'<table border="0" cellspacing="0" cellpadding="0"><tr>{piece * times}{head}</tr></table>'
    )
    return (
        f'<td align="left" width="64">{sample}</td>'
        f'<td align="left">{_small(words.label, stroke.colour)}</td>'
        f'<td align="left">{_small(words.legend, limit=80)}</td>'
    )
