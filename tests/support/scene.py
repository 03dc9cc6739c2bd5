"""Made-up evidence for what the shipped recordings lack: scale, gaps, Helm, and awkward text."""

import copy
import io
import json
from datetime import UTC, datetime, timedelta

from forensics.api.evidence import Where
from forensics.evidence.observations import Access, Coverage, EventType, Gap, Observation, Source
from forensics.kube.identity import GroupKind
from forensics.kube.times import from_datetime
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from forensics.render.terminal import Page
from tests.support.cli import RECORDINGS, ROOT

SHIPPED = sorted(RECORDINGS.glob("*.rec"))
CORPUS = sorted((ROOT.parent / "shared/corpus").glob("*/watch.jsonl.gz"))
START = datetime(2026, 3, 1, 8, 0, tzinfo=UTC)
APPSET_CONTROLLER = "argocd-applicationset-controller"
ARGO = "argoproj.io/v1alpha1"

AWKWARD = {
    "quotes": 'a"];n1->n2["b\' \\',
    "script": "</script><img src=x id=pwn><!--",
    "backticks": "```\n# h `x` *y* [a](b) $z$",
    "pipes": "a|b\\|c -->|d| e",
    "newlines": "a\nb\r\n\u2028c\x00\ufffe",
    "escapes": "\x1b[2J\x1b]0;t\x07\x9b\u202ed",
    "graphviz": "\\N \\G &foo; &lt; <b>",
    "mermaid": "direction LR %%{x}%% #35; _a_",
    "shell": "$(id) `id`; it's",
    "templates": "$script ${data} $$ {0}",
}


def shipped(name):
    return RECORDINGS / f"{name}.rec"


def where(recording, **more):
    return Where(recording=recording, **more)


def printed(write, *args, **options):
    stream = io.StringIO()
    write(Page(stream), *args, **options)
    return stream.getvalue()


def fields_of(value):
    """What a manager that wrote all of this would hold."""
    return {f"f:{k}": fields_of(v) for k, v in value.items()} if isinstance(value, dict) else {}


class Scene:
    def __init__(self):
        self.now, self.evidence, self._serial = START, [], 100

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def create(self, api, kind, name, manager, *, namespace="argocd", metadata=None, **body):
        meta = {"name": name, "namespace": namespace, "uid": f"uid-{self._serial}"}
        meta |= {"creationTimestamp": self._stamp(), **(metadata or {})}
        obj = {"apiVersion": api, "kind": kind, "metadata": meta, **body}
        meta["managedFields"] = [self._entry(manager, fields_of(body))]
        return self._emit(obj, EventType.ADDED)

    def write(self, obj, manager, path, value):
        """Sets a field, and moves it to the manager as the API server would."""
        *way, last = path
        obj = parent = copy.deepcopy(obj)
        for name in way:
            parent = parent.setdefault(name, {})
        parent[last] = value
        entries = obj["metadata"]["managedFields"]
        if all(entry["manager"] != manager for entry in entries):
            entries.append(self._entry(manager, {}))
        for entry in list(entries):
            node, mine = entry["fieldsV1"], entry["manager"] == manager
            for name in way:
                node = node.setdefault(f"f:{name}", {}) if mine else node.get(f"f:{name}", {})
            if mine:
                node[f"f:{last}"], entry["time"] = {}, self._stamp()
            elif node.pop(f"f:{last}", None) is not None and entry is not entries[0]:
                entries.remove(entry)
        return self._emit(obj, EventType.MODIFIED)

    def delete(self, obj):
        self._emit(copy.deepcopy(obj), EventType.DELETED)

    def gap(self, seconds, reason="the API server was unreachable"):
        start = from_datetime(self.now)
        self.wait(seconds)
        self.evidence.append(Gap("lab", None, "", start, from_datetime(self.now), reason))

    def appset(self, name, spec=None):
        template = {"spec": spec or {"project": "default"}}
        return self.create(ARGO, "ApplicationSet", name, "kubectl", spec={"template": template})

    def generated(self, parent, name, spec=None):
        spec = spec or parent["spec"]["template"]["spec"]
        return self.create(
            ARGO, "Application", name, APPSET_CONTROLLER, metadata=owned_by(parent), spec=spec
        )

    def reverted(self, app, path, value, manager="kubectl-patch"):
        old = app
        for name in path:
            old = old[name]
        self.wait(2)
        edited = self.write(app, manager, path, value)
        self.wait(0.02)
        return self.write(edited, APPSET_CONTROLLER, path, old)

    def save(self, path):
        span = from_datetime(START), from_datetime(self.now)
        seen = [item for item in self.evidence if isinstance(item, Observation)]
        kinds = {item.identity.group_kind for item in seen} | {GroupKind("apps", "Deployment")}
        with file.writing(path) as db:
            writer = RecordingWriter(db)
            for kind in sorted(kinds):
                writer.add(Coverage("lab", kind, "", Access.WATCHED, *span))
            for item in self.evidence:
                writer.add(item)
        return path

    def save_stream(self, path):
        lines = (
            {
                "observedAt": (START + timedelta(seconds=n)).isoformat(),
                "type": o.type,
                "object": o.object,
            }
            for n, o in enumerate(self.evidence)
        )
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def _stamp(self):
        return f"{self.now:%Y-%m-%dT%H:%M:%SZ}"

    def _entry(self, manager, fields):
        return {
            "manager": manager,
            "operation": "Update",
            "time": self._stamp(),
            "fieldsV1": fields,
        }

    def _emit(self, obj, type):
        self._serial += 1
        self.wait(0.001)
        obj["metadata"]["resourceVersion"] = str(self._serial)
        time = from_datetime(self.now)
        self.evidence.append(
            Observation.of(obj, cluster="lab", source=Source.WATCH, type=type, time=time)
        )
        return obj


