"""Kubernetes Events as evidence. They expire and undercount, so their absence proves nothing."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import EVENT, Identity
from forensics.kube.times import Time, maybe_datetime, parse_time
from forensics.kube.values import dig, string
from forensics.results.governance import Sign


def near(view: View, subject: Identity, moment: Time, *reasons: str) -> Iterator[Observation]:
    """The Events about an object that were raised, or raised again, around a moment."""
    raised = view.events(subject, moment - STREAM_SKEW, moment + STREAM_SKEW)
    return (event for event in raised if reason(event) in reasons)


def reason(event: Observation) -> str:
    return string(event.object, "reason")


def message(event: Observation) -> str:
    return string(event.object, "message") or string(event.object, "note")


def sign(event: Observation, subject: Identity) -> Sign:
    obj = event.object
    times = dig(obj, "count")
    repeats = f" ({times} times)" if isinstance(times, int) and times > 1 else ""
    last = parse_time(obj.get("lastTimestamp")) or parse_time(obj.get("eventTime"))
    description = f"Event on {subject}: {message(event)}{repeats}"
    return Sign(time=maybe_datetime(last or event.created), description=description)


def signs(view: View, subject: Identity, *reasons: str, naming: str = "") -> Iterator[Sign]:
    for event in view.referrers(subject, EVENT):
        if reason(event) in reasons and naming in message(event):
            yield sign(event, subject)
