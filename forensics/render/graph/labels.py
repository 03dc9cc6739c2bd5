"""What nodes and edges are called, whichever format draws them."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from forensics.evidence.view import Presence
from forensics.kube.users import SERVICE_ACCOUNT
from forensics.render.graph.writes import write_lines
from forensics.render.spans import span_text
from forensics.render.terminal import count, printable
from forensics.render.words import plural
from forensics.results.causes import Mechanism, short_revision
from forensics.results.deletions import DeletionCause
from forensics.results.findings import Confidence
from forensics.results.graph import (
    FINDING_EDGES,
    ORPHANED,
    Edge,
    EdgeKind,
    EdgeWrite,
    Graph,
    Node,
    NodeType,
)
from forensics.results.sync_loops import LoopCause


class Words(NamedTuple):
    label: str
    legend: str


_EDGE_WORDS = {
    EdgeKind.CONTROLLER: Words("controls", "controlling ownerReference; the UID matches"),
    EdgeKind.OWNER: Words("owns", "ownerReference that does not control"),
    EdgeKind.STALE_OWNER: Words("stale owner", "ownerReference to a UID that was replaced"),
    EdgeKind.DANGLING_OWNER: Words("dangling owner", "ownerReference to nothing"),
    EdgeKind.TRACKING: Words("tracks", "Argo CD's tracking mark names the Application"),
    EdgeKind.CONTENDER: Words("claims", "the Application lists it, but the mark does not agree"),
    EdgeKind.HELM: Words("Helm", "part of a Helm release"),
    EdgeKind.FLUX: Words("Flux", "applied by Flux"),
    EdgeKind.AUTOSCALER: Words("scales", "an autoscaler's target"),
    EdgeKind.OPERATOR: Words("operates", "governed by the reconciler of that name"),
    EdgeKind.LISTED: Words("lists", "named by the parent alone"),
    EdgeKind.SOURCE: Words("source", "repository, with path and revision"),
    EdgeKind.MANAGER: Words("holds fields", "a field manager in managedFields"),
    EdgeKind.RECREATED: Words("recreated as", "the same name with a new UID"),
    EdgeKind.EDIT: Words("edited", "a change that did not last"),
    EdgeKind.REVERT: Words("REVERTED", "put the edited value back"),
    EdgeKind.OVERWRITE: Words("OVERWROTE", "replaced the edit with a third value"),
    EdgeKind.FIGHT: Words("FIGHTS", "keeps undoing another reconciler"),
    EdgeKind.SYNC_LOOP: Words("SYNC LOOP", "applies one revision again and again"),
    EdgeKind.CHANGED_BACK: Words("CHANGED BACK", "followed its source there and back; no revert"),
    EdgeKind.DELETION: Words("DELETED", "deleted the object"),
    EdgeKind.COLLECTED: Words("took along", "deleted with its owner or Application"),
}
_PRESENCE = {
    Presence.ABSENT: "gone",
    Presence.FORBIDDEN: "forbidden to read",
    Presence.NOT_RECORDED: "not recorded",
    Presence.IN_GAP: "not watched then",
}
_SUSPECT = (*ORPHANED, EdgeKind.CONTENDER)
_FIELDS_SHOWN = 3
_EDIT_ARROWS = 5


class Label(NamedTuple):
    kind: str
    name: str
    details: list[str]


class Labels:
    """A cluster or a UID is shown only where the graph needs it to tell nodes apart."""

    def __init__(self, graph: Graph) -> None:
        refs = [ref for node in graph.nodes for ref in (node.object, *node.members) if ref]
        self._clusters = len({ref.cluster for ref in refs}) > 1
        self._incarnations = Counter(ref.identity for ref in refs)

    def __call__(self, node: Node) -> Label:
        if node.type is NodeType.WRITER:
            if node.name:
                name = node.name.removeprefix(SERVICE_ACCOUNT)
                return Label(node.kind or "user", name, [])
            return Label("writer", node.kind or "unknown", [])
        if node.count > 1:
            return Label(
                f"{node.count:,} {plural(node.kind)}",
                f"{node.name} and {node.count - 1:,} more",
                [*self._spread(node), *states(node)],
            )
        details = []
        if ref := node.object:
            details += [f"-n {ref.namespace}"] if ref.namespace else []
            details += [f"in {ref.cluster}"] if self._clusters else []
            if ref.uid and self._incarnations[ref.identity] > 1:
                details.append(f"uid {ref.uid[:8]}")
        return Label(node.kind, node.name, [*details, *states(node)])

    def _spread(self, fold: Node) -> list[str]:
        namespaces = {ref.namespace for ref in fold.members if ref.namespace}
        clusters = {ref.cluster for ref in fold.members} if self._clusters else set()
        return [
            f"{flag} {min(places)}" if len(places) == 1 else f"in {count(len(places), noun)}"
            for flag, noun, places in (("-n", "namespace", namespaces), ("in", "cluster", clusters))
            if places
        ]


def states(node: Node) -> list[str]:
    never_seen = node.presence is Presence.ABSENT and node.object and not node.object.uid
    state = "missing" if never_seen else _PRESENCE.get(node.presence)
    return [word for word in (state, "CONFLICT" if node.conflict else None) if word]


def shorten(text: str, limit: int) -> str:
    """Printable, and cut in the middle, since names differ at their ends."""
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit // 3]}…{text[limit // 3 + 1 - limit :]}"


def _edge_words(edge: Edge) -> Words:
    words = _EDGE_WORDS[edge.kind]
    return words._replace(label=edge.label) if edge.label else words


def legend(graph: Graph) -> list[tuple[EdgeKind, Words]]:
    used = sorted({(edge.kind, _edge_words(edge)) for edge in graph.edges})
    return [entry for kind in EdgeKind for entry in used if entry[0] is kind]


def source_words(edge: Edge) -> list[str]:
    revision = edge.revision and f"@ {short_revision(edge.revision)}"
    return [word for word in (edge.path, revision) if word]


def edge_lines(edge: Edge) -> list[str]:
    """The first line names the edge's kind, so that a picture needs no colour."""
    word = _edge_words(edge).label
    if edge.kind is EdgeKind.SOURCE:
        return [" ".join((word, *source_words(edge)))]
    if edge.kind is EdgeKind.EDIT and not edge.fields:
        word = "deleted"
    if edge.kind in (EdgeKind.FIGHT, EdgeKind.SYNC_LOOP):
        word += f", {count(edge.rounds, 'round')}"
    elif times(edge) > 1:
        word += f" {edge.rounds:,} times"
    if edge.kind not in FINDING_EDGES:
        doubt = not edge.verified and edge.kind not in (EdgeKind.LISTED, *_SUSPECT)
        return [
            word + (" (unverified)" if doubt else "") + (" (conflict)" if edge.conflict else "")
        ]
    return [word, cause(edge)]


