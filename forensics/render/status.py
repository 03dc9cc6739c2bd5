"""The status matrix as text, and as Prometheus metrics."""

from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from forensics.render.finding_parts import when_text
from forensics.render.scope import write_scope
from forensics.render.status_lines import difference_text, is_green, write_lines
from forensics.render.terminal import Page, count, located, printable
from forensics.render.verify import some
from forensics.render.words import seconds_text, writer_text
from forensics.results.document import ObjectRef
from forensics.results.findings import Writer
from forensics.results.status import (
    FalseGreenKind,
    Health,
    PrecedingChange,
    StatusEntry,
    StatusReport,
    Sync,
    Transition,
)

_TRANSITIONS_SHOWN = 12
_CHANGES_SHOWN = 6


def write_status(page: Page, report: StatusReport) -> None:
    if not report.entries:
        page.text(f"Nothing {'found' if report.complete else 'seen'}. Searched: {report.searched}.")
        page.blank()
    elif page.verbose:
        _in_full(page, report)
        page.blank()
    else:
        write_lines(page, report)
    if report.entries:
        page.labelled("searched", report.searched, indent=0)
    write_scope(page, report.scope, short=True)


def _in_full(page: Page, report: StatusReport) -> None:
    counts = {(cell.sync, cell.health): cell.count for cell in report.matrix}
    rows = [[sync, *(str(counts[sync, health] or "-") for health in Health)] for sync in Sync]
    page.table([["", *Health], *rows])
    fleet = len(report.scope.clusters) > 1
    plain = [entry for entry in report.entries if _is_plain(entry)]
    for entry in report.entries:
        if len(plain) == 1 or not _is_plain(entry):
            page.blank()
            _write_entry(page, entry, fleet)
    if len(plain) > 1:
        page.blank()
        page.headline(f"{Sync.SYNCED} and {Health.HEALTHY}", f"{len(plain)} entries", "green")
        page.labelled("look at", plain[0].look_first)
        page.labelled("entries", *(_name(entry, fleet) for entry in plain))


def _is_plain(entry: StatusEntry) -> bool:
    eventful = len(entry.transitions) > 1 or entry.seconds_unobserved
    return is_green(entry) and not (entry.details or entry.not_checked or eventful)


def _name(entry: StatusEntry, fleet: bool) -> str:
    return located(entry.object) + (f" in {entry.object.cluster}" if fleet else "")


def _write_entry(page: Page, entry: StatusEntry, fleet: bool) -> None:
    style = "green" if is_green(entry) else "red" if entry.health is Health.DEGRADED else "yellow"
    page.headline(f"{entry.sync} and {entry.health}", _name(entry, fleet), style)
    page.labelled("look at", entry.look_first)
    page.labelled("detail", *some(entry.details))
    loops = [found for found in entry.out_of_sync if found.cause]
    page.labelled("sync loop", *some(list(map(difference_text, loops))))
    page.labelled("differs", *some([difference_text(x) for x in entry.out_of_sync if not x.cause]))
    if (entry.self_heals or 0) > 1 and not loops:
        heals = f"{entry.self_heals} in a row, by its own count. A recording would show why."
        page.labelled("self-heal", heals)
    for found in entry.false_greens:
        page.hanging("  FALSE GREEN  ", found.summary, lead_style="red")
        for line in some(found.evidence):
            page.hanging("    - ", line)
    page.labelled("unchecked", *some(entry.not_checked, 3))
    if len(entry.transitions) > 1 or any(t.preceded_by for t in entry.transitions):
        _write_history(page, entry)
    spent = [f"{cell} {seconds_text(seconds)}" for cell, seconds in entry.seconds_in_cell.items()]
    if entry.seconds_unobserved:
        spent.append(f"not watched {seconds_text(entry.seconds_unobserved)}")
    page.labelled("time in", *filter(None, [", ".join(spent)]))


def _write_history(page: Page, entry: StatusEntry) -> None:
    earlier = len(entry.transitions) - _TRANSITIONS_SHOWN
    note = f"{count(earlier, 'earlier transition')}: see -o json" if earlier > 0 else ""
    page.verbatim(("  history   ", "cyan"), note)
    for transition in entry.transitions[-_TRANSITIONS_SHOWN:]:
        if (more := len(transition.preceded_by) - _CHANGES_SHOWN) > 0:
            page.text(f"{count(more, 'earlier change')}: see -o json", indent=20, style="dim")
        for change in transition.preceded_by[-_CHANGES_SHOWN:]:
            page.hanging(f"    {when_text(change):<12}    ", _change(change), style="dim")
        page.hanging(f"    {when_text(transition):<12}  ", _transition(transition))


def _transition(transition: Transition) -> str:
    cell = f"{transition.sync} and {transition.health}" if transition.sync else transition.cell
    stay = "" if transition.seconds is None else f", for {seconds_text(transition.seconds)}"
    return cell + stay + (" (first seen after a gap)" if transition.after_gap else "")


def _change(change: PrecedingChange) -> str:
    who = writer_text(Writer(manager=change.manager, user=change.user))
    how = f" ({change.mechanism})" if change.mechanism else ""
    whole = "re-created" if change.finding else "deleted"
    return f"{change.kind}: {change.object} {change.field or whole}, by {who}{how}"


def write_metrics(stream: TextIO, report: StatusReport) -> None:
    """Empty cells are written as 0, so that an alert on one resolves."""

    def family(name: str, help: str, samples: Iterable[tuple[dict[str, str], float]]) -> None:
        stream.write(
            f"# HELP forensics_status_{name} {help}\n# TYPE forensics_status_{name} gauge\n"
        )
        for labels, value in samples:
            pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
            stream.write(f"forensics_status_{name}{f'{{{pairs}}}' if pairs else ''} {value}\n")

    entries = report.entries
    family(
        "cell",
        "Entries in each cell.",
        (({"sync": cell.sync, "health": cell.health}, cell.count) for cell in report.matrix),
    )
    family(
        "entry",
        "The cell that an entry is in.",
        ((_labels(e.object) | {"sync": e.sync, "health": e.health}, 1) for e in entries),
    )
    found = Counter((e.object.identity, green.kind) for e in entries for green in e.false_greens)
    family(
        "false_greens",
        "Reasons not to believe an entry's green.",
        (
            (_labels(e.object) | {"reason": kind}, found[e.object.identity, kind])
            for e in entries
            for kind in FalseGreenKind
            if found[e.object.identity, kind]
        ),
    )
    family(
        "complete",
        "0 if there may be entries that could not be seen.",
        [({}, int(report.complete))],
    )
    if moment := report.scope.end:
        family("observed_timestamp_seconds", "When the state was seen.", [({}, moment.timestamp())])


def _labels(ref: ObjectRef) -> dict[str, str]:
    return {
        "cluster": ref.cluster,
        "kind": ref.kind,
        "namespace": ref.namespace or "",
        "name": ref.name,
    }


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"')
