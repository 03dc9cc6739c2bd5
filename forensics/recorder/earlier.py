"""Explains what a look back stored from before the start, apart from the alerts."""

from forensics.evidence.observations import EventType, Observation
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.registry import Registry
from forensics.recorder.alerts import by_a_controller
from forensics.recorder.explainer import Explained, Explainer, Job
from forensics.recorder.listener import RecordListener
from forensics.recorder.parents import Parents
from forensics.recorder.suspects import Suspects
from forensics.results.explanation import Explanation, Finding, last_write

#: Of the objects that may have a finding, so many of the latest are explained.
_MOST = 200


class Earlier:
    """Used by the storing thread alone. It reports once."""

    def __init__(
        self, started: Time, explainer: Explainer, listener: RecordListener, registry: Registry
    ) -> None:
        self._started, self._explainer, self._listener = started, explainer, listener
        self._registry, self._parents = registry, Parents(registry)
        #: For each object worth explaining, the moments of its first and last recalled version.
        self._spans: dict[Identity, tuple[Time, Time]] = {}
        self._versions: set[tuple[Identity, str]] = set()
        self._jobs: list[Job] | None = None
        self._found = Explanation()
        self._unexplained = 0

    def add(self, history: list[Observation]) -> None:
        """One name's versions that were new to the recording."""
        has_past = history[0].type is not EventType.ADDED
        suspects = Suspects(self._registry, lambda _: True)
        due = [
            bool(self._parents.due(v)) | suspects.could_undo(v, has_past=has_past) for v in history
        ]
        identity = history[0].identity
        if any(due) or (has_past and history[-1].gone):
            self._spans[identity] = history[0].moment, history[-1].deadline or self._started
            self._versions.update((identity, version.resource_version) for version in history)

    def includes(self, finding: Finding) -> bool:
        """By its last version, since the server's clock may run ahead of the recorder's."""
        return (finding.object.identity, last_write(finding).resource_version) in self._versions

    def step(self, *, to_the_end: bool = False) -> None:
        """Call it once all that was added is committed."""
        if self._jobs is None:
            latest = sorted(self._spans.items(), key=lambda item: item[1][1])[-_MOST:]
            self._unexplained = len(self._spans) - len(latest)
            self._jobs = [Job(identity, first, None) for identity, (first, _) in latest]
            if self._jobs:
                self._explainer.start()
                self._explainer.submit(self._jobs)
        while self._jobs and (to_the_end or not self._explainer.results.empty()):
            batch = self._explainer.results.get()
            if isinstance(batch, BaseException):
                self._unexplained += len(self._jobs)
                self._jobs = []
            else:
                self._jobs = self._jobs[len(batch) :]
                self._collect(batch)
            if self._jobs:
                self._explainer.submit(self._jobs)
            else:
                self._report()

    def _collect(self, batch: list[Explained]) -> None:
        kept, syncing = self._found, self._registry.sync_kinds()
        for found in (each.result for each in batch):
            if isinstance(found, Exception):
                self._unexplained += 1
                continue
            # An earlier run has told of what it stored.
            kept.reverts += filter(self.includes, found.reverts)
            kept.overwrites += filter(self.includes, found.overwrites)
            kept.fights += filter(self.includes, found.fights)
            told = {loop.id for loop in kept.sync_loops}
            kept.sync_loops += [loop for loop in found.sync_loops if loop.id not in told]
            kept.deletions += [
                each
                for each in filter(self.includes, found.deletions)
                if by_a_controller(each) and each.object.identity.group_kind in syncing
            ]
            kept.scope = found.scope

    def _report(self) -> None:
        if self._found.has_findings:
            self._listener.earlier(self._found)
        if self._unexplained:
            self._listener.notice(
                f"The past of {self._unexplained:,} more objects is stored, but was not explained. "
                "Run `forensics explain` for it."
            )
        self._found, self._spans = Explanation(), {}
