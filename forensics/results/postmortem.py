"""The facts of a postmortem draft."""

from datetime import datetime

from forensics.results.document import Document, ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.fixes import Pause
from forensics.results.graph import Graph
from forensics.results.timeline import Step


class Revision(Document):
    """What a reconciler in a chain was reading, from the first version that showed it."""

    reader: ObjectRef
    repository: str
    path: str | None
    target: str | None
    revision: str | None
    first_seen: datetime | None


class Reach(Document):
    """What stands below the top of a chain, and so would meet the same loop."""

    root: ObjectRef
    governs: dict[str, int]
    """Objects by kind."""


class Digest(Document):
    sha256: str
    """Of every version and audit write, without Secret values, however they are stored."""
    sources: dict[str, int]
    """Observations by source."""
    kinds: dict[str, int]
    """Objects by kind."""


class Postmortem(Document):
    findings: Explanation
    timeline: list[Step]
    """Changes to the objects in the findings and their chains."""
    graph: Graph
    reach: list[Reach]
    revisions: list[Revision]
    pauses: list[Pause]
    digest: Digest
    narrowed: bool = False
    """It is about a part of the evidence, which `findings.searched` names."""
