"""When an edge's writes were made, and what they did, in a few short lines."""

from collections.abc import Sequence
from datetime import datetime

from forensics.kube.paths import parse_path
from forensics.render.contrast import contrast, itemised
from forensics.render.spans import span_text
from forensics.render.terminal import count
from forensics.results.graph import EdgeWrite

_FIELDS_SHOWN = 3


def write_lines(writes: Sequence[EdgeWrite], moment: datetime | None, *, named: bool) -> list[str]:
    """The time, and then each field's last change. `named` says which field that is."""
    last = list({write.field: write for write in writes if write.field and write.new}.values())
    lines = [_change(write, named=named) for write in last[:_FIELDS_SHOWN]]
    if len(last) > _FIELDS_SHOWN:
        lines.append(f"and {count(len(last) - _FIELDS_SHOWN, 'more field')}")
    return [line for line in (span_text(writes, moment), *lines) if line]


def _change(write: EdgeWrite, *, named: bool) -> str:
    old, new = contrast(write.old, write.new)
    text = itemised(write.old, write.new) or (f"{old} → {new}" if write.old else f"stored {new}")
    words = [part for part in parse_path(write.field or "") if isinstance(part, str)]
    return f"{words[-1]}: {text}" if named and words else text
