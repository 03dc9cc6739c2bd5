"""Stories without a cluster: a stand-in that keeps versions, managedFields and an audit log.

It follows the API server's rules for Update managers; the live tests use a real one.
"""

import json
from contextlib import contextmanager
from itertools import count

from forensics.analysis.findings.explain import explain
from forensics.evidence.observations import AuditWrite, EventType, Observation, Source
from forensics.kube.diff import diff
from forensics.kube.paths import Key, get, parse_path, put, within
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import MILLISECOND, format_time, parse_time
from forensics.kube.values import ABSENT
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recording import file
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter

APPSET = "argocd-applicationset-controller"
ARGO = "argocd-controller"
APP_CONTROLLER = "argocd-application-controller"
ENABLED = "spec.syncPolicy.automated.enabled"
SELF_HEAL = {"automated": {"enabled": True, "selfHeal": True}}


def _leaves(value, path=()):
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _leaves(item, (*path, name))
    elif path[-1:] in (("containers",), ("env",), ("ownerReferences",)):
        names = ("uid",) if path[-1] == "ownerReferences" else ("name",)
        for item in value:
            yield from _leaves(item, (*path, Key.of(item, names)))
    else:
        yield path


def _fields(paths):
    tree = {}
    for path in paths:
        node = tree
        for step in path:
            key = isinstance(step, Key) and json.dumps(dict(step.fields), separators=(",", ":"))
            node = node.setdefault(f"k:{key}" if key else f"f:{step}", {})
    return tree


class Story:
    def __init__(self, clock_offset=0):
        self.now = parse_time("2026-03-01T08:00:00Z")
        self.clock_offset = clock_offset
        self.objects, self.observations, self.requests = {}, [], []
        self._held, self._numbers = {}, count(100)

    def wait(self, seconds):
        self.now += round(seconds * 1_000_000)

    def create(self, obj, manager="kubectl-create", user="alice"):
        name = f"{obj['kind']}/{obj['metadata']['name']}"
        born = {"uid": f"uid-{next(self._numbers)}", "creationTimestamp": self._stamp()}
        self._held[name] = {}
        self._store(name, {}, obj, born, manager, user, "create")
        return name

    def set(self, name, changes, manager="kubectl-patch", user="alice", **options):
        old = new = self.objects[name]
        for field, value in changes.items():
            new = put(new, parse_path(field), value)
        self._store(name, old, new, {}, manager, user, "patch", **options)

    def delete(self, name, user="alice", agent="kubectl"):
        obj = put(self.objects.pop(name), ("metadata", "resourceVersion"), str(next(self._numbers)))
        self._log(obj, "delete", "", user, agent, "")
        self._observe(obj, EventType.DELETED)

    def uid(self, name):
        return self.objects[name]["metadata"]["uid"]

    def owned_by(self, name):
        owner = self.objects[name]
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        return [reference | {"name": owner["metadata"]["name"], "uid": self.uid(name)}]

    @contextmanager
    def view(self, audit=False, extra=(), registry=BUILT_IN):
        """With `audit`, the log is added too, without bodies."""
        with file.scratch() as db:
            writer = RecordingWriter(db)
            for evidence in (*self.observations, *(self.requests if audit else ()), *extra):
                writer.add(evidence)
            yield Estate(RecordingView(db, registry.known_kinds(), writer.secrets), registry)

    def explain(self, **options):
        with self.view(**options) as view:
            return explain(view)

    def _stamp(self):
        return format_time(self.now, "seconds")

    def _store(self, name, old, new, stamps, manager, user, verb, agent=None, subresource=""):
        agent = agent or ("kubectl" if manager.startswith("kubectl") else manager)
        self._log(new, verb, manager, user, agent, subresource)
        changes = [change for change in diff(old, new) if not change.cosmetic]
        if not changes:
            self.wait(0.02)
            return
        held = self._held[name]
        for entry in held.values():
            entry["paths"] = [
                p for p in entry["paths"] if not any(within(p, c.path) for c in changes)
            ]
        taken = [
            path
            for change in changes
            if change.new is not ABSENT
            for path in _leaves(change.new, change.path)
            if path[0] not in ("apiVersion", "kind") and path[-2:] != ("metadata", "name")
        ]
        if taken:
            entry = held.setdefault((manager, subresource), {"paths": []})
            entry["paths"] += taken
            entry["time"] = None if subresource == "scale" else self._stamp()
        entries = [
            {"manager": key[0], "operation": "Update", "fieldsV1": _fields(entry["paths"])}
            | ({"subresource": key[1]} if key[1] else {})
            | ({"time": entry["time"]} if entry["time"] else {})
            for key, entry in held.items()
            if entry["paths"]
        ]
        generation = new["metadata"].get("generation", 0) + (old.get("spec") != new.get("spec"))
        stamps |= {"resourceVersion": str(next(self._numbers)), "managedFields": entries}
        stamps |= {"generation": generation} if generation else {}
        self.objects[name] = {**new, "metadata": new["metadata"] | stamps}
        self._observe(self.objects[name], EventType.MODIFIED if old else EventType.ADDED)

    def _log(self, obj, verb, manager, user, agent, subresource):
        self.requests.append(
            AuditWrite(
                "lab",
                f"request-{next(self._numbers)}",
                verb,
                obj["apiVersion"].rpartition("/")[0],
                f"{obj['kind'].lower()}s",
                obj["metadata"].get("namespace", ""),
                obj["metadata"]["name"],
                subresource,
                self.now,
                self.now + 3 * MILLISECOND,
                user,
                user_agent=f"{agent}/v1",
                field_manager=manager,
                code=201 if verb == "create" else 200,
            )
        )

    def _observe(self, obj, event):
        seen = self.now + 4 * MILLISECOND + self.clock_offset
        self.observations.append(
            Observation.of(obj, cluster="lab", source=Source.WATCH, type=event, time=seen)
        )
        self.wait(0.02)


