"""The ways in which the controller lays one value over another."""

from typing import Any

from forensics.kube.values import ABSENT, Object, dig, without_empties


def overridden(usual: Any, own: Any) -> Any:
    """By a generator's own template, where nothing empty wins: not even false."""
    if not (isinstance(usual, dict) and isinstance(own, dict)):
        return own if own or usual in (None, ABSENT) else usual
    return usual | {
        name: value if name == "valuesObject" and value else overridden(usual.get(name), value)
        for name, value in own.items()
        if name == "automated" or without_empties(value) is not ABSENT
    }


def combined(first: Any, second: Any) -> Any:
    """The parameters of a matrix's two generators."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first
    return second | {name: combined(value, second.get(name)) for name, value in first.items()}


def gets_default_finalizer(spec: Object, template: Any) -> bool:
    preserves = dig(spec, "syncPolicy", "preserveResourcesOnDeletion")
    return not (preserves or dig(template, "metadata", "finalizers"))
