"""Sync loops as text."""

from collections.abc import Callable

from forensics.render.contrast import change_text, contrast
from forensics.render.finding_parts import counted, row_of, subject_text, write_chain, write_rows
from forensics.render.terminal import Page, count
from forensics.render.way_on import write_way_on
from forensics.render.words import confidence_text
from forensics.results.causes import Mechanism, short_commits
from forensics.results.explanation import Explanation
from forensics.results.findings import FieldWrite
from forensics.results.fixes import Fix
from forensics.results.sync_loops import LoopCause, SyncLoop

_ROUNDS_SHOWN = 3


def told_once(explanation: Explanation) -> Explanation:
    """Without the findings that are only rounds of a sync loop."""
    told = {id for loop in explanation.sync_loops for id in loop.retells}
    kept = {
        name: [found for found in getattr(explanation, name) if found.id not in told]
        for name in ("reverts", "leads", "deletions")
    }
    return explanation.model_copy(update=kept)


def grouped(loops: list[SyncLoop]) -> list[list[SyncLoop]]:
    """The fields of one object that loop for one reason."""
    groups: dict[object, list[SyncLoop]] = {}
    for loop in loops:
        key = loop.object.identity, loop.reconciler.identity, loop.summary
        groups.setdefault(key, []).append(loop)
    return list(groups.values())


def loop_text(loop: SyncLoop) -> str:
    """Such as "Application/shop self-healed it 4 times at 1c0195e"."""
    did = "self-healed" if loop.mechanism is Mechanism.SELF_HEAL else "applied"
    at = f", last at {short_commits(loop.revision)}" if loop.revision else ""
    return f"{loop.reconciler} {did} it {count(len(loop.rounds), 'time')}{at}"


def write_sync_loops(
    page: Page, loops: list[SyncLoop], several: bool, fixes: Callable[[Page, list[Fix]], None]
) -> None:
    for first, *others in grouped(loops):
        page.headline("SYNC LOOP", subject_text(first.object, first.field, several), "red")
        confidence = confidence_text(first.confidence, "cause unknown")
        page.text(f"{loop_text(first)} ({confidence})", indent=2, style="bold")
        page.text(first.summary, indent=2)
        page.blank()
        # Two rounds show that a value differs each time.
        most = _ROUNDS_SHOWN if page.verbose else 1 + (first.cause is LoopCause.UNSTABLE_RENDER)
        if page.verbose and (earlier := len(first.rounds) - most) > 0:
            page.text(f"({count(earlier, 'earlier round')}; -o json lists all)", indent=2)
        write_rows(page, _rows(first, most))
        also = [loop.field or "the whole object" for loop in others]
        page.labelled("also in", *(also if page.verbose else counted(also, 2)))
        write_chain(page, first.chain, first.chain_end, first.chain_root, several)
        page.detail("evidence", *first.evidence)
        page.detail("now", *filter(None, [first.state]))
        page.labelled("unknown", *first.unknown)
        if page.verbose:
            fixes(page, first.fixes)
        write_way_on(page, first.object, first.field, several, first.fixes)
        page.blank()


def _rows(loop: SyncLoop, most: int) -> list[list[str]]:
    shown = loop.rounds[-most:]
    values = contrast(*(write.value for write in shown))
    rows = [row_of(w, _did(loop, w, value)) for w, value in zip(shown, values, strict=True)]
    if other := loop.undone_by:
        what = "deleted it"
        if other.value:
            what = change_text(loop.rounds[-2].value, other.value)
        rows.insert(-1, row_of(other, what))
    return rows


def _did(loop: SyncLoop, write: FieldWrite, value: str) -> str:
    if loop.requested:
        return "asked for {}, but the server kept {}".format(*contrast(loop.requested, write.value))
    if write.value:
        return f"set {value}"
    return "applied it" if loop.cause is LoopCause.UNKNOWN else "created it again"
