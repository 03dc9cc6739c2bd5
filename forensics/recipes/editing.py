"""The smallest change to a YAML or JSON text that sets, adds or removes one value."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from forensics.kube import paths
from forensics.kube.paths import Path, Step, position
from forensics.kube.scalars import plain
from forensics.kube.values import ABSENT, same
from forensics.recipes.positions import RAW, Malformed, Node, Scalar, embedded, parse, read

_SAFE = re.compile(r"(?!-$)[\w/.$(-](?:[\w/.$()@=+-]|:(?=[\w/])| (?=\w))*", re.ASCII)
# Text here, but a boolean, a number or a date to some other reader of YAML.
_AMBIGUOUS = re.compile(r"[yYnN]|\.(?i:inf|nan)|[-+.\d][\d_:eE+-]*(\.[\d_]*)?|0[bxo]\w+|---.*")
_LITERAL = re.compile(r"[!-~][ -~]*\n(?:[ -~]*[!-~]\n)+")


class Uneditable(ValueError):
    """The text is written in a way that allows no small change."""


def put(text: str, path: Path, value: Any, document: int = 0) -> str:
    """ABSENT removes. Missing parents are added. The result is read back before it is returned."""
    try:
        roots = parse(text)
        root = roots[document] if roots else Node(len(text), len(text), None, "")
        if value is ABSENT and read(root.value, path) is ABSENT:
            return text
        if root.value is None:
            lead = text[: root.start] + "\n" * (text[: root.start][-1:] not in ("", "\n"))
            body = _newline(text).join(_block(paths.put(None, path, value)))
            edited = lead + body + (text[root.end :] or _newline(text))
        else:
            edited = _put(text, root, None, path, value)
        after = parse(edited)[document].value
    except (Malformed, IndexError):
        raise Uneditable from None
    shortened = value is ABSENT and isinstance(read(root.value, path[:-1]), list)
    if not (shortened or same(read(after, path), value)):
        raise Uneditable
    return edited


def merge(text: str, path: Path, value: Any, document: int = 0) -> str:
    """Like `put`, but of a collection that is there it rewrites only what differs."""
    try:
        old = next((read(root.value, path) for root in parse(text)[document:]), ABSENT)
    except Malformed:
        raise Uneditable from None
    for place, new in differences(old, value, path):
        text = put(text, place, new, document)
    return text


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The smallest `put`s that make one value of another, also inside a string that is YAML."""
    if same(old, new):
        return
    if isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
        before, after = embedded(old), embedded(new)
        if before and after and (inner := list(differences(before.value, after.value, path))):
            with suppress(Uneditable):
                if inner[0][0] != path and merge(old, (), after.value) == new:
                    yield from inner
                    return
    steps: Iterable[Step] = ()
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        steps = new | old
    elif old and new and isinstance(old, list) and isinstance(new, list):
        gone = next(
            (n for n, item in enumerate(new) if not same(item, old[n : n + 1] and old[n])), len(new)
        )
        if len(old) == len(new) + 1 and same(old[gone + 1 :], new[gone:]):
            yield (*path, gone), ABSENT
            return
        steps = range(len(new)) if len(old) == len(new) or gone == len(old) else ()
    if not steps:
        yield path, new
    for step in steps:
        yield from differences(paths.get(old, (step,)), paths.get(new, (step,)), (*path, step))


def dump(value: Any) -> str:
    return "".join(f"{line}\n" for line in _block(value))


def replace(text: str, changes: Iterable[tuple[Scalar, Any]]) -> str:
    """Sets many scalars at once, each to another scalar."""
    levels: dict[Scalar | None, dict[Node, Any]] = defaultdict(dict)
    for scalar, value in changes:
        levels[scalar.outer][scalar.node] = value
    while outers := [outer for outer in levels if outer]:
        outer = max(outers, key=lambda scalar: len(scalar.path))
        inner = _spliced(outer.text, levels.pop(outer))
        levels[outer.outer].setdefault(outer.node, inner)
    return _spliced(text, levels[None])


def _spliced(text: str, values: dict[Node, Any]) -> str:
    pieces: list[str] = []
    done = 0
    for node in sorted(values, key=lambda node: node.start):
        pieces += text[done : node.start], _scalar(text, node, values[node])
        done = node.end
    return "".join(pieces) + text[done:]