def picture_lines(edge: Edge, beside: list[Edge], moment: datetime | None) -> list[str]:
    """`beside` is all the edges into the same box, which names its field if it has only one."""
    several = len({field for other in beside for field in other.fields}) > 1
    return [*edge_lines(edge), *write_lines(edge.writes, moment, named=several)]


def times(edge: Edge) -> int:
    """A fold of objects that were each deleted once was not deleted many times."""
    return 1 if edge.cause and edge.rounds == edge.count else edge.rounds


def is_suspect(edge: Edge) -> bool:
    return edge.conflict or edge.kind in _SUSPECT


def cause(edge: Edge) -> str:
    why = edge.cause or edge.mechanism
    if why == Mechanism.UNKNOWN:
        return "cause unknown"
    why = edge.mechanism if why is DeletionCause.DELETED else why
    return f"{why}, {edge.confidence or Confidence.UNKNOWN}"


def field_lines(edges: list[Edge]) -> list[str]:
    """The fields that these findings were about."""
    found = [edge for edge in edges if edge.kind in FINDING_EDGES]
    fields = list(dict.fromkeys(f for e in found for f in e.fields or _no_field(e)))
    if len(fields) > _FIELDS_SHOWN + 1:
        fields[_FIELDS_SHOWN:] = [f"and {len(fields) - _FIELDS_SHOWN} more fields"]
    return fields


def _no_field(edge: Edge) -> list[str]:
    came_back = edge.kind is EdgeKind.REVERT or edge.cause is LoopCause.ANOTHER_WRITER
    return ["(deleted, and came back)"] * came_back


def is_hit(edges: list[Edge]) -> bool:
    return any(edge.kind in FINDING_EDGES for edge in edges)


def editors_inside(graph: Graph) -> tuple[Graph, dict[str, list[str]]]:
    """Many arrows from a few people would bury a picture, so then each box names its editors."""
    edits = [edge for edge in graph.edges if edge.kind is EdgeKind.EDIT]
    if len(edits) <= _EDIT_ARROWS:
        return graph, {}
    nodes = {node.id: node for node in graph.nodes}
    editors: dict[str, dict[str, list[EdgeWrite]]] = {}
    for edge in edits:
        writer = nodes[edge.source]
        name = str(writer.object or writer.name or writer.kind or "someone unknown")
        editors.setdefault(edge.target, {}).setdefault(name, []).extend(edge.writes)
    edges = [edge for edge in graph.edges if edge.kind is not EdgeKind.EDIT]
    needed = {edge.source for edge in edges}
    kept = [n for n in graph.nodes if n.type is not NodeType.WRITER or n.id in needed]
    lines = {id: _editor_lines(writes, graph) for id, writes in editors.items()}
    return graph.model_copy(update={"nodes": kept, "edges": edges}), lines


def _editor_lines(editors: dict[str, list[EdgeWrite]], graph: Graph) -> list[str]:
    lines = [
        ", ".join(filter(None, (f"edited by {name}", span_text(writes, graph.moment))))
        for name, writes in editors.items()
    ]
    if len(lines) > _FIELDS_SHOWN + 1:
        lines[_FIELDS_SHOWN:] = [f"and by {len(lines) - _FIELDS_SHOWN} more"]
    return lines


def edges_into(graph: Graph) -> dict[str, list[Edge]]:
    into: dict[str, list[Edge]] = {node.id: [] for node in graph.nodes}
    for edge in graph.edges:
        into[edge.target].append(edge)
    return into
