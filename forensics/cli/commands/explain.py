from typing import Annotated

import typer

from forensics.cli import formats, options
from forensics.cli.output import conditions, emit

#: The words of `--fail-on`, and the findings that each stands for.
_GATES = {
    "revert": "reverts",
    "overwrite": "overwrites",
    "fight": "fights",
    "sync-loop": "sync_loops",
    "changed-back": "changed_back",
    "deletion": "deletions",
}


def command(
    recording: options.Recording,
    target: options.OptionalTarget = None,
    field: options.OptionalField = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    since: options.Since = None,
    until: options.Until = None,
    with_files: options.With = None,
    repos: options.Repos = None,
    redact: options.Redact = False,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help=f"Exit 1 on any of: {', '.join(_GATES)}. Takes commas."),
    ] = None,
    verbose: options.Verbose = False,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Explain the reverts, fights, sync loops and deletions in a recording.

    \b
    Examples:
      forensics explain incident.rec
      forensics explain incident.rec deploy/web spec.replicas -n shop
      forensics explain incident.rec --with audit.log --fail-on revert,fight
    """
    from forensics.api.explain import explain
    from forensics.cli.asking import asked
    from forensics.render.explanation import write_explanation

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    gates = conditions(fail_on, list(_GATES))
    found = explain(
        recording,
        target,
        field,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        repos=repos or (),
        redact=redact,
        since=since,
        until=until,
        with_files=with_files or (),
    )
    span = [word for pair in (("--since", since), ("--until", until)) if pair[1] for word in pair]
    where = options.where(recording, None, with_files, None, None)
    question = asked("explain", where, target, field, repos=repos, own=span, redacted=redact)
    emit(found, output, out, write_explanation, verbose=verbose, asked=question)
    matches = [finding for gate in gates for finding in getattr(found, _GATES[gate])]
    if not all(map(found.is_earlier, matches)):
        raise typer.Exit(1)
    if matches:
        typer.echo("--fail-on does not count findings from before the recorder started.", err=True)
