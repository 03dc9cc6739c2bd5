"""Whether a program made a write, by its field manager or by its Events."""

import re
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.paths import get
from forensics.kube.values import show
from forensics.reconcilers import events
from forensics.reconcilers.base import Claim, Edit, Link, Write
from forensics.reconcilers.catalog.entry import PLACEHOLDER, Entry, Event
from forensics.reconcilers.kubernetes.owner import owner_claim
from forensics.reconcilers.operators import ties
from forensics.reconcilers.operators.scene import Scene
from forensics.results.causes import Mechanism


def claim(view: View, entry: Entry, link: Link, write: Write) -> Claim | None:
    """A program that no object stands for is a `controller`, and claims nothing."""
    if not link.is_object:
        return None
    scene = Scene(entry, link, Edit(write.before or write.after, write.path, write.value))
    by_owner = scene.tie.by == "ownerReference"
    found = (owner_claim(link, write) if by_owner else None) or _own(view, scene, write)
    if found and entry.caveat:
        return replace(found, evidence=(*found.evidence, entry.caveat))
    return found


def _own(view: View, scene: Scene, write: Write) -> Claim | None:
    entry, link, tie = scene.entry, scene.link, scene.tie
    named = ties.writes_as(entry, write.manager)
    if not named and (write.manager or write.audit or not entry.managers):
        return None
    report = _report(view, scene, write)
    if not (named or report):
        return None
    evidence = [f"{entry.title} writes this for {link.parent}: {link.evidence}"]
    evidence += [f"its Event says: {events.message(report[1])}"] if report else []
    by_owner = tie.by == "ownerReference"
    mechanism = Mechanism.OWNER if by_owner else Mechanism.OPERATOR
    return Claim(
        link,
        Mechanism.AUTOSCALER if tie.scales else mechanism,
        write.manager or entry.managers[0],
        tuple(evidence),
        tied=report is not None or (by_owner and link.verified),
        corrects_drift=bool(report and report[0].drift and scene.allows(report[0].drift)),
        removals_are_silent=True,
    )


def _report(view: View, scene: Scene, write: Write) -> tuple[Event, Observation] | None:
    """An Event that tells of this very write."""
    if write.before is None:
        return None
    before = get(write.before.object, write.path)
    words = {"before": before, "value": write.value, "child": write.after.identity.name}

    def word(found: re.Match[str]) -> str:
        value = words.get(found[1], "")
        return re.escape(value if isinstance(value, str) else show(value))

    for event in scene.tie.events:
        if event.message is None:
            continue
        pattern = PLACEHOLDER.sub(word, event.message)
        for raised in events.during(view, scene.link.parent, write.after, event.reason):
            if re.search(pattern, events.message(raised)):
                return event, raised
    return None
