from typing import Annotated

from typer import Option

from forensics.cli import formats, options
from forensics.errors import RecordingError


def command(
    recording: options.Recording,
    integrity: Annotated[
        bool, Option("--integrity", help="Check every row, and exit 2 if any is damaged.")
    ] = False,
    with_files: options.With = None,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Show a recording's span, clusters, kinds, counts and gaps.

    \b
    Examples:
      forensics info incident.rec
      forensics info incident.rec --integrity
      forensics info audit.log -o json
    """
    from forensics.api.info import info
    from forensics.cli.output import emit
    from forensics.render.info import write_info

    format = formats.chosen(output, out, options.TextOrJson.TEXT)
    result = info(recording, integrity=integrity, with_files=with_files or ())
    emit(result, format, out, write_info)
    if result.integrity and not result.integrity.intact:
        raise RecordingError(
            f"{recording} is damaged. Restore it from a copy; until then, a command that needs a "
            "damaged body stops rather than guess."
        )
