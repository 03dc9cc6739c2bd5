"""Markdown in which other people's text cannot become markup."""

import re
from collections.abc import Iterable, Sequence

from forensics.render.terminal import printable

# CommonMark's own, and what GitHub adds: tables, strikethrough and mathematics.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]"
)
_LINKED = re.compile(r"[^\s(]*(?:://|www\.|@)[^\s]*[^\s.,;:)]")
_BACKTICKS = re.compile("`+")


def text(prose: str) -> str:
    """Prose on one line. An address goes in a code span, where nothing links or notifies."""
    prose, parts, done = printable(prose).strip(), [], 0
    for match in _LINKED.finditer(prose):
        parts += [_escaped(prose[done : match.start()]), code(match[0])]
        done = match.end()
    return "".join([*parts, _escaped(prose[done:])])


def with_code(prose: str) -> str:
    """Prose in which pairs of backticks are meant to mark code."""
    parts = re.split("`([^`]+)`", prose)
    return " ".join(filter(None, (code(p) if n % 2 else text(p) for n, p in enumerate(parts))))


def code(value: str) -> str:
    value = printable(value) or " "
    ticks = "`" * (_longest_run(value) + 1)
    pad = " " if value[0] in "` " or value[-1] in "` " else ""
    return f"{ticks}{pad}{value}{pad}{ticks}"


def fenced(lines: Iterable[str], language: str = "", indent: int = 0) -> str:
    safe = [printable(line) for line in lines]
    fence = "`" * max(3, _longest_run("\n".join(safe)) + 1)
    return "\n".join(" " * indent + line for line in (fence + language, *safe, fence))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(markdown: str) -> str:
    """A table is split at pipes before code spans are read, so those need a backslash too."""
    return markdown.replace("|", "\\|")


def _escaped(prose: str) -> str:
    return _ACTIVE.sub(lambda match: "&#124;" if match[0] == "|" else f"\\{match[0]}", prose)


def _longest_run(value: str) -> int:
    return max(map(len, _BACKTICKS.findall(value)), default=0)
