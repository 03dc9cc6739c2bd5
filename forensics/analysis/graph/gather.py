"""Builds the graph that was asked for."""

from collections.abc import Iterator

import networkx as nx

from forensics.analysis.findings.explain import explain
from forensics.analysis.graph.incident import draw_chains, draw_findings, draw_leads, happened_by
from forensics.analysis.graph.network import Network, seen_node
from forensics.analysis.graph.walk import Walk, join_incarnations
from forensics.analysis.recall import Recall, kinds_note, recall_with_chain, searched_kinds
from forensics.analysis.scope import scope_of_history, scope_of_moment
from forensics.analysis.walk import belonging, selected
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Related, Window
from forensics.evidence.view import Presence
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import maybe_datetime
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.explanation import Explanation
from forensics.results.graph import Graph, Node, NodeType

# A graph shows who undid what, and a long fight's earlier rounds would only add to a count.
_LATEST_WRITES = 100


def gather(view: Estate, query: Query, *, incident: bool = False, managers: bool = False) -> Graph:
    """The ties around the query's one object or, without one, all of those in its place."""
    target = view.get(query.objects[0]).last_seen if query.objects else None
    if view.live and query.objects and not target:
        target = next(reversed(view.history(query.objects[0])), None)
    walk = view.ask(lambda v: _around(v, query, target)) if target else _everything(view, query)
    network, moment = walk.network, maybe_datetime(view.moment)
    findings, recall = Explanation(), Recall(view)
    if incident or not view.live:
        shown = (
            _recalled(recall, query, target)
            if view.live
            else _shown(view, network, query, incident)
        )
        told = view.ask(lambda v: explain(v, shown, fixes=False))
        findings = happened_by(told, moment)
        if incident:
            network = _chains(view, findings)
        else:
            # These say nothing of who owns what, or contends for it, at this moment.
            findings.deletions, findings.changed_back = [], []
        draw_findings(network, view, findings)
    join_incarnations(network, view)
    loose = network.drop_isolated()
    if managers:
        walk.managers(network)
    if target and (id := seen_node(target).id) in network:
        network[id].focus = True
    scope = scope_of_moment(view)
    if not view.live:
        # An earlier gap may hide a finding, even where the ties of this moment are sure.
        scope.gaps = scope_of_history(view, Window(until=view.moment)).gaps
    scope.notes += [*_notes(view, query, loose, findings, incident), *recall.notes]
    searched = _of_incident(query, findings) if incident else str(query)
    return Graph(
        moment=moment, searched=searched, nodes=network.nodes(), edges=network.edges(), scope=scope
    )


def incident_graph(view: Estate, findings: Explanation) -> Graph:
    """Only these findings and their chains."""
    network = _chains(view, findings)
    draw_findings(network, view, findings)
    join_incarnations(network, view)
    network.drop_isolated()
    return Graph(
        moment=maybe_datetime(view.moment),
        searched=_of_incident(Query(related=Related.AROUND), findings),
        nodes=network.nodes(),
        edges=network.edges(),
        scope=scope_of_moment(view),
    )


def below(view: Estate, top: Observation) -> list[Node]:
    """The objects under one, at any depth."""
    walk = Walk(view, _kinds(view))
    walk.down([top])
    under = nx.descendants(walk.network.digraph, seen_node(top).id)
    return [node for node in walk.network.nodes() if node.id in under]


def _chains(view: Estate, findings: Explanation) -> Network:
    network = Network()
    draw_chains(network, view, findings)
    draw_leads(network, view, findings)
    return network


def _kinds(view: Estate) -> list[GroupKind]:
    if not view.live:
        return [kind for kind in view.census().kinds if kind not in CHATTER]
    return searched_kinds(view)


def _around(view: Estate, query: Query, target: Observation) -> Walk:
    walk = Walk(view, _kinds(view))
    if query.related is not Related.BELOW:
        walk.up([target], query.depth)
    if query.related is not Related.ABOVE:
        walk.down([target], query.depth)
    walk.network[seen_node(target).id].focus = True
    return walk


def _everything(view: Estate, query: Query) -> Walk:
    kinds = _kinds(view)
    listings = view.ask_each(
        lambda v, kind: v.find(kind, cluster=query.cluster, namespace=query.namespace), kinds
    )
    found = [seen for listing in listings for seen in listing]

    def walked(view: Estate) -> Walk:
        # With every namespace in hand, the walk up has already met every dependent.
        walk = Walk(view, kinds if query.namespace else ())
        walk.up(found)
        walk.down(found)
        return walk

    walk = view.ask(walked)
    if query.depth is not None:
        _keep_top(walk.network, query.depth)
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


def _shown(view: Estate, network: Network, query: Query, incident: bool) -> Query:
    """The objects whose findings are drawn."""
    shown = {node.object.identity for node in network.nodes() if node.object}
    if query.objects is None and query.depth is None:
        # An object that is gone by now may have had a finding too.
        shown.update(selected(view, query, changed=True))
    elif incident and query.objects and query.related is not Related.ABOVE:
        gone = (i for i in view.identities(changed=True) if _is_gone(view, i))
        shown.update(i for i in belonging(view, query.objects, gone) if _is_gone(view, i))
    until = None if view.moment == view.census().end else view.moment
    return Query(objects=tuple(sorted(shown)), window=Window(until=until), latest=_LATEST_WRITES)


def _recalled(recall: Recall, query: Query, target: Observation | None) -> Query:
    """The same, of a live view, which first has to look back on them."""
    if target is None:
        recall.place(query)
    else:
        above = recall_with_chain(recall.view, target)
        recall.below([target.identity], 0 if query.related is Related.ABOVE else query.depth)
        if query.related is not Related.BELOW:
            recall.objects |= dict.fromkeys(above[: query.depth])
    recall.chains()
    return Query(objects=tuple(sorted(recall.objects)), latest=_LATEST_WRITES)


def _is_gone(view: Estate, identity: Identity) -> bool:
    if identity.group_kind in CHATTER:
        return False
    return view.get(identity).presence is Presence.ABSENT


def _notes(
    view: Estate, query: Query, loose: int, findings: Explanation, incident: bool
) -> Iterator[str]:
    if view.census().audit_writes and not view.census().observations:
        yield (
            "An audit log without bodies shows no ties. Add the objects, saved with "
            "`kubectl get -o yaml --show-managed-fields`, with --with FILE."
        )
    if loose:
        yield f"Left out: {loose:,} object{'s' * (loose > 1)} without any tie."
    if findings.partial:
        yield (
            f"Of a field with more than {_LATEST_WRITES} writes, only the latest are drawn and "
            "counted. `forensics explain` has them all."
        )
    if view.live and not incident and query.related is not Related.ABOVE:
        yield kinds_note(view)
    if view.live and not incident:
        yield "This is the present. --incident draws the reverts that the API server remembers."


def _of_incident(query: Query, findings: Explanation) -> str:
    what = str(query)
    if unsettled := len({lead.object.identity for lead in findings.leads}):
        what += f", and what is above {unsettled:,} object{'s' * (unsettled > 1)} with a lead"
    return f"the findings and their chains in {what}"
