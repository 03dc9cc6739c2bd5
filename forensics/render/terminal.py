"""Text for a terminal or a pipe. Whatever passes through here cannot control the terminal."""

import os
import re
import shutil
import sys
import textwrap
from datetime import datetime
from typing import TextIO

from forensics.kube.contrast import LIMIT, brief
from forensics.render.asked import Asked
from forensics.results.document import FieldValue, ObjectRef

#: What a terminal acts on beyond ASCII's controls, as the inside of a character class.
ACTIVE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[\x00-\x1f{ACTIVE}\ufffe\uffff]")
_STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33", "cyan": "36"}
_UNBREAKABLE = re.compile(
    r"(?<=\(UID) |(?<= -n) |(?<= \d) (?=[A-Z])|(?<=\d) (?=(?:ms|s|min)\b)|(?<=\d ms) (?=later)"
)
_LABEL_WIDTH = 10


def printable(text: str) -> str:
    """Control characters, newlines included, as visible escapes."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def clock(moment: datetime | None) -> str:
    return f"{moment:%H:%M:%S}.{moment.microsecond // 1000:03d}" if moment else "time unknown"


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def value_text(value: FieldValue | None, limit: int = LIMIT) -> str:
    return brief(value.raw, limit) if value else "unknown"


def located(ref: ObjectRef) -> str:
    return f"{ref} -n {ref.namespace}" if ref.namespace else str(ref)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


class Page:
    """Writes wrapped lines, in colour only on a terminal that has not asked for none."""

    def __init__(
        self, stream: TextIO | None = None, *, verbose: bool = False, asked: Asked | None = None
    ) -> None:
        self.stream, self.verbose, self.asked = stream or sys.stdout, verbose, asked or Asked()
        terminal = self.stream.isatty()
        self.colour = (
            terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        self.width = max(40, min(shutil.get_terminal_size().columns, 110)) if terminal else 80

    def paint(self, text: str, style: str = "") -> str:
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self.colour else text

    def blank(self) -> None:
        self.stream.write("\n")

    def verbatim(self, *pieces: str | tuple[str, str]) -> None:
        """One line that is never wrapped, such as a command. A piece may be (text, style)."""
        painted = (self.paint(p) if isinstance(p, str) else self.paint(*p) for p in pieces)
        self.stream.write("".join(painted).rstrip() + "\n")

    def text(self, text: str, *, indent: int = 0, style: str = "") -> None:
        self.hanging(" " * indent, text, style=style)

    def hanging(
        self, lead: str, text: str, *, lead_style: str = "", style: str = "", hang: int = 0
    ) -> None:
        """`lead`, then text that wraps under its own start, or `hang` columns further in."""
        room = max(20, self.width - len(printable(lead)))
        glued = _UNBREAKABLE.sub("\0", printable(text))
        wrapped = textwrap.wrap(
            glued,
            room,
            subsequent_indent=" " * hang,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines = [line.replace("\0", " ") for line in wrapped]
        for number, line in enumerate(lines or [""]):
            margin = " " * len(printable(lead)) if number else (lead, lead_style)
            self.verbatim(margin, (line, style))

    def headline(self, word: str, text: str, style: str = "bold") -> None:
        self.hanging(f"{word}  ", text, lead_style=style, style="bold")

    def labelled(self, label: str, *paragraphs: str, indent: int = 2) -> None:
        """A label in the margin, then each paragraph on lines of its own."""
        for number, paragraph in enumerate(paragraphs):
            lead = " " * indent + f"{'' if number else label:<{_LABEL_WIDTH - 1}} "
            self.hanging(lead, paragraph, lead_style="cyan")

    def detail(self, label: str, *paragraphs: str) -> None:
        """Only for `-v`."""
        if self.verbose:
            self.labelled(label, *paragraphs)

    def command(self, label: str, line: str, *, indent: int = 2) -> None:
        """Never wrapped, so that it can be pasted."""
        if line:
            self.verbatim((f"{' ' * indent}{label:<{_LABEL_WIDTH - 1}} ", "cyan"), (line, "bold"))

    def table(self, rows: list[list[str]], *, indent: int = 0, header: bool = True) -> None:
        """Columns as wide as their contents; the last one wraps."""
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for number, row in enumerate(cells):
            lead = "".join(f"{cell:<{w}}  " for cell, w in zip(row[:-1], widths, strict=False))
            style = "bold" if header and not number else ""
            self.hanging(" " * indent + lead, row[-1], lead_style=style, style=style)
