"""Ways to make a change hold. They are printed, never run."""

from enum import StrEnum

from forensics.results.causes import Origin
from forensics.results.document import Document, FieldValue, ObjectRef


class FixKind(StrEnum):
    #: The narrowest way to make the edit hold now.
    PAUSE = "pause"
    #: The change at the top of the chain.
    LASTING = "lasting"


class Assignment(Document):
    object: ObjectRef
    field: str
    value: FieldValue | None
    """Null where it is not yet chosen, or hidden."""
    source: str | None = None
    """Where the objects say to commit it, if the fix names that."""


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
    """Tried on a copy of the objects, all of it holds, and its undo sets no loop off."""
    sets: Assignment | None = None
    """For a change in Git that gives one field a plain value."""
    origin: Origin | None = None
    """The line that decides that field today."""
    patch: str | None = None
    """The command that prints the change as a patch."""


class Pause(Document):
    """Something that keeps a reconciler from acting."""

    object: ObjectRef
    description: str
    undo: list[str] = []
