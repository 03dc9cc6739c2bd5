"""The pauses that are in force. A root Application stays Synced over them."""

from collections.abc import Iterable

from forensics.analysis.chains import chain_from
from forensics.analysis.plans import patches
from forensics.evidence.observations import Observation
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.fixes import Pause


def pauses_around(view: Estate, objects: Iterable[Observation]) -> list[Pause]:
    """On the objects themselves, and on everything above them."""
    subjects = {}
    for obj in objects:
        subjects[obj.identity] = obj
        for first in view.loops(obj):
            above = (link.observation for link in chain_from(view, first).links)
            subjects |= {parent.identity: parent for parent in above if parent}
    found = {
        (brake.holder.identity, brake.description): Pause(
            object=ObjectRef.of(brake.holder),
            description=brake.description,
            undo=patches.commands(view, brake.release),
        )
        for subject in subjects.values()
        for reconciler in view.registry.reconcilers
        for brake in reconciler.brakes(view, subject)
    }
    return list(found.values())
