"""The one builder of made-up evidence: a stand-in for a cluster and for its recorder.

It keeps versions, managedFields and an audit log. The live tests use a real API server.
"""

import json
from contextlib import contextmanager
from itertools import count

import yaml

from forensics.analysis.findings.explain import explain
from forensics.api.verify import verify
from forensics.evidence.observations import (
    Access,
    AuditWrite,
    Coverage,
    EventType,
    Gap,
    Observation,
    Source,
)
from forensics.kube.diff import diff
from forensics.kube.kinds import KindInfo, Kinds
from forensics.kube.paths import get, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import MILLISECOND, SECOND, format_time
from forensics.kube.values import ABSENT
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recording import file
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from tests.support.answers import where
from tests.support.managed_fields import hand_over, leaves
from tests.support.objects import START, edited, manifest, moment, numbered, reference, stamp
from tests.support.saved import BODILESS, audit_event

APPSET = "argocd-applicationset-controller"
ARGO = "argocd-controller"
APP_CONTROLLER = "argocd-application-controller"
ENABLED = "spec.syncPolicy.automated.enabled"
SELF_HEAL = {"automated": {"enabled": True, "selfHeal": True}}


class Story:
    """`create`, `set` and `delete` are requests, which take 20 ms. `add` only shows a version.

    Whatever is saved goes into `folder`.
    """

    def __init__(self, clock_offset=0, *, folder=None, cluster="lab"):
        self.now, self.clock_offset, self.folder, self.cluster = (
            START,
            clock_offset,
            folder,
            cluster,
        )
        self.objects, self.observations, self.requests, self.gaps = {}, [], [], []
        self._held, self._responses, self._access, self._numbers = {}, {}, {}, count(100)

    def wait(self, seconds):
        self.now += round(seconds * SECOND)
        return self

    def at(self, second):
        self.now = moment(second)
        return self

    def create(self, obj, manager="kubectl-create", user="alice"):
        name = f"{obj['kind']}/{obj['metadata']['name']}"
        born = {"uid": f"uid-{next(self._numbers)}", "creationTimestamp": self._stamp()}
        self._held[name] = {}
        self._store(name, {}, obj, born, manager, user, "create")
        return name

    def set(self, name, changes, manager="kubectl-patch", user="alice", **options):
        old = self.objects[name]
        self._store(name, old, edited(old, changes), {}, manager, user, "patch", **options)

    def delete(self, name, user="alice", agent="kubectl"):
        obj = put(self.objects.pop(name), ("metadata", "resourceVersion"), str(next(self._numbers)))
        self._responses[self._log(obj, "delete", "", user, agent, "")] = obj
        self._observe(obj, EventType.DELETED)

    def add(self, *objs, type=EventType.MODIFIED, source=Source.WATCH):
        """The recorder sees these now, as they are."""
        for obj in objs:
            self._see(numbered(obj, next(self._numbers)), self.now, type, source)
        return self

    def gap(self, seconds, reason="the watch broke"):
        start = self.now
        self.gaps.append(Gap(self.cluster, None, "", start, self.wait(seconds).now, reason))
        return self

    def hide(self, kind, access=Access.FORBIDDEN):
        """`access=None` leaves the kind out of the recording."""
        self._access[kind] = access
        self.observations = [seen for seen in self.observations if seen.identity.kind != kind]
        return self

    def uid(self, name):
        return self.objects[name]["metadata"]["uid"]

    def owned_by(self, name, controller=True):
        return [reference(self.objects[name], controller)]

    @contextmanager
    def view(self, audit=False, extra=(), registry=BUILT_IN):
        """With `audit`, the log is added too, without bodies."""
        requests = self.requests if audit else ()
        with file.scratch() as db:
            writer = RecordingWriter(db)
            for evidence in (*self.observations, *self.gaps, *requests, *extra):
                writer.add(evidence)
            yield Estate(RecordingView(db, registry.known_kinds(), writer.secrets), registry)

    def explain(self, **options):
        with self.view(**options) as view:
            return explain(view)

    def verify(self, predicate, *manifests, second=None, **options):
        path, source = self.file(*manifests), self.where(second)
        return verify(path, predicates=[predicate], where=source, **options).receipts[0].predicate

    def save(self):
        """A recording of a minute or more, with every kind watched unless it was hidden."""
        seen = {version.identity.group_kind for version in self.observations}
        kinds = {kind: KindInfo.guess(kind) for kind in sorted(seen)}
        kinds |= {info.kind: info for info in Kinds(BUILT_IN.known_kinds())}
        path, end = self._path("rec"), max(self.now, moment(60))
        with file.writing(path) as db:
            writer = RecordingWriter(db)
            for kind, info in kinds.items():
                writer.add(KindInfo(kind, info.plural, info.namespaced, info.short_names, ("v1",)))
                if access := self._access.get(kind.kind, Access.WATCHED):
                    writer.add(Coverage(self.cluster, kind, "", access, START, end))
            for evidence in (*self.observations, *self.gaps):
                writer.add(evidence)
        return path

    def where(self, second=None):
        return where(self.save(), at=None if second is None else stamp(second))

    def file(self, *documents):
        path = self._path("yaml")
        path.write_text(yaml.safe_dump_all(json.loads(json.dumps(documents))))
        return path

    def stream(self):
        """The events of a watch stream."""
        return [
            {"observedAt": format_time(seen.time), "type": seen.type, "object": seen.object}
            for seen in self.observations
        ]

    def log(self, bodies=True):
        """The events of an audit log. A write to a subresource has no bodies."""
        events = []
        for request in self.requests:
            obj = self._responses[request.audit_id]
            event = audit_event(obj, request.user, request.verb) | {
                "auditID": request.audit_id,
                "requestURI": f"/?fieldManager={request.field_manager}",
                "userAgent": request.user_agent,
                "requestReceivedTimestamp": format_time(request.received),
                "stageTimestamp": format_time(request.completed),
                "requestObject": {key: obj[key] for key in ("spec", "data") if key in obj},
            }
            event["objectRef"]["subresource"] = request.subresource
            whole = bodies and request.verb != "delete" and not request.subresource
            events.append(event if whole else event | BODILESS)
        return events

    def _path(self, suffix):
        return self.folder / f"story-{len([*self.folder.iterdir()])}.{suffix}"

    def _stamp(self):
        return format_time(self.now, "seconds")

    def _store(self, name, old, new, stamps, manager, user, verb, agent=None, subresource=""):
        agent = agent or ("kubectl" if manager.startswith("kubectl") else manager)
        request = self._log(new, verb, manager, user, agent, subresource)
        changes = [change for change in diff(old, new) if not change.cosmetic]
        if not changes:
            self._responses[request] = old
            self.wait(0.02)
            return
        entries = hand_over(self._held[name], changes, manager, subresource, self._stamp())
        generation = new["metadata"].get("generation", 0) + (old.get("spec") != new.get("spec"))
        stamps |= {"resourceVersion": str(next(self._numbers)), "managedFields": entries}
        stamps |= {"generation": generation} if generation else {}
        self.objects[name] = self._responses[request] = {
            **new,
            "metadata": new["metadata"] | stamps,
        }
        self._observe(self.objects[name], EventType.MODIFIED if old else EventType.ADDED)

    def _log(self, obj, verb, manager, user, agent, subresource):
        self.requests.append(
            AuditWrite(
                self.cluster,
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
        return self.requests[-1].audit_id

    def _observe(self, obj, event):
        self._see(obj, self.now + 4 * MILLISECOND + self.clock_offset, event, Source.WATCH)
        self.wait(0.02)

    def _see(self, obj, time, type, source):
        seen = Observation.of(obj, cluster=self.cluster, source=source, type=type, time=time)
        self.observations.append(seen)


def account(name):
    return f"system:serviceaccount:argocd:{name}"


def version(
    name="web", number=1, *, kind="ConfigMap", type=EventType.MODIFIED, source=Source.WATCH, **body
):
    """A story of one observation: version n, at second n."""
    obj = numbered(manifest("v1", kind, name, **body), number)
    return Story().at(number).add(obj, type=type, source=source).observations[0]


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


def generate(story, parent, name, spec=None):
    """The ApplicationSet creates an Application, by default just as its template says."""
    spec = spec or story.objects[parent]["spec"]["template"]["spec"]
    metadata = {"ownerReferences": story.owned_by(parent)}
    child = manifest("argoproj.io/v1alpha1", "Application", name, "argocd", metadata, spec=spec)
    return story.create(child, APPSET, account(APPSET))


def by_applicationset(story, name, changes):
    story.set(name, changes, APPSET, account(APPSET))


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
        generate(
            story,
            parent,
            f"shop-{name}",
            json.loads(json.dumps(template).replace("{{.env}}", name)),
        )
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
        self._push(changes)
        self.sync()

    def compare(self, status, commit=None, listed=True):
        """A refresh that starts no sync, after a commit if there is one."""
        self.story.wait(30)
        if commit is not None:
            self._push(commit)
        entry = self.entry | {"namespace": self.source["metadata"]["namespace"], "status": status}
        report = {
            "status.sync": {"status": status, "revision": self.revision},
            "status.resources": [entry] * listed,
            "status.reconciledAt": self.story._stamp(),
        }
        self._report(report)
        self.story.wait(30)

    def _push(self, changes):
        self.source = edited(self.source, changes)
        self.revision = f"{int(self.revision, 16) + 1:040x}"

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
        for path in leaves(wanted):
            new = put(new, path, get(wanted, path))
        story._store(self.target, old, new, {}, ARGO, account(APP_CONTROLLER), "patch")
