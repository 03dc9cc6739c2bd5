"""The audit log's requests whose effect no version shows, as in a log without bodies."""

from bisect import bisect_left
from collections.abc import Iterator

from forensics.analysis.writes.history import History
from forensics.analysis.writes.stream import AttributedWrite
from forensics.evidence.observations import AuditWrite, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.managers import Nature
from forensics.reconcilers.registry import CHATTER
from forensics.results.causes import Mechanism
from forensics.results.timeline import WRITTEN, Action

_LISTED = WRITTEN | {Action.VANISHED}
_MECHANISMS = {Nature.CLIENT: Mechanism.CLIENT, Nature.AUTOMATIC: Mechanism.CONTROLLER}


def unshown(history: History) -> Iterator[tuple[Time, AuditWrite]]:
    """Each with its time on the recorder's clock, and without the known no-ops."""
    if not history.requests:
        return
    written = [d for d in history.deltas if AttributedWrite(history, d).action in _LISTED]
    shown = {id(request) for delta in written for request in history.requests_of(delta)}
    answered = {delta.after.resource_version for delta in written}
    for request in history.requests:
        version = request.resource_version
        if version and (version in answered or version == request.prior_version):
            continue
        answered.add(version)
        if id(request) not in shown and not was_watched(history, request):
            yield _moment(history, request), request


def was_watched(history: History, request: AuditWrite) -> bool:
    """Whether a watch would have shown any version that a request made."""
    view, deltas, moment = history.view, history.deltas, _moment(history, request)
    if any(gap.hides_between(history.identity, moment, moment) for gap in view.gaps()):
        return False
    place = bisect_left(deltas, moment - STREAM_SKEW, key=lambda delta: delta.after.moment)
    near = [delta.after for delta in deltas[max(place - 1, 0) : place + 1]]
    streamed = (version for version in near if version.source in (Source.WATCH, Source.LIST))
    if not any(version.precedes(moment + STREAM_SKEW) for version in streamed):
        return False
    return moment <= (view.census().end or deltas[-1].after.moment) + STREAM_SKEW


def _moment(history: History, request: AuditWrite) -> Time:
    return request.completed + (history.view.clock_offset(history.identity.cluster) or 0)


def is_routine(history: History, request: AuditWrite) -> bool:
    """Whether it was most likely status or bookkeeping."""
    kind = history.identity.group_kind
    keeps_books = request.manager in history.view.registry.bookkeepers(kind)
    return (
        kind in CHATTER
        or request.subresource in ("status", "finalize", "token", "binding")
        or (keeps_books and request.verb in ("patch", "update"))
    )


def mechanism_of(view: Estate, request: AuditWrite) -> Mechanism:
    if view.registry.is_impostor(request.manager, request):
        return Mechanism.CLIENT
    if view.registry.writing_as(request.manager):
        return Mechanism.UNKNOWN
    nature = view.registry.programs.nature(request.manager, request)
    return _MECHANISMS.get(nature, Mechanism.UNKNOWN)