def account(name):
    return f"system:serviceaccount:argocd:{name}"


def manifest(api_version, kind, name, namespace="shop", metadata=None, **rest):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def settings(**data):
    return manifest("v1", "ConfigMap", "settings", data=data)


def web(replicas=2, **metadata):
    container = {"name": "app", "image": "web:1", "env": [{"name": "MODE", "value": "normal"}]}
    spec = {"replicas": replicas, "template": {"spec": {"containers": [container]}}}
    return manifest("apps/v1", "Deployment", "web", metadata=metadata, spec=spec)


def application_spec(policy=SELF_HEAL, **spec):
    return {
        "project": "default",
        "source": {"repoURL": "https://git.example.com/shop", "path": "app"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
        "syncPolicy": policy,
        **spec,
    }


def generated(story, template=None, elements=("prod",), **spec):
    """ApplicationSet/shop and its children, such as Application/shop-prod."""
    template = template or application_spec()
    spec = {
        "goTemplate": True,
        "generators": [{"list": {"elements": [{"env": name} for name in elements]}}],
        "template": {"metadata": {"name": "shop-{{.env}}"}, "spec": template},
        **spec,
    }
    parent = story.create(
        manifest("argoproj.io/v1alpha1", "ApplicationSet", "shop", "argocd", spec=spec)
    )
    for name in elements:
        child = manifest(
            "argoproj.io/v1alpha1",
            "Application",
            f"shop-{name}",
            "argocd",
            {"ownerReferences": story.owned_by(parent)},
            spec=json.loads(json.dumps(template).replace("{{.env}}", name)),
        )
        story.create(child, APPSET, account(APPSET))
    story.wait(10)
    return parent, f"Application/shop-{elements[0]}"


class Deployed:
    """An Application that applies one object client-side."""

    def __init__(self, story, obj, name="shop", policy=SELF_HEAL, **spec):
        self.story, self.source, self.revision, self.name = story, obj, "a" * 40, name
        group, metadata = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
        self.entry = {"group": group, "kind": obj["kind"], "name": metadata["name"]}
        self.target = f"{obj['kind']}/{metadata['name']}"
        self.mark = f"{name}:{group}/{obj['kind']}:{metadata['namespace']}/{metadata['name']}"
        listed = [self.entry | {"namespace": metadata["namespace"], "status": "Synced"}]
        status = {"resources": listed, "controllerNamespace": "argocd", "sourceHydrator": {}}
        spec = application_spec(policy, **spec)
        self.app = story.create(
            manifest(
                "argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec, status=status
            )
        )
        self.sync()

    def commit(self, changes):
        for field, value in changes.items():
            self.source = put(self.source, parse_path(field), value)
        self.revision = f"{int(self.revision, 16) + 1:040x}"
        self.sync()

    def heal(self):
        self.sync(resources=[self.entry])

    def sync(self, user=None, **request):
        story = self.story
        operation = {
            "initiatedBy": {"username": user} if user else {"automated": True},
            "sync": {"revision": self.revision, **request},
        }
        state = {"operation": operation, "phase": "Running", "startedAt": story._stamp()}
        self._report({"operation": operation, "status.operationState": state})
        self._apply()
        result = {"revision": self.revision, "resources": [self.entry | {"message": "configured"}]}
        state = state | {"phase": "Succeeded", "finishedAt": story._stamp(), "syncResult": result}
        sync = {"status": "Synced", "revision": self.revision}
        self._report({"operation": ABSENT, "status.operationState": state, "status.sync": sync})
        story.wait(10)

    def _report(self, changes):
        self.story.set(self.app, changes, APP_CONTROLLER, account(APP_CONTROLLER))

    def _apply(self):
        story, marks = self.story, ("metadata", "annotations")
        wanted = put(self.source, (*marks, "argocd.argoproj.io/tracking-id"), self.mark)
        wanted = put(wanted, (*marks, LAST_APPLIED), json.dumps(wanted))
        if self.target not in story.objects:
            story.create(wanted, ARGO, account(APP_CONTROLLER))
            return
        old = new = story.objects[self.target]
        for change in diff(json.loads(get(old, (*marks, LAST_APPLIED))), wanted):
            new = put(new, change.path, ABSENT) if change.new is ABSENT else new
        for path in _leaves(wanted):
            new = put(new, path, get(wanted, path))
        story._store(self.target, old, new, {}, ARGO, account(APP_CONTROLLER), "patch")
