import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from forensics.cli import options
from forensics.errors import UsageError


class Format(StrEnum):
    JSONL = "jsonl"
    REC = "rec"
    CSV = "csv"
    PARQUET = "parquet"


class TableName(StrEnum):
    CHANGES = "changes"
    FINDINGS = "findings"


def command(
    recording: options.Recording,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
    table: Annotated[
        TableName | None, Option("--table", help="For csv and parquet; changes by default.")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    apps: options.Apps = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    redact: Annotated[
        bool,
        Option("--redact", help="Replace users, addresses, hosts, and env and ConfigMap values."),
    ] = False,
    with_files: options.With = None,
) -> None:
    """Write the evidence out, whole or in part, or as tables.

    JSON Lines by default, which `import` reads back whole; without -o, the name given to --out
    chooses the format. A part keeps each object's state at the cut, the owners above, and their
    Events. A copy is consistent even while `record` runs.

    \b
    Examples:
      forensics export running.rec --out copy.rec
      forensics export fleet.rec --app shop --since 1h --redact --out part.rec
      forensics export incident.rec -o csv --table findings
    """
    from forensics.api.export import export
    from forensics.render.terminal import Page
    from forensics.render.transfer import write_exported, write_kept

    target = None if str(out) == "-" else out
    if output is Format.PARQUET and not target and sys.stdout.isatty():
        raise UsageError("Parquet is binary. Name a file or a folder with --out.")
    result = export(
        recording,
        target or sys.stdout.buffer,
        format=output.value if output else None,
        table=table.value if table else None,
        since=since,
        until=until,
        apps=apps or (),
        namespace=None if all_namespaces else namespace,
        redact=redact,
        with_files=with_files or (),
    )
    if target:
        write_exported(Page(sys.stderr), result, str(target))
    if redact:
        write_kept(Page(sys.stderr), result)
