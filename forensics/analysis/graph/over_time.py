"""How ownership changed along a timeline: each tie, with the steps between which it held."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from forensics.analysis.graph.network import Tie, link_ties, seen_node, source_ties
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.graph import Edge, Node


@dataclass(slots=True)
class Span:
    """Holds from step `start` up to, but not at, step `end`. Both are indexes."""

    edge: Edge
    start: int
    end: int


@dataclass(slots=True)
class Ownership:
    nodes: dict[str, Node] = field(default_factory=dict)
    spans: list[Span] = field(default_factory=list)
    #: The step at which each deleted incarnation went.
    gone: dict[str, int] = field(default_factory=dict)


def ownership_over_time(view: Estate, versions: Sequence[Observation]) -> Ownership:
    tracker = _Tracker(len(versions))
    for index, version in enumerate(versions):
        tracker.step(view.at(version.moment, nearest=True), index, version)
    return tracker.result


class _Tracker:
    """Asks for an object's ties again only when something that they rest on has changed."""

    def __init__(self, length: int) -> None:
        self.result, self._length = Ownership(), length
        self._open: dict[tuple[str, str], dict[tuple[object, ...], Span]] = {}
        self._latest: dict[Identity, Observation] = {}
        self._linked: dict[Identity, tuple[str, int | None]] = {}
        self._members: dict[Identity, set[Identity]] = {}
        self._children: dict[Identity, dict[Identity, None]] = {}

    def step(self, view: Estate, index: int, version: Observation) -> None:
        identity, node = version.identity, seen_node(version)
        self.result.nodes[node.id] = node
        if identity.group_kind in CHATTER:
            return
        previous = self._latest.get(identity)
        self._latest[identity] = version
        if version.gone:
            self.result.gone[node.id] = index
        if version.content_hash is None or self._linked.get(identity) != (
            version.uid,
            version.content_hash,
        ):
            self._link(view, index, version)
        self._replace(index, node.id, "sources", list(source_ties(view, version)))
        members = set(view.members(version))
        affected = members ^ self._members.get(identity, set())
        self._members[identity] = members
        if version.gone or previous is None or previous.uid != version.uid:
            affected.update(self._children.get(identity, ()))
        for other in sorted(affected):
            if (child := self._latest.get(other)) and not child.gone:
                self._link(view, index, child)
        if version.gone:
            self._replace(index + 1, node.id, "links", [])

    def _link(self, view: Estate, index: int, child: Observation) -> None:
        pending = [child]
        while pending:
            child = pending.pop()
            id, links = seen_node(child).id, view.links(child)
            self._linked[child.identity] = child.uid, child.content_hash
            self._replace(index, id, "links", link_ties(id, links))
            for link in links:
                self._children.setdefault(link.parent, {})[child.identity] = None
                # A parent that has had no step yet, as one outside the window, needs its ties too.
                if (parent := link.observation) and link.parent not in self._latest:
                    self._latest[link.parent] = parent
                    sources = list(source_ties(view, parent))
                    self._replace(index, seen_node(parent).id, "sources", sources)
                    pending.append(parent)

    def _replace(self, index: int, id: str, family: str, ties: list[Tie]) -> None:
        before = self._open.get((id, family), {})
        after: dict[tuple[object, ...], Span] = {}
        for parent, edge in ties:
            self.result.nodes.setdefault(parent.id, parent)
            key = edge.source, edge.kind, edge.conflict, edge.verified, edge.path, edge.revision
            if key in before:
                after[key] = before.pop(key)
            elif key not in after:
                after[key] = Span(edge, index, self._length)
                self.result.spans.append(after[key])
        for span in before.values():
            span.end = index
        self._open[id, family] = after
