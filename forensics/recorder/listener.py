"""How a caller hears from a running recorder."""

from forensics.results.explanation import Explanation
from forensics.results.recorder import RecorderStatus


class RecordListener:
    """Override what matters to you. All is called on the thread that called `record`."""

    def ready(self, status: RecorderStatus) -> None:
        """From now on, changes are recorded."""

    def progress(self, status: RecorderStatus) -> None:
        """About once a second."""

    def findings(self, explanation: Explanation) -> None:
        """Reverts, overwrites, fights, sync loops and deletions that were not reported before.

        The deletions are those of Applications, Kustomizations and HelmReleases by a controller.
        """

    def earlier(self, explanation: Explanation) -> None:
        """The same, of what happened before the start. Called at most once, after `ready`."""

    def notice(self, message: str) -> None:
        """Something that the recording now lacks, or has regained."""
