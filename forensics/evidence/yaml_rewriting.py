"""Changes values in a YAML text, which may be a template, and leaves the rest as it is written."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson
import yaml

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ACTION = r"\{\{(?:(?!\{\{|\}\}).)*+\}\}"
_ACTIONS = re.compile(rf"^ *+((?:{_ACTION} *+)+)$|{_ACTION}", re.MULTILINE)
# Characters for private use stand around the number of an action that was taken out.
_TAKEN_OUT = re.compile("#\ue002(\\d+)\ue001|\ue000(\\d+)\ue001")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_NULLS = ("", "~", "null")
_MOST_EXPANSION = 50


class Unreadable(ValueError):
    """It has no message, since the parser's would quote the text."""


class _Composer(yaml.composer.Composer, yaml.resolver.BaseResolver):
    """libyaml's events, composed in Python, whose stack has a limit that raises."""

    def __init__(self, text: str) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.BaseResolver.__init__(self)
        parser = _Parser(text)
        self.check_event, self.peek_event = parser.check_event, parser.peek_event
        self.get_event = parser.get_event

    def documents(self) -> Iterator[Any]:
        while self.check_node():
            yield self.get_node()


def rewritten(text: str, change: Callable[[Any], Any]) -> str:
    """`change` gets each document, with text for every scalar. It keeps all keys and lengths."""
    try:
        return _Text(text, template=False).rewritten(change)
    except Unreadable:
        if "{{" not in text:
            raise
    return _Text(text, template=True).rewritten(change)


class _Text:
    def __init__(self, text: str, *, template: bool) -> None:
        if _TAKEN_OUT.search(text):
            raise Unreadable
        self._original, self._actions = text, list[str]()
        text = text.removeprefix("\ufeff")
        self._text = _ACTIONS.sub(self._take_out, text) if template else text
        self._room = _MOST_EXPANSION * len(text)

    def rewritten(self, change: Callable[[Any], Any]) -> str:
        try:
            documents = [(node, self._value(node)) for node in _Composer(self._text).documents()]
        except (yaml.YAMLError, UnicodeError, IndexError):
            raise Unreadable from None
        if any(isinstance(value, str) for _, value in documents):
            raise Unreadable
        edits = [edit for node, old in documents for edit in _edits(node, old, change(old))]
        parts, done = list[str](), 0
        for node, new in sorted(edits, key=lambda edit: edit[0].start_mark.index):
            start, end = node.start_mark.index, node.end_mark.index
            if start >= done:
                written = _PROPERTIES.match(self._text, start, end)
                parts += self._text[done : written.end() if written else start], _quoted(new)
                done = start + len(self._text[start:end].rstrip())
        return self._put_back("".join(parts) + self._text[done:]) if edits else self._original

    def _take_out(self, found: re.Match[str]) -> str:
        """A line of nothing but actions becomes a comment, and any other action a word."""
        self._actions.append(action := found[1] or found[0])
        opening = "#\ue002" if found[1] else "\ue000"
        return f"{found[0][: -len(action)]}{opening}{len(self._actions) - 1}\ue001"

    def _put_back(self, text: str) -> str:
        return _TAKEN_OUT.sub(lambda found: self._actions[int(found[1] or found[2])], text)

    def _value(self, node: Any) -> Any:
        self._room -= 1 + len(node.value)
        if self._room < 0:
            raise Unreadable
        if isinstance(node, yaml.MappingNode):
            return {name: self._value(member) for name, member in _members(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item) for item in node.value]
        return None if node.value in _NULLS and not node.style else self._put_back(node.value)


def _members(node: Any) -> dict[str, Any]:
    """A key that is there twice, as in a template's two branches, would hide one of its values."""
    own = {key.value: member for key, member in node.value if isinstance(key, yaml.ScalarNode)}
    if len(own) < len(node.value):
        raise Unreadable
    if (merged := own.pop("<<", None)) is not None:
        for source in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            if not isinstance(source, yaml.MappingNode):
                raise Unreadable
            own = _members(source) | own
    return own


def _edits(node: Any, old: Any, new: Any) -> Iterator[tuple[Any, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name, member in _members(node).items():
            yield from _edits(member, old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list):
        for item in zip(node.value, old, new, strict=True):
            yield from _edits(*item)
    else:
        yield node, new


def _quoted(value: Any) -> str:
    return orjson.dumps(value).decode()
