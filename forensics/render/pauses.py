"""What is paused, as text: a line or two each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from forensics.render.scope import write_scope
from forensics.render.terminal import Page, count, located, stamp
from forensics.render.words import seconds_text, series, writer_text
from forensics.results.governance import Verdict
from forensics.results.pauses import Hotfix, ListedPause, PauseKind, Pauses, PauseState

_SHOWN, _NAMED = 15, 3
_WORDS = {
    PauseKind.MARKED: "marked",
    PauseKind.BY_HAND: "by hand",
    PauseKind.UNCERTAIN: "unsure",
    PauseKind.PERMANENT: "declared",
}
_STATES = {PauseState.PARTIAL: "BROKEN", PauseState.LAPSED: "LAPSED"}
_FATES = {
    Verdict.REVERTED: "lifting wipes",
    Verdict.ON_NEXT_SYNC: "the next sync after lifting wipes",
    Verdict.UNKNOWN: "lifting may wipe",
}
_LEFT = {
    "It leaves pauses of {}, which are lifted only by that name.": set(PauseKind)
    - {PauseKind.PERMANENT},
    "It leaves what is declared for {}: change that in its source.": {PauseKind.PERMANENT},
}
_INDENT = 10


def write_listing(page: Page, report: Pauses, *, verbose: bool = False) -> None:
    found, now = report.pauses, report.scope.end
    page.text(_summary(report), style="bold")
    shown = [*found, *report.permanent] if verbose else found[:_SHOWN]
    if shown:
        page.blank()
    for entry in shown:
        _write_entry(page, entry, now, verbose=verbose)
    if len(found) > len(shown):
        rest = [str(entry.object) for entry in found[_SHOWN:]]
        page.labelled("", f"and {len(rest):,} more (-v lists them): {_some(rest)}", indent=0)
    page.blank()
    if report.maybe_older:
        names = _some([*map(str, report.maybe_older)])
        page.labelled("left out", f"Nothing shows how old these are: {names}.", indent=0)
    if report.permanent and not verbose:
        settings = count(len(report.permanent), "setting")
        page.labelled("declared", f"{settings} in a source, or there from the start (-v)", indent=0)
    page.labelled("to lift", *_ways(found), indent=0)
    if any(entry.wipes for entry in found):
        page.labelled(
            "hotfixes", "Git was not read: one that is committed by now is safe.", indent=0
        )
    scope = report.scope if verbose else report.scope.model_copy(update={"horizons": []})
    write_scope(page, scope)


def before_lifting(report: Pauses, fates: Sequence[tuple[ListedPause, bool]]) -> Iterator[str]:
    """A script's warnings. Each pause comes with whether the script lifts it."""
    for entry in (entry for entry, goes in fates if goes):
        yield from (f"{entry.object}: {clause}." for clause in _stakes(entry, None))
    left = [entry for entry, goes in fates if not goes]
    for wording, kinds in _LEFT.items():
        if names := [*dict.fromkeys(str(entry.object) for entry in left if entry.kind in kinds)]:
            yield wording.format(_some(names))
    if not report.complete:
        yield "There may be more pauses: some kinds of object could not be seen."


def _stakes(entry: ListedPause, limit: int | None = _NAMED) -> Iterator[str]:
    """What lifting it would wipe, as clauses."""
    for verdict, lead in _FATES.items():
        edits = [each for each in entry.wipes if each.field and each.verdict is verdict]
        for held in (False, True):
            if names := [_edit(each) for each in edits if each.also_held is held]:
                yield f"{lead} {_some(names, limit)}{', once its other pause goes' * held}"
    if missing := [str(each.object) for each in entry.wipes if not each.field]:
        yield f"lifting may create {_some(missing, limit)}"
    if entry.unchecked:
        yield f"not checked: {_some(entry.unchecked, limit)}"


def _summary(report: Pauses) -> str:
    holding = [entry for entry in report.pauses if entry.state is not PauseState.LAPSED]
    if not holding:
        return f"No pause in force was found{'' if report.complete else ' in what could be seen'}."
    kinds = Counter(entry.kind for entry in holding)
    parts = [f"{kinds[kind]:,} {word}" for kind, word in _WORDS.items() if kinds[kind]]
    if expired := sum(entry.expired for entry in holding):
        parts.append(f"{expired:,} expired")
    return f"{count(len(holding), 'pause')} in force: {', '.join(parts)}."


def _write_entry(page: Page, entry: ListedPause, now: datetime | None, *, verbose: bool) -> None:
    alarm = _STATES.get(entry.state) or "EXPIRED" * entry.expired
    lead = f"{alarm or _WORDS[entry.kind]:<{_INDENT}}"
    page.hanging(
        lead, f"{located(entry.object)}: {_what(entry)}", lead_style="red" if alarm else "cyan"
    )
    if entry.kind is PauseKind.PERMANENT:
        return
    page.text(", ".join(_facts(entry, now)), indent=_INDENT, style="dim")
    if entry.lost:
        gone = _some([f"{lost.field} of {lost.object}" for lost in entry.lost])
        fate = "no longer in force" if entry.state is PauseState.LAPSED else "it may not hold"
        page.text(f"{fate}: {gone} changed since", indent=_INDENT, style="yellow")
    for clause in _stakes(entry, None if verbose else _NAMED):
        page.text(clause, indent=_INDENT, style="yellow")
    for setting in entry.settings if verbose else ():
        page.hanging(" " * _INDENT + "- ", f"{located(setting.object)}: {setting.description}")


def _what(entry: ListedPause) -> str:
    if entry.kind is PauseKind.MARKED:
        return entry.description + (f' for "{entry.reason}"' if entry.reason else "")
    holder = entry.settings[0].object
    if holder.identity == entry.object.identity:
        return entry.description
    first, _, rest = entry.description.replace(str(entry.object), "it").partition(" ")
    return f"{holder} {rest}" if first == "it" else f"{first} {rest}, in {holder}"


def _facts(entry: ListedPause, now: datetime | None) -> Iterator[str]:
    if entry.since is None:
        yield "undated"
    elif now and now >= entry.since:
        age = seconds_text((now - entry.since).total_seconds())
        start = (
            f"{entry.since:%H:%M:%S}" if entry.since.date() == now.date() else entry.since.date()
        )
        yield f"since {start}{' or before' * entry.since_is_bound} ({age})"
    else:
        yield f"since {stamp(entry.since)}{' or before' * entry.since_is_bound}"
    if who := writer_text(entry.writer) if entry.writer else entry.by:
        yield f"by {who}"
    if entry.until:
        yield f"until {stamp(entry.until)}"
    own = entry.object.identity
    above = [str(s.object) for s in entry.settings[1:] if s.object.identity != own]
    if above and entry.kind is not PauseKind.MARKED:
        yield f"kept by {series(list(dict.fromkeys(above)))}"


def _ways(found: Sequence[ListedPause]) -> Iterator[str]:
    kinds = {entry.kind for entry in found}
    if PauseKind.MARKED in kinds:
        yield "add -o sh for a script that lifts the marked ones"
    if kinds - {PauseKind.MARKED}:
        yield "name one without a mark: forensics pauses KIND/NAME -o sh"


def _edit(hotfix: Hotfix) -> str:
    return f"{hotfix.object} {hotfix.field}"


def _some(names: Sequence[str], limit: int | None = _NAMED) -> str:
    if limit is not None and len(names) > limit:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return series(names)
