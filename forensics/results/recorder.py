"""What `record` reports."""

from datetime import datetime
from typing import Literal

from forensics.results.deletions import Deletion
from forensics.results.document import Document
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Revert
from forensics.results.sync_loops import SyncLoop


class Alert(Document):
    """One line of `record -o jsonl`."""

    type: Literal["revert", "overwrite", "fight", "sync-loop", "deletion"]
    finding: Revert | Fight | SyncLoop | Deletion


def alerts_in(found: Explanation) -> list[Alert]:
    return [
        *(Alert(type="revert", finding=each) for each in found.reverts),
        *(Alert(type="overwrite", finding=each) for each in found.overwrites),
        *(Alert(type="fight", finding=each) for each in found.fights),
        *(Alert(type="sync-loop", finding=each) for each in found.sync_loops),
        *(Alert(type="deletion", finding=each) for each in found.deletions),
    ]


class RecorderStatus(Document):
    """One run of the recorder so far."""

    recording: str
    started: datetime
    seconds: float
    ready: bool
    """Every kind has been listed, or found to be out of reach."""
    clusters: list[str]
    kinds: int
    """How many kinds are being watched."""
    namespaces: list[str]
    """Those that are watched one by one, by choice or for lack of wider rights."""
    objects: int
    """How many objects are present now."""
    observations: int
    """How many versions this run has stored."""
    recalled: int = 0
    """How many more it has stored from what the API server remembered."""
    reverts: int
    overwrites: int
    fights: int
    sync_loops: int = 0
    deletions: int = 0
    """Of Applications, Kustomizations and HelmReleases, by a controller."""
    gaps: int
    lag_seconds: float
    """How far behind the slowest watch that is still expected to resume has fallen."""
    size_bytes: int
    holes: list[str]
    """What is forbidden or out of reach now."""
    forbidden_kinds: int = 0
    """How many kinds may not be watched across namespaces."""
    listening: str | None = None
    """The address that serves health and metrics."""
