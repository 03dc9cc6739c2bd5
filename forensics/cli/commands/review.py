"""`forensics review`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from forensics.cli import formats, options
from forensics.errors import UsageError

_HELP = {
    "file": "Rendered manifests: a file, a folder, or - for standard input. Repeatable.",
    "revision": "The commit to review; for several sources, with commas.",
    "repo": "A Git clone to render from, and for Git generators to read; by default, the one you "
    "are in. Repeatable.",
    "generated": "What `argocd appset generate -o yaml` printed for an ApplicationSet. Repeatable.",
    "namespace": "The Application's own namespace.",
    "approve": "Approve one removal, as KIND/NAME or KIND/NAMESPACE/NAME. Repeatable.",
    "approver": "Who approves, recorded as given.",
    "user-check": "The user-facing check that must pass afterwards, in words.",
    "fail-on": "Exit 1 on change, unapproved-removal, warning or undetermined; with --check, on "
    "moved, failed, incomplete or unplanned. Takes commas.",
    "check": "Say what has happened since this decision record was written.",
}


def command(
    application: Annotated[
        str | None, Argument(metavar="APP", help="An Argo CD Application's name.")
    ] = None,
    files: Annotated[
        list[Path] | None, Option("--file", "-f", metavar="PATH", help=_HELP["file"])
    ] = None,
    revision: Annotated[
        str | None, Option("--revision", metavar="SHA", help=_HELP["revision"])
    ] = None,
    repos: Annotated[list[Path] | None, Option("--repo", metavar="DIR", help=_HELP["repo"])] = None,
    generated: Annotated[
        list[str] | None, Option("--generated", metavar="SET=FILE", help=_HELP["generated"])
    ] = None,
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help=_HELP["namespace"])
    ] = None,
    approvals: Annotated[
        list[str] | None, Option("--approve-removal", metavar="OBJECT", help=_HELP["approve"])
    ] = None,
    approver: Annotated[
        str | None, Option("--approver", metavar="NAME", help=_HELP["approver"])
    ] = None,
    user_check: Annotated[
        str | None, Option("--user-check", metavar="TEXT", help=_HELP["user-check"])
    ] = None,
    fail_on: Annotated[
        list[str] | None, Option("--fail-on", metavar="WORDS", help=_HELP["fail-on"])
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
    """Show what a sync would add, modify and remove, without doing it.

    Each removal is a decision of its own. With -o json it writes the decision record, and
    --check later says what became of it.

    \b
    Examples:
      forensics review shop-prod --repo ~/src/fleet --revision 13b028f
      forensics review shop-prod -f rendered.yaml --revision 13b028f \\
        --approve-removal cm/old --approver alice -o json --out review.json
      forensics review --check review.json
    """
    from forensics.api.review import check_review, review
    from forensics.checks.review import conditions as review_conditions
    from forensics.cli.output import conditions, emit
    from forensics.render.review import write_review, write_review_check

    output = formats.chosen(output, out, options.TextOrJson.TEXT)
    where = options.where(recording, at, with_files, contexts, kubeconfig)
    if check is not None:
        if any((application, files, revision, repos, generated, approvals, approver, user_check)):
            raise UsageError(
                "--check takes the Application and the plan from the record. Give it alone."
            )
        failing = conditions(fail_on, list(review_conditions.OF_CHECK))
        outcome = check_review(check, cluster=cluster, where=where)
        emit(outcome, output, out, write_review_check)
        if any(review_conditions.OF_CHECK[word](outcome) for word in failing):
            raise typer.Exit(1)
        return
    if not (application and revision):
        raise UsageError(
            "A review needs an Application, a commit, and a clone or the manifests: forensics "
            "review APP --revision SHA, with --repo DIR or --file rendered.yaml."
        )
    failing = conditions(fail_on, list(review_conditions.OF_REVIEW))
    record = review(
        application,
        files or None,
        revision=revision,
        repos=repos or (),
        generated=_by_set(generated or []),
        namespace=namespace,
        approve_removals=approvals or (),
        approver=approver,
        user_check=user_check,
        cluster=cluster,
        where=where,
    )
    emit(record, output, out, write_review)
    if any(review_conditions.OF_REVIEW[word](record) for word in failing):
        raise typer.Exit(1)


def _by_set(words: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for word in words:
        name, _, file = word.partition("=")
        if not (name and file) or name in found:
            raise UsageError(
                f"--generated {word} must be SET=FILE, once for each ApplicationSet: the output "
                "does not say whose it is."
            )
        found[name] = Path(file).expanduser()
    return found
