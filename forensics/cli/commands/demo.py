from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forensics.cli import options


def command(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="The incident to explain. Without it, a list.")
    ] = None,
    save: Annotated[
        Path | None,
        Option("--save", metavar="DIR", help="Copy the recording, or all, with any clone, to DIR."),
    ] = None,
    verbose: options.Verbose = False,
    output: options.Output = options.TextOrJson.TEXT,
) -> None:
    """List or explain incidents recorded from real Argo CD and Flux.

    They need no cluster. A saved copy works with every command that reads a recording.

    \b
    Examples:
      forensics demo
      forensics demo turned-back-on
      forensics demo three-loops --save . && forensics replay three-loops.rec
    """
    from forensics.api.demo import demo
    from forensics.api.evidence import Where
    from forensics.cli.asking import asked
    from forensics.cli.output import emit
    from forensics.render.demo import write_demo

    question = asked("explain", Where())
    emit(demo(name, save=save), output, None, write_demo, verbose=verbose, asked=question)
