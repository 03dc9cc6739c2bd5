"""`catalog`: the programs that are known, and how well."""

from forensics.api import own_entries
from forensics.api.plugins import installed
from forensics.results.catalog import Catalog, CatalogEntry


def catalog() -> Catalog:
    """Every entry in use, the user's own first. A bad one raises `InputError`."""
    files = {entry.name: str(path) for path, entry in own_entries.read(own_entries.files())}
    listed = [
        CatalogEntry(
            **entry.model_dump(include={"name", "title", "basis", "version", "nature", "managers"}),
            kinds=[kind.kind for kind in entry.kinds],
            file=files.get(entry.name),
        )
        for entry in installed().programs.entries
    ]
    listed.sort(key=lambda entry: (entry.file is None, entry.nature, entry.name))
    return Catalog(entries=listed, folder=str(own_entries.folder()))
