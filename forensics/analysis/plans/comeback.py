"""What each loop would do about the deletion of a whole object."""

from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.kube.identity import NAMESPACE
from forensics.reconcilers import managers
from forensics.reconcilers.base import Link, Recreates, Stance
from forensics.reconcilers.estate import Estate
from forensics.results.governance import Verdict


def makers(view: Estate, target: Observation) -> list[Link]:
    """The ties to whatever may make an object, as against writing a part of it."""
    unmarked = (link for r in view.registry.having(Recreates) for link in r.makers(view, target))
    found: dict[object, Link] = {}
    for link in (*view.links(target), *unmarked):
        if link.governs and not (link.part or link.reconciler.profile.scope):
            found.setdefault(link.parent, link)
    return list(found.values())


def stances(view: Estate, target: Observation) -> list[Stance]:
    found = [stance(view, link, target) for link in makers(view, target)]
    found += filter(None, (r.unprompted(view, target) for r in view.registry.having(Recreates)))
    return found or [Stance(Verdict.HOLDS, "nothing that was seen makes this object")]


def stance(view: Estate, link: Link, target: Observation) -> Stance:
    loop, own = link.reconciler, target.identity
    if link.parent == own:
        found = Stance(Verdict.HOLDS, "it manages itself, which ends with it")
    elif link.is_object and link.parent.sibling(NAMESPACE, link.parent.namespace, "") == own:
        found = Stance(Verdict.HOLDS, f"{link.parent} is in it, and goes with it")
    elif isinstance(loop, Recreates):
        found = loop.on_deletion(view, link, target)
    else:
        reason = f"{link.parent} governs it, and nothing says whether that makes it again"
        found = Stance(Verdict.UNKNOWN, reason, command=managers.TRIAL)
    return replace(found, link=link)
