"""Ignore rules: `ignoreDifferences` and `ignoreApplicationDifferences`."""

import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Key, Path, format_pointer, get, parse_pointer, put
from forensics.kube.values import ABSENT, Object, mappings, same, string, strings
from forensics.reconcilers.argocd import settings
from forensics.reconcilers.base import Edit

_SYSTEM_RULES = "resource.customizations.ignoreDifferences."
# These read the environment or can run without end, and a rule is someone else's text.
_UNSAFE_JQ = re.compile(
    r"\$ENV|\$__|(?<![.\w])(env|inputs?|import|include|def|repeat|range|while|until|recurse"
    r"|halt|halt_error|debug|stderr)\b"
)
_JQ_STRING = re.compile(r'"(?:[^"\\]|\\[^(])*"')


def rules_for(view: View, app: Observation, identity: Identity) -> list[Object]:
    """The Application's rules and `argocd-cm`'s that select an object."""
    own = [
        rule
        for rule in mappings(app.object, "spec", "ignoreDifferences")
        if selects(rule, identity)
    ]
    return [*own, *_system_rules(view, app, identity)]


def selects(rule: Object, identity: Identity) -> bool:
    return (
        fnmatchcase(identity.group, string(rule, "group"))
        and fnmatchcase(identity.kind, string(rule, "kind"))
        and string(rule, "name") in ("", identity.name)
        and string(rule, "namespace") in ("", identity.namespace)
    )


def strip(obj: Object, rules: Sequence[Object]) -> Object:
    """The object without the fields that the rules' pointers and jq expressions name."""
    for rule in rules:
        for pointer in strings(rule, "jsonPointers"):
            if pointer.startswith("/"):
                obj = put(obj, parse_pointer(pointer), ABSENT)
        for expression in strings(rule, "jqPathExpressions"):
            if program := _deletion(expression):
                try:
                    result = program.input_value(obj).first()
                except (ValueError, StopIteration):
                    continue  # Argo CD skips an expression that fails on an object, too.
                obj = result if isinstance(result, dict) else obj
    return obj


def hides(rules: Sequence[Object], edit: Edit) -> bool:
    """Whether the rules keep an edit from showing as a difference."""
    if not rules:
        return False
    before, after = edit.target.object, edit.result
    if same(get(before, edit.path), edit.value):
        # The edit is already in place, so ask whether any other value would show.
        before = put(before, edit.path, "another value" if edit.value is ABSENT else ABSENT)
    return same(*(get(strip(obj, rules), edit.path) for obj in (before, after)))


def unevaluated(rules: Sequence[Object]) -> list[str]:
    """The jq expressions that could not be run here."""
    return [e for rule in rules for e in strings(rule, "jqPathExpressions") if not _deletion(e)]


def selector(obj: Object, path: Path) -> Object:
    """The part of a rule that names one field. Positions shift, so keyed lists get jq."""
    if not any(isinstance(step, Key) for step in path):
        return {"jsonPointers": [format_pointer(obj, path)]}
    text = ""
    for step in path:
        if isinstance(step, Key):
            tests = " and ".join(f"{_member(n)} == {json.dumps(v)}" for n, v in step.fields)
            text += f"[] | select({tests}) | "
        else:
            text += _member(step)
    return {"jqPathExpressions": [text.removesuffix(" | ")]}


def _member(name: str | int) -> str:
    return (
        f".{name}"
        if isinstance(name, str) and name.isascii() and name.isidentifier()
        else f".[{json.dumps(name)}]"
    )


@lru_cache(maxsize=256)
def _deletion(expression: str) -> Any:
    import jq

    if _UNSAFE_JQ.search(_JQ_STRING.sub('""', expression)):
        return None
    try:
        return jq.compile(f"del({expression})")
    except ValueError:
        return None


def _system_rules(view: View, app: Observation, identity: Identity) -> Iterator[Object]:
    kind = f"{identity.group}_{identity.kind}" if identity.group else identity.kind
    for key, text in settings.settings(view, app).items():
        scope = key.removeprefix(_SYSTEM_RULES)
        applies = scope != key and (scope == "all" or fnmatchcase(kind, scope))
        if applies and isinstance(text, str) and (rule := settings.embedded_yaml(text)):
            yield rule
