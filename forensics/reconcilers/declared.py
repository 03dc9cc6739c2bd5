"""What an object's own marks say about the manifest that was last applied to it."""

from collections.abc import Collection

import orjson

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.defaults import may_be_default
from forensics.kube.depth import MAX_DEPTH, bounded
from forensics.kube.paths import Path, get
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.string_data import with_string_data
from forensics.kube.values import ABSENT, Object, string


def last_applied(obj: Observation) -> Object | None:
    try:
        manifest = orjson.loads(text := string(obj.annotations, LAST_APPLIED))
    except orjson.JSONDecodeError:
        return None
    if not isinstance(manifest, dict):
        return None
    if text.count("{") + text.count("[") >= MAX_DEPTH:
        manifest = dict(bounded(manifest))
    return with_string_data(manifest)


def sent_by(obj: Observation, path: Path, managers: Collection[str]) -> bool | None:
    """Whether these managers' manifest has the field; None where managedFields cannot tell.

    An Apply holds just what it sent, an Update also what the server defaulted, and a field that
    someone has edited since no longer shows who sent it first.
    """
    value, held = get(obj.object, path), managed.holders_in(obj.object, path)
    own = [entry for entry in held if entry.manager in managers]
    if any(entry.operation == "Apply" for entry in own):
        return True
    if value is ABSENT:
        return False
    if own:
        return None if may_be_default(obj.object, path) else True
    # An Apply claims all that it sends, so one that came after the edit did not send this.
    entries = managed.entries(obj.object)
    applied = [e.time or 0 for e in entries if e.manager in managers and e.operation == "Apply"]
    if held and applied and all(entry.time and entry.time < max(applied) for entry in held):
        return False
    return None if held or not obj.has_managed_fields else False
