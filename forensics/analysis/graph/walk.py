"""Gathers ownership by following links up and down. It reads only what it reaches."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from forensics.analysis.graph.network import (
    Network,
    link_ties,
    named_node,
    object_node,
    seen_node,
    source_ties,
)
from forensics.analysis.walk import breadth_first
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import format_time
from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.results.graph import Edge, EdgeKind, Node, NodeType

_EARLIER_INCARNATIONS = 3


class Walk:
    """`kinds` are those among which an object's dependents are sought."""

    def __init__(self, view: Estate, kinds: Iterable[GroupKind]) -> None:
        self.view, self._kinds = view, list(kinds)
        self.network = Network()
        self.seen: dict[str, Observation] = {}
        self._links: dict[str, list[Link]] = {}

    def up(self, starts: Iterable[Observation], depth: int | None = None) -> None:
        """Adds whatever is above these objects."""
        for child in self._spread(starts, depth, self._attach):
            self._add_sources(child)

    def down(self, starts: Sequence[Observation], depth: int | None = None) -> None:
        """Adds whatever is below these objects, each with its other parents and rivals."""
        tops = set(starts)
        for parent in self._spread(starts, depth, self._attach_children):
            if parent not in tops:
                self._add_sources(parent)

    def managers(self, network: Network) -> None:
        """Adds the field managers of each object that `network` still holds."""
        for id, seen in self.seen.items():
            if id not in network:
                continue
            held: dict[str, list[managed.Entry]] = {}
            for entry in managed.entries(seen.object):
                if entry.subresource != "status":
                    held.setdefault(entry.manager, []).append(entry)
            for manager, entries in held.items():
                node = named_node(NodeType.MANAGER, "Field manager", manager)
                evidence = "managedFields: " + "; ".join(map(_holding, entries))
                edge = Edge(source=node.id, target=id, kind=EdgeKind.MANAGER, evidence=evidence)
                network.tie((node, edge))

    def _spread(
        self,
        starts: Iterable[Observation],
        depth: int | None,
        neighbours: Callable[[Observation], list[Observation]],
    ) -> Iterator[Observation]:
        """Yields each object whose neighbours it followed."""
        starts = list(starts)
        for start in starts:
            self._add(start)
        return breadth_first(starts, neighbours, depth, lambda seen: (seen.identity, seen.uid))

    def _add_sources(self, reader: Observation) -> None:
        for tie in source_ties(self.view, reader):
            self.network.tie(tie)

    def _attach_children(self, parent: Observation) -> list[Observation]:
        children = list(self._children(parent))
        for child in children:
            self._attach(child)
        return children

    def _add(self, seen: Observation) -> Node:
        node = self.network.add(seen_node(seen))
        self.seen[node.id] = seen
        return node

    def _links_of(self, child: Observation) -> list[Link]:
        id = seen_node(child).id
        if id not in self._links:
            self._links[id] = self.view.links(child)
        return self._links[id]

    def _attach(self, child: Observation) -> list[Observation]:
        """Ties an object to its parents, and returns those that can be read."""
        links, parents = self._links_of(child), []
        for link, tie in zip(links, link_ties(self._add(child).id, links), strict=True):
            self.network.tie(tie)
            parent = link.observation
            if tie[1].kind is EdgeKind.STALE_OWNER or link.presence is Presence.IN_GAP:
                parent = self.view.get(link.parent).last_seen
            if parent:
                self._add(parent)
                parents.append(parent)
        return parents

    def _children(self, parent: Observation) -> Iterator[Observation]:
        listed = dict.fromkeys(self.view.members(parent))
        candidates: dict[Identity, Observation] = {}
        for identity in listed:
            lookup = self.view.get(identity)
            if lookup.last_seen:
                candidates[identity] = lookup.last_seen
            else:
                self._only_listed(parent, object_node(identity, None, lookup.presence))
        for kind in self._kinds:
            candidates |= {o.identity: o for o in self.view.referrers(parent.identity, kind)}
        for identity, child in candidates.items():
            if any(link.parent == parent.identity for link in self._links_of(child)):
                yield child
            elif identity in listed:
                self._only_listed(parent, self._add(child))
                yield child

    def _only_listed(self, parent: Observation, member: Node) -> None:
        state = {
            Presence.FOUND: "nothing on the object confirms it",
            Presence.ABSENT: "it does not exist",
            Presence.FORBIDDEN: "this account may not read it",
            Presence.NOT_RECORDED: "it was not recorded",
            Presence.IN_GAP: "it was not being watched then",
        }[member.presence]
        self.network.add(member)
        self.network.connect(
            Edge(
                source=seen_node(parent).id,
                target=member.id,
                kind=EdgeKind.LISTED,
                evidence=f"{parent.identity} lists {member.object}, but {state}",
                verified=False,
            )
        )


def join_incarnations(network: Network, view: Estate) -> None:
    """Adds each parent's deleted namesakes, and points them at the one that has the name now."""
    for node in network.nodes():
        if node.object and (node.focus or network.out_of(node.id)):
            uids = list(dict.fromkeys(v.uid for v in view.history(node.object.identity)))
            before = uids[: uids.index(node.object.uid)] if node.object.uid in uids else []
            for uid in before[-_EARLIER_INCARNATIONS:]:
                network.add(object_node(node.object.identity, uid, Presence.ABSENT))
    namesakes: dict[Identity, list[Node]] = {}
    for node in network.nodes():
        if node.object and node.object.uid:
            namesakes.setdefault(node.object.identity, []).append(node)
    for *earlier, last in namesakes.values():
        for node in earlier if last.presence is Presence.FOUND else ():
            assert node.object and last.object
            evidence = f"the same name, with UID {last.object.uid} in place of {node.object.uid}"
            network.connect(
                Edge(source=node.id, target=last.id, kind=EdgeKind.RECREATED, evidence=evidence)
            )


def _holding(entry: managed.Entry) -> str:
    through = f" through {entry.subresource}" if entry.subresource else ""
    when = f", last at {format_time(entry.time, 'seconds')}" if entry.time else ""
    held = sum(1 for _ in entry.paths())
    return f"{entry.operation}{through} of {held} field{'' if held == 1 else 's'}{when}"
