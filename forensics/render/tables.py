"""Rows as CSV or Parquet."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import IO, Any

from forensics.errors import UsageError
from forensics.render.terminal import printable

_BATCH = 20_000
# A spreadsheet runs a cell that starts so, unless it is a number.
_FORMULA = re.compile(r"^(?!-\d+(?:\.\d+)?$)(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_csv(
    stream: IO[bytes], columns: Mapping[str, type], rows: Iterable[dict[str, Any]]
) -> int:
    stream.write(",".join(columns).encode() + b"\n")
    written = 0
    for row in rows:
        stream.write(",".join(_cell(row.get(name)) for name in columns).encode() + b"\n")
        written += 1
    return written


def _cell(value: Any) -> str:
    """Text is always quoted and null never, which `csv` cannot do before Python 3.12."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    text = _FORMULA.sub("'", printable(value))
    return '"' + text.replace('"', '""') + '"'


def write_parquet(
    stream: IO[bytes], columns: Mapping[str, type], rows: Iterable[dict[str, Any]]
) -> int:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise UsageError(
            "Parquet needs pyarrow. Run `pip install 'gitops-forensics[parquet]'`, or use -o csv."
        ) from error
    types = {
        str: pyarrow.string(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        bool: pyarrow.bool_(),
        datetime: pyarrow.timestamp("us", tz="UTC"),
    }
    schema = pyarrow.schema([(name, types[kind]) for name, kind in columns.items()])
    remaining, written = iter(rows), 0
    with parquet.ParquetWriter(stream, schema, compression="zstd") as writer:
        while batch := list(islice(remaining, _BATCH)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
            written += len(batch)
    return written
