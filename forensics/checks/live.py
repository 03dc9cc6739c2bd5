"""Small questions that every check asks about live objects."""

from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef


def observed_at(view: Estate) -> Time | None:
    """A moment past a recording's end shows the state at its end."""
    moment, end = view.moment, view.at(None).moment
    return None if moment is None or end is None else min(moment, end)


def ref(identity: Identity, seen: Observation | None) -> ObjectRef:
    return ObjectRef.of(seen or identity)
