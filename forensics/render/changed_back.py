"""Changes back as text. What one pair of commits did is one entry."""

from collections.abc import Sequence

from forensics.render.contrast import change_text
from forensics.render.finding_parts import row_of, subject_text, write_chain, write_rows
from forensics.render.origins import commit_text, doubts, write_commits, write_declaration
from forensics.render.terminal import Page, count
from forensics.render.way_on import write_way_on
from forensics.render.words import seconds_text
from forensics.results.changed_back import ChangedBack, Side

_OTHERS_SHOWN = 5


def grouped(findings: Sequence[ChangedBack]) -> list[list[ChangedBack]]:
    """By the two revisions or, where one is unknown, by the reconciler and the second."""
    groups: dict[object, list[ChangedBack]] = {}
    for found in findings:
        revisions = found.away.revision, found.back.revision
        key: object = found.chain[-1].identity, revisions
        if not all(revisions) or len(set(revisions)) == 1:
            when = found.back.time and found.back.time.replace(microsecond=0)
            key = found.chain[0].identity, when or found.id
        groups.setdefault(key, []).append(found)
    return list(groups.values())


def write_changed_back(page: Page, findings: Sequence[ChangedBack], several: bool) -> None:
    for first, *others in grouped(findings):
        page.headline("CHANGED BACK", subject_text(first.object, first.field, several), "yellow")
        by = f"by {first.chain[0]}, which followed its source both times"
        page.text(f"{by} ({first.confidence.value})", indent=2, style="bold")
        page.blank()
        lasted = first.lasted_seconds
        later = "" if lasted is None else f"{seconds_text(lasted)} later"
        away = _did(first.away, change_text(first.before, first.away.value))
        back = _did(first.back, change_text(first.away.value, first.back.value), later)
        write_rows(page, [away, back])
        page.labelled("away", *first.away.occasion)
        page.labelled("back", *first.back.occasion)
        most = _OTHERS_SHOWN if page.verbose else 2
        shown = [subject_text(x.object, x.field, several) for x in others[:most]]
        if hidden := len(others) - len(shown):
            shown.append(f"and {count(hidden, 'more field')} (-o json lists all)")
        page.labelled("with it", *shown)
        write_declaration(page, first.declaration)
        sides = commit_text(first.away.origin, "away: "), commit_text(first.back.origin, "back: ")
        write_commits(page, first.git_log, *sides)
        page.labelled("origin", *doubts(first.away.origin, first.back.origin))
        write_chain(page, first.chain, first.chain_end, first.chain_root, several)
        page.detail("evidence", *first.evidence)
        page.detail("note", *first.meaning)
        page.labelled("unknown", *first.unknown)
        if any(sides) or not first.git_log:
            write_way_on(page, first.object, first.field, several)
        page.blank()


def _did(side: Side, values: str, later: str = "") -> list[str]:
    return row_of(side, ", ".join(filter(None, (values, side.at, later))))
