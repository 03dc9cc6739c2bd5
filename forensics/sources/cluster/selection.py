"""Which objects belong to the named applications, or own something that is recorded."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import orjson

from forensics.evidence.observations import Observation
from forensics.kube.identity import EVENT, NAMESPACE, GroupKind, Identity
from forensics.kube.values import compact, mapping, mappings, string
from forensics.sources.cluster.plan import Choice, Needs

# A mirror Pod names its Node as its owner, though a Node reconciles nothing.
_NODE = GroupKind("", "Node")


class Selection:
    def __init__(self, choice: Choice, namespaced: Callable[[str, GroupKind], bool]) -> None:
        self._choice, self._namespaced = choice, namespaced
        self.needs: defaultdict[str, Needs] = defaultdict(Needs)
        self.found_apps: set[str] = set()
        self._members: dict[Identity, frozenset[Identity]] = {}
        self._managed: dict[Identity, int] = {}
        #: The named applications and all under them; and what stands above anything recorded.
        self._below: set[Identity] = set()
        self._above: set[Identity] = set()
        #: The latest version of each object that a sieve held back, with what it hangs from.
        self._waiting: dict[Identity, tuple[Observation, list[Identity]]] = {}
        self._grown = False

    @property
    def pending(self) -> bool:
        """Something that was held back may belong by now."""
        return self._grown and bool(self._waiting)

    def is_managed(self, identity: Identity) -> bool:
        return identity in self._managed

    def admits(self, seen: Observation) -> bool:
        """For what a sieved watch delivers. What it holds back may be `released` later."""
        parents = self._parents(seen)
        self._waiting.pop(seen.identity, None)
        if self._belongs(seen.identity, parents):
            return True
        if not seen.out_of_sight:
            body = partial(orjson.loads, compact(orjson.dumps(seen.object)))
            self._waiting[seen.identity] = replace(seen, body=body), parents
        return False

    def wants(self, recalled: Observation) -> bool:
        """For the past of an object that a sieved watch may never deliver."""
        return self._belongs(recalled.identity, self._parents(recalled))

    def had_members(self, parent: Identity, members: frozenset[Identity]) -> None:
        """What an earlier version of a parent managed is followed too."""
        if not self._choice.apps or parent in self._below:
            self._adopt(parent, members)

    def waiting(self, identity: Identity) -> Observation | None:
        return self._waiting.get(identity, (None,))[0]

    def released(self) -> Iterator[Observation]:
        while self._grown:
            self._grown = False
            for identity, (seen, parents) in list(self._waiting.items()):
                if self._belongs(identity, parents):
                    del self._waiting[identity]
                    yield replace(seen, body=seen.object)

    def recorded(self, seen: Observation) -> None:
        identity = seen.identity
        needs = self.needs[identity.cluster]
        if identity.group_kind == NAMESPACE:
            needs.namespaces.add(identity.name)
        for owner in self._owners(seen):
            needs.owners.add((owner.group_kind, owner.namespace))
            self._add(self._above, owner)

    def forget(self, identity: Identity) -> None:
        self._waiting.pop(identity, None)
        self._above.discard(identity)
        self.set_members(identity, frozenset())
        if identity not in self._managed:
            self._below.discard(identity)

    def set_members(self, parent: Identity, members: frozenset[Identity]) -> None:
        before = self._members.pop(parent, frozenset())
        for member in before - members:
            self._managed[member] -= 1
            if not self._managed[member]:
                del self._managed[member]
        if members:
            self._members[parent] = members
        for member in members - before:
            self._managed[member] = self._managed.get(member, 0) + 1
        if not self._choice.apps or parent in self._below:
            self._adopt(parent, members - before)
        self._grown |= bool(self._choice.apps and members - before)

    def _adopt(self, parent: Identity, members: frozenset[Identity]) -> None:
        asked = self._choice.namespaces
        for member in members:
            self.needs[member.cluster].managed.add((member.group_kind, member.namespace))
            if parent.namespace and (not asked or member.namespace in asked):
                self.needs[parent.cluster].homes.add(parent.namespace)
            if self._choice.apps:
                self._descend(member)

    def _descend(self, identity: Identity) -> None:
        if self._add(self._below, identity):
            self._adopt(identity, self._members.get(identity, frozenset()))

    def _belongs(self, identity: Identity, parents: list[Identity]) -> bool:
        if identity.group_kind == EVENT:
            return any(parent in self._below or parent in self._above for parent in parents)
        if self._is_named(identity) or any(parent in self._below for parent in parents):
            self._descend(identity)
        if identity in self._below or identity in self._above:
            return True
        members = self._members.get(identity, frozenset())
        if members.isdisjoint(self._below) and members.isdisjoint(self._above):
            return False
        self._add(self._above, identity)
        return True

    def _is_named(self, identity: Identity) -> bool:
        if identity.group_kind != self._choice.app_kind:
            return False
        names = {identity.name, f"{identity.namespace}/{identity.name}"} & set(self._choice.apps)
        if names:
            self.found_apps |= names
            self.needs[identity.cluster].homes.add(identity.namespace)
        return bool(names)

    def _add(self, group: set[Identity], identity: Identity) -> bool:
        if identity in group:
            return False
        group.add(identity)
        self._grown = True
        return True

    def _parents(self, seen: Observation) -> list[Identity]:
        if seen.identity.group_kind != EVENT:
            return self._owners(seen)
        subject = mapping(seen.object, "involvedObject")
        name, namespace = string(subject, "name"), string(subject, "namespace")
        return [seen.identity.sibling(GroupKind.of(subject), name, namespace)]

    def _owners(self, seen: Observation) -> list[Identity]:
        owners = []
        for reference in mappings(seen.object, "metadata", "ownerReferences"):
            if (kind := GroupKind.of(reference)) != _NODE:
                namespace = None if self._namespaced(seen.identity.cluster, kind) else ""
                owners.append(seen.identity.sibling(kind, string(reference, "name"), namespace))
        return owners
