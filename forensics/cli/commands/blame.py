from typing import Annotated

from typer import Option

from forensics.cli import formats, options
from forensics.cli.output import emit


def command(
    target: options.Target,
    field: options.OptionalField = None,
    status: Annotated[bool, Option("--status", help="Include the object's status.")] = False,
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
    no_look_back: options.NoLookBack = False,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Show an object as YAML, with who wrote each field.

    It also gives the history, with the writers that managedFields has forgotten: from a recording,
    or as far as the API server remembers.

    \b
    Examples:
      forensics blame deploy/web -n shop
      forensics blame deploy/web spec.replicas --from incident.rec
    """
    from forensics.api.blame import blame
    from forensics.render.blame import write_blame

    format = formats.chosen(output, out, options.TextOrJson.TEXT)
    namespace = None if all_namespaces else namespace
    where = options.where(recording, at, with_files, contexts, kubeconfig)
    result = blame(
        target,
        field,
        where=where,
        namespace=namespace,
        cluster=cluster,
        repos=repos or (),
        redact=redact,
        status=status,
        look_back=not no_look_back,
    )
    emit(result, format, out, write_blame)
