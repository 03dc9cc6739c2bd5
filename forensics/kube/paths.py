"""Field paths as typed values: `spec.containers[name=app].image`, `metadata.labels["a.b/c"]`."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, TypeAlias

from forensics.errors import UsageError
from forensics.kube.values import ABSENT, Object

# The API server fills these in, so a manifest's list item may lack part of its own key.
KEY_DEFAULTS = {"protocol": "TCP"}


@dataclass(frozen=True, slots=True)
class Key:
    """Selects one item of a keyed list. The fields are sorted by name."""

    fields: tuple[tuple[str, str | int], ...]

    @classmethod
    def of(cls, item: Any, names: tuple[str, ...]) -> "Key | None":
        if not isinstance(item, dict):
            return None
        fields: list[tuple[str, Any]] = [
            (name, item.get(name, KEY_DEFAULTS.get(name))) for name in sorted(names)
        ]
        return cls(tuple(fields)) if all(type(v) in (str, int) for _, v in fields) else None

    def matches(self, item: Any) -> bool:
        return Key.of(item, tuple(name for name, _ in self.fields)) == self

    def index(self, items: list[Any]) -> int | None:
        return next((i for i, item in enumerate(items) if self.matches(item)), None)


# An int is a position, as a user or a JSON pointer writes it; diffs never produce one.
Step: TypeAlias = str | Key | int
Path: TypeAlias = tuple[Step, ...]

_PLAIN = re.compile(r"[A-Za-z0-9_-]+")
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PAIR = re.compile(rf'({_QUOTED}|[\w-]+)=({_QUOTED}|[^",\]]+)', re.DOTALL)
_STEP = re.compile(
    rf"""(?:^\.?|\.)(?P<name>[A-Za-z0-9_-]+)
    |\.?\[(?:(?P<quoted>{_QUOTED})|'(?P<single>[^']*)'|(?P<position>[0-9]{{1,9}})
    |(?P<key>{_PAIR.pattern}(?:,{_PAIR.pattern})*))\]""",
    re.VERBOSE | re.DOTALL,
)


def format_path(path: Path) -> str:
    parts = []
    for step in path:
        if isinstance(step, Key):
            parts.append(f"[{','.join(f'{_word(n)}={_word(v)}' for n, v in step.fields)}]")
        elif isinstance(step, int):
            parts.append(f"[{step}]")
        else:
            parts.append(f".{step}" if _PLAIN.fullmatch(step) else f"[{_word(step)}]")
    return "".join(parts).removeprefix(".")


def _word(value: str | int) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not _INTEGER.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def parse_path(text: str) -> Path:
    """Reads what `format_path` writes, and also positions (`[0]`) and JSON pointers."""
    if text.startswith("/"):
        return parse_pointer(text)
    steps: list[Step] = []
    offset = 0
    try:
        while match := _STEP.match(text, offset):
            steps.append(_step(match))
            offset = match.end()
    except ValueError:
        pass
    if not steps or offset < len(text):
        raise UsageError(
            f"{text!r} is not a field path (see character {offset + 1}). Write one such as "
            "spec.replicas, 'spec.template.spec.containers[name=app].image' "
            """or 'metadata.annotations["example.com/team"]'."""
        )
    return tuple(steps)


def _step(match: re.Match[str]) -> Step:
    if match["key"]:
        pairs = [(_unquote(n), _key_value(v)) for n, v in _PAIR.findall(match["key"])]
        return Key(tuple(sorted(pairs, key=lambda pair: pair[0])))
    if match["position"]:
        return int(match["position"])
    return _unquote(match["quoted"]) if match["quoted"] else match["name"] or match["single"]


def _unquote(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def _key_value(word: str) -> str | int:
    return int(word) if _INTEGER.fullmatch(word) else _unquote(word)


def parse_pointer(pointer: str) -> Path:
    """An RFC 6901 pointer. Its numbers stay strings, which `get` also takes as positions."""
    return tuple(s.replace("~1", "/").replace("~0", "~") for s in pointer.split("/")[1:])


def position(items: list[Any], step: Step) -> int | None:
    if isinstance(step, Key):
        return step.index(items)
    if isinstance(step, str) and not (step.isdigit() and _INTEGER.fullmatch(step)):
        return None
    return int(step) if 0 <= int(step) < len(items) else None


def get(value: Any, path: Path) -> Any:
    """The value at a path, or ABSENT."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and (index := position(value, step)) is not None:
            value = value[index]
        else:
            return ABSENT
    return value


def put(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at the path; ABSENT removes. Whatever is untouched is shared."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    if new is ABSENT and get(value, path) is ABSENT:
        return value
    if isinstance(step, str) and not (isinstance(value, list) and step.isdigit()):
        fields: Object = dict(value) if isinstance(value, dict) else {}
        fields[step] = put(fields.get(step, ABSENT), rest, new)
        if fields[step] is ABSENT:
            del fields[step]
        return fields
    items = list(value) if isinstance(value, list) else []
    if (index := position(items, step)) is None:
        index = len(items)
        items.append(dict(step.fields) if isinstance(step, Key) else ABSENT)
    items[index] = put(items[index], rest, new)
    return [item for item in items if item is not ABSENT]


def format_pointer(obj: Any, path: Path) -> str:
    """The RFC 6901 pointer to a path in this object; `-` stands for a list item that it lacks."""
    words = []
    for step in path:
        if isinstance(step, Key):
            index = step.index(obj) if isinstance(obj, list) else None
            words.append("-" if index is None else str(index))
        else:
            words.append(str(step).replace("~", "~0").replace("/", "~1"))
        obj = get(obj, (step,))
    return "".join(f"/{word}" for word in words)


def within(path: Path, prefix: Path) -> bool:
    return path[: len(prefix)] == prefix


def within_any(path: Path, prefixes: Container[Path]) -> bool:
    return any(path[:depth] in prefixes for depth in range(1, len(path) + 1))


def overlap(a: Path, b: Path) -> bool:
    """Whether one path is the other, or lies inside it."""
    return within(a, b) or within(b, a)
