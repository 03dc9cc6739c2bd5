"""What a reconciler's own status says."""

from typing import NamedTuple

from forensics.results.status import Health, Sync


class Reading(NamedTuple):
    sync: Sync
    health: Health
    revision: str
    details: list[str]
