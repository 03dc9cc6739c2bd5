from typing import Annotated, Any

import typer

from forensics.cli import formats, options
from forensics.cli.output import conditions, emit


def command(
    target: options.Target,
    field: Annotated[
        str, typer.Argument(metavar="FIELD", help="The field, such as spec.replicas.")
    ],
    to: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="The new value. Anything that is not JSON is a string."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="The edit removes the field.")] = False,
    field_manager: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The edit's field manager, where a rule depends on it."),
    ] = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT", help="Exit 1 on reverted, on-next-sync or unknown. Takes commas."
        ),
    ] = None,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Say whether an edit would hold, and how to make it.

    \b
    Examples:
      forensics predict deploy/web spec.replicas --to 5 -n shop
      forensics predict app/shop-prod spec.syncPolicy.automated --remove
    """
    from forensics.api.predict import predict
    from forensics.render.governance import write_prediction

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    gates = conditions(fail_on, ("reverted", "on-next-sync", "unknown"))
    found = predict(
        target,
        field,
        to=_value(to),
        remove=remove,
        field_manager=field_manager,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        where=options.where(recording, at, with_files, contexts, kubeconfig),
    )
    emit(found, output, out, write_prediction)
    if found.verdict in gates:
        raise typer.Exit(1)


def _value(text: str | None) -> Any:
    import orjson

    from forensics.kube.values import ABSENT

    try:
        return ABSENT if text is None else orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
