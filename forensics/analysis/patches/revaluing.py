"""Ways to give a field another value through the lines that decide it now. None is checked here."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from forensics.analysis.origins.candidates import Line, with_values
from forensics.kube.paths import Path
from forensics.kube.scalars import plain
from forensics.kube.values import ABSENT
from forensics.recipes import editing
from forensics.recipes.inputs import File

#: The new text of each file, or of each cluster object as JSON.
Proposal: TypeAlias = Mapping[File, str]

_PIECES = re.compile(r"([:@/=,\s]+)")


def written(file: File, text: str, path: Path, value: Any, document: int = 0) -> Iterator[Proposal]:
    """Nothing if the text allows no such change."""
    with suppress(editing.Uneditable):
        if (edited := editing.merge(text, path, value, document)) != text:
            yield {file: edited}


def revalued(lines: Sequence[Line], old: Any, new: Any) -> Iterator[Proposal]:
    if isinstance(new, dict | list) or new is ABSENT:
        yield from _restructured(lines, new)
        return
    if not lines:
        return
    before, after = spelt(old), spelt(new)
    for line in reversed(lines):
        for text in dict.fromkeys(_texts(line.scalar.text, before, after)):
            yield from (with_values({line: value}) for value in _typed(line, text, new))
    if len(lines) > 1 and (parts := _split(lines, before, after)):
        yield with_values({line: next(_typed(line, text, text)) for line, text in parts.items()})
    for line in lines[-1:]:
        yield from (with_values({line: value}) for value in _typed(line, after, new))
        if line.is_data:
            yield with_values({line: new})


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def changed_piece(before: str, after: str) -> tuple[str, str]:
    """What goes and what comes, in whole words."""
    old, new = _PIECES.split(before), _PIECES.split(after)
    head, tail = editing.common_ends(old, new)
    return "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])


def _texts(own: str, before: str, after: str) -> Iterator[str]:
    """The line is the value, has it inside, is a part of it, or shares a part with it."""
    if before and before in own:
        yield after.join(own.rsplit(before, 1))
    for found in re.finditer(re.escape(own), before) if own else ():
        head, tail = before[: found.start()], before[found.end() :]
        if whole := re.fullmatch(f"{re.escape(head)}(.*){re.escape(tail)}", after, re.DOTALL):
            yield whole[1]
    gone, come = changed_piece(before, after)
    if gone and gone in own:
        yield come.join(own.rsplit(gone, 1))


def _split(lines: Sequence[Line], before: str, after: str) -> dict[Line, str]:
    """Each part's share of the new value, where that has the old one's shape."""
    pattern, rest = "", before
    for line in lines[:4]:
        between, found, rest = rest.partition(line.scalar.text or "\0")
        if not found:
            return {}
        pattern += f"{re.escape(between)}(.+)"
    match = re.fullmatch(pattern + re.escape(rest), after)
    parts = zip(lines, match.groups() if match else (), strict=False)
    return {line: text for line, text in parts if text != line.scalar.text}


def _typed(line: Line, text: str, new: Any) -> Iterator[Any]:
    """A line keeps its type if it can. A template may need quotes that it does not have."""
    number = plain(text)
    if not isinstance(line.scalar.node.value, str) and spelt(number) == text:
        yield number
    yield text
    if not line.is_data and isinstance(new, str):
        yield json.dumps(text)


def _restructured(lines: Sequence[Line], new: Any) -> Iterator[Proposal]:
    """The line itself, or what holds it, is removed or replaced."""
    for line in (line for line in reversed(lines[-3:]) if line.is_data):
        path = line.scalar.path
        for depth in range(len(path), max(len(path) - 4, 0), -1):
            yield from written(line.file, line.source, path[:depth], new, line.scalar.document)
