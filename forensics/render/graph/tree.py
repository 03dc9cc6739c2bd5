"""The graph as a tree for the terminal."""

import os
import textwrap

from forensics.render.graph.labels import (
    Labels,
    cause,
    edge_lines,
    edges_into,
    field_lines,
    is_suspect,
    source_words,
    times,
)
from forensics.render.scope import write_save, write_scope
from forensics.render.terminal import Page, printable
from forensics.render.words import writer_text
from forensics.results.deletions import DeletionCause
from forensics.results.findings import Writer
from forensics.results.graph import (
    FINDING_EDGES,
    INCIDENT_EDGES,
    Edge,
    EdgeKind,
    Graph,
    Node,
    NodeType,
)

# These are said under their object. Every other edge is a branch.
_NOTES = INCIDENT_EDGES | {EdgeKind.SOURCE, EdgeKind.MANAGER, EdgeKind.RECREATED}
_FINDINGS = {
    EdgeKind.REVERT: "REVERTED",
    EdgeKind.OVERWRITE: "OVERWRITTEN",
    EdgeKind.FIGHT: "FIGHT",
    EdgeKind.SYNC_LOOP: "SYNC LOOP",
    EdgeKind.CHANGED_BACK: "CHANGED BACK",
    EdgeKind.DELETION: "DELETED",
}
_NO_OBJECT = (NodeType.RELEASE, NodeType.PROGRAM)


def write_tree(page: Page, graph: Graph, *, evidence: bool = False) -> None:
    if not graph.nodes:
        page.text(f"Nothing to draw. Searched: {graph.searched}.")
    _Tree(page, graph, evidence).write()
    page.blank()
    write_save(page, graph.save)
    if graph.nodes:
        folded = "; --no-fold lists every sibling" * any(node.count > 1 for node in graph.nodes)
        page.labelled("shown", graph.searched + folded, indent=0)
    write_scope(page, graph.scope)


class _Tree:
    def __init__(self, page: Page, graph: Graph, evidence: bool) -> None:
        self._page, self._evidence = page, evidence
        self._nodes = {node.id: node for node in graph.nodes}
        self._labels, self._into = Labels(graph), edges_into(graph)
        self._branches: dict[str, dict[str, list[Edge]]] = {id: {} for id in self._nodes}
        for edge in graph.edges:
            if edge.kind not in _NOTES:
                self._branches[edge.source].setdefault(edge.target, []).append(edge)
            elif edge.kind is EdgeKind.DELETION and self._nodes[edge.source].object:
                self._branches[edge.source].setdefault(edge.target, [])
        self._written: set[str] = set()
        encoding = os.environ.get("PYTHONIOENCODING") or getattr(page.stream, "encoding", None)
        unicode = (encoding or "utf").lower().startswith("utf")
        self._rail, self._fork, self._elbow = ("│", "├─", "└─") if unicode else ("|", "|-", "`-")

    def write(self) -> None:
        inside = [n for n in self._nodes.values() if n.type in (NodeType.OBJECT, *_NO_OBJECT)]
        below = {
            child for id, branches in self._branches.items() for child in branches.keys() - {id}
        }
        # What is left once the roots are written lies in a cycle.
        for node in sorted(inside, key=lambda n: (n.id in below, not self._branches[n.id])):
            if node.id not in self._written:
                if self._written:
                    self._page.blank()
                self._descend(node.id)

    def _descend(self, root: str) -> None:
        stack: list[tuple[str, list[Edge], str, str]] = [(root, [], "", "")]
        while stack:
            id, edges, lead, margin = stack.pop()
            again = id in self._written
            self._written.add(id)
            branches = [] if again else list(self._branches[id].items())
            self._line(self._nodes[id], edges, lead, again)
            gutter = margin + (f"{self._rail} " if branches else "  ")
            for edge in edges if self._evidence else ():
                self._note(gutter, "", edge.evidence, "dim")
            if not again:
                self._notes(id, gutter)
            for number, (child, ties) in reversed(list(enumerate(branches, 1))):
                last = number == len(branches)
                joint, rail = (self._elbow, " ") if last else (self._fork, self._rail)
                stack.append((child, ties, f"{margin}{joint} ", f"{margin}{rail}  "))

    def _line(self, node: Node, edges: list[Edge], lead: str, again: bool) -> None:
        tie = ", ".join(edge_lines(edge)[0] for edge in edges)
        suspect = any(map(is_suspect, edges))
        details = [word for word in self._labels(node).details if word != "CONFLICT"]
        details += ["see above"] if again else []
        self._page.verbatim(
            (lead, "dim"),
            (f"{tie} " if tie else "", "yellow" if suspect else "cyan"),
            (self._name(node), "bold"),
            (f"  {', '.join(details)}" if details else "", "dim"),
            ("  <--" if node.focus and not again else "", "green"),
        )

    def _name(self, node: Node) -> str:
        label = self._labels(node)
        if node.count > 1:
            return f"{label.kind} ({label.name})"
        if node.type is NodeType.WRITER:
            return writer_text(Writer(manager=node.kind or None, user=node.name or None))
        if node.type in _NO_OBJECT:
            return f"{label.kind} {label.name}"
        return str(node.object) if node.object else node.name

    def _notes(self, id: str, gutter: str) -> None:
        edges = self._into[id]
        if rivals := [self._name(self._nodes[e.source]) for e in edges if e.conflict]:
            self._note(gutter, "CONFLICT", f"claimed by {' and '.join(rivals)}", "yellow")
        for edge in sorted(edges, key=lambda e: list(EdgeKind).index(e.kind)):
            if edge.kind not in _NOTES:
                continue
            self._note(gutter, *self._sentence(edge))
            for field in field_lines([edge]):
                self._page.verbatim((gutter, "dim"), f"  {field}")
            if self._evidence:
                self._note(gutter + "  ", "", edge.evidence, "dim")

    def _sentence(self, edge: Edge) -> tuple[str, str, str]:
        party = self._nodes[edge.source]
        who, often = self._name(party), f", {edge.rounds:,} times" if times(edge) > 1 else ""
        if edge.kind in FINDING_EDGES:
            by = "with" if edge.cause is DeletionCause.COLLECTED else "by"
            by = "party" if edge.kind is EdgeKind.FIGHT else by
            return _FINDINGS[edge.kind], f"{by} {who} ({cause(edge)}){often}", "red"
        if edge.kind is EdgeKind.SOURCE:
            return "source", " ".join((who, *source_words(edge))), "dim"
        if edge.kind is EdgeKind.RECREATED:
            uid = party.object.uid if party.object else None
            return "recreated", f"in place of uid {uid[:8]}" if uid else "", "yellow"
        if edge.kind is EdgeKind.MANAGER:
            return "manager", who, "dim"
        return "edited" if edge.fields else "deleted", f"by {who}{often}", "yellow"

    def _note(self, gutter: str, word: str, text: str, style: str) -> None:
        room = max(24, self._page.width - len(gutter) - 2)
        for number, line in enumerate(_wrapped(f"{word} {text}".strip(), room)):
            head = "" if number else word
            rest = f"  {line}" if number else line[len(head) :]
            plain = style if style == "dim" else ""
            self._page.verbatim((gutter, "dim"), (head, style), (rest, plain))


def _wrapped(text: str, room: int) -> list[str]:
    return textwrap.wrap(printable(text), room, break_long_words=False, break_on_hyphens=False)
