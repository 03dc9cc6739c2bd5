"""Draws findings on the graph: who edited, who undid it, and the chain above."""

from collections.abc import Iterable, Iterator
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
from forensics.results.causes import weakest
from forensics.results.deletions import Deletion
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.explanation import Explanation, Finding
from forensics.results.findings import FieldWrite, TimeBounds, Writer
from forensics.results.graph import Edge, EdgeKind, EdgeWrite, Node, NodeType

_FIGHT_ROUNDS = 4


def happened_by(explanation: Explanation, moment: datetime | None) -> Explanation:
    """The findings and leads that were complete by a moment."""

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
        sync_loops=[loop for loop in explanation.sync_loops if done(loop.rounds[-1])],
        changed_back=[found for found in explanation.changed_back if done(found.back)],
        deletions=[found for found in explanation.deletions if done(found.deleter)],
        partial=explanation.partial,
        leads=[lead for lead in explanation.leads if all(map(done, lead.writes))],
    )


def finding_ties(explanation: Explanation) -> Iterator[tuple[ObjectRef | Node, ObjectRef, Edge]]:
    """Each write that a finding names: its party, its object, and an edge without ends."""
    retold = {id for loop in explanation.sync_loops for id in loop.retells}
    for kind, reverts in (
        (EdgeKind.REVERT, [revert for revert in explanation.reverts if revert.id not in retold]),
        (EdgeKind.OVERWRITE, explanation.overwrites),
    ):
        for revert in reverts:
            yield (
                revert.edited_by or _writer_node(revert.edit),
                revert.object,
                _edge(EdgeKind.EDIT, revert, revert.edit, revert.before),
            )
            edge = _edge(kind, revert, revert.revert, revert.edit.value)
            edge.mechanism, edge.confidence = revert.mechanism, revert.confidence
            edge.revision = revert.revision
            party = revert.chain[0] if revert.chain else _writer_node(revert.revert)
            yield party, revert.object, edge
    for fight in explanation.fights:
        for round in fight.rounds:
            edge = _edge(EdgeKind.FIGHT, fight, round)
            edge.mechanism, edge.confidence = round.mechanism, fight.confidence
            yield round.party, fight.object, edge
    for loop in explanation.sync_loops:
        if other := loop.undone_by:
            yield _writer_node(other), loop.object, _edge(EdgeKind.EDIT, loop, other)
        for write in loop.rounds:
            edge = _edge(EdgeKind.SYNC_LOOP, loop, write)
            edge.mechanism, edge.confidence = loop.mechanism, loop.confidence
            edge.cause, edge.revision = loop.cause, loop.revision
            yield loop.reconciler, loop.object, edge
    for returned in explanation.changed_back:
        edge = _edge(EdgeKind.CHANGED_BACK, returned, returned.back, returned.away.value)
        edge.mechanism, edge.confidence = returned.back.mechanism, returned.confidence
        edge.revision = returned.back.revision
        yield returned.chain[0], returned.object, edge
    listed = {found.id for found in explanation.deletions}
    for found in explanation.deletions:
        kind = EdgeKind.COLLECTED if found.follows in listed else EdgeKind.DELETION
        edge = _edge(kind, found, found.deleter)
        if span := found.between:
            edge.writes = [EdgeWrite(bounds=TimeBounds(earliest=span.start, latest=span.end))]
        edge.mechanism, edge.confidence = found.mechanism, found.confidence
        edge.cause, edge.revision = found.cause, found.revision
        yield found.chain[0] if found.chain else _writer_node(found.deleter), found.object, edge


def chains_of(explanation: Explanation) -> Iterator[tuple[list[ObjectRef], datetime | None]]:
    """Each finding's object and what stood above it, with the time at which it did.

    An object that only went along with another deleted one has no chain of its own.
    """
    for revert in (*explanation.reverts, *explanation.overwrites):
        yield [revert.object, *revert.chain], revert.revert.time
    for fight in explanation.fights:
        yield from (([fight.object, *chain], fight.rounds[-1].time) for chain in fight.chains)
    for loop in explanation.sync_loops:
        yield [loop.object, *loop.chain], loop.rounds[-1].time
    for returned in explanation.changed_back:
        yield [returned.object, *returned.chain], returned.back.time
    listed = {found.id for found in explanation.deletions}
    for found in explanation.deletions:
        if found.follows not in listed:
            time = found.between.start if found.between else found.deleter.time
            yield [found.object, *found.chain], time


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
            held.writes += edge.writes
            held.revision = edge.revision or held.revision
            if held.confidence and edge.confidence:
                held.confidence = weakest((held.confidence, edge.confidence))
    for edge in network.edges():
        if id(edge) in versions:
            first, *rest = versions[id(edge)]
            edge.evidence = first + (f", and {len(rest)} later" if rest else "")
            edge.writes = first_and_last(edge.writes)


def first_and_last(writes: Iterable[EdgeWrite]) -> list[EdgeWrite]:
    """Of each field, in order of time."""
    ordered = sorted(writes, key=lambda write: write.known_by.timestamp() if write.known_by else 0)
    ends: dict[str | None, list[int]] = {}
    for place, write in enumerate(ordered):
        ends.setdefault(write.field, [place])[1:] = [place]
    return [ordered[place] for place in sorted({n for pair in ends.values() for n in pair})]


def draw_chains(network: Network, view: Estate, explanation: Explanation) -> None:
    """Adds each finding's chain as it stood when the finding happened."""
    latest = {
        tuple((ref.identity, ref.uid) for ref in chain): (chain, time)
        for chain, time in chains_of(explanation)
    }
    deleted = {object_node(x.object.identity, x.object.uid).id for x in explanation.deletions}
    deleted -= {object_node(ref.identity, ref.uid).id for ref in _still_tied(explanation)}
    for chain, time in latest.values():
        then = view.at(from_datetime(time), nearest=True) if time else view
        placed = {ref.identity: _place(network, view, ref) for ref in chain}
        for identity, node in placed.items():
            seen = then.get(identity).observation
            # The arrow of a deletion says all that tied the object.
            if seen is None or node.id in deleted:
                continue
            links = then.links(seen)
            for link, (parent, edge) in zip(links, link_ties(node.id, links), strict=True):
                if not link.is_object or (link.parent in placed and parent.id in network):
                    network.tie((parent, edge))
            for source, edge in source_ties(then, seen):
                edge.target = node.id
                network.tie((source, edge))


def _still_tied(explanation: Explanation) -> Iterator[ObjectRef]:
    """The objects in the chains of findings other than deletions."""
    for chain, _ in chains_of(explanation.model_copy(update={"deletions": []})):
        yield from chain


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


def _edge(
    kind: EdgeKind, finding: Finding, write: FieldWrite, old: FieldValue | None = None
) -> Edge:
    field = None if isinstance(finding, Deletion) else finding.field
    evidence = f"resourceVersion {write.resource_version or 'unknown'}"
    if kind is EdgeKind.SYNC_LOOP and write.time and not write.resource_version:
        evidence = f"a sync at {write.time.isoformat()}"
    return Edge(
        source="",
        target="",
        kind=kind,
        evidence=evidence,
        fields=[field] if field else [],
        findings=[finding.id],
        writes=[
            EdgeWrite(time=write.time, bounds=write.bounds, field=field, old=old, new=write.value)
        ],
    )
