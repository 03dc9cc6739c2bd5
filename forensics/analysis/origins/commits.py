"""The commit that gave a field its value: it renders that value, and none of its parents does.

Only commits under suspicion are rendered. The rest are searched by halves, if the value turns out
to have changed among them.
"""

import posixpath
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from forensics.analysis.origins.candidates import Line
from forensics.analysis.origins.proof import deciding
from forensics.analysis.origins.rendering import Probe
from forensics.analysis.origins.suspects import Suspicion, Watch
from forensics.kube.values import ABSENT, same
from forensics.recipes.inputs import File, Inputs, Tree
from forensics.recipes.positions import Malformed, Scalar, parse, read, scalars
from forensics.recipes.repository import Commit, Missing, Unavailable

_RENDERS = {Suspicion.STRONG: 60, Suspicion.SOME: 4, Suspicion.FAINT: 1}
#: Stands for the value at a commit that does not render.
_BROKEN = object()


class Turn(NamedTuple):
    commit: Commit
    #: The value at its first parent.
    before: Any
    #: False where it rests on the line's own history.
    rendered: bool
    #: None of its parents renders the object.
    made: bool = False


def last_change(
    probe: Probe, inputs: Inputs, source: int, lines: Sequence[Line], since: str = ""
) -> Turn:
    """In one checkout, while the others stay as they are. `since` had another value."""
    walk = _Walk(probe, inputs, source, lines, since)
    turn, at = walk.run()
    broken = turn.before is _BROKEN
    moved = _moved_files(at, source, turn) if turn.made and lines and not since else set()
    if not (broken or moved):
        return turn
    lines = [line for line in walk.locate(at) if line.file.source == source]
    if broken and not lines:
        raise Unavailable(f"The commit before {turn.commit.id[:7]} does not render.")
    # A change of layout or of tool brings no value, although nothing rendered it before.
    if broken or (lines and lines[-1].file.path in moved):
        return line_change(probe, at, lines[-1], since)
    return turn


def _moved_files(inputs: Inputs, source: int, turn: Turn) -> set[str]:
    """Their new paths."""
    clone, commit = inputs.tree(source).clone, turn.commit
    return {path for parent in commit.parents[:1] for path in clone.renames(parent, commit.id)}


def line_change(probe: Probe, inputs: Inputs, line: Line, since: str = "") -> Turn:
    """The commit that gave one line its value, for what cannot be rendered."""
    assert isinstance(line.file.source, int)
    turn, _ = _LineWalk(probe, inputs, line.file.source, [line], since).run()
    return turn._replace(before=ABSENT, rendered=False)


