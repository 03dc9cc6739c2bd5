"""The lab with Flux: real kustomize-controller and helm-controller, built from their modules."""

import itertools

import yaml

from tests.lab import sources, tools
from tests.lab.cluster import Cluster
from tests.lab.git import Repository
from tests.lab.go import GoProgram
from tests.lab.objects import manifest
from tests.lab.waiting import dig

NAMESPACE = "flux-system"
_DIGEST = "github.com/opencontainers/go-digest"
KUSTOMIZE = GoProgram(
    "kustomize-controller",
    "github.com/fluxcd/kustomize-controller",
    "v1.9.6",
    replace=(f"{_DIGEST} => {_DIGEST} v1.0.1-0.20220411205349-bde1400a84be",),
)
# Later versions need a newer Go.
HELM = GoProgram(
    "helm-controller",
    "github.com/fluxcd/helm-controller",
    "v1.4.5",
    replace=(f"{_DIGEST} => {_DIGEST} v1.0.1-0.20231025023718-d50d2fec9c98",),
)
_KINDS = ["Kustomization", "HelmRelease", "HelmChart", "GitRepository"]
_REQUESTED = "reconcile.fluxcd.io/requestedAt"


class WithFlux:
    """What Flux adds to a cluster."""

    sources = None
    _numbers = itertools.count()

    def down(self):
        if self.sources:
            self.sources.stop()
            self.sources = None
        super().down()

    def offer(self, name, repo):
        """Offers the newest commit as the GitRepository of that name. Returns the revision."""
        revision, source = self.sources.publish(name, repo), f"gitrepository/{name}"
        if not self.get(source, NAMESPACE):
            spec = {"url": repo.url, "ref": {"branch": "main"}, "interval": "1m"}
            self.apply(manifest(sources.API, "GitRepository", name, NAMESPACE, spec=spec))
        self.wait(source, "status.artifact.revision", revision, NAMESPACE)
        return revision

    def condition(self, target, type):
        conditions = self.value(target, "status.conditions", NAMESPACE) or []
        return next((each for each in conditions if each["type"] == type), {})

    def ready(self, *targets):
        """Waits until each has finished a run of its present spec, with success."""

        def done(target):
            ready, generation = (
                self.condition(target, "Ready"),
                self.value(target, "metadata.generation", NAMESPACE),
            )
            return (
                ready.get("status") == "True"
                and self.value(target, "status.observedGeneration", NAMESPACE) == generation
                and not self.condition(target, "Reconciling")
            )

        for target in targets:
            self.until(
                lambda target=target: done(target),
                lambda target=target: f"{target} to be ready: {self.get(target, NAMESPACE)}",
            )

    def reconcile(self, *targets):
        """Has each make the run of its next interval now, unless it is suspended, and waits."""
        for target in targets:
            if not self.value(target, "spec.suspend", NAMESPACE):
                token = str(next(self._numbers))
                self.merge(target, {"metadata": {"annotations": {_REQUESTED: token}}}, NAMESPACE)
                self.until(
                    lambda t=target, token=token: self._has_run(t, token), f"{target} to run"
                )

    def _has_run(self, target, token):
        # helm-controller reports the request as it starts an action, and again when it has ended.
        status = self.value(target, "status", NAMESPACE)
        if status.get("lastHandledReconcileAt") != token:
            return False
        running = self.condition(target, "Reconciling")
        return dig(running, "reason") != "Progressing"

    def _start_flux(self):
        (self.folder / "bin").mkdir(exist_ok=True)
        for program in (KUSTOMIZE.built(), HELM.built(), tools.flux()):
            (self.folder / "bin" / program.name).symlink_to(program)
        self.namespace(NAMESPACE)
        files = (f for p in (KUSTOMIZE, HELM) for f in p.source().glob("config/crd/bases/*.yaml"))
        self.define(*sources.DEFINITIONS, *(yaml.safe_load(file.read_text()) for file in files))
        self.sources = sources.SourceStandIn(self)
        (self.folder / "tmp").mkdir(exist_ok=True)
        env = {"RUNTIME_NAMESPACE": NAMESPACE, "TMPDIR": str(self.folder / "tmp")}
        for program, *flags in ((KUSTOMIZE.name, "--no-remote-bases"), (HELM.name,)):
            # By default each would serve these two on every interface.
            self.spawn(program, *flags, env=env, metrics_addr=0, health_addr=0)


class FluxLab(WithFlux, Cluster):
    """It takes a second cluster's ports, so that it can run beside `Lab`. Pods stay Pending."""

    default_namespace = NAMESPACE

    def __init__(self, folder):
        super().__init__(folder, context="lab")

    def repo(self, name, files):
        """A new repository, and the GitRepository of that name."""
        folder = self.folder / "git" / f"{name}-{next(self._numbers)}"
        repo = Repository(folder, f"https://git.example.com/{name}.git")
        repo.commit(files, "Add the manifests")
        self.offer(name, repo)
        return repo

    def push(self, repo, files, message="Change the manifests"):
        """Commits, and waits until the source offers that. Returns the revision."""
        name = repo.url.rpartition("/")[2].removesuffix(".git")
        repo.commit(files, message)
        return self.offer(name, repo)

    def reset(self):
        """Removes Flux's objects, without letting it prune. Their namespaces are not used again."""
        self.until(lambda: not sum(map(self._sweep, _KINDS)), "Flux's objects to go")
        self.api.request("DELETE", self.api.path("Event", NAMESPACE))
        self.sources.forget()
        for name in (each["metadata"]["name"] for each in self.list("Namespace")):
            if name not in self._permanent and self.value(f"ns/{name}", "status.phase") == "Active":
                self.api.request("DELETE", self.path(f"ns/{name}"))

    def _sweep(self, kind):
        found = self.list(kind)
        for each in found:
            target = f"{kind}/{each['metadata']['name']}"
            self.merge(target, {"metadata": {"finalizers": None}, "spec": {"suspend": True}})
            self.api.request("DELETE", self.path(target))
        return len(found)

    def _start(self):
        super()._start()
        self.start_controller_manager()
        self._start_flux()
        self.until(lambda: self.get("serviceaccount/default"), "the built-in controllers")
        self._permanent = {each["metadata"]["name"] for each in self.list("Namespace")}
