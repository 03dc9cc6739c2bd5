"""The whole lab: a cluster, its built-in controllers, and Argo CD."""

import itertools
import time
from contextlib import suppress

from tests.lab import argo, objects
from tests.lab.cluster import Cluster, first_port
from tests.lab.git import Repository
from tests.lab.waiting import LabTimeout, dig

REFRESH = "argocd.argoproj.io/refresh"
SET_REFRESH = "argocd.argoproj.io/application-set-refresh"
# What `reset` removes: whatever would re-create another object comes before it.
TRANSIENT = [
    *["MutatingAdmissionPolicyBinding", "MutatingAdmissionPolicy"],
    *["ApplicationSet", "Application", "AppProject", "HorizontalPodAutoscaler"],
    *["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet", "Pod"],
    *["Service", "ConfigMap", "Secret", "RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"],
    "CustomResourceDefinition",
]
SYSTEM = {"kube-system", "kube-public", "kube-node-lease"}


class Lab(Cluster):
    """There is no kubelet: Pods are created and stay Pending."""

    default_namespace = "argocd"

    def __init__(self, folder):
        super().__init__(folder, first_port(), context="lab")

    def env(self, user="alice"):
        return super().env(user) | {
            "ARGOCD_SERVER": argo.address(self, argo.SERVER),
            "ARGOCD_OPTS": f"--plaintext --config {self.folder / f'{user}.argocd'}",
        }

    def argocd(self, *args, user="alice"):
        """The CLI, logged in to Argo CD as alice or bob."""
        return self.run("argocd", *args, user=user)

    def repo(self, name, files=None):
        """A new repository. No URL is used twice, as Argo CD caches revisions by URL."""
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        free = next(f"{n}.git" for n in names if not (self.folder / "git" / f"{n}.git").exists())
        repo = Repository(
            self.folder / "git" / free, f"git://{argo.address(self, argo.GIT)}/{free}"
        )
        repo.commit(files or {}, "Add the manifests")
        return repo

    def configure(self, settings):
        """Sets keys of argocd-cm until the next `reset`."""
        self.merge("configmap/argocd-cm", {"data": settings})

    def refresh(self, *names, namespace=None, kind="application"):
        """Has Argo CD compare Applications (or regenerate ApplicationSets), and waits for it."""
        key, value = (REFRESH, "normal") if kind == "application" else (SET_REFRESH, "true")
        path = "metadata", "annotations", key

        def ask(name, request):
            self.merge(f"{kind}/{name}", {"metadata": {"annotations": {key: request}}}, namespace)

        # A reconcile that is under way takes a set's request off without having met it.
        for name in names * (0 if kind == "application" else 2):
            ask(name, value)
            with suppress(LabTimeout):
                self.wait(f"{kind}/{name}", path, None, namespace, timeout=20)
            time.sleep(0.5)
        for name in names:
            ask(name, value)
        for name in names:
            try:
                self.wait(f"{kind}/{name}", path, None, namespace, timeout=20)
            except LabTimeout:
                # Argo CD can miss a request that arrives just as a sync ends.
                ask(name, None)
                ask(name, value)
                self.wait(f"{kind}/{name}", path, None, namespace)

    def synced(self, *names, revision=None, namespace=None):
        """Waits until each Application is Synced (at `revision`) with no operation running."""

        def done(name):
            app = self.get(f"application/{name}", namespace)
            sync = dig(app, "status.sync") or {}
            revisions = sync.get("revisions") or [sync.get("revision")]
            return (
                sync.get("status") == "Synced"
                and (revision is None or revision in revisions)
                and "operation" not in app
                and dig(app, "status.operationState.phase") in (None, "Succeeded")
            )

        for name in names:
            self.until(
                lambda name=name: done(name),
                lambda name=name: f"{name} to sync: {self.get(f'application/{name}', namespace)}",
            )

    def reset(self):
        """Removes what a test made, and puts Argo CD's settings back."""
        # A round that found something is followed by another, as a controller may have been
        # writing during it.
        self.until(lambda: not sum(map(self._sweep, TRANSIENT)), "the test's objects to go")
        self._restore("configmap/argocd-cm", "data", argo.SETTINGS)
        self._restore("appproject/default", "spec", objects.project("default")["spec"])
        for namespace in self.list("Namespace"):
            name = namespace["metadata"]["name"]
            self.api.request("DELETE", self.api.path("Event", name))
            if namespace["metadata"]["uid"] not in self._permanent:
                self._remove_namespace(name)

    def _remove_namespace(self, name):
        if self.value(f"namespace/{name}", "status.phase") == "Active":
            self.api.request("DELETE", self.path(f"namespace/{name}"))

    def _restore(self, target, key, value):
        patch = [{"op": "add", "path": f"/{key}", "value": value}]
        self.api.request("PATCH", self.path(target), patch, "application/json-patch+json")

    def _sweep(self, kind):
        found = [
            metadata
            for metadata in (each["metadata"] for each in self.list(kind))
            if metadata["uid"] not in self._permanent
            and metadata.get("namespace") not in SYSTEM
            and metadata["name"] != "kube-root-ca.crt"
        ]
        for metadata in found:
            target, namespace = f"{kind}/{metadata['name']}", metadata.get("namespace")
            if metadata.get("finalizers") and kind != "CustomResourceDefinition":
                self.merge(target, {"metadata": {"finalizers": None}}, namespace)
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            self.api.request("DELETE", self.path(target, namespace), options)
        return len(found)

    def _start(self):
        super()._start()
        self.start_controller_manager()
        argo.start(self)
        self.until(lambda: self.get("serviceaccount/default"), "the built-in controllers")
        kinds = [*TRANSIENT, "Namespace"]
        self._permanent = {each["metadata"]["uid"] for kind in kinds for each in self.list(kind)}
