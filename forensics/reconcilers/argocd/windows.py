"""Sync windows: those of an Application's project, and of the global projects over that."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.identity import Identity
from forensics.kube.selectors import selects
from forensics.kube.times import Time, to_datetime
from forensics.kube.values import Object, mapping, mappings, string, strings
from forensics.reconcilers.argocd import globs
from forensics.reconcilers.argocd.embedded import embedded_list
from forensics.reconcilers.argocd.kinds import PROJECT
from forensics.reconcilers.argocd.reader import ArgoApp

WINDOWS = ("spec", "syncWindows")
ALWAYS = "* * * * *"
_GO_DURATION = re.compile(r"[-+]?(0|((\d+(\.\d*)?|\.\d+)([nuµμm]?s|m|h))+)", re.ASCII)
_ZONE = re.compile(r"(?:CRON_)?TZ=(\S*) (.*)", re.DOTALL)
_TERM = re.compile(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9]\d{0,8})?", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
#: Each field's least and greatest value, and the names of its values.
_FIELDS = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


class Block(NamedTuple):
    project: Observation
    window: Object
    #: Why Argo CD cannot read the window, which blocks manual syncs too.
    fault: str = ""


class Windows(NamedTuple):
    """What keeps automated syncs out now or, failing that, why something may."""

    block: Block | None = None
    doubt: str = ""


class _Schedule(NamedTuple):
    cron: str
    zone: tzinfo
    duration: timedelta


def of(app: ArgoApp) -> Windows:
    projects, unseen = _projects(app)
    states: list[tuple[Block, bool | None]] = []
    for project in projects:
        for window in (w for w in mappings(project.object, *WINDOWS) if _applies(w, app)):
            try:
                states.append((Block(project, window), _is_open(window, app.view.moment)))
            except ValueError as fault:
                return Windows(Block(project, window, str(fault)))
    denying, allowing = (
        [(block, is_open) for block, is_open in states if block.window.get("kind") == kind]
        for kind in ("deny", "allow")
    )
    if blocks := [block for block, is_open in denying if is_open]:
        return Windows(blocks[0])
    if unseen:
        return Windows(doubt=f"its global project {unseen[0]}, which may block it, was not seen")
    allowed = any(is_open for _, is_open in allowing)
    if any(is_open is None for _, is_open in (*denying, *(() if allowed else allowing))):
        return Windows(doubt="a sync window may block it, and the evidence has no time to tell by")
    return Windows(allowing[0][0] if allowing and not allowed else None)


def blocks(app: ArgoApp) -> list[Block]:
    """Every window that keeps automated syncs out now."""
    first = of(app).block
    if first is None or first.fault or first.window.get("kind") != "deny":
        return [first] if first else []
    return [
        Block(project, window)
        for project in _projects(app)[0]
        for window in mappings(project.object, *WINDOWS)
        if window.get("kind") == "deny" and _applies(window, app)
        if _is_open(window, app.view.moment)
    ]


def _projects(app: ArgoApp) -> tuple[list[Observation], list[Identity]]:
    """Those whose windows count, and the global ones among them that are out of sight."""
    own = app.project
    if own is None:
        return [], []
    found, unseen = [own], []
    for entry in embedded_list(string(app.settings, "globalProjects")):
        identity = own.identity.sibling(PROJECT, string(entry, "projectName"))
        if identity != own.identity and _selects(mapping(entry, "labelSelector"), own):
            lookup = app.view.get(identity)
            if lookup.last_seen:
                found.append(lookup.last_seen)
            elif lookup.presence is Presence.ABSENT:
                break  # As Argo CD does.
            else:
                unseen.append(identity)
    return found, unseen


def _selects(selector: Object, project: Observation) -> bool:
    """It is YAML that no API server has checked."""
    terms = mappings(selector, "matchExpressions")
    labels = {key: str(value) for key, value in mapping(selector, "matchLabels").items()}
    is_valid = all(string(term, "operator") in _OPERATORS for term in terms)
    return is_valid and selects({**selector, "matchLabels": labels}, project.labels)


def _applies(window: Object, app: ArgoApp) -> bool:
    destination = app.destination
    subjects = {
        "applications": [app.identity.name],
        "clusters": [name for key in ("name", "server") if (name := string(destination, key))],
        "namespaces": [string(destination, "namespace")],
    }
    results = [
        any(globs.matches(pattern, name) for pattern in patterns for name in names)
        for key, names in subjects.items()
        if (patterns := strings(window, key))
    ]
    return bool(results) and (all if window.get("andOperator") else any)(results)


def _is_open(window: Object, moment: Time | None) -> bool | None:
    """None where that depends on a time which is not known. An invalid one is a ValueError."""
    from croniter import CroniterBadDateError, croniter

    cron, zone, duration = _schedule(window)
    if moment is None:
        return True if cron == ALWAYS and duration >= timedelta(minutes=1) else None
    now = to_datetime(moment)
    # Argo CD shifts the clock by timeZone's offset, also under a schedule with a zone of its own.
    now += now.astimezone(_zone(string(window, "timeZone")) or UTC).utcoffset() or timedelta()
    try:
        opens = croniter(cron, (now - duration).astimezone(zone)).get_next(datetime)
    except CroniterBadDateError:
        return True  # To Argo CD, a day that never comes is in the year 1.
    return bool(opens < now)


def _schedule(window: Object) -> _Schedule:
    import durationpy

    text, length = string(window, "schedule"), string(window, "duration")
    zoned = _ZONE.fullmatch(text)
    zone, fields = (_zone(zoned[1]), zoned[2].split()) if zoned else (UTC, text.split())
    if zone is None or len(fields) != len(_FIELDS) or not all(map(_is_field, fields, _FIELDS)):
        raise ValueError(f"Argo CD cannot read the schedule {text!r}")
    duration = durationpy.from_str(length) if _GO_DURATION.fullmatch(length) else None
    if duration is None or abs(duration) > timedelta(microseconds=2**63 // 1000):
        raise ValueError(f"Argo CD cannot read the duration {length!r}; its units end at hours")
    return _Schedule(" ".join(fields).replace("?", "*"), zone, duration)


def _is_field(text: str, bounds: tuple[int, int, tuple[str, ...]]) -> bool:
    """croniter also takes what Argo CD refuses: L, W, #, 7 for Sunday, and ranges that wrap."""
    least, greatest, names = bounds
    for term in text.lower().split(","):
        if not (match := _TERM.fullmatch(term)):
            return False
        ends = [
            int(word) if word.isdigit() else least + names.index(word) if word in names else -1
            for word in filter(None, match.groups())
        ]
        if (ordered := [least, *ends, greatest]) != sorted(ordered):
            return False
    return True


def _zone(name: str) -> tzinfo | None:
    try:
        return UTC if name in ("", "Local") else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError, RecursionError):
        return None
