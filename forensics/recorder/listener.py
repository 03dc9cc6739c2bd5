"""How a caller hears from a running recorder."""

from forensics.results.findings import Explanation
from forensics.results.recorder import RecorderStatus


class RecordListener:
    """Override what matters to you. All is called on the thread that called `record`."""

    def ready(self, status: RecorderStatus) -> None:
        """From now on, changes are recorded."""

    def progress(self, status: RecorderStatus) -> None:
        """About once a second."""

    def findings(self, explanation: Explanation) -> None:
        """Reverts, overwrites and fights that have not been reported before."""

    def notice(self, message: str) -> None:
        """Something that the recording now lacks, or has regained."""