def _put(text: str, node: Node, key: Node | None, path: Path, value: Any) -> str:
    if not path:
        return _set(text, node, key, value)
    step, rest = path[0], path[1:]
    if node.text and embedded(node.text):
        return _set(text, node, key, put(node.text, path, value))
    index = position(node.value, step) if node.items else None
    if index is not None or step in node.members:
        name, child = node.members[str(step)] if index is None else (None, node.items[index])
        if rest or value is not ABSENT:
            return _put(text, child, name, rest, value)
        return _remove(text, node, key, name or child, child)
    if (node.members and isinstance(step, str)) or node.items:
        added = paths.put([] if node.items else {}, path, value)
        return _add(text, node, added or {str(step): None})
    return _set(text, node, key, paths.put(node.value, path, value))


def _set(text: str, node: Node, key: Node | None, value: Any) -> str:
    before, after = text[: node.start], text[node.end :]
    is_block = not node.style and bool(node.members or node.items)
    is_collection = bool(value) and isinstance(value, dict | list)
    if node.text is not None and not isinstance(value, dict | list):
        return before + _scalar(text, node, value) + after
    after = _line_end(text, node) + after
    if is_block and is_collection and isinstance(value, type(node.value)):
        return before + _indented(text, _block(value), _column(text, node.start)) + after
    if key and is_collection and not (node.members or node.items) and _starts_line(text, key):
        comment, ending, tail = re.split(r"(\r?\n|\Z)", after, maxsplit=1)
        if not comment.strip() or comment.lstrip().startswith("#"):
            lines = _indented(text, ["", *_block(value)], _column(text, key.start) + 2)
            if not _is_json(text):
                return before.rstrip(" ") + comment + lines + ending + tail
    if key and is_block:
        before = text[: text.index(":", key.end) + 1]
    return before + " " * before.endswith(":") + _flow(value, _is_json(text)) + after


def _add(text: str, node: Node, added: Any) -> str:
    first, last = _entries(node)[0][0], _entries(node)[-1][1]
    if node.style:
        spread = "\n" in text[node.start : first.start]
        margin = text[first.start - _column(text, first.start) : first.start]
        gap = _newline(text) + margin if spread else " "
        return f"{text[: last.end]},{gap}{_flow(added, _is_json(text))[1:-1]}{text[last.end :]}"
    end = _end_of_line(text, last.end - len(_line_end(text, last)))
    column = _column(text, first.start if node.members else _dash(text, first))
    return text[:end] + _indented(text, ["", *_block(added)], column) + text[end:]


def _remove(text: str, node: Node, key: Node | None, first: Node, last: Node) -> str:
    entries = _entries(node)
    if len(entries) == 1:
        return _set(text, node, key, type(node.value)())
    index = entries.index((first, last))
    start = first.start if node.members or node.style else _dash(text, first)
    if not node.style and not text[start - _column(text, start) : start].strip():
        end = _end_of_line(text, last.end - len(_line_end(text, last)))
        tail = text[end:].removeprefix("\r").removeprefix("\n")
        return text[: start - _column(text, start)] + tail
    if index + 1 == len(entries):
        return text[: entries[index - 1][1].end] + text[last.end :]
    following = entries[index + 1][0]
    resume = following.start if node.members or node.style else _dash(text, following)
    return text[:start] + text[resume:]


def _scalar(text: str, node: Node, value: Any) -> str:
    """What is written in place of a scalar, in its style where the value allows."""
    written = text[node.start : node.end]
    if node.style == RAW:
        return value if isinstance(value, str) else json.dumps(value)
    lead = " " * (not written and text[node.start - 1 : node.start] != " ")
    if isinstance(value, str):
        if node.style == "|" and (literal := _literal(written, node.text or "", value)):
            return literal
        if node.style and (patched := _patched(written, node.text or "", value)):
            return patched + _line_end(text, node) * (not patched.endswith("\n"))
        if not node.style and _is_as_plain(written, value):
            return value
        if node.style == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
    quoted = node.style == '"' or (not isinstance(node.value, str) and _is_json(text))
    return lead + _flow(value, quoted) + _line_end(text, node)


