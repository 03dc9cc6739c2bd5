"""The files that an Application names, as far as it shows them without a clone."""

import posixpath
from collections.abc import Iterator

from forensics.kube.values import Object, dig, mapping, string, strings
from forensics.reconcilers.argocd.reader import ArgoApp

_INLINE = ("values", "valuesObject", "parameters")


def files(app: ArgoApp) -> Iterator[str]:
    """The weakest first, each by its path from its repository's root."""
    tools = strings(app.status, "sourceTypes") or [string(app.status, "sourceType")]
    for source, tool in zip(
        app.authored_sources, [*tools, *[""] * len(app.authored_sources)], strict=False
    ):
        folder, chart = string(source, "path"), string(source, "chart")
        if tool == "Kustomize" or mapping(source, "kustomize"):
            yield _within(folder, "kustomization.yaml")
            yield from [f"kustomize of {app}"] * bool(mapping(source, "kustomize"))
        elif tool == "Helm" or chart or mapping(source, "helm"):
            yield f"the defaults of the chart {chart}" if chart else _within(folder, "values.yaml")
            yield from _values(app, source)


def _values(app: ArgoApp, source: Object) -> Iterator[str]:
    for name in strings(mapping(source, "helm"), "valueFiles"):
        literal = name.startswith("$") or "://" in name
        yield name if literal else _within(string(source, "path"), name)
    yield from (f"helm.{key} of {app}" for key in _INLINE if dig(source, "helm", key))


def _within(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name)).lstrip("/")
