"""The graph as GraphML, for Gephi, yEd and networkx."""

import networkx as nx

from forensics.analysis.graph.network import to_networkx
from forensics.render.terminal import printable
from forensics.results.graph import Graph


def to_graphml(graph: Graph) -> str:
    digraph = to_networkx(graph)
    for _, data in digraph.nodes(data=True):
        data["label"] = f"{data['kind']}/{data['name']}"
    digraph.graph["searched"] = graph.searched
    digraph.graph["notSeen"] = "; ".join([*graph.scope.holes, *graph.scope.notes])
    if graph.moment:
        digraph.graph["moment"] = graph.moment.isoformat()
    on_edges = (data for *_, data in digraph.edges(data=True))
    for data in (digraph.graph, *digraph.nodes.values(), *on_edges):
        # XML cannot hold most control characters, even as references.
        data.update({key: printable(text) for key, text in data.items() if isinstance(text, str)})
    lines = nx.generate_graphml(digraph)
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines]) + "\n"
