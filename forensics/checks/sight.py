"""What the evidence shows of an object at the moment checked, and why it may show nothing."""

from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import Time, format_time
from forensics.kube.values import mappings, string
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef


class Sight(NamedTuple):
    """With neither an observation nor a reason for blindness, the object is absent."""

    observation: Observation | None
    blind: str = ""


def look(view: Estate, identity: Identity) -> Sight:
    found = view.get(identity)
    if gap := found.gap:
        since = format_time(gap.start, "seconds")
        return Sight(None, f"{identity.kind} was not watched after {since}: {gap.reason}")
    return Sight(found.observation, blindness(found.presence, identity.kind))


def blindness(presence: Presence, kind: str) -> str:
    if presence is Presence.FORBIDDEN:
        return f"this account may not read {kind} objects there"
    if presence is Presence.NOT_RECORDED:
        return f"the evidence does not cover {kind} objects there"
    return ""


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
