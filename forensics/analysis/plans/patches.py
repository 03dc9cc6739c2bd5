"""Edits as kubectl commands, for a person to read and run."""

import json
from collections.abc import Sequence
from itertools import groupby
from shlex import quote
from typing import Any

from forensics.analysis.plans.plan import topmost_new
from forensics.kube.identity import Identity
from forensics.kube.paths import Key, format_pointer, get, put
from forensics.kube.values import ABSENT, Object, same
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate


def commands(view: Estate, edits: Sequence[Edit]) -> list[str]:
    """One command for each run of edits to one object. Each edit is against the one before."""
    found = []
    for identity, run in groupby(edits, key=lambda edit: edit.target.identity):
        real = [edit for edit in run if not same(get(edit.target.object, edit.path), edit.value)]
        if not real:
            continue
        if all(map(_merges, real)):
            merged: Object = {}
            for edit in real:
                merged = put(merged, edit.path, None if edit.value is ABSENT else edit.value)
            found.append(_patch(view, identity, "merge", merged))
        else:
            operations = [operation for edit in real for operation in _operations(edit)]
            found.append(_patch(view, identity, "json", operations))
    return found


def _kubectl(view: Estate, identity: Identity, verb: str) -> str:
    """The start of a command on one object, in the context that it was seen through."""
    cluster = next((c for c in view.clusters() if c.name == identity.cluster), None)
    words = ["kubectl"]
    if cluster and cluster.contexts:
        words.append(f"--context={cluster.contexts[0]}")
    if identity.namespace:
        words += ["-n", identity.namespace]
    words += [verb, f"{str(identity.group_kind).lower()}/{identity.name}"]
    return " ".join(map(_shell_word, words))


def _patch(view: Estate, identity: Identity, kind: str, body: Any) -> str:
    text = json.dumps(body, separators=(",", ":"))
    return f"{_kubectl(view, identity, 'patch')} --type {kind} -p {quote(text)}"


def _shell_word(word: str) -> str:
    """Quoted so that the command stays on one line and reads the same on any terminal."""
    if word.isprintable():
        return quote(word)
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\x{b:02x}" for b in word.encode()
    )
    return f"$'{''.join(plain)}'"


def _merges(edit: Edit) -> bool:
    """A merge patch replaces lists, merges maps and reads null as a removal."""
    old = get(edit.target.object, edit.path)
    if not all(isinstance(step, str) for step in edit.path) or edit.value is None:
        return False
    if isinstance(edit.value, dict):
        return old is ABSENT and "null" not in json.dumps(edit.value)
    return not isinstance(edit.value, list) and not isinstance(old, list)


def _operations(edit: Edit) -> list[Object]:
    """A JSON patch. Its tests make it fail, rather than misfire, if the object has moved on."""
    obj, path = edit.target.object, topmost_new(edit)
    old, new, pointer = get(obj, path), get(edit.result, path), format_pointer(obj, path)
    guards = [
        _operation("test", f"{format_pointer(obj, path[: depth + 1])}/{name}", value)
        for depth, step in enumerate(path)
        if isinstance(step, Key) and get(obj, path[: depth + 1]) is not ABSENT
        for name, value in step.fields
    ]
    if isinstance(old, list) and isinstance(new, list):
        if same(old, new[:-1]):
            return [*guards, _operation("add", f"{pointer}/-", new[-1])]
        for index, item in enumerate(old):
            if same(old[:index] + old[index + 1 :], new):
                place = f"{pointer}/{index}"
                return [*guards, _operation("test", place, item), _operation("remove", place)]
    has_list = isinstance(edit.value, list) or isinstance(get(obj, edit.path), list)
    if has_list or any(isinstance(step, int) for step in path):
        guards.append(_operation("test", pointer, None if old is ABSENT else old))
    verb = "remove" if new is ABSENT else "add" if old is ABSENT else "replace"
    return [*guards, _operation(verb, pointer, new)]


def _operation(verb: str, pointer: str, value: Any = ABSENT) -> Object:
    return {"op": verb, "path": pointer} | ({} if value is ABSENT else {"value": value})
