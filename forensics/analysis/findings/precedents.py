"""Ties a lost edit to the finding that it follows from, such as automated sync coming back on."""

from collections.abc import Iterator

from forensics.analysis.findings import describe
from forensics.analysis.findings.changed_back import changed_back
from forensics.analysis.findings.decision import Judgement, Replacement
from forensics.analysis.findings.moves import around
from forensics.analysis.findings.trigger import trigger
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.reconcilers.estate import Estate
from forensics.results.findings import Revert

_UNDOINGS = {Judgement.REVERT: "a revert", Judgement.OVERWRITE: "an overwrite"}


def add_occasion(history: History, lost: Replacement, found: Revert) -> None:
    found.occasion, change = trigger(history, lost.path, lost.edit, lost.revert)
    cited = dict(_findings_of(history.view, change.version)) if change else {}
    found.follows = list(cited)
    found.occasion += dict.fromkeys(cited.values())


def _findings_of(view: Estate, version: Observation) -> Iterator[tuple[str, str]]:
    """The ID of each finding that a write completed, and a sentence that cites it."""
    run_up, tracker = around(view, version)
    for undone in tracker.replacements:
        own = undone.revert.version.resource_version == version.resource_version
        if own and undone.judgement in _UNDOINGS:
            whose = undone.edit.name
            yield (
                describe.version_id("revert", version, undone.path),
                f"that write was itself {_UNDOINGS[undone.judgement]}, of an edit by "
                f"{whose or 'an unknown writer'}",
            )
    for _, _, found in changed_back(run_up, tracker):
        if found.back.resource_version == version.resource_version:
            sentence = "that write followed its source, which had changed and changed back"
            sides = ("away", found.away), ("back", found.back)
            known = [f"{word} {side.at}" for word, side in sides if side.at]
            yield found.id, sentence + (f" ({', '.join(known)})" if known else "")
