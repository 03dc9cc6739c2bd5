"""The likely line, for a source that cannot be rendered."""

from typing import Any

from forensics.analysis.origins.candidates import Candidates, Line
from forensics.analysis.origins.rendering import Field
from forensics.kube.values import ABSENT, same
from forensics.recipes.inputs import Inputs
from forensics.recipes.positions import Malformed, load, read

_HOLDERS = ("values", "valuesObject")


def likely(inputs: Inputs, field: Field, live: Any) -> Line | None:
    """The one line that has the value, under keys like the field's, and is not overridden."""
    if live is ABSENT or isinstance(live, dict | list) or field.is_secret:
        return None
    candidates = Candidates(inputs, field, live)
    tags = (x for x in candidates.parts() if str(live).endswith(f":{x.scalar.text}"))
    lines = candidates.equal() or list(tags)
    best = max(map(candidates.likeness, lines), default=0)
    lines = [line for line in lines if best and candidates.likeness(line) == best]
    if len({_key(line) for line in lines}) != 1:
        return None
    key = _key(lines[0])
    rivals = [line for line in candidates.settings() if _key(line) == key]
    if any(map(_is_manifest, rivals)):
        return lines[0] if len(rivals) == 1 else None
    order = list(inputs.read_files)
    top = max(rivals or lines, key=lambda x: (_strength(x, inputs), order.index(x.file)))
    return top if any(same(top.scalar.node.value, x.scalar.node.value) for x in lines) else None


def _key(line: Line) -> str:
    """As `--set` would name it."""
    path = line.scalar.path
    if not line.file.path:
        if "parameters" in path and path[-1] == "value":
            return str(read(load(line.source), (*path[:-1], "name")))
        start = next((i + 1 for i, step in enumerate(path) if step in _HOLDERS), 2)
        path = path[start:]
    return ".".join(map(str, path))


def _strength(line: Line, inputs: Inputs) -> int:
    """A chart's defaults, then values files, then inline values, then parameters."""
    if line.file.path:
        return int(
            line.file.name != "values.yaml" or not inputs.is_file(line.file / "../Chart.yaml")
        )
    return 4 if "parameters" in line.scalar.path else 2 if line.scalar.path[0] == "data" else 3


def _is_manifest(line: Line) -> bool:
    try:
        return bool(line.file.path) and "apiVersion" in (load(line.source) or {})
    except (Malformed, TypeError):
        return False
