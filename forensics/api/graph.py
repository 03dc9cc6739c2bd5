"""`forensics graph`: who owns each object."""

from dataclasses import replace
from typing import Literal, TypeAlias

from forensics.analysis.graph import fold as folding
from forensics.analysis.graph.gather import gather
from forensics.analysis.graph.network import to_networkx
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.past import recall_target, saving_command
from forensics.api.steady_tokens import SteadyTokens
from forensics.api.targets import cluster_named, require_live_namespace, require_namespace, resolve
from forensics.errors import UsageError
from forensics.evidence.query import Query, Related
from forensics.kube.identity import Identity
from forensics.reconcilers.estate import Estate
from forensics.results.graph import Graph

__all__ = ["draw", "fold", "graph", "to_networkx"]

GraphFormat: TypeAlias = Literal["dot", "svg", "png", "mermaid", "graphml"]


def graph(
    target: str | None = None,
    *,
    where: Where | None = None,
    namespace: str | None = None,
    all_namespaces: bool = False,
    cluster: str | None = None,
    up: bool = False,
    down: bool = False,
    depth: int | None = None,
    incident: bool = False,
    managers: bool = False,
) -> Graph:
    """What is above and below `target`, or every ownership tie. Nothing is folded."""
    if target is None and (up or down):
        raise UsageError("--up and --down start from an object. Name one, such as deploy/web.")
    if depth is not None and depth < 0:
        raise UsageError("--depth counts ties, so it cannot be negative.")
    refuse_file(target, where)
    namespace = None if all_namespaces else namespace
    with open_view(where, look_back=incident) as view:
        whole_namespace = None if target else namespace
        if whole_namespace and not view.live:
            require_namespace(view, whole_namespace)
        named = _named(view, target, namespace, cluster, incident) if target else None
        query = Query(
            objects=(named,) if named else None,
            namespace=namespace or (None if all_namespaces else view.default_namespace),
            cluster=cluster_named(view, cluster),
            related=Related.AROUND if up == down else Related.ABOVE if up else Related.BELOW,
            depth=depth,
        )
        found = gather(view, query, incident=incident, managers=managers)
        if query.namespace and not (namespace or target or found.edges):
            # It was only the context's own namespace, and holds no tie.
            query = replace(query, namespace=None)
            found = gather(view, query, incident=incident, managers=managers)
        if view.live and whole_namespace and not found.nodes:
            require_live_namespace(view, whole_namespace)
        if view.live and incident and found.edges:
            drawn = [node.object.identity for node in found.nodes if node.object]
            found.save = saving_command(view, where, drawn)
        return found if view.live else SteadyTokens(view).in_document(found)


def _named(
    view: Estate, target: str, namespace: str | None, cluster: str | None, incident: bool
) -> Identity:
    if view.live and incident:
        return recall_target(view, target, namespace, cluster)
    return resolve(view, target, namespace, cluster).identity


def fold(graph: Graph) -> Graph:
    """The graph with each large set of like siblings as one node."""
    return folding.fold(graph)


def draw(graph: Graph, format: GraphFormat) -> bytes:
    """The graph in a format. SVG and PNG need Graphviz."""
    if format == "mermaid":
        from forensics.render.graph.mermaid import to_mermaid

        return to_mermaid(graph).encode()
    if format == "graphml":
        from forensics.render.graph.graphml import to_graphml

        return to_graphml(graph).encode()
    if format not in ("dot", "svg", "png"):
        raise UsageError(f"{format!r} is no graph format. Use dot, svg, png, mermaid or graphml.")
    from forensics.render.graph import dot, picture

    source = dot.to_dot(graph)
    return source.encode() if format == "dot" else picture.draw(source, format)
