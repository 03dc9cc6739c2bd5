"""Draws findings on the graph: who edited, who undid it, and the chain above."""

from collections.abc import Iterator
from datetime import datetime

from forensics.analysis.graph.network import (
    Network,
    link_ties,
    named_node,
    object_node,
    source_ties,
)
from forensics.analysis.graph.walk import Walk
from forensics.evidence.view import Presence
from forensics.kube.times import from_datetime
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.findings import Confidence, Explanation, FieldWrite, Fight, Revert, Writer
from forensics.results.graph import Edge, EdgeKind, Node, NodeType

_WEAKNESS = list(Confidence).index
_FIGHT_ROUNDS = 4


def happened_by(explanation: Explanation, moment: datetime | None) -> Explanation:
    """The reverts, overwrites, fights and leads that were complete by a moment."""

    def done(write: FieldWrite) -> bool:
        return moment is None or write.time is None or write.time <= moment

    fights = []
    for fight in explanation.fights:
        rounds = [round for round in fight.rounds if done(round)]
        if len(rounds) >= min(_FIGHT_ROUNDS, len(fight.rounds)):
            fights.append(fight.model_copy(update={"rounds": rounds}))
    return Explanation(
        reverts=[revert for revert in explanation.reverts if done(revert.revert)],
        overwrites=[revert for revert in explanation.overwrites if done(revert.revert)],
        fights=fights,
        partial=explanation.partial,
        leads=[lead for lead in explanation.leads if all(map(done, lead.writes))],
    )


def finding_ties(explanation: Explanation) -> Iterator[tuple[ObjectRef | Node, ObjectRef, Edge]]:
    """Each write that a finding names: its party, its object, and an edge without ends."""
    for kind, reverts in (
        (EdgeKind.REVERT, explanation.reverts),
        (EdgeKind.OVERWRITE, explanation.overwrites),
    ):
        for revert in reverts:
            yield (
                revert.edited_by or _writer_node(revert.edit),
                revert.object,
                _edge(EdgeKind.EDIT, revert, revert.edit),
            )
            edge = _edge(kind, revert, revert.revert)
            edge.mechanism, edge.confidence = revert.mechanism, revert.confidence
            edge.revision = revert.revision
            party = revert.chain[0] if revert.chain else _writer_node(revert.revert)
            yield party, revert.object, edge
    for fight in explanation.fights:
        for round in fight.rounds:
            edge = _edge(EdgeKind.FIGHT, fight, round)
            edge.mechanism, edge.confidence = round.mechanism, fight.confidence
            yield round.party, fight.object, edge


def draw_findings(network: Network, view: Estate, explanation: Explanation) -> None:
    versions: dict[int, dict[str, None]] = {}
    for party, subject, edge in finding_ties(explanation):
        source = network.add(party) if isinstance(party, Node) else _place(network, view, party)
        edge.source, edge.target = source.id, _place(network, view, subject).id
        held = network.connect(edge)
        seen = versions.setdefault(id(held), {})
        seen[edge.evidence] = None
        held.rounds = len(seen)
        if held is not edge:
            held.fields += [field for field in edge.fields if field not in held.fields]
            held.findings += edge.findings if held.findings[-1:] != edge.findings else []
            held.revision = edge.revision or held.revision
            if held.confidence and edge.confidence:
                held.confidence = max(held.confidence, edge.confidence, key=_WEAKNESS)
    for edge in network.edges():
        if id(edge) in versions:
            first, *rest = versions[id(edge)]
            edge.evidence = first + (f", and {len(rest)} later" if rest else "")


def draw_chains(network: Network, view: Estate, explanation: Explanation) -> None:
    """Adds each finding's chain as it stood when the finding happened."""
    latest: dict[tuple[object, ...], tuple[list[ObjectRef], datetime | None]] = {}

    def note(chain: list[ObjectRef], time: datetime | None) -> None:
        latest[tuple((ref.identity, ref.uid) for ref in chain)] = chain, time

    for revert in (*explanation.reverts, *explanation.overwrites):
        note([revert.object, *revert.chain], revert.revert.time)
    for fight in explanation.fights:
        for chain in fight.chains:
            note([fight.object, *chain], fight.rounds[-1].time)
    for chain, time in latest.values():
        then = view.at(from_datetime(time), nearest=True) if time else view
        placed = {ref.identity: _place(network, view, ref) for ref in chain}
        for identity, node in placed.items():
            seen = then.get(identity).observation
            if seen is None:
                continue
            links = then.links(seen)
            for link, (parent, edge) in zip(links, link_ties(node.id, links), strict=True):
                if not link.is_object or (link.parent in placed and parent.id in network):
                    network.tie((parent, edge))
            for source, edge in source_ties(then, seen):
                edge.target = node.id
                network.tie((source, edge))


def draw_leads(network: Network, view: Estate, explanation: Explanation) -> None:
    """Adds what stands above each lead's object. A lead accuses nobody, so it gets no arrow."""
    walk = Walk(view, ())
    walk.network = network
    lookups = (view.get(lead.object.identity) for lead in explanation.leads)
    walk.up(lookup.last_seen for lookup in lookups if lookup.last_seen)


def _place(network: Network, view: Estate, ref: ObjectRef) -> Node:
    node = object_node(ref.identity, ref.uid)
    if node.id not in network:
        lookup = view.get(ref.identity)
        replaced = lookup.observation and ref.uid and lookup.observation.uid != ref.uid
        node.presence = Presence.ABSENT if replaced else lookup.presence
    return network.add(node)


def _writer_node(writer: Writer) -> Node:
    return named_node(NodeType.WRITER, writer.manager or "", writer.user or "")


def _edge(kind: EdgeKind, finding: Revert | Fight, write: FieldWrite) -> Edge:
    return Edge(
        source="",
        target="",
        kind=kind,
        evidence=f"resourceVersion {write.resource_version or 'unknown'}",
        fields=[finding.field] if finding.field else [],
        findings=[finding.id],
    )
