"""Folds like siblings into one node with a count, so that a large graph fits a page."""

from collections.abc import Hashable

import networkx as nx

from forensics.analysis.graph.incident import first_and_last
from forensics.analysis.graph.network import Network, node_id
from forensics.results.causes import weakest
from forensics.results.graph import INCIDENT_EDGES, ORPHANED, Edge, EdgeKind, Graph, Node, NodeType

# The fewest siblings that fold, tried in turn until the graph fits.
_SMALLEST = (8, 5, 3)
_FITS = 30
_OUTSIDE = (NodeType.SOURCE, NodeType.MANAGER, NodeType.WRITER)


def fold(graph: Graph) -> Graph:
    """Siblings are alike if they share a kind, their parents, and what is wrong with their ties.

    An object that a finding hit keeps its own node, and so does all that is above it.
    """
    network = Network.of(graph)
    layers = _layers(network)
    marks = _marks(network, layers)
    for smallest in _SMALLEST:
        home = _homes(network, layers, marks, smallest)
        if len(set(home.values())) <= _FITS:
            break
    else:
        _sweep_up(network, layers, marks, home)
    members: dict[str, list[Node]] = {}
    for node in graph.nodes:
        members.setdefault(home[node.id], []).append(node)
    parallel: dict[Hashable, list[Edge]] = {}
    for number, edge in enumerate(graph.edges):
        ends = home[edge.source], home[edge.target]
        untouched = ends == (edge.source, edge.target)
        if ends[0] == ends[1] and not untouched and edge.kind is EdgeKind.COLLECTED:
            continue
        why = edge.mechanism, edge.cause
        key = number if untouched else (*ends, edge.kind, edge.conflict, *why)
        parallel.setdefault(key, []).append(edge)
    nodes = [_merged_node(id, group) for id, group in members.items()]
    edges = [_merged_edge(group, home) for group in parallel.values()]
    return graph.model_copy(update={"nodes": nodes, "edges": edges})


def _layers(network: Network) -> list[list[str]]:
    """Objects, parents before their children. Those in a cycle share a layer."""
    inside = [id for id in network.digraph if network[id].type not in _OUTSIDE]
    condensed = nx.condensation(nx.DiGraph(network.digraph.subgraph(inside)))
    return [
        sorted(id for cycle in generation for id in condensed.nodes[cycle]["members"])
        for generation in nx.topological_generations(condensed)
    ]


def _marks(network: Network, layers: list[list[str]]) -> dict[str, set[Hashable]]:
    """What is notable at or below each object."""
    marks: dict[str, set[Hashable]] = {}
    for id in (id for layer in reversed(layers) for id in layer):
        edges = network.into(id)
        marks[id] = {(e.kind, e.conflict) for e in edges if e.kind in ORPHANED or e.conflict}
        if network[id].focus or any(edge.kind in INCIDENT_EDGES for edge in edges):
            marks[id].add(id)
        for edge in network.out_of(id):
            marks[id] |= marks.get(edge.target, set())
    return marks


def _homes(
    network: Network, layers: list[list[str]], marks: dict[str, set[Hashable]], smallest: int
) -> dict[str, str]:
    """For each node, the node that it is drawn as."""
    home = {id: id for id in network.digraph}

    def settle(alike: dict[Hashable, list[str]], neighbours: dict[str, list[str]]) -> None:
        for group in alike.values():
            beside_fold = any(home[other] != other for other in neighbours[group[0]])
            collected = any(edge.kind is EdgeKind.COLLECTED for edge in network.into(group[0]))
            if len(group) >= (2 if beside_fold or collected else smallest):
                home.update(dict.fromkeys(group, node_id("fold", *group)))

    for layer in layers:
        alike: dict[Hashable, list[str]] = {}
        parents = {}
        for id in layer:
            node = network[id]
            edges = [e for e in network.into(id) if network[e.source].type not in _OUTSIDE]
            parents[id] = [edge.source for edge in edges]
            ties = frozenset((edge.kind, home[edge.source]) for edge in edges)
            group = node.object.group if node.object else ""
            key = group, node.kind, node.presence, node.focus, ties, frozenset(marks[id])
            alike.setdefault(key, []).append(id)
        settle(alike, parents)
    alike, children = {}, {}
    for node in network.nodes():
        if node.type is NodeType.SOURCE:
            children[node.id] = [edge.target for edge in network.out_of(node.id)]
            alike.setdefault(frozenset(home[id] for id in children[node.id]), []).append(node.id)
    settle(alike, children)
    return home


def _sweep_up(
    network: Network, layers: list[list[str]], marks: dict[str, set[Hashable]], home: dict[str, str]
) -> None:
    """Makes one node of all that only went along with a deleted object, whatever its kind."""
    tops: dict[str, str] = {}
    swept: dict[str, list[str]] = {}
    for id in (id for layer in layers for id in layer):
        edges = network.into(id)
        if [edge.kind for edge in edges] == [EdgeKind.COLLECTED] and not marks[id]:
            tops[id] = tops.get(edges[0].source, home[edges[0].source])
            swept.setdefault(tops[id], []).append(id)
    for group in swept.values():
        if len(group) > 1:
            home.update(dict.fromkeys(group, node_id("fold", *group)))


def _merged_node(id: str, group: list[Node]) -> Node:
    if len(group) == 1:
        return group[0]
    first = group[0]
    return Node(
        id=id,
        type=first.type,
        kind=first.kind if all(node.kind == first.kind for node in group) else "object",
        name=first.name,
        presence=first.presence,
        conflict=first.conflict,
        count=len(group),
        members=[node.object for node in group if node.object],
    )


def _merged_edge(group: list[Edge], home: dict[str, str]) -> Edge:
    first = group[0]
    ends = {"source": home[first.source], "target": home[first.target]}
    if len(group) == 1:
        return first.model_copy(update=ends)
    confidences = [edge.confidence for edge in group if edge.confidence]
    summed = {
        "evidence": f"{first.evidence} (and {len(group) - 1} more like it)",
        "verified": all(edge.verified for edge in group),
        "path": first.path if all(edge.path == first.path for edge in group) else None,
        "revision": first.revision if all(e.revision == first.revision for e in group) else None,
        "count": len(group),
        "fields": list(dict.fromkeys(field for edge in group for field in edge.fields)),
        "findings": list(dict.fromkeys(id for edge in group for id in edge.findings)),
        "rounds": sum(edge.rounds for edge in group),
        "writes": first_and_last(write for edge in group for write in edge.writes),
        "confidence": weakest(confidences) if confidences else None,
    }
    return first.model_copy(update=ends | summed)
