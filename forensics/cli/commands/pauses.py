"""`forensics pauses`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from forensics.cli import formats, options


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SH = "sh"


_OLDER = "Only pauses known to be at least this old, such as 12h or 7d."
_REASON = "Only marked pauses whose reason has these words."
_FAIL_ON = "Exit 1 on any, expired, unmarked, lapsed or incomplete. Takes commas."


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND/NAME]...", help="Only the pauses that bear on these."),
    ] = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    selector: options.Selector = None,
    older_than: Annotated[str | None, typer.Option(metavar="AGE", help=_OLDER)] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help=_REASON)] = None,
    fail_on: Annotated[
        list[str] | None, typer.Option("--fail-on", metavar="WHAT", help=_FAIL_ON)
    ] = None,
    verbose: options.Verbose = False,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    no_look_back: options.NoLookBack = False,
    cluster: options.Cluster = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """List what is paused, since when, by whom and why.

    It finds the pauses that `freeze` and `fix` marked, and those made by hand, and says which
    hotfixes lifting each would wipe. Without -n it looks in every namespace. -o sh prints a script
    that lifts the marked ones, and others only when they are named.

    \b
    Examples:
      forensics pauses
      forensics pauses --older-than 7d --fail-on any
      forensics pauses --reason INC-42 -o sh --out lift.sh
      forensics pauses app/shop-prod -o sh
    """
    from forensics.api.pauses import pauses
    from forensics.checks.pauses.entries import CONDITIONS, conditions_met
    from forensics.cli.output import conditions, emit, emit_script
    from forensics.render.pauses import write_listing

    output, failing = formats.chosen(output, out, Format.TEXT), conditions(fail_on, CONDITIONS)
    report = pauses(
        *targets or (),
        namespace=None if all_namespaces else namespace,
        selector=selector,
        cluster=cluster,
        older_than=older_than,
        reason=reason,
        lift=output is Format.SH,
        where=options.where(recording, at, with_files, contexts, kubeconfig),
        look_back=not no_look_back,
    )
    if report.runbook:
        emit_script(report.runbook, out)
    else:
        emit(report, output, out, partial(write_listing, verbose=verbose))
    if failing & conditions_met(report):
        raise typer.Exit(1)