def owned_by(parent, controller=True):
    ref = {key: parent[key] for key in ("apiVersion", "kind")}
    ref |= {key: parent["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [ref | {"controller": controller}]}


def awkward(text):
    """A revert in which every name, key, value and manager is `text`, and a gap."""
    scene = Scene()
    source = {"repoURL": f"https://u:hunter2@git.example/{text}", "path": text}
    parent = scene.appset(text, {"project": "default", "source": source, text: "declared"})
    app = scene.generated(parent, text)
    app = scene.write(app, APPSET_CONTROLLER, ["status"], {"sync": {"revision": text}})
    app = scene.reverted(app, ["spec", text], text, manager=text)
    scene.gap(5, reason=f"interrupted: {text}")
    scene.write(app, text, ["metadata", "annotations", text], text)
    return scene


def fleet(size):
    """One ApplicationSet; each Application has a repository and a Deployment. app-7 is reverted."""
    scene = Scene()
    parent = scene.appset("fleet")
    for number in range(size):
        name = f"app-{number}"
        source = {"repoURL": f"https://git.example/{name}.git", "path": "deploy"}
        destination = {"server": "https://kubernetes.default.svc", "namespace": name}
        spec = {"project": "default", "source": source, "destination": destination}
        app = scene.generated(parent, name, spec)
        mark = {"argocd.argoproj.io/tracking-id": f"{name}:apps/Deployment:{name}/web"}
        scene.create(
            *("apps/v1", "Deployment", "web", "argocd-controller"),
            namespace=name,
            metadata={"annotations": mark},
            spec={"replicas": 1},
        )
        listed = [{"group": "apps", "kind": "Deployment", "namespace": name, "name": "web"}]
        app = scene.write(app, "argocd-application-controller", ["status"], {"resources": listed})
        if number == 7:
            scene.reverted(app, ["spec", "project"], "other")
    return scene


def every_tie():
    """The kinds of edge that no shipped recording has."""
    scene = Scene()

    def child(name, parent, controller=True):
        metadata = owned_by(parent, controller)
        return scene.create("v1", "ConfigMap", name, "operator", metadata=metadata, data={})

    def deployment(name, manager="kubectl", **metadata):
        return scene.create(
            "apps/v1", "Deployment", name, manager, metadata=metadata, spec={"replicas": 1}
        )

    old, lost = deployment("reborn"), deployment("lost")
    child("stale", old)
    child("dangling", lost)
    scene.wait(10)
    scene.delete(old)
    scene.delete(lost)
    scene.wait(10)
    new = deployment("reborn")
    child("controlled", new)
    child("owned", new, controller=False)
    release = {"meta.helm.sh/release-name": "cache", "meta.helm.sh/release-namespace": "argocd"}
    deployment("charted", "helm", annotations=release)
    scene.create(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "infra",
        "flux",
        spec={"sourceRef": {"kind": "GitRepository", "name": "infra"}},
    )
    flux = {
        f"kustomize.toolkit.fluxcd.io/{k}": v
        for k, v in (("name", "infra"), ("namespace", "argocd"))
    }
    deployment("applied", "kustomize-controller", labels=flux)
    scene.wait(10)
    return scene
