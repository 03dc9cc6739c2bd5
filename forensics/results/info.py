"""What `info` says about a recording."""

from forensics.results.document import Document, ObjectRef, Scope


class ClusterSummary(Document):
    name: str
    uid: str | None
    contexts: list[str]
    server: str | None


class KindCount(Document):
    group: str
    kind: str
    objects: int
    """Incarnations: an object that was made again counts twice."""
    observations: int


class Damage(Document):
    table: str
    row: int | None = None
    object: ObjectRef | None = None
    resource_version: str | None = None
    problem: str


class Integrity(Document):
    intact: bool
    checked_rows: int
    damaged_rows: int
    damage: list[Damage]
    """The first thousand faults."""
    sealed: bool = False
    """Times, gaps and coverage have checksums. Without them, only impossible ones are found."""


class Info(Scope):
    recording: str
    format_version: int | None = None
    """Null for a file that is no recording, but was read as `import` would read it."""
    size_bytes: int | None = None
    cluster_details: list[ClusterSummary] = []
    kinds: list[KindCount] = []
    watched_kinds: list[str] = []
    """The kinds that a recorder followed, whether or not it saw any such object."""
    sources: dict[str, int] = {}
    """Observations by how they were got: `list`, `watch`, `dump` or `audit`."""
    origins: list[str] = []
    """The files and recorder runs that observations came from."""
    integrity: Integrity | None = None
    """Null unless it was checked."""
