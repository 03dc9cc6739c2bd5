from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forensics.cli import options


def command(
    recording: Annotated[Path, Argument(metavar="REC", help="The recording to make or add to.")],
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Files, folders, or - for standard input.")
    ],
    cluster: options.Cluster = None,
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Leave out files that cannot be read, and name them.")
    ] = False,
    output: options.Output = options.TextOrJson.TEXT,
) -> None:
    """Add dumps, watch streams and audit logs to a recording.

    The form is told from the content: kubectl's JSON or YAML, audit logs from any cloud or log
    store, an export or another recording; plain, gzip or zstd. Files may come in any order and
    twice. If one cannot be read, nothing is added.

    \b
    Examples:
      forensics import incident.rec audit.log
      forensics import incident.rec before.yaml response.json after.yaml
      forensics import fleet.rec logs/ --cluster prod
      forensics import incident.rec support-bundle/ --skip-damaged
    """
    from forensics.api.import_ import import_files
    from forensics.cli.output import emit
    from forensics.render.transfer import reading_progress, write_imported

    with reading_progress() as progress:
        result = import_files(
            recording, files, cluster=cluster, skip_damaged=skip_damaged, progress=progress
        )
    emit(result, output, None, write_imported)
