"""What a recording can say of a time that it knows only from a look back."""

from collections.abc import Iterable, Iterator

from forensics.evidence.dating import raised_in
from forensics.evidence.horizons import Horizon, Limit
from forensics.evidence.observations import Observation, Source
from forensics.evidence.timing import LONGEST_REQUEST
from forensics.evidence.view import Lookup, Presence
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.managed import last_write_time
from forensics.kube.times import Time
from forensics.recording.histories import Histories


class Reach:
    def __init__(self, horizons: Iterable[Horizon]) -> None:
        """The oldest first."""
        self._horizons: dict[tuple[str, GroupKind], list[Horizon]] = {}
        for horizon in horizons:
            self._horizons.setdefault((horizon.cluster, horizon.kind), []).append(horizon)

    def covers(self, cluster: str, kind: GroupKind, namespace: str | None, moment: Time) -> bool:
        """Whether every object there was recalled as it was at a moment."""
        return any(
            horizon.namespace in ("", namespace)
            and not horizon.narrowing
            and horizon.whole_from is not None
            and horizon.whole_from <= moment <= (horizon.until or 0)
            for horizon in self._horizons.get((cluster, kind), ())
        )

    def stood(self, first: Observation, moment: Time) -> bool:
        """A look back found nothing before this listed version, and it is older than a moment."""
        horizons = self._horizons.get((first.identity.cluster, first.identity.group_kind), ())
        return (
            any(h.until == first.time and h.limit is not Limit.REFUSAL for h in horizons)
            and (last_write_time(first.object) or 0) <= moment
        )

    def events(
        self, histories: Histories, subject: Identity, start: Time, end: Time
    ) -> Iterator[Observation]:
        """Where a recorder looked back, the Events of its list stand at their own times."""
        horizons = self._horizons.get((subject.cluster, EVENT), ())
        later = [h.until for h in horizons if h.until and h.until > start]
        if not later:
            return
        # One start has several lists, which follow each other within a request's time.
        last = max(until for until in later if until < later[0] + LONGEST_REQUEST)
        for event in histories.events(subject, later[0], last):
            listed = (v for v in histories.versions(event, later[0]) if v.time in later)
            if (seen := next(listed, None)) and not seen.gone and raised_in(seen, start, end):
                yield seen


def undated(version: Observation, moment: Time | None) -> Lookup | None:
    """Inside the bounds of a write that left no time, the object may not have had it yet."""
    latest = version.bounds.latest if version.bounds and version.source is Source.WATCH else None
    if moment is None or latest is None or moment >= latest:
        return None
    why = f"a write to this {version.identity.kind} left no time, and may lie on either side"
    return Lookup(Presence.IN_GAP, None, why, None if version.gone else version)
