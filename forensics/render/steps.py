"""What a step of a timeline did, in words."""

from forensics.render.deletions import how_text
from forensics.render.words import writer_text
from forensics.results.deletions import DeletionCause
from forensics.results.findings import Confidence
from forensics.results.timeline import WRITTEN, Action, Step


def ending_text(step: Step) -> str:
    """Who deleted the step's object and why; "" if it was not deleted, or nothing is known."""
    found = step.deletion
    if found is None or found.cause is DeletionCause.UNKNOWN:
        return ""
    how = how_text(found) + " (inferred)" * (found.confidence is Confidence.INFERRED)
    return how if step.action is Action.DELETED else f"{step.action}: {how}"


def deed_text(step: Step) -> str:
    """Such as "changed by alice (kubectl-patch)"."""
    by = f" by {writer_text(step.writer)}" if step.action in WRITTEN else ""
    return ending_text(step) or f"{step.action}{by}"
