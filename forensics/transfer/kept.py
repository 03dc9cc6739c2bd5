"""What redaction leaves that may be private, for a person to look over."""

from collections.abc import Iterator
from typing import Any

from forensics.evidence.observations import AuditWrite, Evidence, Observation
from forensics.kube.paths import parse_pointer
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import mappings, string
from forensics.results.transfer import Kept

_HELM, _PATCHES, _PARAMETERS = "Helm values", "patches", "generator and plugin parameters"
_ARGUMENTS, _ANNOTATIONS = "commands and arguments", "annotations"
# By a field's name, alone or with its parent's.
_SORTS: dict[tuple[str, ...], str] = {
    **{("helm", name): _HELM for name in ("values", "valuesObject", "parameters")},
    ("spec", "values"): _HELM,
    ("spec", "valuesContent"): _HELM,
    ("patches",): _PATCHES,
    ("templatePatch",): _PATCHES,
    ("list", "elements"): _PARAMETERS,
    ("list", "elementsYaml"): _PARAMETERS,
    ("plugin", "parameters"): _PARAMETERS,
    ("postBuild", "substitute"): _PARAMETERS,
    ("directory", "jsonnet"): _PARAMETERS,
    ("command",): _ARGUMENTS,
    ("args",): _ARGUMENTS,
}
_ORDER = (_HELM, _PATCHES, _PARAMETERS, _ARGUMENTS, _ANNOTATIONS)
_NAMED = 3


class KeptTally:
    def __init__(self, domains: tuple[str, ...]) -> None:
        """Annotations under `domains` are the reconcilers' own marks."""
        self._domains = (*domains, LAST_APPLIED.partition("/")[0], "deployment.kubernetes.io")
        self._holders: dict[str, dict[tuple[str, ...], str]] = {sort: {} for sort in _ORDER}

    def note(self, piece: Evidence) -> None:
        if isinstance(piece, Observation):
            key, name, bodies = tuple(piece.identity), str(piece.identity), [piece.object]
        elif isinstance(piece, AuditWrite) and not piece.resource_version:
            key = piece.cluster, piece.resource, piece.namespace, piece.name
            name, bodies = f"a write to {piece.resource}/{piece.name}", _bodies(piece.request)
        else:
            return
        for sort in self._sorts(bodies, ""):
            self._holders[sort].setdefault(key, name)

    def result(self) -> list[Kept]:
        return [
            Kept(what=sort, objects=len(holders), examples=[*holders.values()][:_NAMED])
            for sort, holders in self._holders.items()
            if holders
        ]

    def _sorts(self, value: Any, parent: str) -> Iterator[str]:
        if isinstance(value, list):
            for item in value:
                yield from self._sorts(item, parent)
        for name, item in value.items() if isinstance(value, dict) else ():
            if item and (sort := _SORTS.get((parent, name)) or _SORTS.get((name,))):
                yield sort
            elif parent == "annotations":
                if not name.partition("/")[0].endswith(self._domains):
                    yield _ANNOTATIONS
            elif name != "managedFields" and isinstance(item, dict | list):
                yield from self._sorts(item, name)


def _bodies(request: Any) -> list[Any]:
    """A JSON patch as the objects that it writes into."""
    bodies: list[Any] = [request] if isinstance(request, dict) else []
    for operation in mappings(request):
        body = operation.get("value")
        for step in reversed(parse_pointer(string(operation, "path"))):
            body = body if str(step).isdigit() else {step: body}
        bodies.append(body)
    return bodies
