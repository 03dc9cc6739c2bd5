"""`forensics record`."""

import os
import signal
import sys
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from forensics.cli import options
from forensics.errors import UsageError


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


def _list(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=f"{text} Repeatable.")


def command(
    recording: Annotated[
        Path, Argument(metavar="REC", help="The recording to make, or to add to.")
    ],
    namespaces: Annotated[
        list[str] | None, _list("NAME", "Only this namespace.", "--namespace", "-n")
    ] = None,
    all_namespaces: options.AllNamespaces = False,
    apps: Annotated[
        list[str] | None, _list("NAME", "Only this Application and what it manages.", "--app")
    ] = None,
    kinds: Annotated[list[str] | None, _list("KIND", "Only this kind.", "--kind")] = None,
    include: Annotated[
        list[str] | None, _list("KIND", "This kind as well as the usual ones.", "--include")
    ] = None,
    exclude: Annotated[list[str] | None, _list("KIND", "Never this kind.", "--exclude")] = None,
    selector: options.Selector = None,
    duration: Annotated[
        str | None, Option("--for", metavar="DURATION", help="Stop after this long, such as 10m.")
    ] = None,
    once: Annotated[
        bool, Option("--once", help="Store the current state and the recent past, and stop.")
    ] = False,
    no_look_back: options.NoLookBack = False,
    keep: Annotated[
        str | None, Option("--keep", metavar="DURATION", help="Drop older history, such as 7d.")
    ] = None,
    max_size: Annotated[
        str | None,
        Option(
            "--max-size", metavar="SIZE", help="Drop the oldest history past this, such as 2Gi."
        ),
    ] = None,
    listen: Annotated[
        str | None,
        Option(
            "--listen",
            metavar="[HOST:]PORT",
            help="Serve /metrics, /healthz and /readyz, on loopback unless a host is given.",
        ),
    ] = None,
    contexts: options.Contexts = None,
    destinations: Annotated[
        list[str] | None,
        _list(
            "DEST=CONTEXT",
            "The context that an Application's destination (a name or a server) means.",
            "--destination",
        ),
    ] = None,
    kubeconfig: options.Kubeconfig = None,
    verbose: options.Verbose = False,
    output: Annotated[Format, options.OUTPUT] = Format.TEXT,
) -> None:
    """Watch clusters, and explain reverts, sync loops and deleted Applications as they happen.

    It keeps every version of Argo CD's objects, of all that they manage, and of workloads,
    autoscalers and Events, beginning with those that the API server still remembers. It never
    keeps a Secret's value. A narrowed recording still follows the owners above what it names.
    Ctrl-C stops it, and running it again appends.

    \b
    Examples:
      forensics record incident.rec
      forensics record now.rec --once
      forensics record shop.rec --app shop-prod --for 10m
      forensics record fleet.rec --context hub --context edge --keep 7d
    """
    if all_namespaces and namespaces:
        raise UsageError("-A and -n contradict each other. Give one of them.")
    stop, begun = threading.Event(), threading.Event()
    _stop_on_signal(stop, begun)

    from forensics.api.record import RecordListener, record
    from forensics.cli.asking import asked
    from forensics.render.recorder import RecorderConsole
    from forensics.render.terminal import Page
    from forensics.results.recorder import RecorderStatus

    class Console(RecorderConsole, RecordListener):
        def progress(self, status: RecorderStatus) -> None:
            begun.set()
            super().progress(status)

    counts = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    question = asked("explain", options.where(recording, None, None, None, None))
    page = Page(sys.stdout, verbose=verbose, asked=question)
    console = Console(page, sys.stderr, json_lines=output is Format.JSONL, counts=counts)
    try:
        status = record(
            recording,
            contexts=contexts or (),
            kubeconfig=kubeconfig,
            destinations=dict(map(_mapping, destinations or ())),
            namespaces=options.words(namespaces),
            apps=options.words(apps),
            kinds=options.words(kinds),
            include=options.words(include),
            exclude=options.words(exclude),
            selector=selector,
            duration=duration,
            once=once,
            keep=keep,
            max_size=max_size,
            listen=listen,
            stop=stop,
            listener=console,
            look_back=not no_look_back,
        )
    finally:
        console.clear()
    console.stopped(status)


def _mapping(text: str) -> tuple[str, str]:
    destination, _, context = text.partition("=")
    if not (destination and context):
        raise UsageError(
            f"--destination takes DEST=CONTEXT, such as https://10.0.0.7=edge, not {text!r}."
        )
    return destination, context


def _stop_on_signal(stop: threading.Event, begun: threading.Event) -> None:
    """Once it has begun, the first signal stops it cleanly. Any other interrupts it."""

    def on_signal(*_: object) -> None:
        if stop.is_set() or not begun.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
