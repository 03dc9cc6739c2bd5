from functools import partial
from typing import Annotated

import typer

from forensics.cli import formats, options
from forensics.cli.output import conditions, emit


def command(
    target: options.Target,
    field: Annotated[
        str | None, typer.Argument(metavar="[FIELD]", help="The field, such as spec.replicas.")
    ] = None,
    to: options.To = None,
    remove: Annotated[
        bool,
        typer.Option(
            "--remove", "--delete", help="Remove the field or, with none, the whole object."
        ),
    ] = False,
    field_manager: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The edit's field manager, where a rule depends on it."),
    ] = None,
    server_side: Annotated[
        bool,
        typer.Option("--server-side", help="The edit is made with kubectl apply --server-side."),
    ] = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    repos: options.Repos = None,
    redact: options.Redact = False,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="Exit 1 on reverted, on-next-sync, unknown or deletes. Takes commas.",
        ),
    ] = None,
    verbose: options.Verbose = False,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Say whether an edit or a deletion would hold, what it deletes, and how to make it.

    \b
    Examples:
      forensics predict deploy/web spec.replicas --to 5 -n shop
      forensics predict app/shop-prod spec.syncPolicy.automated --remove
      forensics predict app/shop-prod --delete
    """
    from forensics.api.predict import predict
    from forensics.cli.asking import asked
    from forensics.render.governance import write_prediction

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    gates = conditions(fail_on, ("reverted", "on-next-sync", "unknown", "deletes"))
    where = options.where(recording, at, with_files, contexts, kubeconfig)
    found = predict(
        target,
        field,
        to=options.value(to),
        remove=remove,
        field_manager=field_manager,
        server_side=server_side,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        repos=repos or (),
        redact=redact,
        where=where,
    )
    question = asked("predict", where, target, field, repos=repos, redacted=redact)
    # `fix` plans for a plain kubectl edit, whose fixes may be others.
    write = partial(write_prediction, plain_edit=field_manager is None and not server_side)
    emit(found, output, out, write, verbose=verbose, asked=question)
    if found.verdict in gates or (found.deletes and "deletes" in gates):
        raise typer.Exit(1)
