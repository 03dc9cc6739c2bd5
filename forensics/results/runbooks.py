"""Steps for a person to take, in words and as a script."""

from forensics.results.document import Document, ObjectRef, Scope


class Step(Document):
    summary: str
    changes: list[str] = []
    """Each field that the script writes for it."""
    effects: list[str] = []
    in_place: bool = False
    """The objects are like that already, so it only marks them."""


class Runbook(Document):
    steps: list[Step]
    blast_radius: list[ObjectRef] = []
    """Every object whose behaviour it changes."""
    warnings: list[str] = []
    checked: bool = False
    """Tried on a copy of the objects, all of it holds."""
    script: str | None = None
    """For a POSIX shell with kubectl. Null where there is nothing to run."""
    lift: str | None = None
    """The command that prints the script which takes it back."""


class FreezePlan(Document):
    objects: list[ObjectRef]
    reason: str
    until: str | None
    """A time, or a duration that counts from when the script runs."""
    runbook: Runbook
    not_stopped: list[str]
    scope: Scope = Scope()
