"""The incidents that ship with the package."""

from forensics.results.document import Document
from forensics.results.explanation import Explanation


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
    """The recordings that `--save` copied. A clone lies beside its own, under the same name."""
    explanation: Explanation | None
    """Null unless an incident was named."""
