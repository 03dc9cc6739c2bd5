"""Which kinds a cluster serves, and where."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.kube.values import Object, mapping, mappings, string, strings
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.client import ApiError, Client

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)
# Second names for Events, Pods and Nodes, which would make `pods/NAME` ambiguous.
_ALIASES = ("events.k8s.io", "metrics.k8s.io")


@dataclass(slots=True)
class Discovery:
    kinds: dict[GroupKind, KindInfo] = field(default_factory=dict)
    #: Groups that exist but did not say what they serve.
    silent_groups: set[str] = field(default_factory=set)

    def add(self, group: str, version: str, resource: Object) -> None:
        """Takes a resource in either the aggregated form or the older one."""
        plural = string(resource, "resource") or string(resource, "name")
        kind = GroupKind(
            group, string(resource, "responseKind", "kind") or string(resource, "kind")
        )
        if "/" in plural or "list" not in strings(resource, "verbs") or group in _ALIASES:
            return
        namespaced = resource.get("scope") == "Namespaced" or resource.get("namespaced") is True
        info = self.kinds.get(kind) or KindInfo(
            kind, plural, namespaced, tuple(strings(resource, "shortNames"))
        )
        self.kinds[kind] = replace(info, versions=(*info.versions, version))


def discover(client: Client) -> Discovery:
    found = Discovery()
    accept = f"{_AGGREGATED},application/json"
    for document in at_once(lambda root: client.get(root, accept=accept), ("/api", "/apis"), 2):
        if document.get("kind") == "APIGroupDiscoveryList":
            _add_aggregated(found, document)
        elif document.get("kind") in ("APIVersions", "APIGroupList"):
            _add_one_by_one(found, client, list(_group_versions(document)))
        else:
            raise ApiError(client.context, 200, "with something that is no Kubernetes API")
    return found


def api_version(info: KindInfo) -> str:
    return f"{info.kind.group}/{info.versions[0]}".lstrip("/")


def resource_path(info: KindInfo, namespace: str = "", name: str = "") -> str:
    steps = ["apis" if info.kind.group else "api", api_version(info)]
    if namespace and info.namespaced:
        steps += ["namespaces", quote(namespace, safe="")]
    return "/" + "/".join(filter(None, (*steps, info.plural, quote(name, safe=""))))


def _add_aggregated(found: Discovery, document: Object) -> None:
    for item in mappings(document, "items"):
        group = string(item, "metadata", "name")
        for version in mappings(item, "versions"):
            if version.get("freshness") == "Stale":
                found.silent_groups.add(group)
            for resource in mappings(version, "resources"):
                found.add(group, string(version, "version"), resource)


def _group_versions(document: Object) -> Iterator[tuple[str, str]]:
    for version in strings(document, "versions"):
        yield "", version
    for group in mappings(document, "groups"):
        entries = (mapping(group, "preferredVersion"), *mappings(group, "versions"))
        for version in filter(None, dict.fromkeys(string(e, "version") for e in entries)):
            yield string(group, "name"), version


def _add_one_by_one(found: Discovery, client: Client, served: list[tuple[str, str]]) -> None:
    def fetch(pair: tuple[str, str]) -> Object | None:
        try:
            return client.get(f"/apis/{pair[0]}/{pair[1]}" if pair[0] else f"/api/{pair[1]}")
        except ApiError:
            return None

    for (group, version), document in zip(served, at_once(fetch, served, 8), strict=True):
        if document is None:
            found.silent_groups.add(group)
        for resource in mappings(document, "resources"):
            found.add(group, version, resource)
