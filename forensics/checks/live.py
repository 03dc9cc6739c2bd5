"""Small questions that every check asks about live objects."""

from forensics.evidence.observations import Observation
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import Time
from forensics.kube.values import mappings, string
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef


def observed_at(view: Estate) -> Time | None:
    """A moment past a recording's end shows the state at its end."""
    moment, end = view.moment, view.at(None).moment
    return None if moment is None or end is None else min(moment, end)


def children(view: Estate, parent: Observation, kind: GroupKind) -> list[Observation]:
    """The objects of a kind that this incarnation owns."""
    return [
        child
        for child in view.referrers(parent.identity, kind)
        if any(
            ref.get("uid") == parent.uid if parent.uid else ref.get("name") == parent.identity.name
            for ref in mappings(child.object, "metadata", "ownerReferences")
        )
    ]


def deleting(observation: Observation) -> bool:
    return bool(string(observation.object, "metadata", "deletionTimestamp"))


def ref(identity: Identity, seen: Observation | None) -> ObjectRef:
    return ObjectRef.of(seen or identity)