def _is_as_plain(written: str, value: str) -> bool:
    """Such as `${COUNT:=5}` in place of `${COUNT:=2}`: only its words differ."""
    signs = [re.sub(r"[\w.-]+", "a", text) for text in (written, value)]
    return signs[0] == signs[1] and "{" in value


def _literal(written: str, old: str, new: str) -> str | None:
    header, _, body = written.partition("\n")
    indent = re.search(r"^( *)\S", body, re.MULTILINE)
    if not indent or old[:1] == " " or new[:1] in ("", " ") or "+" in header.partition("#")[0]:
        return None
    if old.endswith("\n") != new.endswith("\n") or new.endswith("\n\n"):
        return None
    lines = (line and indent[1] + line for line in new.removesuffix("\n").split("\n"))
    return f"{header}\n{_newline(written).join(lines)}{body[len(body.rstrip()) :]}"


def _patched(written: str, old: str, new: str) -> str | None:
    """A quoted or folded string with only the words that differ replaced."""
    if "\n" not in written:
        return None
    start = len(old[: _shared(old, new)].rstrip("0123456789"))
    kept = _shared(old[start:][::-1], new[start:][::-1])
    gone, come = old[start : len(old) - kept], new[start : len(new) - kept]
    for found in list(re.finditer(re.escape(gone), written))[:50] if gone else ():
        attempt = written[: found.start()] + come + written[found.end() :]
        try:
            if parse(f"- {attempt}")[0].value == [new]:
                return attempt
        except Malformed:
            continue
    return None


def common_ends(a: Sequence[str], b: Sequence[str]) -> tuple[int, int]:
    """How much two sequences share at their start and, of the rest, at their end."""
    head = _shared(a, b)
    return head, _shared(a[head:][::-1], b[head:][::-1])


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((index for index, (x, y) in pairs if x != y), min(len(a), len(b)))


def _flow(value: Any, quoted: bool = False) -> str:
    if isinstance(value, dict):
        pairs = (f"{_flow(key, quoted)}: {_flow(item, quoted)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(item, quoted) for item in value) + "]"
    bare = isinstance(value, str) and _SAFE.fullmatch(value) and not _AMBIGUOUS.fullmatch(value)
    if bare and not quoted and plain(value) == value:
        return str(value)
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


def _block(value: Any) -> list[str]:
    if isinstance(value, str) and _LITERAL.fullmatch(value):
        return ["|", *value.splitlines()]
    if not value or not isinstance(value, dict | list):
        return [_flow(value)]
    lines = []
    for name, item in value.items() if isinstance(value, dict) else ((None, v) for v in value):
        first, *rest = _block(item)
        if name is None:
            lines.append(f"- {first}")
        elif item and isinstance(item, dict | list):
            lines += f"{_flow(name)}:", f"  {first}"
        else:
            lines.append(f"{_flow(name)}: {first}")
        lines += (f"  {line}" for line in rest)
    return lines


def _entries(node: Node) -> list[tuple[Node, Node]]:
    """The first and last node of each member or item."""
    return list(node.members.values()) or [(item, item) for item in node.items]


def _indented(text: str, lines: list[str], column: int) -> str:
    return (_newline(text) + " " * column).join(lines)


def _line_end(text: str, node: Node) -> str:
    """A block scalar takes in the line ends after it."""
    written = text[node.start : node.end]
    return written[len(written.rstrip()) :]


def _end_of_line(text: str, offset: int) -> int:
    return offset + len(re.split(r"\r?\n", text[offset:], maxsplit=1)[0])


def _dash(text: str, item: Node) -> int:
    found = re.search(r"-(?:\s+(?:#.*|[&!]\S*))*\s*\Z", text[: item.start][-1000:])
    if not found:
        raise Uneditable
    return item.start - len(found[0])


def _starts_line(text: str, node: Node) -> bool:
    return not text[node.start - _column(text, node.start) : node.start].strip(" -")


def _column(text: str, offset: int) -> int:
    return len(text[text.rfind("\n", 0, offset) + 1 : offset].lstrip("\ufeff"))


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _is_json(text: str) -> bool:
    return bool(re.match(r'\ufeff?\s*(\[\s*)?\{\s*["}]', text))
