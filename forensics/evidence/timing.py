"""The spans of time that the rules rest on. Each has one meaning."""

from forensics.kube.times import MILLISECOND, SECOND

#: How far one kind's stream may run behind another's. Each kind has its own watch, so a cause may
#: be seen this long after its effect.
STREAM_SKEW = 2 * SECOND
#: A write this soon after an edit, or after a change to its reconciler, is a reaction to it. A
#: controller that is woken by a watch takes tens of milliseconds; a person takes longer than this.
REACTION = 2 * SECOND
#: The same for a controller that no object stands for, whose work queue may be rate-limited.
QUEUED_REACTION = 10 * SECOND
#: A controller that re-creates an object, or answers a request, does it within this.
FOLLOW_UP = 5 * SECOND
#: A reconciler may back off for this long, and its write still be taken for an answer in a lead.
BACK_OFF = 60 * SECOND
#: A field's writes this long before and after a window are read with it, since a revert or a fight
#: inside it may begin or end there. Argo CD's self-heal backs off to a third of this.
RUN_UP = 900 * SECOND
#: What a Git generator read may be this old: 3 minutes between polls, and 3 in a cache.
POLLING = 360 * SECOND
#: A write can be this much older than an event that arrived before it.
MARGIN = SECOND
#: The API server ends a request after this.
LONGEST_REQUEST = 60 * SECOND
#: How much the delay between a request's end and the recorder's sight of it varies.
JITTER = 50 * MILLISECOND


def stale_after(period: int) -> int:
    """How old a reconciliation may be: two may be missed, and a short period may queue."""
    return max(3 * period, 600 * SECOND)
