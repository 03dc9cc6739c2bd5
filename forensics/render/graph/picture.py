"""Lays DOT out as SVG or PNG, with whichever Graphviz is installed."""

import shutil
import subprocess

from forensics.errors import UsageError

_PNG_DPI = "144"


def draw(dot: str, format: str) -> bytes:
    options = [f"-Gdpi={_PNG_DPI}"] if format == "png" else []
    if program := shutil.which("dot"):
        done = subprocess.run(
            [program, f"-T{format}", *options], input=dot.encode(), capture_output=True
        )
        if done.returncode or not done.stdout:
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise UsageError(
                f"Graphviz could not draw the {format.upper()} ({complaint or 'no reason given'}). "
                "Narrow the graph with KIND/NAME or --incident, or use -o dot."
            )
        return done.stdout
    try:
        import pygraphviz
    except ImportError:
        raise UsageError(
            f"Drawing {format.upper()} needs Graphviz. Install it so that `dot` is on PATH, or add "
            "the pictures extra, which carries pygraphviz: pip install '.[pictures]'."
        ) from None
    picture: bytes = pygraphviz.AGraph(string=dot).draw(
        format=format, prog="dot", args=" ".join(options)
    )
    return picture
