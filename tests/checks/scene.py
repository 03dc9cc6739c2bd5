"""Recordings made up for a test, in which every kind was watched unless the test says otherwise."""

import itertools
import json
from copy import deepcopy

import yaml

from forensics.api.evidence import Where
from forensics.api.verify import verify
from forensics.evidence.observations import Access, Coverage, EventType, Gap, Observation, Source
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.paths import parse_path, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import SECOND, format_time, parse_time
from forensics.reconcilers.registry import BUILT_IN
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.lab import objects

START = parse_time("2026-03-01T08:00:00Z")
HOME = "shop"
SHA = "ab12" * 10


def at(seconds):
    return START + round(seconds * SECOND)


def stamp(seconds):
    return format_time(at(seconds), "seconds")


def edited(obj, changes):
    """A copy with each value of `changes` at its field path."""
    for path, value in changes.items():
        obj = put(obj, parse_path(path), value)
    return deepcopy(obj)


def make(api_version, kind, name, namespace=HOME, **rest):
    return objects.manifest(api_version, kind, name, namespace, **rest)


def deployment(name="web", **pod):
    web = objects.deployment(name, HOME, env={"MODE": "normal"})
    web["spec"]["template"]["spec"] |= pod
    return web


def config_map(name, namespace=HOME, **data):
    return objects.config_map(name, namespace, **data)


def ready(workload, **status):
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    status = {"observedGeneration": 1, **counts, **status}
    return edited(workload, {"metadata.generation": 1, "status": status})


def conditions(**states):
    """`Ready="False:BuildFailed"` is a status and a reason."""
    return [
        {"type": type, "status": text.partition(":")[0], "reason": text.partition(":")[2]}
        for type, text in states.items()
    ]


def uid(obj):
    return f"{obj['kind']}-{obj['metadata'].get('namespace')}-{obj['metadata']['name']}"


def owned(obj, owner):
    ref = {key: owner[key] for key in ("apiVersion", "kind")}
    ref |= {"name": owner["metadata"]["name"], "uid": uid(owner), "controller": True}
    return edited(obj, {"metadata.ownerReferences": [ref]})


def waiting_pod(workload, reason, message="", revision=None):
    """A ReplicaSet and its Pod."""
    name = f"{workload['metadata']['name']}-{revision or 1}"
    replicas = owned(make("apps/v1", "ReplicaSet", name), workload)
    replicas["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": revision}
    state = {"waiting": {"reason": reason, "message": message}}
    status = {"phase": "Pending", "containerStatuses": [{"name": "app", "state": state}]}
    return [replicas, owned(make("v1", "Pod", f"{name}-x", status=status), replicas)]


def held(obj, manager, fields, operation="Update"):
    entry = {"manager": manager, "operation": operation, "fieldsV1": fields, "time": stamp(0)}
    others = obj["metadata"].get("managedFields", [])
    return edited(obj, {"metadata.managedFields": [*others, entry]})


def synced(manifest, app="shop"):
    """The object as Argo CD's client-side apply leaves it."""
    meta, group = manifest["metadata"], manifest["apiVersion"].rpartition("/")[0]
    mark = f"{app}:{group}/{manifest['kind']}:{meta.get('namespace', HOME)}/{meta['name']}"
    sent = edited(manifest, {'metadata.annotations["argocd.argoproj.io/tracking-id"]': mark})
    return edited(sent, {f'metadata.annotations["{LAST_APPLIED}"]': json.dumps(sent)})


def entry(obj, **more):
    meta = obj["metadata"]
    group = obj["apiVersion"].rpartition("/")[0]
    place = {"namespace": meta["namespace"]} if "namespace" in meta else {}
    return {"group": group, "kind": obj["kind"], "name": meta["name"], **place, **more}


def application(*members, name="shop", sync="Synced", health="Healthy", options=(), **spec):
    spec |= {
        "project": "default",
        "source": {"repoURL": "https://git.example.com/shop.git", "targetRevision": "main"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": HOME},
    }
    spec.setdefault("syncPolicy", {"syncOptions": list(options)})
    status = {"sync": {"status": sync, "revision": SHA}, "health": {"status": health}}
    status["resources"] = [entry(member, status="Synced") for member in members]
    return make(objects.ARGO, "Application", name, "argocd", spec=spec, status=status)


class Scene:
    def __init__(self, folder):
        self.folder, self.events, self.gaps, self.access = folder, [], [], {}
        self.end = 60
        self._numbers = itertools.count(1)
        self.add(make("v1", "Namespace", HOME, None))

    def add(self, *objs, second=0, type=EventType.MODIFIED):
        for obj in objs:
            stamps = {"uid": uid(obj), "resourceVersion": str(next(self._numbers))}
            stamped = obj | {"metadata": stamps | obj["metadata"]}
            seen = Observation.of(
                stamped, cluster="prod", source=Source.WATCH, type=type, time=at(second)
            )
            self.events.append(seen)
        return self

    def delete(self, *objs, second):
        return self.add(*objs, second=second, type=EventType.DELETED)

    def hide(self, kind, access=Access.FORBIDDEN):
        """`access=None` leaves the kind out of the recording."""
        self.access[kind] = access
        self.events = [seen for seen in self.events if seen.identity.kind != kind]
        return self

    def gap(self, start, end):
        self.gaps.append(Gap("prod", None, "", at(start), at(end), "the watch broke"))
        return self

    def where(self, second=None):
        path = self.folder / f"{next(self._numbers)}.rec"
        kinds = {info.kind: info for info in Kinds(BUILT_IN.known_kinds())}
        for seen in self.events:
            kind = GroupKind.of(seen.object)
            kinds.setdefault(kind, KindInfo.guess(kind))
        with file.writing(path) as db:
            writer = RecordingWriter(db)
            for kind, info in kinds.items():
                writer.add(KindInfo(kind, info.plural, info.namespaced, info.short_names, ("v1",)))
                if access := self.access.get(kind.kind, Access.WATCHED):
                    writer.add(Coverage("prod", kind, "", access, START, at(self.end)))
            for piece in (*self.events, *self.gaps):
                writer.add(piece)
        return Where(recording=path, at=None if second is None else stamp(second))

    def write(self, *documents):
        path = self.folder / f"{next(self._numbers)}.yaml"
        path.write_text(yaml.safe_dump_all(documents))
        return path

    def save(self, document):
        path = self.folder / f"{next(self._numbers)}.json"
        path.write_text(document.model_dump_json())
        return path

    def verify(self, predicate, *manifests, second=None, **options):
        found = verify(
            self.write(*manifests), predicates=[predicate], where=self.where(second), **options
        )
        return found.receipts[0].predicate


def problems(predicate):
    return {str(r.object): r.verdict for r in predicate.results if r.verdict != "PASS"}
