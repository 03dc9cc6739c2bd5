from functools import partial
from typing import Annotated

from typer import Option

from forensics.cli import formats, options
from forensics.cli.output import emit

_BY = "Only what this user, field manager, reconciler (KIND/NAME) or mechanism wrote."


def command(
    target: options.OptionalTarget = None,
    field: options.OptionalField = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    selector: options.Selector = None,
    apps: options.Apps = None,
    by: Annotated[str | None, Option("--by", metavar="WRITER", help=_BY)] = None,
    since: options.Since = None,
    until: options.Until = None,
    unfold: Annotated[
        bool, Option("--unfold", help="List every object and field of each action.")
    ] = False,
    noise: options.Noise = False,
    cluster: options.Cluster = None,
    recording: options.From = None,
    with_files: options.With = None,
    repos: options.Repos = None,
    redact: options.Redact = False,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    verbose: options.Verbose = False,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """List what changed, by whom, and why.

    One entry for each action, oldest first. What an action set off, such as a rollout or a
    cascade, is counted under it. It also works on objects that are gone. Without --from, it lists
    what the API server still remembers.

    \b
    Examples:
      forensics log deploy/web spec.replicas -n shop
      forensics log --from incident.rec --since 30m
      forensics log --app shop-prod --by self-heal --from incident.rec
    """
    from forensics.api.log import log
    from forensics.render.log import write_log

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    found = log(
        target,
        field,
        namespace=namespace,
        all_namespaces=all_namespaces,
        selector=selector,
        apps=apps or (),
        by=by,
        cluster=cluster,
        since=since,
        until=until,
        noise=noise,
        repos=repos or (),
        redact=redact,
        where=options.where(recording, None, with_files, contexts, kubeconfig),
    )
    unfold = unfold or noise or target is not None
    emit(found, output, out, partial(write_log, unfold=unfold), verbose=verbose)
