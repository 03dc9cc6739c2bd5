"""What was set in a live Application's source, so that Git no longer decides it."""

from collections.abc import Callable, Iterator
from typing import Any

from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, mappings, string
from forensics.reconcilers.argocd import provenance
from forensics.reconcilers.argocd.policy import bare
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import UNSPECIFIED, ActivePause, Edit, Provenance

#: For each tool, the fields of a source that win over the repository's files.
FIELDS = {
    "helm": ("parameters", "values", "valuesObject"),
    "kustomize": ("images", "replicas", "patches", "commonLabels", "commonAnnotations"),
}
_REVISION = ("targetRevision",)
_PLACES = (_REVISION, *((tool, name) for tool, names in FIELDS.items() for name in names))
_NAMED = 3


def live(app: ArgoApp) -> Iterator[ActivePause]:
    several = range(len(mappings(app.spec, "sources")))
    sources: list[Path] = [("sources", number) for number in several] or [("source",)]
    for path in (("spec", *source, *place) for source in sources for place in _PLACES):
        if (value := get(app.object, path)) is ABSENT or not value:
            continue
        past = [get(sync, path[1:]) for sync in mappings(app.status, "history")]
        is_revision = path[-1:] == _REVISION
        meaning = _MEANINGS.get(path[-1], _as_read)
        found = provenance.of_value(app.view, app.observation, path, meaning, past)
        if found.provenance is Provenance.DECLARED or not (found.stated or _may_be(path, found)):
            continue
        if is_revision:
            description = f"it follows {value} instead of {_revision(found.otherwise)}"
        else:
            description = f"a live {path[-2]}.{path[-1]} overrides {_names(value, found.otherwise)}"
        known = found.provenance is Provenance.ADDED and found.otherwise is not UNSPECIFIED
        lift = (Edit(app.observation, path, found.otherwise),) if known else ()
        description += found.provenance.doubt
        yield ActivePause(app.observation, description, lift, path, provenance=found.provenance)


def _may_be(path: Path, found: provenance.Finding) -> bool:
    """With no manifest to differ from. Whoever edits one of several sources holds them all."""
    return path[-1:] != _REVISION and (path[1] == "source" or found.otherwise is not UNSPECIFIED)


def _revision(value: Any) -> str:
    return value if isinstance(value, str) and value else "HEAD"


def _as_read(value: Any) -> Any:
    return None if value is ABSENT else bare(value) or None


_MEANINGS: dict[object, Callable[[Any], object]] = {
    "targetRevision": _revision,
    "valuesObject": lambda value: None if value is ABSENT else value or None,
}


def _names(value: Any, otherwise: Any) -> str:
    """No value is shown: a parameter may be a password."""
    names = []
    if isinstance(value, dict):
        names = [k for k, item in value.items() if get(otherwise, (k,)) != item]
    elif isinstance(value, list):
        declared = bare(otherwise) if isinstance(otherwise, list) else []
        new = (item for item in bare(value) if item not in declared)
        names = [item if isinstance(item, str) else string(item, "name") for item in new]
    names = [name for name in names if name]
    if len(names) > _NAMED + 1:
        names[_NAMED:] = [f"{len(names) - _NAMED} more"]
    return ", ".join(names) or "its source"
