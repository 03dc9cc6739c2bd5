"""Puts a script together: its steps in words, the library, its objects and fields, its work."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby
from shlex import quote

from forensics.analysis.plans.literals import literal
from forensics.analysis.plans.marks import Change, reference
from forensics.analysis.plans.patches import located, subject_of
from forensics.errors import UsageError
from forensics.kube.identity import Identity
from forensics.kube.paths import KEY_DEFAULTS, Key, Path, format_path, format_pointer, put
from forensics.kube.paths import Step as PathStep
from forensics.reconcilers.estate import Estate
from forensics.results.runbooks import Runbook

_HOLE = "\0"


class Script:
    """Other people's text gets into one only through `call` and `comment`."""

    def __init__(self, view: Estate, library: str) -> None:
        self._view, self._library = view, library
        self._names: dict[tuple[type, Identity | Path], str] = {}
        self._definitions: list[str] = []

    def object(self, identity: Identity | None) -> str:
        """The function that runs kubectl on an object."""
        if identity is None:
            return ""
        if (Identity, identity) not in self._names:
            kubectl = call(*located(self._view, identity, "kubectl"))
            described = (
                f"name={_word(str(identity))} reference={_word(literal(reference(identity)))}"
            )
            self._names[Identity, identity] = self.function(
                str(identity),
                "verb=$1",
                "shift",
                "case $verb in",
                f"  describe) {described} ;;",
                f'  whoami) {kubectl} auth whoami "$@" ;;',
                f'  *) {kubectl} "$verb" {_word(subject_of(identity))} "$@" ;;',
                "esac",
            )
        return self._names[Identity, identity]

    def field(self, path: Path) -> str:
        """The function that says how to find a field, wherever in its lists it is by then."""
        if (tuple, path) not in self._names:
            text = format_path(path)
            steps = (_descent(path, depth) for depth in range(len(path)))
            lines = call("path", _visible(text), literal(text)), *steps
            self._names[tuple, path] = self.function(text, *lines)
        return self._names[tuple, path]

    def function(self, about: str, *lines: str) -> str:
        words = re.sub(r"[^A-Za-z0-9]+", "_", about)[-40:].strip("_")
        name = f"_{len(self._definitions) + 1}_{words}"
        body = "".join(f"  {line}\n" for line in lines or [":"])
        self._definitions.append(f"{name}() {{\n{body}}}\n")
        return name

    def in_order(self, work: Sequence[tuple[Change, Sequence[str]]]) -> Iterator[str]:
        """The lines of each change. Two numbers side by side may be each other's bound."""
        for _, run in groupby(work, key=lambda pair: _neighbourhood(pair[0])):
            if len(some := list(run)) == 2 and _neighbourhood(some[0][0]):
                names = (self.function(format_path(change.path), *own) for change, own in some)
                yield call("either_order", *names)
            else:
                yield from (line for _, own in some for line in own)

    def text(self, title: str, runbook: Runbook, advice: str, *work: str) -> str:
        head = ["#!/bin/sh", *map(comment, (title, *_told(runbook))), "", _SHELLCHECK]
        parts = [
            "\n".join(head) + f"\nadvice={_word(advice)}\n",
            *(_read(name) for name in ("fields", self._library)),
            *self._definitions,
            "".join(f"{line}\n" for line in work),
        ]
        return "\n".join(parts)


_SHELLCHECK = "# shellcheck disable=SC2016,SC2034,SC2317,SC2329"


def call(*words: str) -> str:
    return " ".join(map(_word, words))


def lines(text: str) -> str:
    """Several lines as one word."""
    return '"$nl"'.join(map(_word, text.split("\n")))


def comment(text: str) -> str:
    return f"# {_visible(text)}".rstrip()


def said(text: str, function: str = "say") -> str:
    return call(function, _visible(text))


def _neighbourhood(change: Change) -> tuple[Identity, Path] | None:
    return (change.object, change.path[:-1]) if type(change.value) is int else None


def _word(text: str) -> str:
    if not text.isprintable():
        raise UsageError(f"A script cannot name {text!r}, which has control characters.")
    return quote(text)


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _read(name: str) -> str:
    text = files(__package__).joinpath(f"{name}.sh").read_text("utf-8")
    return text.partition("\n")[2]


def _told(runbook: Runbook) -> Iterator[str]:
    for number, step in enumerate(runbook.steps, 1):
        yield from ("", f"{number}. {step.summary}.")
        yield from (f"   {line}" for line in (*step.changes, *step.effects))
    notes: Sequence[str] = [
        *runbook.warnings,
        *[f"To lift it: {runbook.lift}"] * bool(runbook.lift),
    ]
    yield from ("", *notes) if notes else ()


def _descent(path: Path, depth: int) -> str:
    step = path[depth]
    made = put([] if isinstance(step, Key) else {}, path[depth:], _HOLE)
    inner = made[0] if isinstance(made, list) else made[step]
    opening, _, closing = literal(inner).partition(literal(_HOLE))
    gap = literal(format_path(path[: depth + 1])), opening, closing
    if isinstance(step, str):
        return call("key", literal(step), literal(_in_json(format_pointer({}, (step,))[1:])), *gap)
    return call("item", *_item(step), *gap)


def _item(step: PathStep) -> tuple[str, str]:
    """The test for an item of a list, and the end of the operation that guards its position."""
    if not isinstance(step, Key):
        return f"eq $k {step}", ""
    tests = (
        f"(eq (print (or (index $e {literal(name)}) {literal(KEY_DEFAULTS.get(name, ''))})) "
        f"{literal(str(value))})"
        for name, value in step.fields
    )
    name, value = step.fields[0]
    guard = f'{_in_json(format_pointer({}, (name,)))}","value":{literal(value)}}},'
    return f"and {' '.join(tests)}", literal(guard)


def _in_json(text: str) -> str:
    return literal(text)[1:-1]
