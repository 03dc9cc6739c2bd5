"""Kubernetes Events as evidence. They expire and undercount, so their absence proves nothing."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import EVENT, Identity
from forensics.kube.times import SECOND, Time, maybe_datetime, parse_time
from forensics.kube.values import dig, string
from forensics.results.governance import Sign


def near(view: View, subject: Identity, moment: Time, *reasons: str) -> Iterator[Observation]:
    """The Events about an object that were raised, or raised again, around a moment."""
    raised = view.events(subject, moment - STREAM_SKEW, moment + STREAM_SKEW)
    return (e for e in raised if reason(e) in reasons and not is_old(view, e, moment))


def during(
    view: View, subject: Identity, version: Observation, *reasons: str
) -> Iterator[Observation]:
    """The same, around a write. One that has only bounds may lie anywhere between them."""
    if version.bounds is None:
        return near(view, subject, version.moment, *reasons)
    start = version.bounds.earliest
    end = version.deadline or view.at(None).moment or start
    raised = view.events(subject, start - SECOND, end + STREAM_SKEW)
    return (e for e in raised if reason(e) in reasons and not is_old(view, e, start))


def is_old(view: View, event: Observation, moment: Time) -> bool:
    """A list shows Events that were raised long before, so only their own time dates them."""
    if event.source is not Source.LIST or (raised := _last_raised(event)) is None:
        return False
    # Most Events give whole seconds.
    return moment - (view.clock_offset(event.identity.cluster) or 0) - raised > STREAM_SKEW + SECOND


def _last_raised(event: Observation) -> Time | None:
    obj = event.object
    stamps = dig(obj, "series", "lastObservedTime"), obj.get("lastTimestamp"), obj.get("eventTime")
    return next(filter(None, map(parse_time, stamps)), event.created)


def reason(event: Observation) -> str:
    return string(event.object, "reason")


def message(event: Observation) -> str:
    return string(event.object, "message") or string(event.object, "note")


def sign(event: Observation, subject: Identity) -> Sign:
    times = dig(event.object, "series", "count") or dig(event.object, "count")
    repeats = f" ({times} times)" if isinstance(times, int) and times > 1 else ""
    description = f"Event on {subject}: {message(event)}{repeats}"
    return Sign(time=maybe_datetime(_last_raised(event)), description=description)


def signs(view: View, subject: Identity, *reasons: str, naming: str = "") -> Iterator[Sign]:
    for event in view.referrers(subject, EVENT):
        if reason(event) in reasons and naming in message(event):
            yield sign(event, subject)
