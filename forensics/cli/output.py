"""Sends a result to standard output or to `--out`."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

from forensics.cli import options
from forensics.errors import ForensicsError, UsageError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from forensics.render.asked import Asked
    from forensics.render.terminal import Page
    from forensics.results.runbooks import Runbook

_Result = TypeVar("_Result", bound="BaseModel")


@contextmanager
def destination(out: Path | None) -> Iterator[TextIO]:
    """A file is replaced only once it is whole. For bytes, write to the stream's `buffer`."""
    if out is None or str(out) == "-":
        yield sys.stdout
        return
    from forensics.transfer.outfile import opened

    with (
        opened(out) as raw,
        io.TextIOWrapper(raw, "utf-8", newline="", line_buffering=raw.isatty()) as stream,
    ):
        yield stream


def emit(
    result: _Result,
    output: str,
    out: Path | None,
    as_text: Callable[["Page", _Result], None],
    *,
    verbose: bool = False,
    asked: "Asked | None" = None,
) -> None:
    from forensics.render.json import write_json
    from forensics.render.terminal import Page

    with destination(out) as stream:
        if output == "json":
            write_json(stream, result)
        else:
            as_text(Page(stream, verbose=verbose, asked=asked), result)


def emit_script(runbook: "Runbook", out: Path | None) -> None:
    """Its warnings are in the script, and also go to whoever will not see that."""
    from forensics.render.terminal import Page

    if runbook.script is None:
        told = [f"{step.summary}." for step in runbook.steps]
        raise ForensicsError(" ".join(["There is nothing to run.", *told, *runbook.warnings]))
    with destination(out) as stream:
        stream.write(runbook.script)
        unread = not stream.isatty()
    if unread:
        Page(sys.stderr).labelled("warning", *runbook.warnings, indent=0)


def conditions(given: Sequence[str] | None, allowed: Sequence[str]) -> set[str]:
    """The words of `--fail-on`."""
    words = {word.lower() for word in options.words(given)}
    if unknown := sorted(words - set(allowed)):
        raise UsageError(f"--fail-on does not know {unknown[0]!r}. It takes: {', '.join(allowed)}.")
    return words
