"""One edit's own namespace, repository, reconcilers and neighbour. bob looks after them."""

import time
from datetime import UTC, datetime

from forensics.kube.paths import put
from forensics.kube.values import ABSENT
from tests.campaign import reconcilers
from tests.campaign.draw import NEIGHBOURS
from tests.campaign.fields import REPLICAS
from tests.campaign.lab import WIDGETS
from tests.lab import objects, operators
from tests.lab.cluster import USERS
from tests.lab.flux import NAMESPACE

#: Longer than a self-heal's first back-offs, and than the autoscaler's and KEDA's periods.
QUIET = 8
_AUTOSCALER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
_MADE = {"keda": "keda-hpa-web", "prometheus": "prometheus-main"}
#: For each neighbour, the objects that write, by their user in the audit log.
_WRITERS = {
    None: {},
    "autoscaler": {_AUTOSCALER: "HorizontalPodAutoscaler/web"},
    "keda": {
        _AUTOSCALER: "HorizontalPodAutoscaler/keda-hpa-web",
        USERS["keda"]: "ScaledObject/web",
    },
    "prometheus": {USERS["prometheus-operator"]: "Prometheus/main"},
}


def now():
    return datetime.now(UTC)


class Scene:
    def __init__(self, lab, edit):
        self.lab, self.edit, self.namespace = lab, edit, edit.name
        #: Each commit has a revision. A release also changes the edited object's manifest.
        self.revision, self.release, self._stamp = 0, 0, 0
        self.value = edit.field.declared if edit.declared else ABSENT
        self.suspended, self.requested = False, False
        self.repo, self._applied = None, None
        self.reconcilers = [self._reconciler(level) for level in range(len(edit.reconcilers))]
        self.above = self.reconcilers[: edit.depth]
        self.governor = self.above[-1]
        self.neighbours = _WRITERS[edit.neighbour]
        if below := self.reconcilers[edit.depth :]:
            self.target, self.target_namespace = below[0].target, below[0].namespace
        else:
            named = (each for each in self._workloads() if each["kind"] == edit.kind)
            name = _MADE[edit.neighbour] if edit.computed else next(named)["metadata"]["name"]
            self.target, self.target_namespace = f"{edit.kind}/{name}", self.namespace

    def set_up(self):
        self.lab.namespace(self.namespace)
        self.repo = self.lab.repo(self.edit.name)
        self.lab.create(*(project for each in self.reconcilers for project in each.projects()))
        self.commit()
        for each in self.reconcilers:
            each.sync(forced=each is self.governor)
        self.lab.until(self._has_settled, f"the neighbour of {self.edit.name} to settle")
        if "suspend" in self.edit.settings:
            self.suspended = True
            self.commit()
            self.sync()

    def read(self):
        return self.lab.get(self.target, self.target_namespace)

    def commit(self, author="bob", stamped=True):
        """Commits the manifests, and applies the topmost one if it has changed.

        A stamp changes one more object, so that there is something to sync.
        """
        self.revision += 1
        self._stamp += stamped
        files, top = self._manifests()
        self.repo.commit(files, f"Revision {self.revision}", author)
        if top and top != self._applied:
            self.lab.apply(top, user="bob")
            self._applied = top
        self.offer()

    def offer(self):
        if self.reconcilers[-1].namespace == NAMESPACE:
            self.lab.offer(self.edit.name, self.repo)

    def wake(self):
        """Lets every controller do what it would do by itself."""
        for pause in (QUIET, 0):
            for each in self.above:
                each.wake()
            time.sleep(pause)

    def sync(self, requested=False):
        """With `requested`, an Application is synced by hand even if it has synced by itself."""
        self.requested = requested
        for each in self.above:
            each.sync(forced=each is self.governor)

    def parties(self, target):
        """What may write this object, by its user in the audit log."""
        names = [each.target for each in self.reconcilers]
        above = self.reconcilers[: names.index(target)] if target in names else self.reconcilers
        return {each.account: each.target for each in above} | self.neighbours

    def configuration(self):
        """The spec and the annotations of all that a fix may have changed."""
        found = {each.target: each.read() for each in self.reconcilers}
        found |= {each: self.lab.get(each, self.namespace) for each in self.neighbours.values()}
        if "ignore" in self.edit.settings and found.get(self.target):
            # A lift leaves the edit itself to its loop, which here ignores it.
            found[self.target] = put(found[self.target], self.edit.field.path, ABSENT)
        projects = (f"AppProject/{each.name}" for each in self.reconcilers if each.projects())
        found |= {each: self.lab.get(each) for each in projects}
        return {
            name: (obj["spec"], sorted(filter(_is_setting, obj["metadata"].get("annotations", ()))))
            for name, obj in found.items()
            if obj
        }

    def _reconciler(self, level):
        kinds, name = self.edit.reconcilers, self.edit.name
        if level + 1 < len(kinds):
            name += "-set" if kinds[level] == "ApplicationSet" else "-root"
        settings = self.edit.settings if level + 1 == self.edit.depth else {}
        return reconcilers.KINDS[kinds[level]](self, name, settings)

    def _manifests(self):
        files, inner = {}, self._workloads()
        for level, each in reversed(list(enumerate(self.reconcilers, 1))):
            if level == self.edit.depth:
                inner = [self._shaped(manifest) for manifest in inner]
            stamp = objects.config_map(each.folder, self.namespace, revision=str(self._stamp))
            files |= each.files([*inner, stamp])
            edited = (manifest for manifest in inner if manifest["kind"] == self.edit.kind)
            inner = [each.manifest(next(edited, inner[0]))]
        return files, inner[0]

    def _shaped(self, manifest):
        edit = self.edit
        if edit.computed and manifest["kind"] == NEIGHBOURS[edit.neighbour][0]:
            key = "maxReplicaCount" if edit.neighbour == "keda" else "minReadySeconds"
            return put(manifest, ("spec", key), 6 + self.release)
        if edit.computed or manifest["kind"] != edit.kind:
            return manifest
        if edit.field:
            manifest = put(manifest, edit.field.path, self.value)
        annotations = {"example.com/release": str(self.release)} | self.governor.annotations()
        for key, value in annotations.items():
            manifest = put(manifest, ("metadata", "annotations", key), value)
        return manifest

    def _workloads(self):
        edit, home = self.edit, self.namespace
        count = None if edit.neighbour else REPLICAS.declared
        web = objects.deployment("web", home, count, env={"LOG_LEVEL": "info"})
        match edit.neighbour:
            case "autoscaler":
                return [web, objects.autoscaler("web", home, least=2)]
            case "keda":
                return [web, operators.scaled_object(True, 2, namespace=home)]
            case "prometheus":
                return [operators.prometheus(home)]
        return [_workload(edit.kind, home, web)]

    def _has_settled(self):
        def reports(target):
            return self.lab.value(target, "status.conditions.0", self.namespace)

        if not all(map(reports, self.neighbours.values())):
            return False
        scaled = self.edit.neighbour in ("autoscaler", "keda")
        count = self.lab.value("deploy/web", REPLICAS.text, self.namespace) if scaled else 2
        return count == 2 and self.read()


def _is_setting(annotation):
    return not annotation.endswith(("/refresh", "-refresh", "/requestedAt", "/hydrate"))


def _workload(kind, home, web):
    match kind:
        case "Deployment":
            return web
        case "Service":
            spec = {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80}]}
            return objects.manifest("v1", kind, "web", home, spec=spec)
        case "CronJob":
            pod = web["spec"]["template"]["spec"] | {"restartPolicy": "Never"}
            spec = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": {"spec": pod}}}}
            return objects.manifest("batch/v1", kind, "report", home, spec=spec)
        case "Role":
            return objects.manifest("rbac.authorization.k8s.io/v1", kind, "reader", home)
        case "Widget":
            return objects.manifest(WIDGETS, kind, "dial", home, spec={"shape": "round"})
    return objects.config_map("settings", home, owner="shop")
