"""Logs that are neither JSON nor YAML: lines with something in front, and tables."""

import csv
import re
from collections.abc import Iterator

from forensics.sources.files import faults
from forensics.sources.files.embedded import AUDIT_MARK
from forensics.sources.files.envelope import LogLine, Parsed, Row
from forensics.sources.files.faults import FileFault
from forensics.sources.files.fields import names_the_id
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import Text

_DELIMITERS = ",;\t|"
_ID_COLUMN = re.compile(
    r'(?im)^(?:[^{\n]*[,;\t|])?[@\w. "]{0,80}audit[ _]?id[ "]*(?:[,;\t|][^{\n]*)?$'
)
# A cell that holds JSON, whose quotes are doubled.
_JSON_CELL = re.compile(r'(?m)(^|[,;\t|]) ?"[^"\n]*\{\s*""[^"\n]+""\s*:')
_AFTER_JSON_CELL = re.compile(r'\}\s*"([,;\t|])')


def delimiter_of(head: str) -> str | None:
    """What parts the cells, if this starts a table of audit events."""
    if cell := _JSON_CELL.search(head):
        after = _AFTER_JSON_CELL.search(head)
        return cell[1] or (after[1] if after else ",")
    header = _ID_COLUMN.search("\n".join(head.split("\n", 10)[:10])[:50_000])
    delimiter = header and max(_DELIMITERS, key=header[0].count)
    return delimiter if header and delimiter and delimiter in header[0] else None


class LogText:
    def __init__(self, text: Text, blocks: Iterator[str], tally: Tally) -> None:
        self._source, self._blocks, self._tally = text, blocks, tally

    def lines(self) -> Iterator[Parsed]:
        for number, line in enumerate(self._lines(), 1):
            if not line.isspace():
                yield Parsed(number, LogLine(line.removesuffix("\n")))

    def rows(self, delimiter: str) -> Iterator[Parsed]:
        csv.field_size_limit(faults.MAX_DOCUMENT)
        lines = self._lines()
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
        header: list[str] = []
        in_body, line = False, 1
        try:
            for cells in reader:
                row = [cell.strip() for cell in cells]
                quotes_an_event = any(map(AUDIT_MARK.search, row))
                if not (in_body or quotes_an_event) and _filled(row) > _filled(header):
                    # A title may stand above the header.
                    header, in_body = row, any(map(names_the_id, row))
                elif any(row) and row != header:
                    if in_body and len(row) < len(header) and not quotes_an_event:
                        raise csv.Error
                    in_body |= quotes_an_event
                    yield Parsed(line, _by_column(header, row))
                line = reader.line_num + 1
        except csv.Error:
            if reader.line_num > line or any(map(str.strip, lines)):
                raise FileFault("starts a row that is not whole. Export it again.", line) from None
            self._tally.cut_off("in", line)

    def _lines(self) -> Iterator[str]:
        parts: list[str] = []
        size = count = 0
        for block in self._blocks:
            *whole, rest = block.split("\n")
            for line in whole:
                yield "".join((*parts, line, "\n"))
                parts, size, count = [], 0, count + 1
            parts.append(rest)
            size += len(rest)
            if size > faults.MAX_DOCUMENT:
                raise faults.too_large(count + 1)
        if size:
            yield "".join(parts)
        elif self._source.cut:
            self._tally.cut_off("after", count)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _by_column(header: list[str], row: list[str]) -> Row:
    names = header if len(set(header)) == len(header) or any(map(names_the_id, header)) else []
    return Row((names[at] if at < len(names) else str(at), cell) for at, cell in enumerate(row))
