from enum import StrEnum
from typing import Annotated

import typer

from forensics.cli import formats, options
from forensics.cli.output import emit, emit_script


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SH = "sh"


def command(
    reason: Annotated[str, options.REASON],
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND/NAME]...", help="What to freeze, such as app/shop-prod."),
    ] = None,
    namespace: options.Namespace = None,
    selector: options.Selector = None,
    until: options.PausedUntil = None,
    cluster: options.Cluster = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Print the steps that stop whole Applications, Kustomizations or HelmReleases.

    They keep the loops above from undoing that, and spare the siblings. With no name, it takes
    all that -l and -n select. -o sh prints a script, which may be prepared ahead.

    \b
    Examples:
      forensics freeze app/shop-prod --reason 'INC-42: database failover'
      forensics freeze -l team=shop --reason CHG-7 --until 4h --out freeze.sh
      forensics pauses --reason CHG-7 --out lift.sh
    """
    from forensics.api.freeze import freeze
    from forensics.render.runbooks import write_freeze

    output = formats.chosen(output, out, Format.TEXT)
    found = freeze(
        *targets or (),
        reason=reason,
        until=until,
        namespace=namespace,
        selector=selector,
        cluster=cluster,
        where=options.where(recording, at, with_files, contexts, kubeconfig),
    )
    if output is Format.SH:
        emit_script(found.runbook, out)
    else:
        emit(found, output, out, write_freeze)
