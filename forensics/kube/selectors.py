"""What kubectl's `-l` and `-n` take."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from forensics.errors import UsageError
from forensics.kube.values import Object, mapping, mappings, string, strings

_NAME = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_NAME}"
_VALUE = rf"\s*(?:{_NAME}\s*)?"
_REQUIREMENT = re.compile(
    rf"!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})(?:\s*(?P<sign>==?|!=)(?P<value>{_VALUE})"
    rf"|\s+(?P<word>in|notin)\s*\((?P<values>{_VALUE}(?:,{_VALUE})*)\))?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class _Requirement:
    key: str
    #: None asks only whether the label is there.
    values: frozenset[str] | None
    negated: bool


class LabelSelector:
    """An empty selector matches everything."""

    def __init__(self, text: str) -> None:
        terms = re.split(r",(?![^(]*\))", text) if text.strip() else []
        self._requirements = [_requirement(term.strip(), text) for term in terms]

    def matches(self, labels: Mapping[str, object]) -> bool:
        return all(
            (r.key in labels and (r.values is None or str(labels[r.key]) in r.values)) != r.negated
            for r in self._requirements
        )


def selects(selector: Object, labels: Mapping[str, object]) -> bool:
    """For a selector as an object has it, with `matchLabels` and `matchExpressions`."""

    def holds(term: Object) -> bool:
        key, operator = string(term, "key"), string(term, "operator")
        found = labels.get(key) in strings(term, "values") if "In" in operator else key in labels
        return found != ("Not" in operator)

    wanted = mapping(selector, "matchLabels")
    return all(labels.get(key) == value for key, value in wanted.items()) and all(
        map(holds, mappings(selector, "matchExpressions"))
    )


def checked_namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise UsageError(
            f"{name!r} is not a namespace's name, which has only lower-case letters, digits and "
            "dashes."
        )
    return name


def _requirement(term: str, selector: str) -> _Requirement:
    match = _REQUIREMENT.fullmatch(term)
    if not match:
        raise UsageError(
            f"{selector!r} is not a label selector. Write one such as app=web, "
            "'tier in (web,api)' or '!canary'."
        )
    if match["absent"]:
        return _Requirement(match["absent"], None, negated=True)
    listed = match["value"] if match["sign"] else match["values"]
    values = None if listed is None else frozenset(value.strip() for value in listed.split(","))
    return _Requirement(match["key"], values, match["sign"] == "!=" or match["word"] == "notin")
