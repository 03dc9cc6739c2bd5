"""YAML and JSON with the position of every value. A path may go on into a string that is YAML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from forensics.kube.paths import Path, get
from forensics.kube.scalars import is_text, plain
from forensics.kube.values import ABSENT
from forensics.recipes import templated

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST, _MOST_NODES = 200, 1_000_000
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+|$))*")
_BOM = "\ufeff"
#: The style of a word in a file that is no YAML, such as a template.
RAW = "raw"


class Malformed(ValueError):
    """It has no message, since the parser's would quote the text."""


@dataclass(slots=True, eq=False)
class Node:
    start: int
    end: int
    value: Any
    #: A scalar's text, without its quotes; None for a collection or an alias.
    text: str | None = None
    #: For a scalar "", a quote, `|` or `>`; for a collection "" or "flow".
    style: str = ""
    #: Each with its key's node. Merged keys are left out.
    members: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)
    items: list["Node"] = field(default_factory=list)
    size: int = 1


class Scalar(NamedTuple):
    document: int
    path: Path
    node: Node
    #: The string that holds it, whose text its node's offsets are in.
    outer: "Scalar | None" = None

    @property
    def text(self) -> str:
        return self.node.text or ""

    def line(self, source: str) -> int:
        """Counted from 1."""
        if self.outer is None:
            return source.count("\n", 0, self.node.start) + 1
        holder, first = self.outer.node, self.outer.line(source)
        before = self.outer.text[: self.node.start]
        if holder.style == "|":
            return first + 1 + before.count("\n")
        written = (self.outer.outer.text if self.outer.outer else source)[holder.start : holder.end]
        pieces = written.split(self.text) if self.text else []
        if len(pieces) != self.outer.text.count(self.text) + 1:
            return first
        return first + "".join(pieces[: before.count(self.text) + 1]).count("\n")


@lru_cache(maxsize=512)
def parse(text: str) -> tuple[Node, ...]:
    """One node a document. They are shared, so never change them or their values."""
    try:
        return tuple(_Parser(text).documents())
    except (yaml.YAMLError, UnicodeError):
        raise Malformed from None


def load(text: str) -> Any:
    """The first document."""
    return next((node.value for node in parse(text)), None)


def embedded(text: str) -> Node | None:
    """The mapping or list that a string holds, if it holds one."""
    if not ("\n" in text or ": " in text or text.startswith(("[", "{"))):
        return None
    try:
        return next((node for node in parse(text)[:1] if node.members or node.items), None)
    except Malformed:
        return _template(text) if "{{" in text else None


@lru_cache(maxsize=64)
def _template(text: str) -> Node | None:
    """Its literal values, as one flat mapping."""
    whole = Node(0, len(text), {})
    for label, key, (start, end) in templated.rows(text):
        with suppress(Malformed, yaml.YAMLError, UnicodeError):
            for node in _Parser(text[start:end]).documents():
                if node.text is not None:
                    node.start, node.end = node.start + start, node.end + start
                    whole.members[label] = Node(*key, label, label), node
                    whole.value[label] = node.value
    return whole if whole.members else None


def read(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(value, str):
            inner = embedded(value)
            value = inner.value if inner else ABSENT
        value = get(value, (step,))
    return value


def scalars(text: str) -> Iterator[Scalar]:
    """Each value once, where it is written: an alias yields nothing."""
    for number, root in enumerate(parse(text)):
        yield from _scalars(root, number, (), None)


def _scalars(node: Node, document: int, path: Path, outer: Scalar | None) -> Iterator[Scalar]:
    if node.text is not None:
        yield (found := Scalar(document, path, node, outer))
        if len(path) < _DEEPEST and (inner := embedded(node.text)):
            yield from _scalars(inner, document, path, found)
    for key, (_, member) in node.members.items():
        yield from _scalars(member, document, (*path, key), outer)
    for index, item in enumerate(node.items):
        yield from _scalars(item, document, (*path, index), outer)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._shift = text, int(text.startswith(_BOM))
        self._event = _LOADER(text[self._shift :]).get_event
        self._anchors: dict[str, Node] = {}

    def documents(self) -> Iterator[Node]:
        while not isinstance(event := self._event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors = {}
                yield self._node(self._event(), 0)

    def _node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark.index + self._shift, event.end_mark.index + self._shift
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self._anchors.get(event.anchor or "")) is None:
                raise Malformed
            return Node(start, end, anchored.value, size=anchored.size)
        if (event.anchor or event.tag) and (found := _PROPERTIES.match(self._text, start, end)):
            start = found.end()
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if is_text(event.style, event.tag) else plain(event.value)
            node = Node(start, end, value, event.value, event.style or "")
        elif depth > _DEEPEST:
            raise Malformed
        else:
            node = Node(start, end, None, style="flow" if event.flow_style else "")
            self._fill(node, isinstance(event, yaml.MappingStartEvent), depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _fill(self, node: Node, is_mapping: bool, depth: int) -> None:
        while not isinstance(event := self._event(), yaml.CollectionEndEvent):
            child = self._node(event, depth)
            if is_mapping:
                key, child = child, self._node(self._event(), depth)
                if key.text is None:
                    raise Malformed
                node.members[key.text] = key, child
            else:
                node.items.append(child)
            node.end, node.size = child.end, node.size + child.size
        if node.size > _MOST_NODES:
            raise Malformed
        if node.style and event.end_mark:
            node.end = event.end_mark.index + self._shift
        if not is_mapping:
            node.value = [item.value for item in node.items]
            return
        node.value = {name: member.value for name, (_, member) in node.members.items()}
        merged = node.value.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if isinstance(source, dict):
                node.value |= {k: v for k, v in source.items() if k not in node.value}
