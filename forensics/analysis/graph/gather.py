"""Builds the graph that was asked for."""

from dataclasses import dataclass, replace

import networkx as nx

from forensics.analysis.findings.explain import explain
from forensics.analysis.graph.incident import draw_chains, draw_findings, draw_leads, happened_by
from forensics.analysis.graph.network import Network, seen_node
from forensics.analysis.graph.walk import Walk, join_incarnations
from forensics.analysis.scope import scope_of_history, scope_of_moment
from forensics.evidence.observations import Observation
from forensics.kube.identity import GroupKind
from forensics.kube.times import maybe_datetime
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.reconcilers.registry import CHATTER
from forensics.results.findings import Explanation
from forensics.results.graph import Graph, Node, NodeType

# A cluster cannot be asked what an object owns, so these kinds are listed to find out.
_OFTEN_OWNED = (
    *(GroupKind("apps", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
    *(GroupKind("batch", kind) for kind in ("CronJob", "Job")),
    *(GroupKind("", kind) for kind in ("Pod", "Service", "ConfigMap")),
)


@dataclass(frozen=True, kw_only=True)
class Focus:
    target: Observation | None = None
    namespace: str | None = None
    #: The namespace is only the context's own, so try the others if it holds no tie.
    widen: bool = False
    cluster: str | None = None
    up: bool = True
    down: bool = True
    depth: int | None = None
    incident: bool = False
    managers: bool = False


def gather(view: Estate, focus: Focus, archive: Estate | None) -> Graph:
    """`archive` is the same evidence as `view`, if it has a history."""
    walk = _around(view, focus, archive) if focus.target else _everything(view, focus, archive)
    if focus.widen and focus.namespace and not (focus.target or walk.network.edges()):
        return gather(view, replace(focus, namespace=None), archive)
    network, moment = walk.network, maybe_datetime(view.moment)
    findings = Explanation()
    if archive:
        findings = happened_by(_findings(archive, network, focus), moment)
        if focus.incident:
            network = Network()
            draw_chains(network, view, findings)
            draw_leads(network, view, findings)
        draw_findings(network, view, findings)
    join_incarnations(network, view)
    loose = network.drop_isolated()
    if focus.managers:
        walk.managers(network)
    if focus.target and (id := seen_node(focus.target).id) in network:
        network[id].focus = True
    scope = scope_of_moment(view)
    if archive:
        # An earlier gap may hide a finding, even where the ties of this moment are sure.
        scope.gaps = scope_of_history(archive, None, view.moment).gaps
    if archive and archive.census().audit_writes and not archive.census().observations:
        scope.notes.append(
            "An audit log without bodies shows no ties. Add the objects, saved with "
            "`kubectl get -o yaml --show-managed-fields`, with --with FILE."
        )
    if loose:
        scope.notes.append(f"Left out: {loose:,} object{'s' * (loose > 1)} without any tie.")
    if view.live and focus.down:
        kinds = ", ".join(kind.kind for kind in _kinds(archive))
        scope.notes.append(
            f"Beyond what reconcilers list, only these kinds were searched: {kinds}."
        )
    if view.live:
        scope.notes.append("A live cluster shows no reverts. Record it, and draw the recording.")
    nodes, edges = network.nodes(), network.edges()
    searched = _searched(focus, findings)
    return Graph(moment=moment, searched=searched, nodes=nodes, edges=edges, scope=scope)


def incident_graph(view: Estate, findings: Explanation) -> Graph:
    """Only these findings and their chains."""
    network = Network()
    draw_chains(network, view, findings)
    draw_leads(network, view, findings)
    draw_findings(network, view, findings)
    join_incarnations(network, view)
    network.drop_isolated()
    return Graph(
        moment=maybe_datetime(view.moment),
        searched=_searched(Focus(incident=True), findings),
        nodes=network.nodes(),
        edges=network.edges(),
        scope=scope_of_moment(view),
    )


def below(view: Estate, archive: Estate, top: Observation) -> list[Node]:
    """The objects under one, at any depth."""
    walk = Walk(view, _kinds(archive))
    walk.down([top])
    under = nx.descendants(walk.network.digraph, seen_node(top).id)
    return [node for node in walk.network.nodes() if node.id in under]


def _kinds(archive: Estate | None) -> list[GroupKind]:
    if archive:
        return [kind for kind in archive.census().kinds if kind not in CHATTER]
    whole = (w.kind for w in registry.watches() if not (w.label_selector or w.field_selector))
    return list(dict.fromkeys((*whole, *_OFTEN_OWNED)))


def _around(view: Estate, focus: Focus, archive: Estate | None) -> Walk:
    assert focus.target
    walk = Walk(view, _kinds(archive))
    if focus.up:
        walk.up([focus.target], focus.depth)
    if focus.down:
        walk.down([focus.target], focus.depth)
    walk.network[seen_node(focus.target).id].focus = True
    return walk


def _everything(view: Estate, focus: Focus, archive: Estate | None) -> Walk:
    kinds = _kinds(archive)
    # With every namespace in hand, the walk up has already met every dependent.
    walk = Walk(view, kinds if focus.namespace else ())
    found = [
        seen
        for kind in kinds
        for seen in view.find(kind, cluster=focus.cluster, namespace=focus.namespace)
    ]
    walk.up(found)
    walk.down(found)
    if focus.depth is not None:
        _keep_top(walk.network, focus.depth)
    return walk


def _keep_top(network: Network, depth: int) -> None:
    """Drops what lies more than `depth` ties below the roots."""
    objects: nx.DiGraph[str] = nx.DiGraph(
        network.digraph.subgraph(n.id for n in network.nodes() if n.type is not NodeType.SOURCE)
    )
    cycles = nx.condensation(objects)
    roots = [id for c in cycles if not cycles.in_degree(c) for id in cycles.nodes[c]["members"]]
    for level, layer in enumerate(nx.bfs_layers(objects, roots)):
        if level > depth:
            network.digraph.remove_nodes_from(layer)


def _findings(archive: Estate, network: Network, focus: Focus) -> Explanation:
    shown = {node.object.identity for node in network.nodes() if node.object}
    if focus.target is None and focus.depth is None:
        # An object that is gone by now may have had a finding too.
        changed = archive.identities(namespace=focus.namespace, changed=True)
        logged = (i for i in archive.audited() if focus.namespace in (None, i.namespace))
        shown |= {i for i in (*changed, *logged) if focus.cluster in (None, i.cluster)}
    return explain(archive, identities=sorted(shown), fixes=False)


def _searched(focus: Focus, findings: Explanation) -> str:
    if focus.target:
        way = "above and below" if focus.up and focus.down else "above" if focus.up else "below"
        what = f"what is {way} {focus.target.identity}"
    else:
        what = f"namespace {focus.namespace}" if focus.namespace else "every namespace"
        what += f" of {focus.cluster}" if focus.cluster else ""
    what += "" if focus.depth is None else f", to depth {focus.depth}"
    if not focus.incident:
        return what
    if unsettled := len({lead.object.identity for lead in findings.leads}):
        what += f", and what is above {unsettled:,} object{'s' * (unsettled > 1)} with a lead"
    return f"the chains of reverts, overwrites and fights in {what}"
