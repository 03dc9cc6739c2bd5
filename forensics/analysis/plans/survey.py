"""The objects that may carry a pause."""

from collections.abc import Iterable
from functools import partial

from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Presence
from forensics.kube.identity import POD, REPLICA_SET, SECRET, GroupKind
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER

# Their owners copy annotations to them, and there are more of them than of all the rest.
_PASSED_OVER = {*CHATTER, POD, REPLICA_SET}


def survey(view: Estate, namespace: str | None = None) -> list[Observation]:
    """Reconcilers' own objects everywhere, since a pause reaches up its chain, and the rest."""
    own = view.registry.whole_kinds()
    found = _listed(view, own, None, namespace)
    if view.live:
        members = [
            m for listed in view.ask_each(lambda v, o: [*v.members(o)], found) for m in listed
        ]
        kinds = {member.group_kind for member in members} - {SECRET}
        # A cluster's Secrets are not listed for this: only those that a reconciler names are read.
        secrets = {
            m for m in members if m.group_kind == SECRET and namespace in (None, m.namespace)
        }
        found += filter(None, view.ask_each(lambda v, m: v.get(m).observation, sorted(secrets)))
    else:
        kinds = set(view.census().kinds)
    return found + _listed(view, sorted(kinds - {*own, *_PASSED_OVER}), namespace, None)


def _listed(
    view: Estate, kinds: Iterable[GroupKind], namespace: str | None, fallback: str | None
) -> list[Observation]:
    listings = view.ask_each(partial(_of_kind, namespace, fallback), list(kinds))
    return [seen for listing in listings for seen in listing]


def _of_kind(namespace: str | None, fallback: str | None, view: Estate, kind: GroupKind) -> Listing:
    listing = view.find(kind, namespace=namespace)
    if listing.presence is not Presence.FOUND and fallback:
        own = view.find(kind, namespace=fallback)
        return Listing(own.presence, list({o.identity: o for o in (*listing, *own)}.values()))
    return listing


def unseen_kinds(view: Estate, namespace: str | None = None) -> list[str]:
    """Reconcilers' kinds that were forbidden, and those that lead to syncs and were not seen."""
    seen = (
        (kind, _of_kind(None, namespace, view, kind).presence)
        for kind in view.registry.whole_kinds()
    )
    return [
        kind.kind
        for kind, presence in seen
        if presence is Presence.FORBIDDEN
        or (presence is not Presence.FOUND and view.registry.leads_to_syncs(kind))
    ]
