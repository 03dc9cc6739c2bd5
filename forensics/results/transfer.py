"""What `import` read, and what `export` wrote."""

from forensics.results.document import Document


class Skipped(Document):
    reason: str
    count: int
    first_line: int | None = None


class ImportedFile(Document):
    name: str
    forms: list[str] = []
    """What it held: `dump`, `watch stream`, `audit log`, a provider's log, `export` or
    `recording`. Empty if it was passed over."""
    clusters: list[str] = []
    observations: int = 0
    audit_writes: int = 0
    already_stored: int = 0
    """How many of those observations and audit writes were repeats, and so not stored again."""
    skipped: list[Skipped] = []
    warnings: list[str] = []
    notes: list[str] = []


class Imported(Document):
    recording: str
    files: list[ImportedFile]


class Exported(Document):
    format: str
    observations: int = 0
    audit_writes: int = 0
    rows: int = 0
    """For a table, how many rows it has."""
    redacted: bool = False
