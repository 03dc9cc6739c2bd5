"""The edit that `--to` or `--remove` means, and what `--reason` and `--until` say of a pause."""

from typing import Any

import orjson

from forensics.analysis.plans.marking import Purpose
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.paths import Key, Path, get, put
from forensics.kube.times import format_time, now, parse_duration, parse_time, to_datetime
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit

_LONGEST_REASON = 500


def new_value(to: Any, remove: bool) -> Any:
    if remove == (to is not ABSENT):
        raise UsageError("Say what the edit is: give either --to VALUE or --remove.")
    try:
        return ABSENT if remove else orjson.loads(orjson.dumps(to))
    except orjson.JSONEncodeError as error:
        raise UsageError(f"The new value cannot be written as JSON: {error}.") from error


def edit_of(view: View, target: Observation, path: Path, value: Any, manager: str = "") -> Edit:
    """The new value may be a Secret's, so it is scrubbed as part of its object."""
    edited = view.secrets.scrub(put(target.object, path, value))
    if value is not ABSENT and get(edited, path) is ABSENT:
        # The edit changes a list item's key, so one item goes and another comes.
        keyed = [depth for depth, step in enumerate(path) if isinstance(step, Key)]
        path = path[: keyed[-1]] if keyed else path
    return Edit(target, path, get(edited, path), manager)


def purpose_of(reason: str | None, until: str | None) -> Purpose:
    if reason is not None and not reason.strip():
        raise UsageError("--reason is empty. Say why, for whoever finds the pause later.")
    if reason and (len(reason) > _LONGEST_REASON or not reason.strip().isprintable()):
        raise UsageError(f"--reason takes one line of at most {_LONGEST_REASON} characters.")
    return Purpose((reason or "").strip(), "" if until is None else _future(until))


def _future(text: str) -> str:
    moment = parse_time(text)
    try:
        end = now() + parse_duration(text) if moment is None else moment
        to_datetime(end)
    except (UsageError, OverflowError):
        raise UsageError(
            f"--until takes a time such as 2030-03-01T08:30:00Z, or a duration such as 4h, "
            f"not {text!r}."
        ) from None
    if end <= now():
        raise UsageError(f"--until {text} is not in the future.")
    return text if moment is None else format_time(moment, "seconds")
