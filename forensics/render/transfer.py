"""What `import` read and `export` wrote, as text."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from shlex import quote

from forensics.render.terminal import Page, count, printable
from forensics.results.transfer import Exported, Imported, ImportedFile, Skipped

_FILES_SHOWN = 12
_QUIET_SECONDS, _LOG_SECONDS = 0.5, 10.0


def write_imported(page: Page, result: Imported) -> None:
    files = result.files
    named = bool({cluster for file in files for cluster in file.clusters} - {"default"})
    for file in files:
        if len(files) <= _FILES_SHOWN or file.warnings:
            _write_file(page, file, with_clusters=named)
    if len(files) > _FILES_SHOWN:
        _write_file(page, _combined(files), with_clusters=named)
    new = sum(file.observations + file.audit_writes - file.already_stored for file in files)
    page.blank()
    if damaged := sum(file.damaged for file in files):
        page.text(
            f"Skipped {count(damaged, 'damaged file')}, named above. Answers may lack writes."
        )
    if new:
        page.text(f"Added to {result.recording}. Next:", style="bold")
        page.verbatim(f"  forensics explain {quote(result.recording)}")
    else:
        page.text(f"Nothing new for {result.recording}.", style="bold")


def write_exported(page: Page, result: Exported, name: str) -> None:
    amounts = _amounts(result.observations, result.audit_writes)
    if result.format in ("csv", "parquet"):
        amounts = count(result.rows, "row")
    page.text(f"Wrote {amounts} to {name}.")


def write_kept(page: Page, result: Exported) -> None:
    page.text("Not redacted, so look these over before you share it:", style="bold")
    for kept in result.kept:
        more = kept.objects - len(kept.examples)
        places = ", ".join(kept.examples) + f" and {more:,} more" * bool(more)
        page.labelled("kept", f"{kept.what}, in {places}")
    page.labelled("kept", "names, labels, paths of repositories and images, and all other fields")


def _write_file(page: Page, file: ImportedFile, *, with_clusters: bool) -> None:
    page.text(file.name, style="bold")
    if file.forms:
        read = f"{', '.join(file.forms)}: {_amounts(file.observations, file.audit_writes)}"
        if file.already_stored:
            read += f" ({file.already_stored:,} not new)"
        page.labelled("read", read)
    if with_clusters and file.clusters:
        page.labelled("cluster", ", ".join(file.clusters))
    page.labelled(
        "skipped",
        *(
            f"{s.reason}: {s.count:,}" + (f", from line {s.first_line:,}" if s.first_line else "")
            for s in file.skipped
        ),
    )
    page.labelled("warning", *file.warnings)
    page.labelled("note", *file.notes)


def _combined(files: list[ImportedFile]) -> ImportedFile:
    skipped: Counter[str] = Counter()
    for file in files:
        skipped.update({entry.reason: entry.count for entry in file.skipped})
    notes = [f"{file.name}: {note}" for file in files for note in file.notes]
    if len(notes) > 3:
        notes[2:] = [f"{len(notes) - 2:,} more notes; -o json lists them."]
    return ImportedFile(
        name=f"All {len(files):,} files",
        forms=sorted({form for file in files for form in file.forms}),
        clusters=sorted({cluster for file in files for cluster in file.clusters}),
        observations=sum(file.observations for file in files),
        audit_writes=sum(file.audit_writes for file in files),
        already_stored=sum(file.already_stored for file in files),
        skipped=[Skipped(reason=reason, count=n) for reason, n in skipped.most_common()],
        notes=notes,
    )


def _amounts(observations: int, writes: int) -> str:
    parts = [count(observations, "observation")] if observations else []
    parts += [count(writes, "audit write")] if writes else []
    return " and ".join(parts) or "nothing"


@contextmanager
def reading_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """On standard error: one changing line on a terminal, and an occasional line in a log."""
    page = Page(sys.stderr)
    live = sys.stderr.isatty()
    due, shown = time.monotonic() + (_QUIET_SECONDS if live else _LOG_SECONDS), 0

    def show(name: str, done: int, total: int | None) -> None:
        nonlocal due, shown
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.2 if live else _LOG_SECONDS)
        amount = f"{done / total:.0%} of {total / 1e6:,.1f}" if total else f"{done / 1e6:,.1f}"
        line = f"Read {amount} MB, now {printable(PurePath(name).name)}"[: page.width - 1]
        sys.stderr.write(f"\r{line:<{shown}}" if live else f"{line}\n")
        sys.stderr.flush()
        shown = len(line)

    try:
        yield show
    finally:
        if live and shown:
            sys.stderr.write(f"\r{' ' * shown}\r")
