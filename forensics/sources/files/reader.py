"""Reads one file as evidence. Its form is told from its content, never from its name."""

import re
from collections import deque
from collections.abc import Callable, Iterator

from forensics.errors import InputError
from forensics.evidence.observations import Evidence
from forensics.sources.files import pasted, portable
from forensics.sources.files.containers import CRI, without_pod_logs
from forensics.sources.files.embedded import AUDIT_MARK
from forensics.sources.files.envelope import Parsed
from forensics.sources.files.faults import CutOff, FileFault, NotEvidence
from forensics.sources.files.inputs import Input
from forensics.sources.files.json_text import STARTS_JSON, JsonText
from forensics.sources.files.log_text import LogText, delimiter_of
from forensics.sources.files.records import Records
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import BINARY, Text, peek

_HEAD = 1 << 16
_YAML = re.compile(r"""---|%YAML|- |["']?[\w./@$-]+["']?:(?:\s|$)""")
_YAML_OBJECT = re.compile(r'(?m)^[ -]*apiVersion:\s|\A[{\[][^"]*\bapiVersion:\s')
_TABLE = re.compile(r'(?i)(?:.*[,;\t])?"?(?:AuditId|@?message|log_s|insertId|_raw)"?(?:[,;\t]|$)')
_KUBERNETES = re.compile(r'\b(?:apiVersion|auditID|AuditId|protoPayload|resourceVersion)\\?"?:')
_NO_EVIDENCE = (
    "holds no Kubernetes object, watch event or audit event. Save objects with `kubectl get KIND "
    "NAME -o yaml --show-managed-fields`."
)
_NO_WHOLE_EVENT = (
    "holds no whole audit event. Export each entry's original text or all of its fields, or export "
    "the entries as JSON."
)
_WAY_OUT = " To go on without it: forensics import REC FOLDER --skip-damaged"


def read(
    source: Input, tally: Tally, advance: Callable[[int], None] | None = None
) -> Iterator[Evidence]:
    """A file of another sort is an error, unless it merely lies in a folder."""
    try:
        yield from _evidence(source, Text(source.chunks(advance), tally), tally)
    except FileFault as fault:
        if not (source.in_folder and isinstance(fault, NotEvidence)):
            place = f", line {fault.line:,}," if fault.line else ""
            way_out = _WAY_OUT if source.in_folder else ""
            raise InputError(f"{source}{place} {fault}{way_out}") from None
        tally.skipped.clear()
        tally.warnings[:] = [f"Passed over: it {str(fault).partition('. ')[0]}."]


def damage_in(source: Input) -> str | None:
    """Why a file cannot be read to its end, if it cannot."""
    try:
        deque(read(source, Tally()), maxlen=0)
    except InputError as error:
        return str(error).removesuffix(_WAY_OUT).removeprefix(str(source))
    return None


def is_export(source: Input) -> bool:
    """Whether a file starts as `export` starts one. A pipe is not looked into."""
    try:
        start = next(iter(Text(source.chunks(), Tally()))) if source.size else ""
    except FileFault:
        return False
    return re.match(rf'\s*\{{\s*"{portable.MARK}"', start) is not None


def _evidence(source: Input, text: Text, tally: Tally) -> Iterator[Evidence]:
    head, blocks = peek(without_pod_logs(iter(text), tally), _HEAD, "")
    start = pasted.skip_preamble(head)
    if not head.strip() and len(head) < _HEAD and tally.skipped:
        if source.in_folder:
            return
        raise NotEvidence("holds only a Pod's log. Give the whole dump, or its folder.")
    if not head.strip() and len(head) < _HEAD and not text.cut:
        raise NotEvidence("is empty. The command that wrote it may have failed: run it again.")
    if advice := pasted.mistake(start):
        raise NotEvidence(advice)
    if "\0" in start[:1024]:
        raise NotEvidence(BINARY)
    records = Records(source.base_name, tally)
    try:
        for line, value in _parse(start, text, blocks, tally):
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
    if not records.recognised and text.cut and not start:
        raise CutOff
    if not records.recognised and start.rstrip() != "[]":
        names_events = AUDIT_MARK.search(head) or _TABLE.match(start[:2000].partition("\n")[0])
        raise NotEvidence(_NO_WHOLE_EVENT if names_events else _NO_EVIDENCE)


def _parse(start: str, text: Text, blocks: Iterator[str], tally: Tally) -> Iterator[Parsed]:
    if STARTS_JSON.match(start) or (pasted.LOG_PREFIX.match(start) and not CRI.match(start)):
        return JsonText(text, blocks, tally, wrapped=True).documents()
    if not _YAML_OBJECT.search(start):
        if delimiter := delimiter_of(start):
            return LogText(text, blocks, tally).rows(delimiter)
        if AUDIT_MARK.search(start.partition("\n")[0]) or not _YAML.match(start):
            return LogText(text, blocks, tally).lines()
    from forensics.sources.files.yaml_text import YamlText  # PyYAML is slow to load

    return YamlText(text, blocks, tally).documents()
