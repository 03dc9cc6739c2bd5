"""The `forensics` command: finds the subcommand, and turns errors into sentences."""

import gc
import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from forensics.cli import options
from forensics.errors import ForensicsError, UsageError, debugging

# Each is a module in `commands` with a function `command`, whose docstring is its help.
GROUPS = {
    "What happened, and who did it?": ("why", "explain", "log"),
    "Will my change hold, and how do I make it?": ("predict", "fix", "freeze", "pauses"),
    "Who owns what?": ("blame", "graph"),
    "Is green really green, and what would a sync do?": ("status", "verify", "review"),
    "How do I keep the evidence?": ("record", "import", "export", "info", "manifests"),
    "How do I show it to others?": ("report", "replay"),
    "What does this tool know?": ("demo", "catalog", "schema"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)

_NO_CATALOG = ("demo", "schema")

_HELP = """Find out which reconciler reverted a change, and how to make the change hold.

It only reads: fixes are printed, never run.

\b
Examples:
  forensics why app/shop-prod       # what just happened; needs no recorder
  forensics fix app/shop-prod spec.syncPolicy.automated.enabled --to false
  forensics record incident.rec     # watch, and explain each revert
  forensics demo                    # recorded incidents; needs no cluster
"""


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for question, names in GROUPS.items():
            rows = [
                (name.ljust(width), command.get_short_help_str(limit=200))
                for name in names
                if (command := self.commands.get(name))
            ]
            if rows:
                formatter.write_paragraph()
                formatter.write_text(question)
                with formatter.indentation():
                    formatter.write_dl(rows)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """For a `--from` that is not taken, the parser would suggest `--repo`."""
        takes_it_first = any(param.opts == ["recording"] for param in self.params)
        if takes_it_first and any(word.partition("=")[0] == "--from" for word in args):
            raise UsageError(
                f"{self.name} takes its recording first, without --from: {ctx.command_path} REC."
            )
        return super().parse_args(ctx, args)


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


def _with_catalog(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--catalog`."""

    @wraps(command)
    def run(catalog: list[Path] | None, **arguments: object) -> None:
        from forensics.api.own_entries import using_catalog

        with using_catalog(*catalog or ()):
            command(**arguments)

    own = signature(command)
    flag = Parameter("catalog", Parameter.KEYWORD_ONLY, default=None, annotation=options.Catalog)
    vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), flag])
    run.__annotations__ = command.__annotations__ | {flag.name: flag.annotation}
    return run


def build(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_Grouped,
        help=_HELP,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        module = f"forensics.cli.commands.{'import_' if name == 'import' else name}"
        command = import_module(module).command
        app.command(name, cls=_Command)(
            _quiet_on_closed_pipe(command if name in _NO_CATALOG else _with_catalog(command))
        )
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal is sent what it can show. A file or a pipe gets UTF-8, as from kubectl.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    # Commands build millions of short-lived containers, and hardly any cycles. Only `record` runs
    # long enough for those to add up, and it sets its own.
    gc.set_threshold(500_000, 20, 20)
    as_plugin = os.path.basename(sys.argv[0]).startswith("kubectl-")
    # A completion script for `kubectl forensics` would take over kubectl's own.
    as_plugin &= not any(word.endswith("-completion") for word in sys.argv[1:2])
    try:
        build(asked or COMMANDS)(prog_name="kubectl forensics" if as_plugin else "forensics")
    except ForensicsError as error:
        _fail(str(error))
    except Exception as error:
        if debugging():
            raise
        _fail(
            f"forensics failed unexpectedly ({type(error).__name__}). This is a bug: run it again "
            "with FORENSICS_DEBUG=1, and report what that prints."
        )


def _fail(message: str) -> None:
    from forensics.evidence.secrets import masked
    from forensics.render.terminal import printable

    print(f"error: {printable(masked(message))}", file=sys.stderr)
    sys.exit(2)
