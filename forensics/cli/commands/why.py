from forensics.cli import formats, options
from forensics.cli.output import emit


def command(
    target: options.Target,
    field: options.OptionalField = None,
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
    verbose: options.Verbose = False,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Show what just happened to an object or a field, and the loops that govern it.

    It needs no recording: it reads the object, what stands above it, and their Events, and
    the versions that the API server still remembers, which is usually five minutes or more.

    \b
    Examples:
      forensics why app/shop-prod spec.syncPolicy.automated.enabled
      forensics why deploy/web -n shop
    """
    from forensics.api.why import why
    from forensics.cli.asking import asked
    from forensics.render.governance import write_governance

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    where = options.where(recording, at, with_files, contexts, kubeconfig)
    found = why(
        target,
        field,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        where=where,
        look_back=not no_look_back,
        repos=repos or (),
        redact=redact,
    )
    own = ["--no-look-back"] * no_look_back
    question = asked("why", where, target, field, repos=repos, own=own, redacted=redact)
    emit(found, output, out, write_governance, verbose=verbose, asked=question)
