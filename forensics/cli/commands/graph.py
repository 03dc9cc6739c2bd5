import sys
from enum import StrEnum
from typing import Annotated, cast

from typer import Option

from forensics.cli import formats, options
from forensics.cli.output import destination, emit
from forensics.errors import UsageError


class Format(StrEnum):
    TREE = "tree"
    DOT = "dot"
    SVG = "svg"
    PNG = "png"
    MERMAID = "mermaid"
    GRAPHML = "graphml"
    JSON = "json"
    TEXT = "text"


def command(
    target: options.OptionalTarget = None,
    up: Annotated[bool, Option("--up", help="Only what is above the object.")] = False,
    down: Annotated[bool, Option("--down", help="Only what is below the object.")] = False,
    depth: Annotated[
        int | None, Option("--depth", metavar="N", min=0, help="Follow at most N ties.")
    ] = None,
    incident: Annotated[
        bool, Option("--incident", help="Only the chains of reverts, overwrites and fights.")
    ] = False,
    managers: Annotated[bool, Option("--managers", help="Add field managers.")] = False,
    evidence: Annotated[
        bool, Option("--evidence", help="In the tree, print each edge's evidence.")
    ] = False,
    no_fold: Annotated[
        bool, Option("--no-fold", help="Draw every sibling. JSON and GraphML always do.")
    ] = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    recording: options.From = None,
    at: options.At = None,
    with_files: options.With = None,
    contexts: options.Contexts = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Draw who owns each object, and who undid what.

    Without -o, the format follows the suffix of --out, or else is a tree.

    \b
    Examples:
      forensics graph deploy/web -n shop
      forensics graph --from incident.rec --incident --out incident.svg
      forensics graph appset/shop --down --depth 1 -o mermaid
    """
    from forensics.api import graph as api
    from forensics.render.graph.tree import write_tree

    format = formats.chosen(output, out, Format.TREE)
    if format is Format.PNG and out is None and sys.stdout.isatty():
        raise UsageError("A PNG would garble the terminal. Write it to a file with --out.")
    graph = api.graph(
        target,
        where=options.where(recording, at, with_files, contexts, kubeconfig),
        namespace=namespace,
        all_namespaces=all_namespaces,
        cluster=cluster,
        up=up,
        down=down,
        depth=depth,
        incident=incident,
        managers=managers,
    )
    if not no_fold and format not in (Format.JSON, Format.GRAPHML):
        graph = api.fold(graph)
    match format:
        case Format.TREE | Format.TEXT | Format.JSON:
            emit(graph, format, out, lambda page, g: write_tree(page, g, evidence=evidence))
        case _:
            drawn = api.draw(graph, cast("api.GraphFormat", format.value))
            with destination(out) as stream:
                stream.buffer.write(drawn)
