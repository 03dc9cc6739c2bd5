"""`forensics status`."""

from enum import StrEnum
from typing import Annotated

import typer

from forensics.cli import formats, options


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    PROMETHEUS = "prometheus"


_FAIL_ON = (
    "Exit 1 on a cell such as synced-degraded, a state such as outofsync or degraded, "
    "false-green, incomplete or any-non-green. Takes commas."
)


def command(
    target: Annotated[
        str | None,
        typer.Argument(metavar="KIND/NAME", help="Only this entry, such as app/shop-prod."),
    ] = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    selector: options.Selector = None,
    fail_on: Annotated[
        list[str] | None, typer.Option("--fail-on", metavar="CELLS", help=_FAIL_ON)
    ] = None,
    recording: options.From = None,
    at: options.At = None,
    since: options.Since = None,
    with_files: options.With = None,
    cluster: options.Cluster = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    verbose: options.Verbose = False,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Show every Application, Kustomization and HelmRelease by sync and health.

    It reads the objects behind each green and calls out the false ones. From a recording it
    also shows each transition, beside the edits and reverts that came before it. Without -n it
    looks in every namespace.

    \b
    Examples:
      forensics status
      forensics status --fail-on synced-degraded,false-green
      forensics status app/shop-prod --from incident.rec --since 30m
      forensics status -o prometheus --out gitops.prom
    """
    from forensics.api.status import status
    from forensics.checks.status.entries import CONDITIONS, conditions_met
    from forensics.cli.asking import asked
    from forensics.cli.output import conditions, destination, emit
    from forensics.render.status import write_metrics, write_status

    output = formats.chosen(output, out, Format.TEXT)
    spelt = [word.lower().replace("out-of-sync", "outofsync") for word in fail_on or ()]
    failing = conditions(spelt, CONDITIONS)
    where = options.where(recording, at, with_files, contexts, kubeconfig)
    report = status(
        target,
        namespace=None if all_namespaces else namespace,
        selector=selector,
        cluster=cluster,
        since=since,
        where=where,
    )
    if output is Format.PROMETHEUS:
        with destination(out) as stream:
            write_metrics(stream, report)
    else:
        question = asked("status", where, target, own=["--since", since] if since else [])
        emit(report, output, out, write_status, verbose=verbose, asked=question)
    if failing & conditions_met(report):
        raise typer.Exit(1)
