"""The `forensics` command: finds the subcommand, and turns errors into sentences."""

import gc
import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated

import typer

from forensics.errors import ForensicsError

# Each is a module in `commands` with a function `command`, whose docstring is its help.
COMMANDS = (
    *("record", "import", "explain", "replay", "report", "info", "export"),
    *("why", "predict", "blame", "graph", "status", "verify", "review"),
    *("demo", "manifests", "schema"),
)

_HELP = """Find out which reconciler reverted a change, and how to make the change hold.

It only reads: fixes are printed, never run.

\b
Examples:
  forensics demo                    # recorded incidents; needs no cluster
  forensics record incident.rec     # watch, and explain each revert
  forensics why app/shop-prod spec.syncPolicy.automated.enabled
"""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"forensics {version('gitops-forensics')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def _quiet_on_closed_pipe(command: Callable[..., None]) -> Callable[..., None]:
    """typer would exit 1, which a script reads as `--fail-on` having matched."""

    @wraps(command)
    def run(**arguments: object) -> None:
        try:
            command(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None

    return run


def build(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        module = f"forensics.cli.commands.{'import_' if name == 'import' else name}"
        app.command(name)(_quiet_on_closed_pipe(import_module(module).command))
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    # Commands build millions of short-lived containers, and hardly any cycles. Only `record` runs
    # long enough for those to add up.
    gc.set_threshold(50_000 if "record" in asked else 500_000, 20, 20)
    as_plugin = os.path.basename(sys.argv[0]).startswith("kubectl-")
    # A completion script for `kubectl forensics` would take over kubectl's own.
    as_plugin &= not any(word.endswith("-completion") for word in sys.argv[1:2])
    try:
        build(asked or COMMANDS)(prog_name="kubectl forensics" if as_plugin else "forensics")
    except ForensicsError as error:
        _fail(str(error))
    except Exception as error:
        if os.environ.get("FORENSICS_DEBUG"):
            raise
        _fail(
            f"forensics failed unexpectedly ({type(error).__name__}). This is a bug: run it again "
            "with FORENSICS_DEBUG=1, and report what that prints."
        )


def _fail(message: str) -> None:
    from forensics.evidence.secrets import mask_credentials
    from forensics.render.terminal import printable

    masked = mask_credentials(message.encode(errors="backslashreplace")).decode()
    print(f"error: {printable(masked)}", file=sys.stderr)
    sys.exit(2)
