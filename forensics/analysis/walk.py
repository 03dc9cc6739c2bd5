"""The one walk up and down the ownership ties, at a moment or over a whole history."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from forensics.evidence.query import Query, Related
from forensics.kube.identity import EVENT, Identity
from forensics.kube.times import Time
from forensics.reconcilers.base import Link
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER

_Node = TypeVar("_Node")


def breadth_first(
    starts: Iterable[_Node],
    neighbours: Callable[[_Node], Iterable[_Node]],
    depth: int | None = None,
    key: Callable[[_Node], Hashable] = lambda node: node,
) -> Iterator[_Node]:
    """Each node whose neighbours were followed, once, the nearest first."""
    queue, visited = deque((start, 0) for start in starts), set()
    while queue:
        node, level = queue.popleft()
        if level != depth and (name := key(node)) not in visited:
            visited.add(name)
            queue += ((other, level + 1) for other in neighbours(node))
            yield node


def parents_ever(view: Estate, identity: Identity, since: Time | None = None) -> Iterator[Link]:
    history = view.history(identity, since)
    for version in {(v.uid, v.content_hash): v for v in history}.values():
        yield from view.at(version.moment, nearest=True).links(version)
    # A parent such as an autoscaler may have come after the object's last change.
    yield from view.at(None, nearest=True).links(history[-1]) if history else ()


def members_ever(view: Estate, identity: Identity, since: Time | None = None) -> Iterator[Identity]:
    for version in view.history(identity, since):
        yield from view.at(version.moment, nearest=True).members(version)


def belonging(
    view: Estate, roots: Iterable[Identity], among: Iterable[Identity], since: Time | None = None
) -> set[Identity]:
    """The roots, and whatever they ever listed or stood above. `since` leaves out older ties."""
    children: dict[Identity, set[Identity]] = defaultdict(set)

    def parents(identity: Identity) -> Iterator[Identity]:
        for link in parents_ever(view, identity, since):
            children[link.parent].add(identity)
            yield link.parent

    deque(breadth_first(among, parents), maxlen=0)
    return set(breadth_first(roots, lambda i: (*children[i], *members_ever(view, i, since))))


def selected(
    view: Estate, query: Query, *, changed: bool = False, recent: bool = False
) -> list[Identity]:
    """The objects that a query is about.

    `recent` may leave out those that its window lacks, and `changed` also those with one content.
    """

    def governors(identity: Identity) -> Iterator[Identity]:
        if identity.group_kind not in CHATTER:
            yield from (event.identity for event in view.referrers(identity, EVENT))
            yield from (link.parent for link in parents_ever(view, identity) if link.observation)

    with_governors = query.related is Related.GOVERNORS and query.narrows_objects
    if query.objects is not None:
        chosen = list(query.objects)
    else:
        changed &= not with_governors
        since = query.window.since if changed or recent else None
        seen = view.identities(namespace=query.namespace, changed=changed, since=since)
        chosen = list(filter(query.in_place, dict.fromkeys((*seen, *view.audited(since)))))
    return list(breadth_first(chosen, governors)) if with_governors else chosen
