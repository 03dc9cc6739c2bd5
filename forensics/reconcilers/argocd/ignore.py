"""Ignore rules: `ignoreDifferences` and `ignoreApplicationDifferences`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.identity import SECRET, Identity
from forensics.kube.paths import KEY_DEFAULTS, Key, Path, format_pointer, get, parse_pointer, put
from forensics.kube.values import ABSENT, Object, same, string, strings
from forensics.reconcilers import declared
from forensics.reconcilers.argocd import globs
from forensics.reconcilers.argocd.embedded import embedded_yaml
from forensics.reconcilers.base import UNSPECIFIED, Edit
from forensics.sandbox import limited

OF_APPLICATION = ("spec", "ignoreDifferences")
OF_APPLICATION_SET = ("spec", "ignoreApplicationDifferences")
_CUSTOMIZATIONS = "resource.customizations"
_SPLIT = f"{_CUSTOMIZATIONS}.ignoreDifferences."
_EVERY_KIND = "*/*"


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

    def unevaluated(self, edit: Edit) -> str | None:
        """The first jq expression whose effect on an edit is not known, and why."""
        return next(filter(None, (_strip(obj, self.rules)[1] for obj in _sides(edit))), None)

    def cover(self, edit: Edit, holders: Iterable[str] = ()) -> bool:
        """Whether they keep an edit from showing, once `holders` hold its field."""
        if not self.rules:
            return False
        if not set(holders).isdisjoint(self.trusted_managers):
            return True
        return same(*(get(_strip(obj, self.rules)[0], edit.path) for obj in _sides(edit)))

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
        globs.matches(string(rule, "group"), identity.group)
        and globs.matches(string(rule, "kind"), identity.kind)
        and string(rule, "name") in ("", identity.name)
        and string(rule, "namespace") in ("", identity.namespace)
    )


def system_rules(settings: Object, identity: Identity) -> Iterator[Object]:
    """Those of `argocd-cm` that select an object. A key of its own replaces one in the old map."""
    single = embedded_yaml(string(settings, _CUSTOMIZATIONS)) or {}
    texts = {scope: string(entry, "ignoreDifferences") for scope, entry in single.items()}
    for key in (key for key in settings if key.startswith(_SPLIT)):
        scope = key.removeprefix(_SPLIT).replace("_", "/")
        texts[_EVERY_KIND if scope == "all" else scope] = string(settings, key)
    for scope, text in texts.items():
        group, _, kind = scope.rpartition("/")
        if selects({"group": group, "kind": kind}, identity) and (rule := embedded_yaml(text)):
            # Managers are looked up by the exact key, so `ConfigMap` must be written `_ConfigMap`.
            exact = scope in (_EVERY_KIND, f"{identity.group}/{identity.kind}")
            yield rule if exact else {**rule, "managedFieldsManagers": []}


def is_aggregated(edit: Edit) -> bool:
    return edit.path[:1] == ("rules",) and "aggregationRule" in edit.target.object


def hides_aggregated_rules(settings: Object, edit: Edit) -> bool:
    """`ignoreAggregatedRoles`, which only comparisons heed."""
    if not is_aggregated(edit):
        return False
    options = embedded_yaml(string(settings, "resource.compareoptions")) or {}
    return options.get("ignoreAggregatedRoles") is True


def _sides(edit: Edit) -> tuple[Object, Object]:
    before = edit.target.object
    if same(get(before, edit.path), edit.value):
        # The edit is already in place, so ask whether any other value would show.
        before = put(before, edit.path, UNSPECIFIED if edit.value is ABSENT else ABSENT)
    return before, edit.result


def _strip(obj: Object, rules: Sequence[Object]) -> tuple[Object, str | None]:
    """The object without the fields that the rules name, and the first rule that was not run."""
    unevaluated = None
    series = limited.Series(_expressions(rules))
    for rule in rules:
        for pointer in strings(rule, "jsonPointers"):
            if pointer.startswith("/"):
                obj = put(obj, parse_pointer(pointer), ABSENT)
        for text in _expressions([rule]):
            try:
                found = series.jq(f"del({text})", obj)
            except limited.Failed:
                continue  # Argo CD skips an expression that fails on an object, too.
            except limited.Unevaluated as error:
                why = "jq cannot read it" if isinstance(error, limited.Invalid) else error
                unevaluated = unevaluated or f"the ignore rule {text[:200]!r} is unevaluated: {why}"
                continue
            obj = found[0] if len(found) == 1 and isinstance(found[0], dict) else obj
    return obj, unevaluated


def _expressions(rules: Sequence[Object]) -> list[str]:
    return [text for rule in rules for text in strings(rule, "jqPathExpressions")]


def selector(obj: Object, path: Path) -> Object:
    """The part of a rule that names one field. Positions shift, so keyed lists get jq."""
    if not any(isinstance(step, Key) for step in path):
        return {"jsonPointers": [format_pointer(obj, path)]}
    text = ""
    for step in path:
        if isinstance(step, Key):
            tests = " and ".join(f"{_key(n)} == {json.dumps(v)}" for n, v in step.fields)
            text += f"[] | select({tests}) | "
        else:
            text += _member(step)
    return {"jqPathExpressions": [text.removesuffix(" | ")]}


def _key(name: str) -> str:
    """A rule must also select the source's item, which may leave a part of its key to a default."""
    default = KEY_DEFAULTS.get(name)
    return f"({_member(name)} // {json.dumps(default)})" if default else _member(name)


def _member(name: str | int) -> str:
    return (
        f".{name}"
        if isinstance(name, str) and name.isascii() and name.isidentifier()
        else f".[{json.dumps(name)}]"
    )
