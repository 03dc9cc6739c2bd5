"""Every version with its diff, compressed so that the page stays small and opens at once."""

import base64
import gzip
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from forensics.evidence.observations import Observation
from forensics.kube.contrast import LIMIT
from forensics.kube.paths import format_pointer, parse_path
from forensics.kube.tokens import contains_token
from forensics.kube.values import Object
from forensics.render.contrast import change_text, itemised
from forensics.render.terminal import printable
from forensics.render.words import writer_text
from forensics.results.timeline import FieldChange, Step

# Versions of one object compress well side by side, and a chunk unpacks within a frame.
_CHUNK_BYTES = 400_000


def pack(
    steps: Sequence[Step], versions: Sequence[Observation], steady: Callable[[bytes], bytes]
) -> tuple[list[str], list[tuple[int, int]]]:
    """The chunks, and for each step its chunk and line. `steady` sees each chunk's JSON."""
    chunks: list[str] = []
    places = [(0, 0)] * len(steps)
    lines: list[bytes] = []
    size = 0
    order = sorted(range(len(steps)), key=lambda n: (versions[n].identity, n))
    for done, index in enumerate(order, 1):
        places[index] = len(chunks), len(lines)
        lines.append(orjson.dumps(_detail(steps[index], versions[index])))
        size += len(lines[-1])
        if size > _CHUNK_BYTES or done == len(order):
            packed = gzip.compress(steady(b"\n".join(lines)), compresslevel=6, mtime=0)
            chunks.append(base64.b64encode(packed).decode())
            lines, size = [], 0
    return chunks, places


def _detail(step: Step, version: Observation) -> dict[str, Any]:
    obj, user = version.object, step.writer.user
    remarks = [
        f"as {user}" if user and user not in writer_text(step.writer) else "",
        "After a gap: versions may be missing before this one" if step.after_gap else "",
        "Pieced together from part of an audit response" if version.derived else "",
    ]
    return {
        "object": obj,
        "note": printable(step.note or ""),
        "remarks": printable(" · ".join(filter(None, remarks))),
        "changes": [_change(change, obj) for change in step.changes],
    }


def _change(change: FieldChange, obj: Object) -> dict[str, Any]:
    sides = {"old": change.old, "new": change.new}
    return {
        "field": printable(change.field),
        "pointer": format_pointer(obj, parse_path(change.field)),
        "noise": change.noise,
        "gist": printable(_gist(change)),
        "by": printable(writer_text(change.writer)) if change.writer else "",
        **{name: side.value for name, side in sides.items() if side.present},
    }


def _gist(change: FieldChange) -> str:
    """Where two values differ, if that is hard to see in the values themselves."""
    old, new = change.old, change.new
    if contains_token([old.value, new.value]):
        return ""  # Its tokens are renumbered later, and a cut one would be missed.
    if isinstance(old.value, str) and isinstance(new.value, str) and len(new.value) > LIMIT:
        return change_text(old, new, "→")
    return itemised(old, new) or ""
