from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from forensics.cli import formats, options
from forensics.cli.output import destination, emit
from forensics.errors import UsageError


class Format(StrEnum):
    TEXT = "text"
    HTML = "html"
    JSON = "json"


def command(
    recording: options.Recording,
    target: options.OptionalTarget = None,
    speed: Annotated[
        float, Option("--speed", metavar="FACTOR", help="Play faster (2) or slower (0.5).")
    ] = 1.0,
    step: Annotated[bool, Option("--step", help="Wait for Enter before each step.")] = False,
    quiz: Annotated[bool, Option("--quiz", help="Ask, and stop before each answer.")] = False,
    noise: options.Noise = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    cluster: options.Cluster = None,
    since: options.Since = None,
    until: options.Until = None,
    with_files: options.With = None,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Step through a recording, in the terminal or as a web page.

    It needs no cluster. In a pipe it prints the timeline without waiting. The page holds whole
    objects: to share it, make it from a copy from `export --redact`.

    \b
    Examples:
      forensics replay incident.rec --step
      forensics replay incident.rec --quiz
      forensics replay incident.rec -o html --out incident.html
    """
    from forensics.api.replay import replay, replay_page
    from forensics.cli.playback import play

    if not speed > 0:
        raise UsageError("--speed must be above 0. Give 2 for twice as fast, or 0.5 for half.")
    format = formats.chosen(output, out, Format.TEXT)
    chosen: dict[str, Any] = {
        "namespace": None if all_namespaces else namespace,
        "cluster": cluster,
        "since": since,
        "until": until,
        "with_files": with_files or (),
        "noise": noise,
    }
    if format is Format.HTML:
        page = replay_page(recording, target, quiz=quiz, **chosen)
        with destination(out) as stream:
            stream.write(page)
    else:
        timeline = replay(recording, target, **chosen)
        emit(
            timeline, format, out, lambda page, told: play(page, told, speed, step=step, quiz=quiz)
        )
