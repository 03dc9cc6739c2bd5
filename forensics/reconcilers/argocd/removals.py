"""Which of its Applications an ApplicationSet deleted, and what made it stop generating them."""

from forensics.evidence.observations import Observation
from forensics.evidence.timing import BACK_OFF, FOLLOW_UP, REACTION, RUN_UP, STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import SECRET
from forensics.kube.times import Time
from forensics.kube.values import dig, mapping, without_empties
from forensics.reconcilers import endings
from forensics.reconcilers.argocd import kinds, overwriting, template
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.reader import ArgoApp, is_cluster_secret
from forensics.reconcilers.base import DeletionClaim, Link, Write
from forensics.results.causes import Mechanism

_ONLY_A_LIST = {"list"}


def claim(view: View, link: Link, write: Write) -> DeletionClaim | None:
    last, parent = write.after, link.observation
    start, end = endings.span(view, write)
    reads = _generators(parent) if parent else set()
    # A list reads nothing else, so its own last change is the reason, however long ago.
    since = start - (RUN_UP if reads == _ONLY_A_LIST else BACK_OFF)
    prompt = parent and _prompt(view, parent, last, since, end + STREAM_SKEW)
    if said := overwriting.event(view, link, last, "Deleted"):
        sign = f"an Event on {link.parent} says: {said}"
    elif write.audit:
        sign = f"{link.parent} deletes an Application only when it no longer generates it"
    elif parent and _was_dropped(
        view, parent, last, prompted=bool(prompt and prompt.moment >= start - BACK_OFF)
    ):
        sign = f"{link.parent} did not make it again, as it does while it generates one"
    else:
        return None
    occasion = []
    if parent and reads - _ONLY_A_LIST and not prompt:
        occasion.append(
            f"no change to the generators of {link.parent} was seen just before, so the change "
            f"should be in the generator's source, which is not recorded: {template.inputs(parent)}"
        )
    return DeletionClaim(
        link,
        Mechanism.APPLICATIONSET,
        kinds.APPLICATION_SET_MANAGER,
        (f"{last.identity} has a controlling {link.evidence}", sign),
        tied=link.verified,
        prompt=prompt,
        occasion=tuple(occasion),
    )


def deleted(view: View, link: Link, last: Observation) -> bool | None:
    parent = link.observation
    if parent is None:
        return None
    if endings.is_going(parent) or overwriting.event(view, link, last, "Deleted"):
        return True
    # It deletes a child only when it stops generating it, and then does not make it again.
    ended, reborn = endings.comes_back(view, last)
    later = view.at(reborn).get(link.parent).last_seen if reborn else None
    steady = later is not None and later.generation == parent.generation
    return False if steady and reborn and reborn - (ended or last.moment) < REACTION else None


def _was_dropped(view: View, parent: Observation, last: Observation, *, prompted: bool) -> bool:
    """Events are rate-limited, so most of a mass deletion has none."""
    generation = Generation(view, parent, last)
    if not generation.deletes or generation.halt(last) or last.time is None:
        return False
    ended, reborn = endings.comes_back(view, last)
    if ended is not None and reborn is not None:
        return reborn - ended > (FOLLOW_UP if prompted else BACK_OFF)
    if reborn is not None or ended is None:
        return prompted and reborn is None
    # A controller that is down makes nothing again either, but then it writes no status.
    at_work = view.history(parent.identity, last.moment)[-1].moment > last.moment
    return prompted or (at_work and (view.census().end or ended) - ended > FOLLOW_UP)


def _generators(parent: Observation) -> set[str]:
    return {kind for kind, _ in template.generator_specs(parent)}


def _prompt(
    view: View, parent: Observation, child: Observation, start: Time, end: Time
) -> Observation | None:
    """The last change to what decides its Applications' names, or to the child's cluster Secret."""
    for until in (child.moment, end):
        found = [endings.last_change(view, parent, start, until, _naming)]
        if "clusters" in _generators(parent):
            views = (view.at(at, nearest=True) for at in (start, child.moment - STREAM_SKEW))
            for secret in (secret for then in views for secret in _cluster_secrets(then, child)):
                gone = endings.ending(view, secret.identity, secret.uid, child.moment)
                found.append(gone or endings.last_change(view, secret, start, until, _labels))
        if latest := max(filter(None, found), key=lambda version: version.moment, default=None):
            return latest
    return None


def _cluster_secrets(view: View, child: Observation) -> list[Observation]:
    """That of its destination. One that deploys to the hub may be made for any cluster."""
    app = ArgoApp(view, child)
    if secret := app.cluster_secret:
        return [secret]
    secrets = view.find(SECRET, cluster=child.identity.cluster, namespace=app.control_namespace)
    return [s for s in secrets if is_cluster_secret(s)]


def _naming(version: Observation) -> object:
    spec = mapping(version.object, "spec")
    # The controller pads each generator with an empty template.
    return without_empties(spec.get("generators")), dig(spec, "template", "metadata", "name")


def _labels(version: Observation) -> object:
    return version.labels
