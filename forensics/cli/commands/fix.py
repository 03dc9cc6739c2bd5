import sys
from enum import StrEnum
from typing import Annotated

import typer

from forensics.cli import formats, options
from forensics.cli.output import destination, emit, emit_script
from forensics.errors import ForensicsError


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    PATCH = "patch"
    SH = "sh"


def command(
    target: options.Target,
    field: Annotated[
        str, typer.Argument(metavar="FIELD", help="The field, such as spec.replicas.")
    ],
    to: options.To = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the field.")] = False,
    alone: Annotated[
        bool, typer.Option("--alone", help="Where the line is shared, override it for this one.")
    ] = False,
    reason: Annotated[str | None, options.REASON] = None,
    until: options.PausedUntil = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    repos: options.Repos = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[
        Format | None, typer.Option("--output", "-o", help="By default text, or as --out ends.")
    ] = None,
    out: options.Out = None,
) -> None:
    """Print the steps that make an edit hold now, and the change that makes it last.

    -o sh prints the first as a script. With a clone, -o patch prints the second as a patch for
    Git, checked by rendering again.

    \b
    Examples:
      forensics fix deploy/web spec.replicas --to 5 --reason INC-42 -o sh
      forensics fix deploy/web spec.replicas --to 5 -n shop --repo ~/src/fleet
      forensics fix deploy/web spec.replicas --to 5 --alone -o patch | git apply
    """
    from forensics.api.fix import fix
    from forensics.render.patches import write_cautions, write_patch, write_plan
    from forensics.render.terminal import Page

    output = formats.chosen(output, out, Format.TEXT)
    found = fix(
        target,
        field,
        to=options.value(to),
        remove=remove,
        alone=alone,
        reason=reason,
        until=until,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        repos=repos or (),
        where=options.where(recording, at, with_files, contexts, kubeconfig),
    )
    if output is Format.SH:
        emit_script(found.now, out)
        return
    if found.patch and output is Format.PATCH:
        with destination(out) as stream:
            write_patch(stream, found, found.patch)
            unread = not stream.isatty()
        if unread:
            write_cautions(Page(sys.stderr), found, found.patch)
    elif output is not Format.PATCH:
        emit(found, output, out, write_plan)
    wants_a_patch = output is Format.PATCH or repos or alone
    if found.patch is None and (wants_a_patch or not (found.now.steps or found.for_good)):
        raise ForensicsError(f"There is no checked patch. {found.reason}")
