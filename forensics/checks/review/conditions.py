"""What `review --fail-on` can match."""

from collections.abc import Callable

from forensics.results.review import Outcome, RemovalDecision, Review, ReviewCheck

OF_REVIEW: dict[str, Callable[[Review], object]] = {
    "change": lambda r: r.additions or r.modifications or r.removals or r.at_risk or r.unrendered,
    "unapproved-removal": lambda r: (
        r.removal_decision is RemovalDecision.NOT_APPROVED or r.unrendered
    ),
    "warning": lambda r: r.warnings or r.unrendered,
    "undetermined": lambda r: (
        r.undetermined
        or r.at_risk
        or r.unrendered
        or any(item.note for item in r.modifications if item.changes)
        or not all(item.seen for item in (*r.additions, *r.removals))
    ),
}
OF_CHECK: dict[str, Callable[[ReviewCheck], object]] = {
    "moved": lambda c: c.moved is not False,
    "failed": lambda c: (
        (c.sync and c.sync.phase in ("Failed", "Error"))
        or any(item.outcome is Outcome.FAILED for item in c.items)
    ),
    "incomplete": lambda c: any(item.outcome is not Outcome.APPLIED for item in c.items),
    "unplanned": lambda c: (
        c.departures
        or (c.sync and not c.sync.reviewed_revision)
        or any(item.outcome is Outcome.CHANGED for item in c.items)
    ),
}
