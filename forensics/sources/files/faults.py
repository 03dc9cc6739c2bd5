"""What can be wrong with a file, and the limits on input.

A message names the line but never quotes it, since any line may hold a Secret's value.
"""

from typing import Any

from forensics.kube.depth import MAX_DEPTH as MAX_DEPTH
from forensics.kube.depth import is_too_deep

MAX_DOCUMENT = 64 << 20
MAX_ALIAS_NODES = 1_000_000


class FileFault(Exception):
    """Its text completes a sentence that starts with the file's name, or with `line N`."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


class NotEvidence(FileFault):
    """The file is of another sort altogether, so in a folder it is passed over."""


class CutOff(FileFault):
    def __init__(self, line: int | None = None) -> None:
        super().__init__("is cut off in the middle of a document. Save or copy it again.", line)


def too_large(line: int | None = None) -> FileFault:
    return FileFault(
        f"starts a document larger than the limit of {MAX_DOCUMENT >> 20} MiB. Leave it out; "
        "streams, lists and arrays may be of any length.",
        line,
    )


def too_deep(line: int | None = None) -> FileFault:
    return FileFault(
        f"is nested deeper than the limit of {MAX_DEPTH} levels. Leave that document out.", line
    )


def turned_into_text() -> FileFault:
    return FileFault(
        "starts a document whose numbers or lists were turned into text, so its values cannot be "
        "compared. Use the file as it was first written."
    )


def check_depth(value: Any) -> None:
    if is_too_deep(value):
        raise too_deep()
