"""The closing lines of every answer: what it covered, and what it did not."""

from itertools import groupby
from operator import itemgetter

from forensics.evidence.horizons import Limit
from forensics.render.terminal import Page, count, stamp
from forensics.results.document import SECRETS_LEFT_OUT, HorizonSpan, Scope

_GAPS_SHOWN = _REACHES_SHOWN = 5
_NAMES_SHOWN = 10
_FORGOTTEN = "Earlier writes may be missing: the API server remembers only the latest."


def covered(scope: Scope) -> str:
    parts = []
    if scope.observations or (not scope.audit_writes and scope.start != scope.end):
        parts.append(
            f"{count(scope.observations, 'observation')} of {count(scope.objects, 'object')}"
        )
    if scope.audit_writes:
        parts.append(count(scope.audit_writes, "audit write"))
    if scope.start and scope.end:
        same_day = scope.start.date() == scope.end.date()
        if scope.start == scope.end:
            parts.append(f"the state at {stamp(scope.end)}")
        elif same_day:
            parts.append(f"{scope.start:%Y-%m-%d %H:%M:%S} to {scope.end:%H:%M:%S} UTC")
        else:
            parts.append(f"{stamp(scope.start)} to {stamp(scope.end)}")
    return ", ".join(parts) or "objects saved without a time"


def gap_lines(scope: Scope) -> list[str]:
    """One line for the kinds that shared a gap."""
    kinds: dict[tuple[str, str], set[str]] = {}
    for gap in scope.gaps:
        day = "" if gap.start.date() == gap.end.date() else f"{gap.end:%Y-%m-%d} "
        span = f"{gap.start:%Y-%m-%d %H:%M:%S} to {day}{gap.end:%H:%M:%S}"
        where = f" in {gap.cluster}" if len(scope.clusters) > 1 else ""
        name = (gap.kind or "every kind").partition(".")[0]
        kinds.setdefault((span + where, gap.reason), set()).add(name)
    return [f"{span}, {_some(names)}: {reason}" for (span, reason), names in kinds.items()]


def reach_lines(scope: Scope) -> list[str]:
    """One line for all that reach equally far. A refusal that gave nothing has only its note."""
    endings: dict[str, dict[str, list[str]]] = {}
    for reach in (each for each in scope.horizons if each.until is None):
        if reach.limit is Limit.REFUSAL and reach.versions < 2:
            continue
        subject = "/".join(filter(None, (reach.kind.partition(".")[0], reach.name)))
        subject += f" in {reach.cluster}" if len(scope.clusters) > 1 else ""
        ending = f"It cannot see further back: {reach.reason}"
        reaches = endings.setdefault(ending * (reach.limit is not Limit.CREATION), {})
        reaches.setdefault(_reach(reach), []).append(subject)
    lines = []
    for ending, reaches in endings.items():
        own = [f"{_first(names)}: {text}" for text, names in reaches.items()]
        if len(own) > _REACHES_SHOWN + 1:
            own[_REACHES_SHOWN:] = [f"{len(own) - _REACHES_SHOWN} more (-o json lists them)"]
        own += filter(None, [ending])
        lines += [". ".join(own)] if len(reaches) == 1 else own
    return lines + _recorded(scope)


def _first(names: list[str]) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > _NAMES_SHOWN + 1:
        shown[_NAMES_SHOWN:] = [f"{len(shown) - _NAMES_SHOWN} more"]
    return ", ".join(shown)


def _recorded(scope: Scope) -> list[str]:
    """Before each kind was first listed. What was filled in later shows in the gaps that remain."""
    first: dict[str, HorizonSpan] = {}
    for reach in scope.horizons:
        if reach.until and reach.limit not in (Limit.RESUMED, Limit.EXPIRY):
            first.setdefault(_subject(reach, several=len(scope.clusters) > 1), reach)
    dated = sorted((reach.since, name) for name, reach in first.items() if reach.since)
    lines = [
        f"{', '.join(name for _, name in names)}: every write after {stamp(since)}"
        for since, names in groupby(dated, key=itemgetter(0))
    ]
    if undated := {name for name, reach in first.items() if not reach.since}:
        rest = (
            ", ".join(sorted(undated))
            if len(undated) < 4
            else "the rest"
            if lines
            else "every kind"
        )
        lines.append(f"{rest}: nothing dates how far back it saw")
    return [*lines, _FORGOTTEN] if lines else []


def _subject(reach: HorizonSpan, *, several: bool) -> str:
    words = (
        reach.kind.partition(".")[0],
        reach.namespace and f"-n {reach.namespace}",
        reach.narrowing and f"({reach.narrowing})",
        several and f"in {reach.cluster}",
    )
    return " ".join(word for word in words if isinstance(word, str))


def _reach(reach: HorizonSpan) -> str:
    if reach.limit is Limit.CREATION:
        return "every write since creation"
    if reach.since and (reach.versions > 1 or not reach.name):
        return f"every write after {stamp(reach.since)}"
    if not reach.name:
        return "nothing dates how far back it saw"
    return "only its last version" if reach.versions == 1 else count(reach.versions, "version")


def _some(kinds: set[str]) -> str:
    return ", ".join(sorted(kinds)) if len(kinds) < 4 else count(len(kinds), "kind")


def write_save(page: Page, command: str | None) -> None:
    if command:
        page.text("The API server may forget this within minutes. To save it:", style="bold")
        page.verbatim("  ", (command, "bold"))
        page.blank()


def write_scope(page: Page, scope: Scope, *, short: bool = False, secrets: bool = False) -> None:
    """`short` is for a command that has `-v`. `secrets`: a Secret left out could be the answer."""
    short = short and not page.verbose
    page.labelled("covered", covered(scope), indent=0)
    past = reach_lines(scope)
    page.labelled("past", *([_least_reach(scope)] if short and past[1:] else past), indent=0)
    gaps, most = gap_lines(scope), 2 if short else _GAPS_SHOWN
    if len(gaps) > most + short:
        gaps[:-most] = [f"{len(gaps) - most} earlier gaps (-o json lists them)"]
    page.labelled("gaps", *gaps, indent=0)
    page.labelled("not seen", *scope.holes, indent=0)
    notes = (x for x in scope.notes if x != SECRETS_LEFT_OUT or secrets or page.verbose)
    page.labelled("note", *notes, indent=0)


def _least_reach(scope: Scope) -> str:
    """What holds for all that was looked back on."""
    limited = [x for x in scope.horizons if x.limit not in (Limit.CREATION, Limit.RESUMED)]
    if not limited:
        return "every write since creation"
    dated = [reach.since for reach in limited if reach.since]
    seen = f"every write after {stamp(max(dated))}. " if len(dated) == len(limited) else ""
    return seen + _FORGOTTEN
