"""What `import` read, and what `export` wrote."""

from forensics.results.document import Document


class Skipped(Document):
    reason: str
    count: int
    first_line: int | None = None


class ImportedFile(Document):
    name: str
    forms: list[str] = []
    """What it held: `dump`, `watch stream`, `audit log`, a provider's log, `Argo CD export`,
    `export` or `recording`. Empty if it was passed over."""
    damaged: bool = False
    """It could not be read whole, so nothing of it was stored. Its warning says why."""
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


class Kept(Document):
    """One sort of field that redaction leaves, and that may be private."""

    what: str
    objects: int
    examples: list[str]


class Exported(Document):
    format: str
    observations: int = 0
    audit_writes: int = 0
    rows: int = 0
    """For a table, how many rows it has."""
    redacted: bool = False
    kept: list[Kept] = []
    """After redaction, what a person should look over."""
