"""What `explain` finds."""

from datetime import timedelta

from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.document import Document, Scope
from forensics.results.findings import (
    FieldWrite,
    Fight,
    Held,
    Lead,
    NeverTookEffect,
    Refuted,
    Revert,
)
from forensics.results.log import LoggedChange
from forensics.results.sync_loops import SyncLoop

#: What has an ID, an object, a confidence and evidence.
Finding = Revert | Fight | SyncLoop | ChangedBack | Deletion
# A recorder's first lists may take this long.
_STARTING = timedelta(minutes=1)


class Explanation(Document):
    reverts: list[Revert] = []
    overwrites: list[Revert] = []
    fights: list[Fight] = []
    sync_loops: list[SyncLoop] = []
    changed_back: list[ChangedBack] = []
    deletions: list[Deletion] = []
    never_took_effect: list[NeverTookEffect] = []
    leads: list[Lead] = []
    refuted: list[Refuted] = []
    held: list[Held] = []
    last_changes: list[LoggedChange] = []
    """For a named object or field without a finding: its latest changes, oldest first."""
    unchanged: bool = False
    """A named object or field shows no change at all, in the span that was searched."""
    partial: bool = False
    """Some field has rounds, long before or after what was asked about, that were not read."""
    searched: str = "all objects"
    scope: Scope = Scope()

    @property
    def has_findings(self) -> bool:
        """Leads, refuted findings and edits that held do not count."""
        undone = self.reverts, self.overwrites, self.fights, self.never_took_effect
        return any((*undone, self.sync_loops, self.changed_back, self.deletions))

    def is_earlier(self, finding: Finding) -> bool:
        """It was over before the recorder first started, and is known only by looking back."""
        write, start = last_write(finding), self.scope.start
        if start is None or not (write.bounds or self.scope.horizons):
            return False
        if write.bounds is None:
            return isinstance(finding, SyncLoop) and (write.time is None or write.time < start)
        earliest, latest = write.bounds.earliest or start, write.bounds.latest or start
        return earliest <= start and latest < start + _STARTING


def last_write(finding: Finding) -> FieldWrite:
    match finding:
        case Revert():
            return finding.revert
        case ChangedBack():
            return finding.back
        case Deletion():
            return finding.deleter
    return finding.rounds[-1]
