"""One file's change, as `git apply` reads it."""

import base64
import hashlib
import re
import zlib
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from forensics.recipes import editing

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# What would control a terminal, or is no UTF-8.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]|\r(?!\n)"
)
_LONGEST_COPY, _LONGEST_INSERT, _ROW = 0xFFFF, 127, 52


def replaced(old: str, new: str) -> list[tuple[range, list[str]]]:
    """Each run of rows that goes, counted from 0, with the lines that come in its place."""
    before, after = _LINE.findall(old), _LINE.findall(new)
    head, tail = editing.common_ends(before, after)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    return [
        (range(head + start, head + end), after[first:last])
        for tag, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if tag != "equal"
    ]


def unified(path: str, old: str, new: str, hidden: Collection[int]) -> str | None:
    """None if Git could not place a hunk, since context ends at a hidden row or a document."""
    lines, runs = _LINE.findall(old), replaced(old, new)
    closed = {*hidden, *(n for n, line in enumerate(lines) if _UNPRINTABLE.search(line))}
    body, shift, done = [], 0, 0
    while runs:
        group = [runs.pop(0)]
        while runs and runs[0][0].start - group[-1][0].stop <= 2 * _CONTEXT:
            group.append(runs.pop(0))
        start, end = first, last = group[0][0].start, group[-1][0].stop
        while start > max(first - _CONTEXT, done) and start - 1 not in closed:
            start -= 1
            if lines[start].startswith("---"):
                break
        while end < min(last + _CONTEXT, len(lines)) and end not in closed:
            end += 1
            if lines[end - 1].startswith("---"):
                break
        # Git takes a hunk with no context after it for the end of the file.
        if end == last < len(lines) or start == end > 0 or closed.intersection(range(start, end)):
            return None
        hunk: list[str] = []
        row = start
        for gone, come in group:
            hunk += (f" {line}" for line in lines[row : gone.start])
            hunk += (*(f"-{lines[n]}" for n in gone), *(f"+{line}" for line in come))
            row = gone.stop
        hunk += (f" {line}" for line in lines[row:end])
        grown = sum(len(come) - len(gone) for gone, come in group)
        spans = _span(start, end - start), _span(start + shift, end - start + grown)
        body.append("@@ -{} +{} @@\n".format(*spans))
        body += (x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in hunk)
        shift, done = shift + grown, end
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    text = f"diff --git {a} {b}\n--- {a}\n+++ {b}\n{''.join(body)}"
    return None if _UNPRINTABLE.search(text) else text


def delta(path: str, old: str, new: str, digest: str) -> str:
    """Git's binary form, which holds the new lines and nothing of the old file."""
    before, after = _bytes(old), _bytes(new)
    lines, row = [_bytes(line) for line in _LINE.findall(old)], 0
    steps = [*_size(len(before)), *_size(len(after))]
    for gone, come in [*replaced(old, new), (range(len(lines), len(lines)), [])]:
        start, end = (sum(map(len, lines[:n])) for n in (row, gone.start))
        for at in range(start, end, _LONGEST_COPY):
            length = min(end - at, _LONGEST_COPY)
            steps += b"\xbf" + at.to_bytes(4, "little") + length.to_bytes(2, "little")
        for piece in _pieces(_bytes("".join(come)), _LONGEST_INSERT):
            steps += len(piece), *piece
        row = gone.stop
    rows = (
        chr(len(piece) + (64 if len(piece) <= 26 else 70)) + base64.b85encode(piece, True).decode()
        for piece in _pieces(zlib.compress(bytes(steps)), _ROW)
    )
    ids = (hashlib.new(digest, b"blob %d\0%s" % (len(x), x)).hexdigest() for x in (before, after))
    names = f"{_quoted(f'a/{path}')} {_quoted(f'b/{path}')}"
    head = f"diff --git {names}", f"index {'..'.join(ids)}", "GIT binary patch"
    return "\n".join([*head, f"delta {len(steps)}", *rows, "", ""])


def _span(start: int, count: int) -> str:
    return f"{start + bool(count)},{count}"


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def _size(number: int) -> Iterator[int]:
    while number > 0x7F:
        yield number & 0x7F | 0x80
        number >>= 7
    yield number


def _quoted(name: str) -> str:
    if re.fullmatch(r"[!#-\[\]-~]+", name):
        return name
    escaped = re.sub(rb"[^ !#-\[\]-~]", lambda found: b"\\%03o" % found[0][0], _bytes(name))
    return f'"{escaped.decode()}"'
