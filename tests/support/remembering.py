"""A stand-in for an API server that remembers a story's versions. The live tests use a real one."""

import json
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from forensics.evidence.observations import RECALLED, EventType, Observation
from forensics.kube.kinds import KindInfo
from tests.support.stories import Story


def recalled(story):
    """Takes the times of arrival out of a story."""
    story.observations = [
        Observation.of(
            v.object, cluster=story.cluster, source=v.source, type=v.type, origin=RECALLED
        )
        for v in story.observations
    ]
    return story


def number(version):
    return int(version.resource_version)


def _status(code, message):
    return {"kind": "Status", "code": code, "message": message}


@dataclass
class Remembering:
    """Give it to `serve`."""

    story: Story
    #: The watch cache has the events after this version. None is no cache.
    cached_after: int | None = 1
    #: How far that moves on with each watch.
    drift: int = 0
    compacted: int = 0
    forbidden: tuple[str, ...] = ()
    #: It answers an exact list with the present state.
    ignores_versions: bool = False
    #: Put before every resourceVersion.
    prefix: str = ""
    asked: list[dict[str, str]] = field(default_factory=list)

    def __call__(self, url):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        status, body = self._discovery(path) or self._objects(path.split("/"), query)
        text = body if isinstance(body, str) else json.dumps(body)
        return status, text.replace('"resourceVersion": "', f'"resourceVersion": "{self.prefix}')

    def _discovery(self, path):
        served = {}
        for seen in self.story.observations:
            info = KindInfo.guess(seen.identity.group_kind)
            resource = {"name": info.plural, "kind": info.kind.kind, "namespaced": True}
            resource["shortNames"] = ["cm"] * (info.plural == "configmaps")
            served.setdefault(seen.object["apiVersion"], []).append(resource | {"verbs": ["list"]})
        groups = [each.split("/") for each in served if "/" in each]
        listed = [{"name": name, "versions": [{"version": version}]} for name, version in groups]
        documents = {
            "/api": {"kind": "APIVersions", "versions": ["v1"]},
            "/api/v1": {"resources": served.get("v1", [])},
            "/apis": {"kind": "APIGroupList", "groups": listed},
        } | {f"/apis/{name}": {"resources": found} for name, found in served.items()}
        return (200, documents[path]) if path in documents else None

    def _objects(self, steps, query):
        steps = steps[3 if steps[1] == "api" else 4 :]
        namespace, rest = (steps[1], steps[2:]) if steps[0] == "namespaces" else ("", steps)
        if not rest:
            return 404, _status(404, "not found")
        name = rest[1] if rest[1:] else query.get("fieldSelector", "").partition("=")[2]
        versions = [
            v
            for v in self.story.observations
            if KindInfo.guess(v.identity.group_kind).plural == rest[0]
            if namespace in ("", v.identity.namespace) and name in ("", v.identity.name)
        ]
        verb = "watch" if "watch" in query else "exact" if "resourceVersion" in query else "list"
        self.asked.append({"verb": verb, "resource": rest[0], "name": name} | query)
        if verb in self.forbidden:
            return 403, _status(403, f"cannot {verb}")
        if verb == "watch":
            return 200, self._replay(versions, int(query["resourceVersion"]))
        at = max(map(number, self.story.observations))
        if verb == "exact" and not self.ignores_versions:
            at = int(query["resourceVersion"])
            if at <= self.compacted:
                return 410, _status(410, "The resourceVersion for the provided list is too old.")
        last = {v.identity: v for v in versions if number(v) <= at}
        items = [v.object for v in last.values() if v.type is not EventType.DELETED]
        if rest[1:]:
            return (200, items[0]) if items else (404, _status(404, "not found"))
        return 200, {"metadata": {"resourceVersion": str(at)}, "items": items}

    def _replay(self, versions, after):
        events = [{"type": v.type, "object": v.object} for v in versions if number(v) > after]
        if self.cached_after is None:
            message = "The resourceVersion for the provided watch is too old."
            events = [{"type": "ERROR", "object": _status(410, message)}]
        else:
            if after < self.cached_after:
                message = f"too old resource version: {after} ({self.cached_after})"
                events = [{"type": "ERROR", "object": _status(410, message)}]
            self.cached_after += self.drift
        return "".join(json.dumps(event) + "\n" for event in events)
