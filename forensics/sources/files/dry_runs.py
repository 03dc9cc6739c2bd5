"""Finds dry runs in a log that has no URLs, such as GKE's.

A dry run answers with the stored resourceVersion, but with a body that was never stored. So of the
answers that share a resourceVersion, only those that equal the earliest are true, and the log may
come newest first.
"""

from collections.abc import Iterator

from forensics.evidence.observations import AuditWrite, Evidence, Observation
from forensics.kube.identity import EVENT, Identity
from forensics.sources.files.tally import Tally

_MOST_HELD = 2000


class DryRunSieve:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._held: dict[Identity, list[tuple[Observation, AuditWrite]]] = {}
        self._count = 0

    def sift(self, one_event: list[Evidence]) -> Iterator[Evidence]:
        match one_event:
            case [*others, Observation() as seen, AuditWrite() as write] if (
                write.verb != "delete" and seen.identity.group_kind != EVENT
            ):
                yield from others
            case _:
                yield from one_event
                return
        answers = self._held.get(seen.identity)
        if answers and answers[0][0].resource_version != seen.resource_version:
            yield from self._release(seen.identity)
        self._held.setdefault(seen.identity, []).append((seen, write))
        self._count += 1
        if self._count > _MOST_HELD:
            yield from self._release(next(iter(self._held)))

    def finish(self) -> Iterator[Evidence]:
        for identity in list(self._held):
            yield from self._release(identity)

    def _release(self, identity: Identity) -> Iterator[Evidence]:
        answers = sorted(self._held.pop(identity), key=lambda answer: answer[1].completed)
        self._count -= len(answers)
        for seen, write in answers:
            if seen.object == answers[0][0].object:
                yield from (seen, write)
            else:
                self._tally.skip("dry runs")
