"""What `catalog` answers."""

from enum import StrEnum

from forensics.results.document import Document


class Basis(StrEnum):
    """How an entry was checked."""

    #: Against the running program.
    RUN = "run"
    #: Against recordings of it.
    RECORDED = "recorded"
    #: Only by reading its source, its documentation or objects that it left.
    READ = "read"


class CatalogEntry(Document):
    name: str
    title: str
    basis: Basis
    version: str | None
    nature: str
    managers: list[str]
    kinds: list[str]
    file: str | None
    """Null for one that is shipped."""


class Catalog(Document):
    entries: list[CatalogEntry]
    folder: str
    """Where a user's own entries are read from."""
