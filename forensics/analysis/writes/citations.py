"""Which findings cite which writes."""

from collections.abc import Iterator
from datetime import datetime

from forensics.kube.identity import Identity
from forensics.kube.times import Time, from_datetime, maybe_datetime
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.explanation import Explanation
from forensics.results.findings import FieldWrite, Fight, Revert
from forensics.results.log import Citation, Role
from forensics.results.sync_loops import SyncLoop

#: The roles of a write that another undid. Every other role undoes one.
UNDONE = (Role.EDIT, Role.CHANGED_AWAY)


class Citations:
    def __init__(self, findings: Explanation) -> None:
        #: By object and resourceVersion, or by time where a write has no resourceVersion.
        self._cited: dict[tuple[Identity, str | datetime], list[Citation]] = {}
        times = []
        for finding, role, write in _writes(findings):
            times.append(from_datetime(write.time) if write.time else 0)
            if mark := write.resource_version or write.time:
                citation = Citation(id=finding.id, role=role, field=finding.field)
                self._cited.setdefault((finding.object.identity, mark), []).append(citation)
        #: A sync that stored nothing shows only in its reconciler's version of that moment.
        self._in_vain: dict[tuple[Identity, datetime | None], list[SyncLoop]] = {}
        for loop in findings.sync_loops:
            for time in (w.time for w in loop.rounds if w.time and not w.resource_version):
                self._in_vain.setdefault((loop.reconciler.identity, time), []).append(loop)
        self._deletions = {found.id for found in findings.deletions}
        #: The time of the first write that is cited; 0 if one has no time.
        self.earliest: Time | None = min(times, default=None)

    def of(self, identity: Identity, version: str | None, time: Time | None) -> list[Citation]:
        mark = version or maybe_datetime(time)
        return self._cited.get((identity, mark), []) if mark else []

    def in_vain(self, reconciler: Identity, time: Time | None) -> list[SyncLoop]:
        """The loops in which this version reports a sync that stored nothing."""
        return self._in_vain.get((reconciler, maybe_datetime(time)), []) if self._in_vain else []

    def lists(self, deletion: Deletion) -> bool:
        return deletion.id in self._deletions


def _writes(
    findings: Explanation,
) -> Iterator[tuple[Revert | Fight | SyncLoop | ChangedBack, Role, FieldWrite]]:
    for role, undone in ((Role.REVERT, findings.reverts), (Role.OVERWRITE, findings.overwrites)):
        for revert in undone:
            yield revert, Role.EDIT, revert.edit
            yield revert, role, revert.revert
    for fight in findings.fights:
        yield from ((fight, Role.FIGHT_ROUND, round) for round in fight.rounds)
    for loop in findings.sync_loops:
        yield from ((loop, Role.SYNC_LOOP_ROUND, round) for round in loop.rounds)
    for returned in findings.changed_back:
        yield returned, Role.CHANGED_AWAY, returned.away
        yield returned, Role.CHANGED_BACK, returned.back
