"""`forensics verify`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from forensics.cli import formats, options
from forensics.errors import UsageError

_FAIL_ON = ("block", "inconclusive", "watch", "any-non-pass")
_HELP = {
    "file": "Rendered manifests: a file, a folder, or - for standard input. Repeatable.",
    "namespace": "The namespace of manifests that name none.",
    "predicate": "object-set-matches, prerequisites-met or workloads-converged. Repeatable; "
    "all three by default.",
    "prerequisites": "More prerequisites, besides those inferred from the manifests.",
    "no-extras": "Block on live objects that the manifests lack.",
    "ttl": "How long after the observation the receipts expire.",
    "fail-on": "Exit 1 on block, inconclusive, watch or any-non-pass. Takes commas.",
    "check": "Check saved receipts instead, and exit 1 unless all are intact and current.",
}


def command(
    files: Annotated[
        list[Path] | None, Option("--file", "-f", metavar="PATH", help=_HELP["file"])
    ] = None,
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help=_HELP["namespace"])
    ] = None,
    predicates: Annotated[
        list[str] | None, Option("--predicate", metavar="NAME", help=_HELP["predicate"])
    ] = None,
    prerequisites: Annotated[
        Path | None, Option("--prerequisites", metavar="FILE", help=_HELP["prerequisites"])
    ] = None,
    no_extras: Annotated[bool, Option("--no-extras", help=_HELP["no-extras"])] = False,
    ttl: Annotated[str, Option("--ttl", metavar="DURATION", help=_HELP["ttl"])] = "1h",
    fail_on: Annotated[
        list[str] | None, Option("--fail-on", metavar="VERDICTS", help=_HELP["fail-on"])
    ] = None,
    check: Annotated[Path | None, Option("--check", metavar="FILE", help=_HELP["check"])] = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    cluster: options.Cluster = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.OptionalOutput = None,
    out: options.Out = None,
) -> None:
    """Check rendered manifests against the cluster, and write a receipt for each predicate.

    Do the objects match, is what they need there, and have the workloads converged? Each answer
    is PASS, WATCH (not settled yet), INCONCLUSIVE (could not see) or BLOCK.

    \b
    Examples:
      forensics verify --file rendered.yaml -n parcel
      helm template shop ./chart | forensics verify -f - --fail-on any-non-pass
      forensics verify -f out/ --from incident.rec -o json --out receipts.json
      forensics verify --check receipts.json
    """
    from forensics.api.verify import check_receipts, verify
    from forensics.cli.output import conditions, emit
    from forensics.render.verify import write_checks, write_verification

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    failing = conditions(fail_on, _FAIL_ON)
    if "any-non-pass" in failing:
        failing = set(_FAIL_ON)
    if check is not None:
        if files or predicates or prerequisites or no_extras or recording:
            raise UsageError("--check reads saved receipts and nothing else. Give it on its own.")
        checks = check_receipts(check)
        emit(checks, output, out, write_checks)
        if any(c.state != "current" or str(c.verdict).lower() in failing for c in checks.checks):
            raise typer.Exit(1)
        return
    if not files:
        raise UsageError("Name the rendered manifests with --file, or saved receipts with --check.")
    result = verify(
        files,
        namespace=namespace,
        predicates=predicates or (),
        prerequisites=prerequisites,
        no_extras=no_extras,
        ttl=ttl,
        cluster=cluster,
        where=options.where(recording, at, with_files, contexts, kubeconfig),
    )
    emit(result, output, out, write_verification)
    if any(receipt.predicate.verdict.lower() in failing for receipt in result.receipts):
        raise typer.Exit(1)
