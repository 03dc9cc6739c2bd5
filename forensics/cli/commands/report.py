from enum import StrEnum
from typing import Annotated

import typer

from forensics.cli import formats, options
from forensics.cli.output import emit


class Format(StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"


def command(
    recording: options.Recording,
    target: options.OptionalTarget = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    since: options.Since = None,
    until: options.Until = None,
    with_files: options.With = None,
    repos: options.Repos = None,
    redact: options.Redact = False,
    no_appendix: Annotated[
        bool, typer.Option("--no-appendix", help="Only the page, without the detail after it.")
    ] = False,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Draft a postmortem in Markdown: one page, and an appendix.

    The appendix has the timeline and a Mermaid graph; `graph --incident` draws a picture. --redact
    replaces only people. To replace hosts and values too, report on a copy from `export --redact`.

    \b
    Examples:
      forensics report incident.rec --out postmortem.md
      forensics report incident.rec deploy/web --with audit.log --since 30m
    """
    from forensics.api.report import report, to_markdown

    format = formats.chosen(output, out, Format.MARKDOWN)
    result = report(
        recording,
        target,
        namespace=None if all_namespaces else namespace,
        cluster=cluster,
        repos=repos or (),
        redact=redact,
        since=since,
        until=until,
        with_files=with_files or (),
    )
    emit(
        result,
        format,
        out,
        lambda page, facts: print(
            to_markdown(facts, appendix=not no_appendix), end="", file=page.stream
        ),
    )
