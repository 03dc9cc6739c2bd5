"""The short form of `status`: a line for each entry, then what is wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence

from forensics.kube.times import SECOND, format_duration
from forensics.render.contrast import contrast
from forensics.render.finding_parts import counted, subject_text
from forensics.render.terminal import Page, count
from forensics.render.words import series
from forensics.results.status import Difference, Health, StatusEntry, StatusReport, Sync

#: With more entries than this in trouble, each gets only its gravest lines.
_FEW = 4
_TROUBLES_SHOWN = 20
_NAMES_SHOWN = 5


def write_lines(page: Page, report: StatusReport) -> None:
    entries, fleet = report.entries, len(report.scope.clusters) > 1
    names = _names(entries, fleet)
    rows = [
        [name, x.sync, x.health, ", ".join(_marks(x))]
        for name, x in zip(names, entries, strict=True)
    ]
    page.table([["NAME", "SYNC", "HEALTH", "NOTE" * any(row[-1] for row in rows)], *rows])
    wrong = [(name, x) for name, x in zip(names, entries, strict=True) if _is_wrong(x)]
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, entry in wrong:
        alike.setdefault(tuple(_troubles(entry, few=len(wrong) <= _FEW)), []).append(name)
    page.blank()
    # A false green is what no other tool shows, so it is never among those left out.
    telling = {name for name, entry in wrong if entry.false_greens}
    shown = sorted(alike, key=lambda lines: telling.isdisjoint(alike[lines]))[:_TROUBLES_SHOWN]
    for lines in (each for each in alike if each in shown):
        who = series(counted(alike[lines], _NAMES_SHOWN))
        page.hanging("", f"{who}: {lines[0]}", hang=4)
        for line in lines[1:]:
            page.hanging("  - ", line)
    if left := sum(len(names) for lines, names in alike.items() if lines not in shown):
        page.text(f"and {count(left, 'more entry', 'more entries')}; -v has all", style="dim")
    if wrong:
        page.blank()
        line = page.asked.again(wrong[0][1].object, None, fleet, verbose=True)
        page.command("see one" if wrong[1:] else "in full", line, indent=0)
        page.blank()
    page.labelled("found", _tally(entries), indent=0)


def is_green(entry: StatusEntry) -> bool:
    return (entry.sync, entry.health) == (Sync.SYNCED, Health.HEALTHY) and not entry.false_greens


def difference_text(found: Difference) -> str:
    subject = subject_text(found.object, found.field)
    if found.cause:
        return f"{subject} ({found.cause}): {found.summary}"
    return "{}: {} Applied {}, live {}.".format(
        subject, found.summary, *contrast(found.applied, found.live)
    )


def _is_wrong(entry: StatusEntry) -> bool:
    return not is_green(entry) or bool(entry.details or entry.not_checked)


def _names(entries: Sequence[StatusEntry], fleet: bool) -> list[str]:
    """With only what tells them apart."""
    refs = [entry.object for entry in entries]
    kinds, namespaces = len({x.kind for x in refs}) > 1, len({x.namespace for x in refs}) > 1
    return [
        (str(ref) if kinds or not refs[1:] else ref.name)
        + f" -n {ref.namespace}" * bool(namespaces and ref.namespace)
        + f" in {ref.cluster}" * fleet
        for ref in refs
    ]


def _marks(entry: StatusEntry) -> Iterator[str]:
    if entry.false_greens:
        yield "FALSE GREEN"
    if any(found.cause for found in entry.out_of_sync):
        yield "SYNC LOOP"
    if entry.not_checked:
        yield "partly unchecked"
    if (changes := len(entry.transitions) - 1) > 0:
        yield count(changes, "change")
    if entry.seconds_unobserved:
        yield f"not watched for {format_duration(entry.seconds_unobserved * SECOND)}"


def _troubles(entry: StatusEntry, *, few: bool) -> list[str]:
    lines = [*_false_greens(entry, few=few)]
    lines += counted([difference_text(found) for found in entry.out_of_sync], 3 if few else 1)
    if (entry.self_heals or 0) > 1 and not any(found.cause for found in entry.out_of_sync):
        lines.append(f"{entry.self_heals} self-heals in a row, by its own count")
    if few:
        lines += counted(entry.details, 4, " (-v)")
    elif not lines or entry.health is Health.DEGRADED:
        lines[:0] = entry.details[:1]
    if not is_green(entry) and (few or not lines):
        lines.append(f"look at {entry.look_first}".replace(" below", " above"))
    lines += [f"unchecked: {line}" for line in counted(entry.not_checked, 2 if few else 1)]
    return list(dict.fromkeys(lines))


def _false_greens(entry: StatusEntry, *, few: bool) -> Iterator[str]:
    """The first of each kind."""
    sizes = Counter(found.kind for found in entry.false_greens)
    for found in entry.false_greens:
        if size := sizes.pop(found.kind, 0):
            yield found.summary + f" (and {size - 1} more like it)" * (size > 1)
            yield from found.evidence[: 2 * few]


def _tally(entries: Sequence[StatusEntry]) -> str:
    states = Counter(
        state
        for entry in entries
        for state in dict.fromkeys(map(str, (entry.sync, entry.health)))
        if state not in (Sync.SYNCED, Health.HEALTHY)
    )
    parts = [f"{sum(map(is_green, entries)):,} green"]
    parts += [f"{size:,} {state}" for state, size in states.most_common()]
    if doubted := sum(bool(entry.false_greens) for entry in entries):
        parts.append(count(doubted, "false green"))
    return f"{count(len(entries), 'entry', 'entries')}: {', '.join(parts)}"
