"""Ways to make a change hold. They are printed, never run."""

from enum import StrEnum

from forensics.results.document import Document, ObjectRef


class FixKind(StrEnum):
    #: The narrowest way to make the edit hold now.
    PAUSE = "pause"
    #: The change at the top of the chain.
    LASTING = "lasting"


class Fix(Document):
    kind: FixKind
    summary: str
    commands: list[str] = []
    """Shell commands, in order. Empty where the change is made in Git."""
    undo: list[str] = []
    side_effects: list[str] = []
    blast_radius: list[ObjectRef] = []
    """Every object whose behaviour the fix changes."""
    checked: bool = False
    """With these commands applied to a copy of the objects, `predict` says that all of it holds."""


class Pause(Document):
    """Something that keeps a reconciler from acting."""

    object: ObjectRef
    description: str
    undo: list[str] = []
