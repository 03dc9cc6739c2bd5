"""Counts a run's findings by team, in a bounded number of series."""

import threading
from typing import NamedTuple

from forensics.kube.times import SECOND, Time
from forensics.recorder.teams import Team
from forensics.results.findings import Fight
from forensics.results.recorder import Alert

MOST = 2_000
OTHERS = Team("(other)", "(other)", "(other)", "(other)")
# A series gives way to a new one only when no alert rests on it any more.
_RESTING = 2 * 3600 * SECOND


class Key(NamedTuple):
    type: str
    mechanism: str
    team: Team


class Count(NamedTuple):
    findings: int
    last: Time


class Tally:
    """Any thread may read it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        #: The one that has rested longest comes first.
        self._counts: dict[Key, Count] = {}

    def add(self, alert: Alert, team: Team, moment: Time) -> None:
        found = alert.finding
        mechanism = found.rounds[-1].mechanism if isinstance(found, Fight) else found.mechanism
        key = Key(alert.type, mechanism.value, team)
        with self._lock:
            if key not in self._counts and len(self._counts) >= MOST:
                oldest, count = next(iter(self._counts.items()))
                if moment - count.last > _RESTING:
                    del self._counts[oldest]
                else:
                    key = key._replace(team=OTHERS)
            before = self._counts.pop(key, Count(0, moment))
            self._counts[key] = Count(before.findings + 1, moment)

    def counts(self) -> dict[Key, Count]:
        with self._lock:
            return dict(self._counts)
