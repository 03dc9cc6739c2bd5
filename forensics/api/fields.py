"""Finds the field that `FIELD` means. A misspelt one must not be answered with "it holds"."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.diff import without_stamps
from forensics.kube.identity import CONFIG_MAP, Identity
from forensics.kube.lists import canonical
from forensics.kube.paths import Key, Path, format_path, get, parse_path
from forensics.kube.values import ABSENT, Object, show
from forensics.results.governance import Governance, Prediction, Verdict

# Their keys are the user's own, so a new one that resembles an old one is no mistake.
_OPEN_MAPS = ("labels", "annotations", "data", "stringData", "binaryData", "env")
_DOTTED_KEY = re.compile(r"((?:.*\.)?(?:labels|annotations|data))\.([\w-]+[./][^\[\]]+)")


def parse_field(field: str) -> Path:
    dotted = _DOTTED_KEY.fullmatch(field)
    if dotted and (dotted[1] != "data" or "/" in dotted[2]) and not dotted[1].endswith(".data"):
        meant = format_path((*parse_path(dotted[1]), dotted[2]))
        raise UsageError(f"Quote a key that has dots: '{meant}'.")
    return parse_path(field)


def resolve_field(target: Observation, field: str) -> Path:
    """A field path as diffs write it. One that cannot be in this object is refused."""
    obj = target.object
    path = canonical(obj, parse_field(field))
    depth = _first_missing(obj, path)
    if depth is None:
        return path
    parent, step = get(obj, path[:depth]), path[depth]
    place = format_path(path[:depth])
    if depth == 0 and (meant := _ending_in(obj, path)):
        raise UsageError(f"{target.identity} has no field {field}. Did you mean {meant}?")
    if isinstance(parent, list) and not isinstance(step, Key):
        items = ", ".join(_items(obj, path[:depth])) or "none"
        raise UsageError(f"{place} is a list with no such item. It has: {items}.")
    if isinstance(parent, dict) and (key := ".".join(map(str, path[depth:]))) in parent:
        raise UsageError(f"Quote a key that has dots: '{format_path((*path[:depth], key))}'.")
    if not isinstance(parent, dict | list | None):
        raise UsageError(f"{place} is a single value, so it has no field {format_path((step,))}.")
    return path


def _misspelling(obj: Object, path: Path) -> str | None:
    """For an absent field, the field that it looks like a slip for."""
    depth = _first_missing(obj, path)
    if depth is None or (depth and path[depth - 1] in _OPEN_MAPS):
        return None
    parent, step = get(obj, path[:depth]), path[depth]
    if isinstance(parent, list) and depth < len(path) - 1:
        close = get_close_matches(format_path((step,)), _items(obj, path[:depth]), n=1, cutoff=0.85)
        steps = [s for item in close for s in parse_path(item)]
    else:
        names = parent if isinstance(parent, dict) else ()
        steps = list(get_close_matches(str(step), names, n=1, cutoff=0.85))
    return format_path((*path[:depth], *steps, *path[depth + 1 :])) if steps else None


def doubt_a_misspelt_field(
    answer: Prediction | Governance, target: Observation, path: Path
) -> None:
    if meant := _misspelling(target.object, path):
        question = f"{target.identity} has no such field. Did you mean {meant}?"
        if answer.verdict is Verdict.HOLDS:
            answer.verdict, answer.reason = Verdict.UNKNOWN, question
        else:
            answer.warnings.insert(0, question)


def refuse_a_misspelt_field(target: Observation, path: Path) -> None:
    if meant := _misspelling(target.object, path):
        raise UsageError(f"{target.identity} has no such field. Did you mean {meant}?")


def require_text(target: Observation, path: Path, value: Any) -> None:
    """Once committed, a number where Kubernetes takes only text would fail every sync."""
    steps = [step for step in path if not isinstance(step, Key)]
    holder = steps[-2] if len(steps) > 1 else ""
    is_text = holder in ("labels", "annotations") or steps[-2:] == ["env", "value"]
    is_text |= holder == "data" and target.identity.group_kind == CONFIG_MAP
    if is_text and isinstance(value, bool | int | float):
        raise UsageError(
            f"{format_path(path)} takes only text. Quote it: --to '\"{show(value)}\"'."
        )


def require_recorded(view: View, objects: Sequence[Identity], field: str) -> None:
    """Refuses a field that no version of an object has, since nothing could be found in it."""
    path = parse_field(field)
    versions = (
        v
        for since in (view.moment, None)
        for i in objects
        for v in reversed(view.history(i, since))
    )
    if (latest := next(versions, None)) and all(
        get(v.object, path) is ABSENT for v in chain([latest], versions)
    ):
        meant = _misspelling(latest.object, resolve_field(latest, field))
        hint = f"Did you mean {meant}?" if meant else "Leave the field out to see all of them."
        raise UsageError(f"No recorded version of {latest.identity} has {field}. {hint}")


def _first_missing(obj: Object, path: Path) -> int | None:
    return next((d for d in range(len(path)) if get(obj, path[: d + 1]) is ABSENT), None)


def _items(obj: Object, path: Path) -> list[str]:
    steps = (canonical(obj, (*path, n))[len(path) :] for n in range(len(get(obj, path))))
    return [format_path(step) for step in steps]


def _ending_in(obj: Object, tail: Path) -> str:
    whole = (canonical(obj, path) for path in _paths(without_stamps(obj, status=False), ()))
    return " or ".join([format_path(path) for path in whole if path[-len(tail) :] == tail][:3])


def _paths(value: Any, path: Path) -> Iterator[Path]:
    children = value.items() if isinstance(value, dict) else ()
    for step, child in enumerate(value) if isinstance(value, list) else children:
        yield (*path, step)
        yield from _paths(child, (*path, step))
