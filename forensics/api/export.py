"""Writes a recording's evidence out: whole or in part, as it is or redacted."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Literal, TypeAlias, cast, get_args

import orjson

from forensics.api.evidence import open_recording
from forensics.api.plugins import installed
from forensics.api.query import Moment, window_of
from forensics.api.targets import require_namespace, resolve_apps
from forensics.errors import UsageError
from forensics.evidence.observations import AuditWrite, Evidence, Observation
from forensics.evidence.query import Query
from forensics.reconcilers.estate import Estate
from forensics.recording import copying, file
from forensics.recording.file import File
from forensics.recording.tables import IS_OBJECT
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from forensics.render.json import inert
from forensics.results.transfer import Exported
from forensics.sources.files import portable
from forensics.sources.files.inputs import Input
from forensics.transfer.cut import cut_out
from forensics.transfer.kept import KeptTally
from forensics.transfer.outfile import binary, replacing, spare_recording, writing_to
from forensics.transfer.redaction import redacted

Format: TypeAlias = Literal["jsonl", "rec", "csv", "parquet"]
Table: TypeAlias = Literal["changes", "findings"]


def export(
    recording: File,
    out: File | IO[bytes],
    *,
    format: Format | None = None,
    table: Table | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    apps: Sequence[str] = (),
    namespace: str | None = None,
    redact: bool = False,
    with_files: Sequence[File] = (),
) -> Exported:
    """Writes the evidence, or a table made from it, to a file or a binary stream.

    Without `format`, the file's name decides, and anything else is JSON Lines. A table goes to a
    file (`table` says which; changes by default) or, with both tables, into a folder.
    """
    target = Path(out) if isinstance(out, str | os.PathLike) else out
    chosen = _format(format, target, table)
    if isinstance(target, Path):
        _check_target(target, chosen, [recording, *with_files])
    result, source = Exported(format=chosen, redacted=redact), Path(recording)
    with open_recording(recording, with_files) as view:
        query = _query(view, since, until, apps, namespace)
        cut = bool(query.window or query.narrows_objects)
        whole = not (cut or redact)
        evidence = _part(view, query) if cut else view.tables.everything
        pieces = _counted(_redacted(evidence, result) if redact else evidence(), result)
        if chosen in ("csv", "parquet"):
            with nullcontext(view) if whole else _gathered(pieces) as part:
                _count(part, result)
                result.rows = _write_tables(part, Input(source).base_name, target, chosen, table)
        elif chosen == "jsonl" or not isinstance(target, Path):
            _write_lines(pieces, target, looks_back=bool(view.horizons() or view.census().recalled))
        elif (
            whole
            and not with_files
            and file.is_database(source)
            and not view.tables.holds_a_secret()
        ):
            with replacing(target) as copy, file.reading(source) as db:
                _count(RecordingView(db), result)
                copying.copy(db, copy)
        else:
            with replacing(target) as copy, file.writing(copy) as db:
                _store(RecordingWriter(db), pieces)
    return result


def _format(given: Format | None, target: Path | IO[bytes], table: Table | None) -> Format:
    suffixes = [s[1:].lower() for s in target.suffixes[-2:]] if isinstance(target, Path) else []
    named = next((s for s in reversed(suffixes) if s not in ("gz", "zst")), None)
    chosen = given or cast(Format, named if named in get_args(Format) else "jsonl")
    if chosen not in get_args(Format) or table not in (None, *get_args(Table)):
        raise UsageError("Export jsonl, rec, csv or parquet; the tables are changes and findings.")
    if table and chosen not in ("csv", "parquet"):
        raise UsageError("--table applies to a table. Add -o csv or -o parquet.")
    if chosen == "rec" and not isinstance(target, Path):
        raise UsageError("A recording cannot be written to a stream. Name a file with --out.")
    return chosen


def _check_target(target: Path, format: Format, sources: list[File]) -> None:
    spare_recording(target)
    if target.is_file() and any(Path(s).exists() and target.samefile(s) for s in sources):
        raise UsageError(f"--out would overwrite {target}, which is being read. Choose another.")
    if target.is_dir() and format in ("jsonl", "rec"):
        raise UsageError(f"{target} is a folder. Name a file, or add -o csv or -o parquet.")
    if format == "rec" and target.suffix in (".gz", ".zst"):
        raise UsageError(f"A recording is compressed already. Leave {target.suffix} off its name.")
    if not target.parent.is_dir():
        raise UsageError(f"The folder {target.parent} does not exist. Create it first.")


def _query(
    view: RecordingView,
    since: Moment | None,
    until: Moment | None,
    apps: Sequence[str],
    namespace: str | None,
) -> Query:
    window = window_of(view, since, until)
    roots = resolve_apps(view, apps, installed().app_kind)
    if namespace:
        require_namespace(view, namespace)
    return Query(objects=tuple(roots) or None, namespace=namespace, window=window)


def _part(view: RecordingView, query: Query) -> Callable[[], Iterator[Evidence]]:
    def evidence() -> Iterator[Evidence]:
        yield from view.clusters()
        yield from view.tables.kinds()
        yield from cut_out(
            Estate(view, installed()), query, lambda i: view.tables.observations(IS_OBJECT, *i)
        )

    return evidence


def _redacted(evidence: Callable[[], Iterator[Evidence]], result: Exported) -> Iterator[Evidence]:
    tally = KeptTally(tuple(installed().domains()))
    for piece in redacted(evidence, installed()):
        tally.note(piece)
        yield piece
    result.kept = tally.result()


def _counted(evidence: Iterator[Evidence], result: Exported) -> Iterator[Evidence]:
    for piece in evidence:
        result.observations += isinstance(piece, Observation)
        result.audit_writes += isinstance(piece, AuditWrite)
        yield piece


def _count(view: RecordingView, result: Exported) -> None:
    census = view.census()
    result.observations, result.audit_writes = census.observations, census.audit_writes


def _store(writer: RecordingWriter, evidence: Iterator[Evidence]) -> None:
    for piece in evidence:
        writer.add(piece)


@contextmanager
def _gathered(evidence: Iterator[Evidence]) -> Iterator[RecordingView]:
    with file.scratch() as db:
        _store(RecordingWriter(db), evidence)
        yield RecordingView(db, installed().known_kinds())


def _write_lines(
    evidence: Iterator[Evidence], target: Path | IO[bytes], *, looks_back: bool
) -> None:
    with binary(target) as stream:
        for line in portable.to_lines(evidence, looks_back=looks_back):
            raw = orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
            stream.write(raw if raw.isascii() else inert(raw.decode()).encode())


def _write_tables(
    view: RecordingView, name: str, target: Path | IO[bytes], format: Format, table: Table | None
) -> int:
    from forensics.render.tables import write_csv, write_parquet
    from forensics.transfer.rows import TABLES

    write = write_csv if format == "csv" else write_parquet
    targets: dict[str, Path | IO[bytes]] = {table or "changes": target}
    if isinstance(target, Path) and (
        target.is_dir() or not (table or target.suffix or target.exists())
    ):
        with writing_to(target):
            target.mkdir(exist_ok=True)
        targets = {each: target / f"{each}.{format}" for each in ([table] if table else TABLES)}
    rows = 0
    for each, place in targets.items():
        columns, make_rows = TABLES[each]
        labelled = ({"recording": name, **row} for row in make_rows(Estate(view, installed())))
        with binary(place) as stream:
            rows += write(stream, {"recording": str, **columns}, labelled)
    return rows
