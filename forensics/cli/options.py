"""The arguments and flags that commands share, so that each means one thing everywhere."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from forensics.api.evidence import Where


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


Recording = Annotated[
    Path, Argument(metavar="REC", help="A recording, or any file that `import` takes.")
]
Target = Annotated[str, Argument(metavar="KIND/NAME", help="An object, such as deploy/web.")]
OptionalTarget = Annotated[
    str | None, Argument(metavar="KIND/NAME", help="Only this object, such as deploy/web.")
]
OptionalField = Annotated[
    str | None, Argument(metavar="FIELD", help="Only this field, such as spec.replicas.")
]
Namespace = Annotated[
    str | None, Option("--namespace", "-n", metavar="NAME", help="Look in this namespace.")
]
AllNamespaces = Annotated[bool, Option("--all-namespaces", "-A", help="Look in every namespace.")]
Selector = Annotated[
    str | None, Option("--selector", "-l", metavar="LABELS", help="Only objects with these labels.")
]
Apps = Annotated[
    list[str] | None,
    Option("--app", metavar="NAME", help="Only this Application and its objects. Repeatable."),
]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Show every detail, where text would be short.")
]
Noise = Annotated[bool, Option("--noise", help="Also show status, bookkeeping and Events.")]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="NAME", help="The cluster, where there are several.")
]
Contexts = Annotated[
    list[str] | None,
    Option("--context", metavar="NAME", help="A kubeconfig context. Repeat it for a fleet."),
]
Kubeconfig = Annotated[
    Path | None, Option("--kubeconfig", metavar="FILE", help="The kubeconfig file to use.")
]
From = Annotated[
    Path | None, Option("--from", metavar="REC", help="Read a recording, not the live cluster.")
]
With = Annotated[
    list[Path] | None,
    Option("--with", metavar="FILE", help="Also read this file, without storing it. Repeatable."),
]
NoLookBack = Annotated[
    bool, Option("--no-look-back", help="Read only the present, and no earlier versions.")
]
To = Annotated[
    str | None, Option(metavar="JSON", help="The new value. Anything that is not JSON is a string.")
]
Repos = Annotated[
    list[Path] | None,
    Option(
        "--repo",
        metavar="DIR",
        help="A Git clone to find origins in; by default, the one you are in. Repeatable.",
    ),
]
Redact = Annotated[
    bool, Option("--redact", help="Replace commit authors, users and e-mail addresses.")
]
Catalog = Annotated[
    list[Path] | None,
    Option(
        "--catalog",
        metavar="PATH",
        envvar="FORENSICS_CATALOG",
        help="Your own catalog entries: a YAML file, or a folder of them. Repeatable.",
    ),
]
_TIME = "RFC 3339, a time of day, or an offset back from the recording's end, such as 10m."
At = Annotated[str | None, Option("--at", metavar="TIME", help=f"The moment to show: {_TIME}")]
Since = Annotated[str | None, Option("--since", metavar="TIME", help=f"Start here: {_TIME}")]
Until = Annotated[str | None, Option("--until", metavar="TIME", help=f"End here: {_TIME}")]
REASON = Option("--reason", metavar="TEXT", help="Why, for whoever finds the pause later.")
PausedUntil = Annotated[
    str | None,
    Option(
        "--until",
        metavar="TIME",
        help="When it should end: RFC 3339, or a duration such as 4h. Nothing lifts it then.",
    ),
]
Out = Annotated[
    Path | None, Option("--out", metavar="FILE", help="Write to this file, not standard output.")
]
#: For a command's own enum of formats: `output: Annotated[Format, OUTPUT] = Format.TEXT`.
OUTPUT = Option("--output", "-o", help="The output format.", case_sensitive=False)
Output = Annotated[TextOrJson, OUTPUT]
#: Beside `Out`, whose ending decides when this is left out: see `formats.chosen`.
OptionalOutput = Annotated[TextOrJson | None, OUTPUT]


def where(
    recording: Path | None,
    at: str | None,
    with_files: list[Path] | None,
    contexts: list[str] | None,
    kubeconfig: Path | None,
) -> "Where":
    from forensics.api.evidence import Where

    return Where(
        recording=recording,
        at=at,
        with_files=with_files or (),
        contexts=contexts or (),
        kubeconfig=kubeconfig,
    )


def value(text: str | None) -> Any:
    import orjson

    from forensics.kube.values import ABSENT

    try:
        return ABSENT if text is None else orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def words(given: Sequence[str] | None) -> list[str]:
    """Of a flag that repeats and takes commas."""
    return [word.strip() for item in given or () for word in item.split(",")]
