"""One line of a watch's answer."""

from typing import Final

from forensics.evidence.observations import EventType
from forensics.kube.values import Object, dig, mapping, string
from forensics.sources.cluster.answers import parsed
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.config import Context

BOOKMARK: Final = "BOOKMARK"
TYPES = {kind.value: kind for kind in (EventType.ADDED, EventType.MODIFIED, EventType.DELETED)}


def decode(line: bytes, context: Context) -> tuple[str, Object]:
    """The event's type and object; both empty if it is none. Raises the server's own error."""
    event = parsed(line)
    word, obj = string(event, "type"), mapping(event, "object")
    if word == "ERROR":
        code, wait = obj.get("code"), dig(obj, "details", "retryAfterSeconds")
        raise ApiError(
            context,
            code if isinstance(code, int) else 500,
            f"{code} ({string(obj, 'message')[:300]})",
            wait if isinstance(wait, int) else 0,
        )
    return word, obj
