"""Receipts as text."""

from forensics.render.contrast import contrast, itemised
from forensics.render.scope import write_scope
from forensics.render.terminal import Page, count, located, stamp
from forensics.results.receipts import (
    CheckResult,
    Difference,
    Predicate,
    ReceiptChecks,
    ReceiptState,
    ReceiptVerdict,
    Verification,
)

_STYLES = {"PASS": "green", "WATCH": "yellow", "INCONCLUSIVE": "yellow", "BLOCK": "red"}
_SHOWN = 8
_SIDES = "authored {}, live {}"


def write_verification(page: Page, verification: Verification) -> None:
    for receipt in verification.receipts:
        _write_predicate(page, receipt.predicate)
        page.blank()
    shared = verification.receipts[0].predicate
    for path in shared.delivery:
        page.labelled(
            "delivery", f"{path.description}: {count(len(path.objects), 'object')}", indent=0
        )
        page.labelled("green", path.green_means)
        page.labelled("pruning", path.pruning)
        page.labelled("conflicts", path.conflicts)
    page.blank()
    page.labelled("input", shared.input_digest[:23], indent=0)
    expiry = stamp(shared.expires_at) if shared.expires_at else "unknown: the evidence has no times"
    page.labelled("expires", expiry, indent=0)
    write_scope(page, shared.scope)


def some(lines: list[str], limit: int = _SHOWN) -> list[str]:
    more = len(lines) - limit
    return lines if more <= 1 else [*lines[:limit], f"and {more} more (-o json lists them)"]


def _write_predicate(page: Page, predicate: Predicate) -> None:
    verdict = predicate.verdict
    page.headline(verdict, f"{predicate.predicate_name}  ({predicate.summary})", _STYLES[verdict])
    order = list(ReceiptVerdict)
    for result in sorted(predicate.results, key=lambda r: -order.index(r.verdict)):
        if result.verdict is not ReceiptVerdict.PASS:
            _write_result(page, result)
    passed = [r for r in predicate.results if r.verdict is ReceiptVerdict.PASS]
    page.labelled("passed", *some([f"{result.object}: {result.summary}" for result in passed]))
    if fields := sum(len(result.fields_compared) for result in predicate.results):
        page.labelled("compared", f"{count(fields, 'field')} (-o json names them)")
    added = [
        f"{result.object} {item.field}{_held(item)}"
        for result in predicate.results
        for item in result.not_authored
    ]
    page.labelled("live only", *some(added))
    judged = {result.object.identity for result in predicate.results}
    page.labelled(
        "extras", *some([located(e) for e in predicate.extras if e.identity not in judged])
    )
    subjects: dict[str, list[str]] = {}
    for omission in predicate.left_out:
        named = " ".join(str(part) for part in (omission.object, omission.field) if part)
        subjects.setdefault(omission.reason, []).extend(filter(None, [named]))
    lines = [
        f"{', '.join(names[:2])}{f' and {len(names) - 2} more' * (len(names) > 2)}: {reason}"
        if names
        else reason
        for reason, names in subjects.items()
    ]
    page.labelled("left out", *some(lines))
    page.labelled("not asked", predicate.does_not_cover)


def _write_result(page: Page, result: CheckResult) -> None:
    page.hanging(
        f"  {result.verdict}  ",
        f"{located(result.object)}: {result.summary}",
        lead_style=_STYLES[result.verdict],
    )
    for difference in result.differences:
        page.text(difference.field, indent=4, style="bold")
        sides = difference.authored, difference.live
        parts = itemised(*sides)
        told = f"from authored to live: {parts}" if parts else _SIDES.format(*contrast(*sides))
        page.text(told + _held(difference), indent=6)
    for line in result.evidence:
        page.hanging("    - ", line)


def _held(difference: Difference) -> str:
    if difference.managers:
        return f", held by {' and '.join(difference.managers)}"
    return ", held by no known manager" if difference.live.present else ""


def write_checks(page: Page, checks: ReceiptChecks) -> None:
    for check in checks.checks:
        style = "green" if check.state is ReceiptState.CURRENT else "red"
        page.headline(check.state.upper(), check.predicate_name or "an unnamed receipt", style)
        if check.state is ReceiptState.CORRUPT:
            page.text("It was changed or damaged after it was written. Run verify again.", indent=2)
        elif check.observed_at and check.expires_at:
            word = "expired" if check.state is ReceiptState.EXPIRED else "expires"
            page.labelled("verdict", f"{check.verdict}, observed {stamp(check.observed_at)}")
            page.labelled(word, stamp(check.expires_at))
        else:
            page.labelled("verdict", f"{check.verdict}, on evidence that had no times")
    page.blank()
    note = "A receipt is not signed: its checksum shows damage, not forgery. No cluster was read."
    page.labelled("note", note, indent=0)
