"""A write whose cause is sought."""

from dataclasses import dataclass
from typing import Any

from forensics.evidence.observations import AuditWrite, Observation
from forensics.evidence.timing import REACTION
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.kube.values import ABSENT
from forensics.reconcilers.base.profile import Profile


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

    def may_be_from(self, profile: Profile) -> bool:
        """Unless the audit log shows that another program sent the request."""
        if self.audit is None:
            return True
        # Go's default says nothing of the program. helm-controller sends it for Helm's requests.
        if self.audit.agent not in ("", "Go-http-client"):
            return self.audit.agent in profile.managers
        return any(word in self.audit.user.lower() for word in profile.accounts)

    @property
    def unheld(self) -> bool:
        """It stored a value that no manager holds, as a write through `scale` does from 0 on."""
        if not (self.path and self.after.has_managed_fields) or self.value is ABSENT:
            return False
        return not managed.holders_in(self.after.object, self.path)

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
