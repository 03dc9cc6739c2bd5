"""YAML documents as JSON values, read as Kubernetes reads them, and within the limits.

They are built from the parser's events because PyYAML's loaders hold a whole List in memory,
overflow the stack on deep input, expand aliases without bound and turn timestamps into objects.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from forensics.kube.scalars import is_text, plain
from forensics.kube.values import Object
from forensics.sources.files import faults
from forensics.sources.files.envelope import Envelope, Parsed
from forensics.sources.files.faults import CutOff, FileFault
from forensics.sources.files.pasted import NOISE, NOISE_REASON
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import Text

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
# An object may lie a few levels down in a list or a log entry. Its own depth is checked later.
_WRAPPING = 8
_READ_AHEAD = 1 << 18


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    size: int


class YamlText:
    def __init__(self, text: Text, blocks: Iterator[str], tally: Tally) -> None:
        self._source, self._blocks, self._tally = text, blocks, tally
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = self._size = self._aliased = 0
        #: Where the piece being built starts: its line, and how much had been read and built.
        self._start = 1, 0, 0
        self._fed = self._lines_fed = 0
        self._ends_a_line = True

    def read(self, _: int = 0) -> str:
        """Feeds the parser."""
        block = next(filter(None, self._blocks), "")
        if found := _CONTROL.search(block):
            line = self._lines_fed + block.count("\n", 0, found.start()) + 1
            raise FileFault("holds a control character, which YAML forbids. Remove it.", line)
        self._fed += len(block)
        self._lines_fed += block.count("\n")
        if self._fed - self._start[1] > faults.MAX_DOCUMENT + _READ_AHEAD:
            raise faults.too_large(self._start[0])
        if not block:
            return ""
        continued = "" if self._ends_a_line else " "
        block = NOISE.sub(self._noise, continued + block)[len(continued) :]
        self._ends_a_line = block.endswith(("\n", "---"))
        return block

    def _noise(self, found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return found[0]
        self._tally.skip(NOISE_REASON)
        return "---"

    def documents(self) -> Iterator[Parsed]:
        self._event = _LOADER(self).get_event
        try:
            while not isinstance(event := self._event(), yaml.StreamEndEvent):
                if isinstance(event, yaml.DocumentStartEvent):
                    self._anchors, self._aliased = {}, 0
                    yield from self._document(self._event())
        except yaml.MarkedYAMLError as error:
            if self._source.cut or "end of stream" in (error.problem or ""):
                raise CutOff from None
            if "nesting depth" in (error.problem or ""):
                raise faults.too_deep(self._start[0]) from None
            # Where a key lacks its colon, the parser notices only a line later.
            mark = error.context_mark if "simple key" in (error.context or "") else None
            mark = mark or error.problem_mark
            # The parser in pure Python quotes what it found.
            problem = re.sub(r"(, but (found|got))? ['\"](?!.['\"]).*", "", error.problem or "")
            raise FileFault(
                f"is not valid YAML: {problem}. Look there for a tab, a no-break space, a wrapped "
                "line or an early end.",
                mark.line + 1 if mark else None,
            ) from None
        except (yaml.YAMLError, UnicodeError):
            raise FileFault("is not valid YAML. Save it again.") from None
        if self._source.cut:
            raise CutOff
        if not self._ends_a_line:
            self._tally.warn("Its last line has no line end. Check that it was not cut off.")

    def _document(self, event: Any) -> Iterator[Parsed]:
        line = self._begin(event)
        if isinstance(event, yaml.SequenceStartEvent):
            for entry in self._entries():
                yield Parsed(entry.line, [entry.value])
            yield Parsed(line, [])
        elif isinstance(event, yaml.MappingStartEvent):
            yield from self._top_mapping(Envelope(line))
        elif (value := self._node(event, 0)) is not None:
            yield Parsed(line, value)

    def _top_mapping(self, envelope: Envelope) -> Iterator[Parsed]:
        while not isinstance(event := self._event(), yaml.MappingEndEvent):
            if self._key(event) == next(iter(envelope.members), None):
                # Dumps that were appended to one file, with no `---` between them.
                yield from envelope.close()
                envelope = Envelope(self._begin(event))
            key, value = self._new_key(event, envelope.members), self._event()
            if isinstance(value, yaml.SequenceStartEvent) and envelope.streams(key):
                envelope.members[key] = []
                for entry in self._entries():
                    yield from envelope.entry(key, *entry)
            else:
                envelope.members[key] = self._node(value, 1)
        if envelope.members.keys() == {"apiVersion", "items"}:
            # kubectl writes a List's kind after its items, and nothing else marks the end.
            raise CutOff
        _merge(envelope.members)
        yield from envelope.close()

    def _entries(self) -> Iterator[Parsed]:
        while not isinstance(event := self._event(), yaml.SequenceEndEvent):
            yield Parsed(self._begin(event), self._node(event, 1))

    def _begin(self, event: Any) -> int:
        self._start = _line(event), self._fed, self._size
        return self._start[0]

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        nodes, size = self._nodes, self._size
        self._nodes += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif depth >= faults.MAX_DEPTH + _WRAPPING:
            raise faults.too_deep(_line(event))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := self._event(), yaml.SequenceEndEvent):
                value.append(self._node(item, depth + 1))
        else:
            value = {}
            while not isinstance(item := self._event(), yaml.MappingEndEvent):
                key = self._new_key(item, value)
                value[key] = self._node(self._event(), depth + 1)
            _merge(value)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._nodes - nodes, self._size - size)
        return value

    def _alias(self, event: Any) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise FileFault("has an alias (*) to no earlier anchor. Quote the value.", _line(event))
        self._nodes += anchored.nodes
        self._aliased += anchored.nodes
        self._size += anchored.size
        if self._aliased > faults.MAX_ALIAS_NODES:
            raise FileFault(
                f"has aliases that expand past the limit of {faults.MAX_ALIAS_NODES:,} nodes. "
                "Leave that document out.",
                _line(event),
            )
        if self._size - self._start[2] > faults.MAX_DOCUMENT:
            raise faults.too_large(self._start[0])
        return anchored.value

    def _key(self, event: Any) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise FileFault(
                "has a key that is not text, as an unrendered template does. Save the object "
                "from the cluster.",
                _line(event),
            )
        if "\xa0" in event.value and not event.style:
            raise _no_break_space(event)
        return event.value

    def _new_key(self, event: Any, siblings: Object) -> str:
        key = self._key(event)
        if key in siblings:
            raise FileFault("repeats a key. Put a line of --- between documents.", _line(event))
        self._size += len(key)
        return key


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if is_text(event.style, event.tag):
        return text
    if ":\xa0" in text or text.startswith(("\xa0", "-\xa0")):
        raise _no_break_space(event)
    return plain(text)


def _merge(members: Object) -> None:
    merged = members.get("<<")
    sources: list[Any] = merged if isinstance(merged, list) else [merged]
    if merged is not None and all(isinstance(source, dict) for source in sources):
        del members["<<"]
        for source in sources:
            members |= {key: value for key, value in source.items() if key not in members}


def _no_break_space(event: Any) -> FileFault:
    return FileFault(
        "has a no-break space, as text copied from a web page does. Replace it with a space.",
        _line(event),
    )


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
