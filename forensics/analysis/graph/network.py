"""The graph as networkx holds it, and the nodes and edges that evidence turns into."""

import hashlib
from collections.abc import Iterator
from typing import TypeAlias

import networkx as nx

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.graph import ORPHANED, Edge, EdgeKind, Graph, Node, NodeType

Digraph: TypeAlias = "nx.MultiDiGraph[str]"
#: An edge, with the node that it comes from.
Tie: TypeAlias = tuple[Node, Edge]

_CLAIMS = (EdgeKind.TRACKING, EdgeKind.CONTENDER)
_TYPE_ORDER = {kind: number for number, kind in enumerate(NodeType)}
_EDGE_ORDER = {kind: number for number, kind in enumerate(EdgeKind)}


def node_id(*parts: str) -> str:
    """The same in every run, and safe in every format."""
    return "n" + hashlib.blake2b(ascii(parts).encode(), digest_size=6).hexdigest()


def object_node(identity: Identity, uid: str | None, presence: Presence = Presence.FOUND) -> Node:
    return Node(
        id=node_id(*identity, uid or ""),
        type=NodeType.OBJECT,
        kind=identity.kind,
        name=identity.name,
        object=ObjectRef.of(identity, uid),
        presence=presence,
    )


def seen_node(seen: Observation) -> Node:
    return object_node(seen.identity, seen.uid)


def named_node(type: NodeType, kind: str, name: str) -> Node:
    return Node(id=node_id(type.value, kind, name), type=type, kind=kind, name=name)


def parent_node(link: Link) -> Node:
    if link.relation in ORPHANED:
        return object_node(link.parent, link.uid, Presence.ABSENT)
    if link.observation:
        return seen_node(link.observation)
    node = object_node(link.parent, link.uid, link.presence)
    if not link.is_object:
        node.type = NodeType.PROGRAM if link.is_program else NodeType.RELEASE
        node.presence = Presence.FOUND
    return node


def link_ties(child: str, links: list[Link]) -> list[Tie]:
    """One tie for each link, in the same order."""
    contested = len({link.parent for link in links if link.relation in _CLAIMS}) > 1
    ties = []
    for link in links:
        parent = parent_node(link)
        edge = Edge(
            source=parent.id,
            target=child,
            kind=link.relation,
            label=link.label or None,
            evidence=link.evidence,
            verified=link.verified,
            conflict=contested and link.relation in _CLAIMS,
        )
        ties.append((parent, edge))
    return ties


def source_ties(view: Estate, reader: Observation) -> Iterator[Tie]:
    for source in view.sources(reader):
        node = named_node(NodeType.SOURCE, "Source", source.place)
        reads = f"{reader.identity} reads {source.path or 'the top'} of {source.place}"
        target = f" at {source.target}" if source.target else ""
        resolved = f", last resolved to {source.revision}" if source.revision else ""
        edge = Edge(
            source=node.id,
            target=seen_node(reader).id,
            kind=EdgeKind.SOURCE,
            evidence=reads + target + resolved,
            path=source.path,
            revision=source.revision or source.target,
        )
        yield node, edge


class Network:
    """A `MultiDiGraph` whose nodes hold a `node` and whose edges hold an `edge`."""

    def __init__(self) -> None:
        self.digraph: Digraph = nx.MultiDiGraph()

    @classmethod
    def of(cls, graph: Graph) -> "Network":
        network = cls()
        for node in graph.nodes:
            network.add(node)
        for number, edge in enumerate(graph.edges):
            network.digraph.add_edge(edge.source, edge.target, number, edge=edge)
        return network

    def __contains__(self, id: str) -> bool:
        return id in self.digraph

    def __getitem__(self, id: str) -> Node:
        node: Node = self.digraph.nodes[id]["node"]
        return node

    def add(self, node: Node) -> Node:
        """The node that the graph holds under this one's ID."""
        if node.id not in self:
            self.digraph.add_node(node.id, node=node)
        return self[node.id]

    def connect(self, edge: Edge) -> Edge:
        """The edge that the graph holds in this one's place."""
        key = edge.kind, edge.label, edge.path, edge.mechanism, edge.cause
        if not self.digraph.has_edge(edge.source, edge.target, key):
            self.digraph.add_edge(edge.source, edge.target, key, edge=edge)
        self[edge.target].conflict |= edge.conflict
        held: Edge = self.digraph.edges[edge.source, edge.target, key]["edge"]
        return held

    def tie(self, tie: Tie) -> Edge:
        self.add(tie[0])
        return self.connect(tie[1])

    def into(self, id: str) -> list[Edge]:
        return [data["edge"] for *_, data in self.digraph.in_edges(id, data=True)]

    def out_of(self, id: str) -> list[Edge]:
        return [data["edge"] for *_, data in self.digraph.out_edges(id, data=True)]

    def nodes(self) -> list[Node]:
        return sorted((self[id] for id in self.digraph), key=_node_order)

    def edges(self) -> list[Edge]:
        place = {node.id: number for number, node in enumerate(self.nodes())}
        return sorted(
            (data["edge"] for *_, data in self.digraph.edges(data=True)),
            key=lambda e: (place[e.source], place[e.target], _EDGE_ORDER[e.kind], e.evidence),
        )

    def drop_isolated(self) -> int:
        loose = [id for id in nx.isolates(self.digraph) if not self[id].focus]
        self.digraph.remove_nodes_from(loose)
        return len(loose)


def to_networkx(graph: Graph) -> Digraph:
    """The graph with flat attributes, as networkx's algorithms and writers expect them."""
    digraph: Digraph = nx.MultiDiGraph()
    for node in graph.nodes:
        flat = node.model_dump(mode="json", exclude={"id", "object", "members"})
        if node.object:
            flat |= node.object.model_dump(exclude_none=True)
        digraph.add_node(node.id, **flat)
    for number, edge in enumerate(graph.edges):
        flat = edge.model_dump(
            mode="json", exclude={"source", "target", "writes"}, exclude_none=True
        )
        flat |= {"fields": " ".join(edge.fields), "findings": " ".join(edge.findings)}
        if edge.writes and (time := edge.writes[-1].time):
            flat["time"] = time.isoformat()
        digraph.add_edge(edge.source, edge.target, f"e{number}", **flat)
    return digraph


def _node_order(node: Node) -> tuple[object, ...]:
    place = (node.object.cluster, node.object.namespace or "") if node.object else ("", "")
    present = node.presence is Presence.FOUND
    return _TYPE_ORDER[node.type], node.kind, *place, node.name, present, node.id