class _Walk:
    def __init__(
        self, probe: Probe, inputs: Inputs, source: int, lines: Sequence[Line], since: str
    ) -> None:
        self._probe, self._source, self._lines, self._since = probe, source, lines, since
        self._start, self._clone = inputs, inputs.tree(source).clone
        self._left, self._wanted = dict(_RENDERS), self._value(inputs)

    def run(self) -> tuple[Turn, Inputs]:
        here = self._start
        while True:
            here = self._oldest(here)
            commit = self._clone.commit(here.tree(self._source).commit)
            if not self._is_wanted(self._value(here)):
                raise Unavailable("The commit that changed this value could not be told.")
            older = [self._before(here, parent) for parent in self._parents(commit.id)]
            values = list(map(self._value, older))
            # A merge only brought what one of its parents had.
            same_as = [
                at for at, value in zip(older, values, strict=True) if self._is_wanted(value)
            ]
            if not same_as:
                before = _BROKEN if _BROKEN in values else next(iter(values), ABSENT)
                return Turn(commit, before, True, not any(map(self._has_object, older))), here
            here = same_as[0]

    def _oldest(self, start: Inputs) -> Inputs:
        """The oldest commit down the first parents that still has the value."""
        tree, watch = start.tree(self._source), self._watch(start)
        # For each content that was passed, its oldest commit. The first is known to have the value.
        passed = [tree]
        while parents := self._parents(tree.commit):
            suspicion = watch.judge(parents[0], tree.commit)
            newer, tree = tree, self._older(tree, parents[0], renamed=watch.added)
            if not suspicion:
                passed[-1] = tree
            elif self._left[suspicion] <= 0 and tree.renames == (newer.renames or ()):
                passed.append(tree)
            else:
                self._left[suspicion] -= 1
                if not self._is_wanted(self._value(older := self._at(tree))):
                    break
                passed, watch = [tree], self._watch(older)

        def differs(tree: Tree) -> bool:
            return not self._is_wanted(self._value(self._at(tree)))

        if len(passed) > 1 and differs(passed[-1]):
            del passed[bisect_left(passed, True, 1, len(passed) - 1, key=differs) :]
        return self._at(passed[-1])

    def _parents(self, commit: str) -> Sequence[str]:
        """After a `git pull`, the branch that was synced is the second parent."""
        parents, since = self._clone.commit(commit).parents, self._since
        if since and len(parents) > 1:
            return sorted(parents, key=lambda parent: not self._clone.descends(parent, since))
        return parents

    def _at(self, tree: Tree) -> Inputs:
        return self._start.with_tree(self._source, tree)

    def _before(self, inputs: Inputs, parent: str) -> Inputs:
        tree = inputs.tree(self._source)
        self._value(inputs)
        watch = Watch(inputs, self._source, (), ())
        watch.judge(parent, tree.commit)
        return self._at(self._older(tree, parent, renamed=watch.added))

    def _older(self, tree: Tree, parent: str, *, renamed: bool) -> Tree:
        renames = tree.renames or ()
        if renamed and (files := self._clone.renames(parent, tree.commit)):
            folders = _folders(files)
            gone = {new: old for new, old in folders.items() if not self._clone.entry(parent, new)}
            renames += ({**gone, **files},)
        return Tree(self._clone, parent, renames)

    def _watch(self, inputs: Inputs) -> Watch:
        self._value(inputs)
        lines = self.locate(inputs)
        paths = [self._probe.field.path or ("kind",), *(line.scalar.path for line in lines)]
        keys = [step for path in paths for step in path[-1:] if isinstance(step, str)]
        return Watch(inputs, self._source, lines, keys)

    def locate(self, inputs: Inputs) -> Sequence[Line]:
        """The deciding lines at another commit that has the same value."""
        found = [self._moved(inputs, line) for line in self._lines]
        if all(found):
            self._lines = list(filter(None, found))
        else:
            self._value(inputs)
            self._lines = deciding(self._probe, inputs, self._wanted, thorough=False)
        return self._lines

    def _moved(self, inputs: Inputs, line: Line) -> Line | None:
        """The same value under the same keys, if there is just one."""
        if line.file.source != self._source:
            return line
        file = self._file(inputs, line.file)
        if not inputs.is_file(file):
            return None
        if (source := inputs.text(file)) == line.source:
            return line._replace(file=file)
        if line.is_data:
            alike = []
            with suppress(Malformed):
                own = _place(line.source, line.scalar)
                alike = [
                    scalar
                    for scalar in scalars(source)
                    if same(scalar.node.value, line.scalar.node.value)
                    and _place(source, scalar) == own
                ]
            return Line(file, alike[0], source) if len(alike) == 1 else None
        row = line.source.split("\n")[line.number - 1]
        if source.count(row) != 1:
            return None
        node = line.scalar.node
        start = source.index(row) + node.start - line.source.rfind("\n", 0, node.start) - 1
        moved = type(node)(start, start + node.end - node.start, node.value, node.text, node.style)
        return Line(file, line.scalar._replace(node=moved), source)

    def _file(self, inputs: Inputs, file: File) -> File:
        return file if inputs.is_file(file) else inputs.then(file)

    def _value(self, inputs: Inputs) -> Any:
        try:
            manifest = self._probe.manifest(inputs)
        except Missing:
            manifest = None
        except Unavailable:
            return _BROKEN
        return self._probe.field.of(manifest)

    def _has_object(self, inputs: Inputs) -> bool:
        with suppress(Unavailable):
            return self._probe.manifest(inputs) is not None
        return False

    def _is_wanted(self, value: Any) -> bool:
        return value is not _BROKEN and self._probe.field.same(value, self._wanted)


class _LineWalk(_Walk):
    """Its value is whether the line is there."""

    def locate(self, inputs: Inputs) -> Sequence[Line]:
        return list(filter(None, [self._moved(inputs, self._lines[0])]))

    def _value(self, inputs: Inputs) -> Any:
        line = self._lines[0]
        if self._moved(inputs, line):
            return True
        if not inputs.is_file(file := self._file(inputs, line.file)):
            return False
        try:
            parse(inputs.text(file))
        except Malformed:
            return line.source.split("\n")[line.number - 1] in inputs.text(file).split("\n")
        return False


def _place(source: str, scalar: Scalar) -> list[Any]:
    """Its path, with each list item and its document known by name, not by position."""
    value = parse(source)[scalar.document].value
    metadata = value.get("metadata") if isinstance(value, dict) else None
    steps = [value.get("kind"), metadata.get("name")] if isinstance(metadata, dict) else []
    for step in scalar.path:
        value = read(value, (step,))
        name = value.get("name") if isinstance(value, dict) else None
        steps.append(name if isinstance(step, int) else step)
    return steps


def _folders(files: Mapping[str, str]) -> dict[str, str]:
    """Where most of each folder's files came from."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for paths in files.items():
        new, old = map(posixpath.dirname, paths)
        votes[new][old] += 1
        while new and posixpath.basename(new) == posixpath.basename(old):
            new, old = posixpath.dirname(new), posixpath.dirname(old)
            votes[new][old] += 1
    return {new: olds.most_common(1)[0][0] for new, olds in votes.items()}
