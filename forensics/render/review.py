"""A review, and what became of it, as text."""

from collections import Counter
from collections.abc import Sequence

from forensics.checks.review.removals import approval_word
from forensics.render.contrast import change_text
from forensics.render.scope import write_scope
from forensics.render.terminal import Page, count, located, stamp
from forensics.render.verify import some
from forensics.render.words import writer_text
from forensics.results.review import (
    Outcome,
    Removal,
    RemovalDecision,
    Review,
    ReviewCheck,
    ReviewItem,
)

_PRUNE = {
    "enabled": "a sync with pruning deletes it",
    "confirm": "Prune=confirm: a sync with pruning waits for a confirmation, then deletes it",
    "disabled": "Prune=false: no sync deletes it, and the Application stays OutOfSync",
}
_OUTCOME_STYLES = {Outcome.APPLIED: "green", Outcome.FAILED: "red", Outcome.UNTOUCHED: "bold"}


def write_review(page: Page, review: Review) -> None:
    page.headline("REVIEW", f"{located(review.application)} at {review.revision}")
    sizes = (
        count(len(review.additions), "addition"),
        count(len(review.modifications), "modification"),
        count(len(review.removals), "removal"),
        *([f"{len(review.at_risk)} at risk"] if review.at_risk else []),
        f"{len(review.unchanged)} unchanged",
        *([f"{len(review.undetermined)} undetermined"] if review.undetermined else []),
    )
    if review.unrendered:
        page.text("INCOMPLETE: not everything was rendered, so there may be more.", style="red")
        for reason in review.unrendered:
            page.text(reason, indent=2)
    page.text(f"{', '.join(sizes)}. Nothing was changed.")
    _heading(page, "Additions", review.additions)
    for item in review.additions:
        _write_item(page, "+", item, "green")
    _heading(page, "Modifications", review.modifications)
    for modification in review.modifications:
        _write_item(page, "~", modification, "yellow")
        for change in modification.changes:
            page.text(change.field, indent=6, style="bold")
            page.text(change_text(change.live, change.desired), indent=8)
    _heading(page, f"Removals: {review.removal_decision}", review.removals)
    for removal in review.removals:
        _write_removal(page, removal)
    _heading(page, "At risk: these may be deleted", review.at_risk)
    for removal in review.at_risk:
        _write_removal(page, removal, "?")
    _heading(page, "Moves: each is one creation and one removal", review.moves)
    for move in review.moves:
        page.hanging(f"  {move.kind}  ", f"{located(move.removed)} -> {located(move.added)}")
    _heading(page, "Undetermined", review.undetermined)
    for item in review.undetermined:
        _write_item(page, "?", item, "yellow")
    _heading(page, "Warnings", review.warnings)
    for warning in review.warnings:
        page.hanging(f"  {warning.kind}  ", located(warning.object), lead_style="yellow")
        if warning.field:
            page.text(warning.field, indent=6, style="bold")
        page.text(warning.summary, indent=6)
        page.labelled("writer", *map(writer_text, warning.writers), indent=6)
    page.blank()
    _write_record(page, review)


def _heading(page: Page, title: str, items: Sequence[object]) -> None:
    if items:
        page.blank()
        page.text(title, style="bold")


def _write_item(page: Page, sign: str, item: ReviewItem, style: str) -> None:
    name = f"{item.ref.identity.group_kind}/{item.name}"
    place = f" -n {item.namespace}" if item.namespace else ""
    place += f", by {item.generated_by}" if item.generated_by else ""
    page.hanging(f"  {sign} ", name + place, lead_style=style)
    if item.note:
        page.text(item.note, indent=6)


def _write_removal(page: Page, removal: Removal, sign: str = "-") -> None:
    _write_item(page, sign, removal, "red")
    page.labelled("decision", removal.decision, indent=6)
    if not removal.generated_by:
        page.labelled("tracking", removal.tracking, indent=6)
        page.labelled("prune", _PRUNE[removal.prune], indent=6)
    if removal.seen:
        page.labelled("finalizer", ", ".join(removal.finalizers) or "none", indent=6)
        dependents = some([str(dependent) for dependent in removal.collected])
        page.labelled("collects", ", ".join(dependents) or "nothing found", indent=6)
    if removal.decision is RemovalDecision.NOT_APPROVED:
        flag = f"--approve-removal {approval_word(removal.ref.identity)}"
        page.verbatim(("      approve   ", "cyan"), flag)


def _write_record(page: Page, review: Review) -> None:
    goal, where = review.completion_criteria, review.destination
    target = f"{where.server or where.name}, namespace {where.namespace or '(none)'}"
    page.labelled("target", target, indent=0)
    page.labelled("options", ", ".join(review.sync_options) or "none", indent=0)
    page.labelled("revision", review.revision_basis, indent=0)
    page.labelled("input", review.input_digest[:23], indent=0)
    page.labelled("approver", review.approver or "none given (--approver)", indent=0)
    page.labelled(
        "done when",
        f"the Application is {goal.application}",
        f"{count(len(goal.present), 'object')} present, {len(goal.absent)} gone",
        goal.user_check or "a user-facing check passes: name one with --user-check",
        indent=0,
    )
    page.labelled("unknown", *review.cannot_promise, indent=0)
    write_scope(page, review.scope)


def write_review_check(page: Page, check: ReviewCheck) -> None:
    word = {True: "MOVED", False: "UNMOVED", None: "UNKNOWN"}[check.moved]
    when = f" of {stamp(check.reviewed_at)}" if check.reviewed_at else ""
    style = "green" if check.moved is False else "yellow"
    page.headline(word, f"{located(check.application)} since the review{when}", style)
    if sync := check.sync:
        other = "" if sync.reviewed_revision else f", not the reviewed {check.revision}"
        page.labelled(
            "sync", f"{sync.phase} at {sync.revision}{other}", *filter(None, [sync.message])
        )
    else:
        page.labelled("sync", "the Application shows none since")
    tally = Counter(item.outcome for item in check.items)
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in Outcome if tally[outcome])
    page.labelled("items", counts or "the review planned no change")
    if (
        sync
        and sync.phase in ("Failed", "Error")
        and tally[Outcome.APPLIED] + tally[Outcome.PENDING]
    ):
        page.labelled("warning", "The sync failed, but it changed things: nothing was rolled back.")
    _heading(page, "Planned", check.items)
    for item in sorted(check.items, key=lambda item: list(Outcome).index(item.outcome)):
        style = _OUTCOME_STYLES.get(item.outcome, "yellow")
        lead = f"  {item.outcome:<9}  "
        page.hanging(lead, f"{item.planned} of {located(item.object)}", lead_style=style)
        page.text(item.detail, indent=len(lead))
    for title, lines in (("Not planned", check.departures), ("Not seen", check.unseen)):
        _heading(page, title, lines)
        for line in lines:
            page.hanging("  - ", f"{located(line.object)}: {line.summary}")
    page.blank()
    write_scope(page, check.scope)
