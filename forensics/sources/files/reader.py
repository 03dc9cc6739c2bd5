"""Reads one file as evidence. Its form is told from its content, never from its name."""

import re
from collections.abc import Callable, Iterator

from forensics.errors import InputError
from forensics.evidence.observations import Evidence
from forensics.sources.files import pasted, portable
from forensics.sources.files.envelope import Parsed
from forensics.sources.files.faults import FileFault, NotEvidence
from forensics.sources.files.inputs import Input
from forensics.sources.files.json_text import JsonText
from forensics.sources.files.records import Records
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import BINARY, Text, peek

_HEAD = 1 << 16
_JSON = re.compile(r'\x1e?(?:\{\s*(?:["}\u201c]|\Z)|\[\s*(?:[\[{"\]]|\Z))')
_KUBERNETES = re.compile(r'\b(?:apiVersion|auditID|AuditId|protoPayload|resourceVersion)\\?"?:')
_NO_EVIDENCE = (
    "holds no Kubernetes object, watch event or audit event. Save objects with `kubectl get KIND "
    "NAME -o yaml --show-managed-fields`."
)


def read(
    source: Input, tally: Tally, advance: Callable[[int], None] | None = None
) -> Iterator[Evidence]:
    """A file of another sort is an error, unless it merely lies in a folder."""
    try:
        yield from _evidence(source, Text(source.chunks(advance), tally), tally)
    except FileFault as fault:
        if not (source.in_folder and isinstance(fault, NotEvidence)):
            place = f", line {fault.line:,}," if fault.line else ""
            raise InputError(f"{source}{place} {fault}") from None
        tally.skipped.clear()
        tally.warnings[:] = [f"Passed over: it {str(fault).partition('. ')[0]}."]


def is_export(source: Input) -> bool:
    """Whether a file starts as `export` starts one. A pipe is not looked into."""
    try:
        start = next(iter(Text(source.chunks(), Tally()))) if source.size else ""
    except FileFault:
        return False
    return re.match(rf'\s*\{{\s*"{portable.MARK}"', start) is not None


def _evidence(source: Input, text: Text, tally: Tally) -> Iterator[Evidence]:
    head, blocks = peek(iter(text), _HEAD, "")
    start = pasted.skip_preamble(head)
    if not head.strip() and len(head) < _HEAD and not text.cut:
        raise NotEvidence("is empty. The command that wrote it may have failed: run it again.")
    if advice := pasted.mistake(start):
        raise NotEvidence(advice)
    if "\0" in start[:1024]:
        raise NotEvidence(BINARY)
    records = Records(source.base_name, tally)
    is_json = bool(_JSON.match(start) or pasted.LOG_PREFIX.match(start))
    try:
        for line, value in _parse(is_json, text, blocks, tally):
            try:
                yield from records.read(value, line)
            except FileFault as fault:
                fault.line = fault.line or line
                raise
    except FileFault as fault:
        if records.recognised or _KUBERNETES.search(head) or (text.cut and not start):
            raise
        raise NotEvidence(str(fault), fault.line) from None
    yield from records.finish()
    if not records.recognised and start.rstrip() != "[]":
        raise NotEvidence(_NO_EVIDENCE)


def _parse(is_json: bool, text: Text, blocks: Iterator[str], tally: Tally) -> Iterator[Parsed]:
    if is_json:
        return JsonText(text, blocks, tally).documents()
    from forensics.sources.files.yaml_text import YamlText  # PyYAML is slow to load

    return YamlText(text, blocks, tally).documents()
