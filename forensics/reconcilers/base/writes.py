"""A write whose cause is sought."""

from dataclasses import dataclass
from typing import Any

from forensics.evidence.observations import AuditWrite, Observation
from forensics.evidence.timing import REACTION
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.kube.values import ABSENT


@dataclass(frozen=True, slots=True)
class Write:
    #: None for a creation.
    before: Observation | None
    after: Observation
    #: The field asked about; () for a creation or a deletion.
    path: Path
    #: "" where neither managedFields nor the audit log names it.
    manager: str
    subresource: str
    audit: AuditWrite | None
    #: No version can lie unseen between the two.
    consecutive: bool
    #: The server's time of the write, to the second, where managedFields or the log gives it.
    stamp: Time | None = None

    @property
    def value(self) -> Any:
        return get(self.after.object, self.path)

    @property
    def promptly_removed_from(self) -> set[str]:
        """The managers whose field this write removed within moments of their storing it."""
        before, after = self.before, self.after
        if before is None or before.time is None or after.time is None or self.value is not ABSENT:
            return set()
        if not self.consecutive or after.time - before.time > REACTION:
            return set()
        latest = managed.last_write_time(before.object) or 0
        held = managed.holders(managed.entries(before.object), self.path)
        return {entry.manager for entry in held if latest - (entry.time or 0) < REACTION}
