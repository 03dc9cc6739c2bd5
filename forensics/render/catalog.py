"""The catalog as text."""

from forensics.render.terminal import Page
from forensics.results.catalog import Catalog


def write_catalog(page: Page, catalog: Catalog) -> None:
    rows = [["NAME", "CHECKED", "FIELD MANAGERS"]]
    for entry in catalog.entries:
        name = f"{entry.name} (client)" if entry.nature == "client" else entry.name
        checked = " ".join(filter(None, (entry.basis.value, entry.version)))
        rows.append([name, checked, ", ".join(entry.managers) or "-"])
    page.table(rows)
    page.blank()
    own = [f"{entry.name}, from {entry.file}" for entry in catalog.entries if entry.file]
    page.labelled("yours", *own or [f"none in {catalog.folder}"], indent=0)
