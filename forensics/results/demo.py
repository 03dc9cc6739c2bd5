"""The incidents that ship with the package."""

from forensics.results.document import Document
from forensics.results.findings import Explanation


class Incident(Document):
    name: str
    title: str
    story: str
    commands: list[str]
    """Commands worth trying, in the folder where the recording was saved."""


class Demo(Document):
    incidents: list[Incident]
    """All of them, or the one that was named."""
    saved: list[str]
    """The copies that `--save` made."""
    explanation: Explanation | None
    """Null unless an incident was named."""
