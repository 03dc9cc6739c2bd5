"""The pauses that are in force. A root Application stays Synced over them."""

from collections.abc import Iterable, Iterator

from forensics.analysis.chains import chain_from
from forensics.analysis.plans import patches
from forensics.evidence.observations import Observation
from forensics.reconcilers.base import ActivePause, Fixable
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
        (pause.holder.identity, pause.description): Pause(
            object=ObjectRef.of(pause.holder),
            description=pause.description,
            undo=patches.commands(view, pause.lift),
        )
        for subject in subjects.values()
        for pause in _on(view, subject)
    }
    return list(found.values())


def _on(view: Estate, subject: Observation) -> Iterator[ActivePause]:
    for reconciler in view.registry.having(Fixable, subject.identity.group_kind):
        yield from reconciler.active_pauses(view, subject)
    for reconciler in view.registry.having(Fixable):
        yield from reconciler.opt_outs(subject)
