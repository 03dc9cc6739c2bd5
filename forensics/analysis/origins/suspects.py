"""Tells from a commit's changed lines, without rendering, if it may have moved a field."""

import posixpath
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import compress, count
from operator import ne

from forensics.analysis.origins.candidates import Line, is_data
from forensics.recipes.inputs import Inputs
from forensics.recipes.recipe import KUSTOMIZATION_NAMES
from forensics.recipes.repository import FileChange

_STEERING = (*KUSTOMIZATION_NAMES, "Chart.yaml", ".helmignore")
_EMPTY = (b"", b'""', b"''", b"null", b"~", b"{}", b"[]", b"0", b"false")
_SWITCHES = (b"true", b"false")


class Suspicion(IntEnum):
    #: It changed nothing that is read.
    NONE = 0
    #: It gave other keys other values.
    FAINT = 1
    #: It changed a template, a switch, or which keys there are.
    SOME = 2
    #: It changed a deciding line, or removed one that may have overridden it.
    STRONG = 3


class Watch:
    """Follows the deciding lines back from inputs that have just been rendered."""

    def __init__(
        self, inputs: Inputs, source: int, lines: Iterable[Line], keys: Iterable[str]
    ) -> None:
        self._clone = inputs.tree(source).clone
        self._files = {f.path for f in (*inputs.read_files, *inputs.sought) if f.source == source}
        self._folders = {folder for path in self._files for folder in _ancestry(path)}
        self._keys = {key.encode(errors="replace") for key in keys}
        self._rows: dict[str, list[int]] = {}
        for line in lines:
            if line.file.source == source:
                first, node = line.number - 1, line.scalar.node
                # A block scalar's span ends after its last line end.
                more = 0 if line.scalar.outer else line.source.count("\n", node.start, node.end - 1)
                self._rows.setdefault(line.file.path, []).extend(range(first, first + more + 1))
        self._split: dict[str, list[bytes]] = {}
        #: Whether the last commit that was judged added a file that is read.
        self.added = False

    def judge(self, parent: str, commit: str) -> Suspicion:
        changes = [
            change
            for change in self._clone.changes(parent, commit, self._folders)
            if change.path in self._files
            or (change.new is None and not self._files.isdisjoint(_ancestry(change.path)))
        ]
        self.added = any(change.old is None for change in changes)
        return max(map(self._judge, changes), default=Suspicion.NONE)

    def _judge(self, change: FileChange) -> Suspicion:
        new, old = self._lines(change.new), self._lines(change.old)
        self._split = {change.old or "": old}
        rows, name = self._rows.get(change.path, []), posixpath.basename(change.path)
        steers = name in _STEERING or name.startswith(".")
        if len(old) == len(new):
            edited = list(compress(count(), map(ne, old, new)))
            if all(_key(old[row]) == _key(new[row]) for row in edited):
                if not set(rows).isdisjoint(edited):
                    return Suspicion.STRONG
                found = (self._revalued(new[row], steers) for row in edited)
                least = Suspicion.FAINT if is_data(change.path) else Suspicion.SOME
                return max((least, *found))
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        before, after = old[head : len(old) - tail], new[head : len(new) - tail]
        for index, row in enumerate(rows):
            if row >= len(new) - tail:
                rows[index] += len(old) - len(new)
            elif row >= head and before.count(new[row]) == after.count(new[row]) == 1:
                rows[index] = head + before.index(new[row])
            elif row >= head:
                return Suspicion.STRONG
        if not any(map(_is_content, set(before) ^ set(after))) and len(old) != len(new):
            return Suspicion.FAINT
        gone = set(before) - set(after)
        if steers or not change.new or any(_key(x).strip(b" -\"'") in self._keys for x in gone):
            return Suspicion.STRONG
        return Suspicion.SOME

    def _revalued(self, line: bytes, steers: bool) -> Suspicion:
        key, value = _key(line).strip(b" -\"'"), line.partition(b":")[2].split(b" #")[0].strip()
        if (key in self._keys and value in _EMPTY) or (steers and key in (b"path", b"name")):
            return Suspicion.STRONG
        return Suspicion.SOME if value in _SWITCHES else Suspicion.FAINT

    def _lines(self, blob: str | None) -> list[bytes]:
        return (self._split.get(blob) or self._clone.blob(blob).split(b"\n")) if blob else []


def _ancestry(path: str) -> list[str]:
    """A path and every folder above it."""
    return ["", *(path.rsplit("/", depth)[0] for depth in range(path.count("/") + 1))]


def _key(line: bytes) -> bytes:
    return line.partition(b":")[0]


def _is_content(line: bytes) -> bool:
    return line.strip()[:1] not in (b"", b"#")


def _common(a: Sequence[bytes], b: Sequence[bytes]) -> int:
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))
