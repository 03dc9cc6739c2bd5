"""Edits as commands, for a person to read and run."""

import json
from collections.abc import Sequence
from itertools import groupby
from shlex import quote
from typing import Any

from forensics.analysis.plans.plan import Guarded, topmost_new
from forensics.kube.identity import Identity
from forensics.kube.paths import Key, format_pointer, get, put
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT, Object, same
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate

#: The field manager of `kubectl patch`.
PATCH_MANAGER = "kubectl-patch"


def commands(view: Estate, edits: Sequence[Edit]) -> list[str]:
    """One command for each run of like edits to one object. Each is against the one before."""
    runs = groupby(
        (edit for edit in edits if edit.changes),
        key=lambda edit: (edit.target.identity, edit.manager, edit.subresource, edit.verb),
    )
    return [_command(view, list(run)) for _, run in runs]


def runnable(view: Estate, edits: Sequence[Edit]) -> list[str]:
    """None at all, if one would write or test a token in place of a real value."""
    found = commands(view, edits)
    return [] if any(map(contains_token, found)) else found


def deletion(view: Estate, identity: Identity) -> str:
    return _line(view, identity, "kubectl", "delete", subject_of(identity))


def subject_of(identity: Identity) -> str:
    return f"{str(identity.group_kind).lower()}/{identity.name}"


def _command(view: Estate, edits: list[Edit]) -> str:
    last = edits[-1]
    identity = last.target.identity
    if last.verb:
        return _line(view, identity, last.verb.program, *last.verb.words, identity.name)
    subject = subject_of(identity)
    if last.subresource == "scale":
        return _line(view, identity, "kubectl", "scale", subject, f"--replicas={last.value}")
    body: Any = {}
    if merges := all(map(_merges, edits)):
        for edit in edits:
            body = put(body, edit.path, None if edit.value is ABSENT else edit.value)
    else:
        body = [operation for edit in edits for operation in _operations(edit)]
    flags = [] if last.manager in ("", PATCH_MANAGER) else [f"--field-manager={last.manager}"]
    flags += ["--type", "merge" if merges else "json"]
    text = json.dumps(body, separators=(",", ":"))
    return f"{_line(view, identity, 'kubectl', 'patch', subject, *flags)} -p {quote(text)}"


def _line(view: Estate, identity: Identity, program: str, *rest: str) -> str:
    return " ".join(map(_shell_word, (*located(view, identity, program), *rest)))


def located(view: Estate, identity: Identity, program: str) -> list[str]:
    """The start of a command on one object, in the context that it was seen through."""
    cluster = next((c for c in view.clusters() if c.name == identity.cluster), None)
    words = [program]
    if cluster and cluster.contexts:
        words.append(f"--context={cluster.contexts[0]}")
    if identity.namespace:
        words += ["-n", identity.namespace]
    return words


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
    if isinstance(edit, Guarded) or edit.value is None:
        return False
    if not all(isinstance(step, str) for step in edit.path):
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
    whole_map = isinstance(edit, Guarded) or (path != edit.path and isinstance(path[-1], str))
    if has_list or whole_map or any(isinstance(step, int) for step in path):
        guards.append(_operation("test", pointer, None if old is ABSENT else old))
    verb = "remove" if new is ABSENT else "add" if old is ABSENT else "replace"
    return [*guards, _operation(verb, pointer, new)]


def _operation(verb: str, pointer: str, value: Any = ABSENT) -> Object:
    return {"op": verb, "path": pointer} | ({} if value is ABSENT else {"value": value})


def via(edit: Edit | None) -> str:
    """How a script makes an edit with kubectl alone: its field manager, or "scale"."""
    return (edit and (edit.subresource or edit.manager)) or PATCH_MANAGER
