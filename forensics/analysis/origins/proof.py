"""Finds the lines that decide a field, by changing them and rendering again.

Every candidate gets a mark of its own, so one rendering shows which of them reaches the field.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from forensics.analysis.origins.candidates import Candidates, Line, texts, with_values
from forensics.analysis.origins.rendering import MARK, Probe
from forensics.kube.values import ABSENT, show
from forensics.recipes import editing
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import parse, read
from forensics.recipes.repository import Unavailable

#: For a search that is thorough, and for one that is not.
_MOST_RENDERS, _FEW_RENDERS = 60, 10
_MOST_LAYERS = 3
# Helm prints a number of seven digits with an exponent.
_FIRST_NUMBER = 731_000
# Such a list item says nothing without its value.
_ONE_SETTING = {"name", "value", "forceString", "op", "path", "count"}


class Layer(NamedTuple):
    line: Line
    #: What the field would be if this line decided it.
    value: Any


def deciding(probe: Probe, inputs: Inputs, value: Any, *, thorough: bool = True) -> list[Line]:
    """The lines that make up `value`, which `inputs` has just rendered, in the value's order."""
    candidates = Candidates(inputs, probe.field, value)
    search = _Search(probe, inputs, value, _MOST_RENDERS if thorough else _FEW_RENDERS)
    for group in candidates.equal, candidates.parts, candidates.words:
        if found := search.reaching(group()):
            return found
    return search.moving(candidates.settings()) if thorough else []


def overridden(probe: Probe, inputs: Inputs, lines: Sequence[Line]) -> Iterator[Layer]:
    """What would decide the field if the last of its lines were gone, and so on down."""
    line, parts = lines[-1], {(part.file, part.scalar.text) for part in lines[:-1]}
    for _ in range(_MOST_LAYERS):
        if not line.is_data:
            return
        path, document = line.scalar.path, line.scalar.document
        item = read(parse(line.source)[document].value, path[:-1])
        if len(path) > 1 and isinstance(path[-2], int) and isinstance(item, dict):
            path = path[:-1] if set(item) <= _ONE_SETTING else path
        try:
            inputs = inputs.replacing({line.file: editing.put(line.source, path, ABSENT, document)})
            value = probe.value(inputs)
        except (editing.Uneditable, Unavailable):
            return
        unfilled = value is ABSENT or "{{" in str(value)
        found = [] if unfilled else deciding(probe, inputs, value, thorough=False)
        if not (found := [x for x in found if (x.file, x.scalar.text) not in parts]):
            return
        line = found[-1]
        yield Layer(line, value)


def switch(probe: Probe, inputs: Inputs, value: Any) -> Layer | None:
    """A line that a condition tests, with what the field would be if it were flipped."""
    settings = Candidates(inputs, probe.field, None).settings()
    tested = [
        x for x in settings if x.scalar.path[-1:] and x.scalar.path[-1] in probe.recipe.switches
    ]
    return _Search(probe, inputs, value, _MOST_RENDERS).flipping(tested)


def flipped(line: Line) -> dict[File, str]:
    """Its file, if it says true or false, with the other."""
    if show(line.scalar.node.value).strip('"') not in ("true", "false"):
        return {}
    return with_values({line: _flipped(line.scalar.node.value)})


class _Search:
    def __init__(self, probe: Probe, inputs: Inputs, value: Any, renders: int) -> None:
        self._probe, self._inputs, self._value = probe, inputs, value
        self._written, self._left = "" if value is ABSENT else _written(value), renders

    def reaching(self, lines: Sequence[Line]) -> list[Line]:
        """Those whose mark turns up in the field while no other line is changed."""
        if not lines:
            return []
        marks = {line: self._mark(line, number) for number, line in enumerate(lines)}
        result = self._render({line: changed for line, (changed, _) in marks.items()})
        if result is not None and self._probe.field.same(result, self._value):
            return []
        shown = _written(result) if result not in (None, ABSENT) else ""
        hits = [line for line in lines if marks[line][1] in shown]
        hits.sort(key=lambda line: shown.index(marks[line][1]))
        if len(hits) == len(lines) or len(lines) == 1:
            return hits
        if hits and (confirmed := self.reaching(hits)):
            return confirmed
        # One of the marks broke the rendering, or hid the line that counts.
        middle = len(lines) // 2
        return self.reaching(lines[:middle]) + self.reaching(lines[middle:])

    def moving(self, lines: Sequence[Line]) -> list[Line]:
        """One whose change gives the field another value."""
        if not lines:
            return []
        result = self._render({line: _nudged(line.scalar.node.value) for line in lines})
        if result is not None and self._probe.field.same(result, self._value):
            return []
        if len(lines) == 1:
            return [] if result in (None, ABSENT) else list(lines)
        middle = len(lines) // 2
        return self.moving(lines[:middle]) or self.moving(lines[middle:])

    def flipping(self, lines: Sequence[Line]) -> Layer | None:
        """One whose flip moves, adds or removes the field, but leaves the object there."""
        if not lines:
            return None
        result = self._render({x: _flipped(x.scalar.node.value) for x in lines}, present=True)
        if result is not None and self._probe.field.same(result, self._value):
            return None
        if len(lines) == 1:
            return None if result is None else Layer(lines[0], result)
        middle = len(lines) // 2
        return self.flipping(lines[:middle]) or self.flipping(lines[middle:])

    def _mark(self, line: Line, number: int) -> tuple[Any, str]:
        """What to write, and what to look for."""
        node = line.scalar.node
        if type(node.value) in (int, float) or line.scalar.text.isdecimal():
            mark = _FIRST_NUMBER + number
            while str(mark) in self._written:
                mark += 100_000
            return str(mark) if isinstance(node.value, str) else mark, str(mark)
        body = line.scalar.text.rstrip("\n")
        sign = MARK.format(number)
        return f"{body}{'-' * bool(body)}{sign}{line.scalar.text[len(body) :]}", sign

    def _render(self, changes: dict[Line, Any], *, present: bool = False) -> Any:
        """None if it fails. Once the renderings are used up, nothing moves any more."""
        if (left := self._left) <= 0:
            return self._value
        self._left = left - 1
        edited = with_values(changes)
        try:
            manifest = self._probe.manifest(self._inputs.replacing(edited))
        except Unavailable:
            return None
        return None if present and manifest is None else self._probe.field.of(manifest)


def _written(value: Any) -> str:
    return "\n".join(texts(value)).lower()


def _flipped(value: Any) -> Any:
    return {"true": "false", "false": "true"}.get(value) or _nudged(value)


def _nudged(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return str(int(value) + 1) if value.isdecimal() and len(value) < 19 else f"{value}x"
    return value + 1
