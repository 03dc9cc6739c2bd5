"""Chooses an output format from `-o`, or else from the name given to `--out`."""

from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from forensics.errors import UsageError

_Format = TypeVar("_Format", bound=StrEnum)

_ALIASES = {"gv": "dot", "mmd": "mermaid", "htm": "html", "prom": "prometheus"}
# Whatever opens one of these would fail on any other format.
_EXACTING = {"json", "html", "svg", "png", "jpg", "jpeg", "pdf", "docx", "xlsx", "csv", "parquet"}


def chosen(output: _Format | None, out: Path | None, default: _Format) -> _Format:
    if output or out is None:
        return output or default
    suffix = out.suffix.lower().removeprefix(".")
    suffix = _ALIASES.get(suffix, suffix)
    formats = {format.value: format for format in type(default)}
    if suffix in _EXACTING and suffix not in formats:
        raise UsageError(
            f"This command cannot write {out.suffix}. Give --out another ending, or choose "
            f"with -o: {', '.join(formats)}."
        )
    return formats.get(suffix, default)
