"""Values in words, cut so that where they differ still shows. Different ones never read alike."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from forensics.kube.paths import Path, format_path
from forensics.kube.tokens import TOKEN, maybe_same, token_key
from forensics.kube.values import ABSENT, canonical_json, same, show

LIMIT, _ITEM_LIMIT = 60, 100
_CONTEXT, _CUT = 16, "..."
_DIFFERENCES_SHOWN = 4
# difflib takes quadratic time, so a longer stretch between the first and last difference is one.
_MOST_MATCHED = 2_000


def brief(value: Any, limit: int = LIMIT) -> str:
    text = _whole(value)
    return text if len(text) <= limit or token_key(value) else text[: limit - len(_CUT)] + _CUT


def apart(*values: Any) -> list[str]:
    """Each value, with long ones cut to the places at which they part from each other."""
    texts = [_whole(value) for value in values]
    if len(set(texts)) < len(set(map(show, values))):
        texts = [show(value) for value in values]
    if all(len(text) <= LIMIT for text in texts):
        return texts
    spans: list[tuple[int, int]] = []
    for place in sorted({_shared(*pair) for pair in pairwise(sorted(set(texts)))} or {0}):
        if not spans or place >= spans[-1][1]:
            start = place - _CONTEXT if place - _CONTEXT > len(_CUT) else 0
            start = max(start, spans[-1][1]) if spans else start
            spans.append((start, start + LIMIT - len(_CUT) * (2 if start else 1)))
    return [_excerpt(text, spans) for text in texts]


def itemised(old: Any, new: Any) -> str | None:
    """What differs between two lists, maps or texts of several lines. None for any other pair."""
    if same(old, new) or not _has_parts(old, new):
        return None
    found = list(_differences((), old, new))
    more = len(found) - _DIFFERENCES_SHOWN
    return ", ".join(found if more <= 1 else [*found[:_DIFFERENCES_SHOWN], f"and {more} more"])


def _whole(value: Any) -> str:
    text = value if token_key(value) else show(value)
    return TOKEN.sub(lambda token: f"<secret {token[0][-6:]}>", text)


def _excerpt(text: str, spans: list[tuple[int, int]]) -> str:
    if len(text) <= LIMIT and (len(spans) > 1 or not spans[0][0]):
        return text
    kept, reached = "", 0
    for start, end in spans:
        if start < len(text):
            kept += _CUT * (start > reached) + text[start:end]
            reached = end
    rest = text[reached:]
    return kept + (rest if len(rest) <= len(_CUT) else _CUT)


def _has_parts(old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str):
        return "\n" in old.rstrip("\n") or "\n" in new.rstrip("\n")
    return any(isinstance(old, kind) and isinstance(new, kind) for kind in (list, dict))


def _differences(path: Path, old: Any, new: Any) -> Iterator[str]:
    if not _has_parts(old, new):
        yield _at(path, " -> ".join(apart(old, new)))
    elif isinstance(old, dict):
        for key in old | new:
            if not maybe_same(*(pair := (old.get(key, ABSENT), new.get(key, ABSENT)))):
                yield from _differences((*path, key), *pair)
    elif isinstance(old, list):
        yield from _items(path, old, new)
    else:
        yield from (_at(path, text) for text in _lines(old.split("\n"), new.split("\n")))


def _items(path: Path, old: list[Any], new: list[Any]) -> Iterator[str]:
    before, after = ([canonical_json(item) for item in side] for side in (old, new))
    if sorted(before) == sorted(after):
        yield _at(path, "reordered: " + " -> ".join(apart(old, new)))
        return
    gone, come = [], []
    for removed, added in _unmatched(before, after):
        pairs = list(zip(removed, added, strict=False))
        if len(removed) == len(added) and all(_has_parts(old[a], new[b]) for a, b in pairs):
            for a, b in pairs:
                yield from _differences((*path, b), old[a], new[b])
        else:
            gone += [old[a] for a in removed]
            come += [new[b] for b in added]
    if gone or come:
        yield _at(path, _signed(gone, come))


def _lines(old: list[str], new: list[str]) -> Iterator[str]:
    for removed, added in _unmatched(old, new):
        if len(removed) == len(added):
            for a, b in zip(removed, added, strict=True):
                if not maybe_same(old[a], new[b]):
                    yield f"line {b + 1}: {' -> '.join(apart(old[a], new[b]))}"
        else:
            signed = _signed([old[a] for a in removed], [new[b] for b in added])
            yield f"line {added.start + 1}: {signed}"


def _signed(gone: list[Any], come: list[Any]) -> str:
    most = 2 if any(isinstance(item, dict) for item in (*gone, *come)) else _DIFFERENCES_SHOWN
    shown = gone[:most], come[:most]
    values = [*shown[0], *shown[1]]
    texts = [brief(value, _ITEM_LIMIT) for value in values]
    if len(set(texts)) < len(set(map(show, values))):
        texts = apart(*values)
    signs = "-" * len(shown[0]) + "+" * len(shown[1])
    # Without the brackets, a removed 1 would read as minus one.
    words = [
        f"{sign}({text})" if isinstance(value, int | float) else sign + text
        for sign, value, text in zip(signs, values, texts, strict=True)
    ]
    more = len(gone) + len(come) - len(values)
    return " ".join(words) + f" and {more} more" * bool(more)


def _unmatched(old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[range, range]]:
    """The stretches of each that the other lacks, by index."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    a, b = range(head, len(old) - tail), range(head, len(new) - tail)
    if max(len(a), len(b)) > _MOST_MATCHED:
        yield a, b
        return
    matcher = SequenceMatcher(None, old[a.start : a.stop], new[b.start : b.stop])
    for tag, a_from, a_to, b_from, b_to in matcher.get_opcodes():
        if tag != "equal":
            yield range(head + a_from, head + a_to), range(head + b_from, head + b_to)


def _shared(old: Sequence[Any], new: Sequence[Any]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _at(path: Path, text: str) -> str:
    return f"{format_path(path)}: {text}" if path else text
