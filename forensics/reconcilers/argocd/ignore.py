"""Ignore rules: `ignoreDifferences` and `ignoreApplicationDifferences`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.identity import SECRET, Identity
from forensics.kube.paths import Key, Path, format_pointer, get, parse_pointer, put
from forensics.kube.values import ABSENT, Object, same, string, strings
from forensics.reconcilers import declared
from forensics.reconcilers.base import UNSPECIFIED, Edit

OF_APPLICATION = ("spec", "ignoreDifferences")
OF_APPLICATION_SET = ("spec", "ignoreApplicationDifferences")
# These read the environment or can run without end, and a rule is someone else's text.
_UNSAFE_JQ = re.compile(
    r"\$ENV|\$__|(?<![.\w])(env|inputs?|import|include|def|repeat|range|while|until|recurse"
    r"|halt|halt_error|debug|stderr)\b"
)
_JQ_STRING = re.compile(r'"(?:[^"\\]|\\[^(])*"')


@dataclass(frozen=True, slots=True)
class IgnoreRules:
    """The rules that select one object."""

    rules: Sequence[Object]
    #: RespectIgnoreDifferences is on.
    sends_live_values: bool = False

    def __bool__(self) -> bool:
        return bool(self.rules)

    @property
    def trusted_managers(self) -> list[str]:
        return [name for rule in self.rules for name in strings(rule, "managedFieldsManagers")]

    @property
    def unevaluated(self) -> list[str]:
        """The jq expressions that could not be run here."""
        return [e for r in self.rules for e in strings(r, "jqPathExpressions") if not _deletion(e)]

    def cover(self, edit: Edit, holders: Iterable[str] = ()) -> bool:
        """Whether they keep an edit from showing, once `holders` hold its field."""
        if not self.rules:
            return False
        if not set(holders).isdisjoint(self.trusted_managers):
            return True
        before, after = edit.target.object, edit.result
        if same(get(before, edit.path), edit.value):
            # The edit is already in place, so ask whether any other value would show.
            before = put(before, edit.path, UNSPECIFIED if edit.value is ABSENT else ABSENT)
        return same(*(get(_strip(obj, self.rules), edit.path) for obj in (before, after)))

    def cover_plain_twin(self, edit: Edit) -> bool:
        """A sync still sends a Secret's stringData, which wins over the data that it left alone."""
        twin = plain_twin(edit)
        return twin is None or self.cover(Edit(edit.target, twin, UNSPECIFIED))

    def hide_difference(self, live: Observation, change: Change) -> bool:
        held = managed.holders(managed.entries(live.object), change.path)
        return self.cover(Edit(live, change.path, change.new), (e.manager for e in held))


def plain_twin(edit: Edit) -> Path | None:
    """Where a Secret's source may declare the field, other than under `data`."""
    if edit.target.identity.group_kind != SECRET or edit.path[0] != "data":
        return None
    twin, manifest = ("stringData", *edit.path[1:]), declared.last_applied(edit.target)
    return twin if manifest is None or get(manifest, twin) is not ABSENT else None


def selects(rule: Object, identity: Identity) -> bool:
    return (
        fnmatchcase(identity.group, string(rule, "group"))
        and fnmatchcase(identity.kind, string(rule, "kind"))
        and string(rule, "name") in ("", identity.name)
        and string(rule, "namespace") in ("", identity.namespace)
    )


def _strip(obj: Object, rules: Sequence[Object]) -> Object:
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
