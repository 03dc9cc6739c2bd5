"""The reconcilers of a delivery path: how each is declared, woken and made to sync."""

import json

import yaml

from forensics.kube.paths import Key, format_pointer, put
from forensics.kube.values import ABSENT
from tests.campaign.editors import MANAGERS
from tests.lab import dig, flux_scenes, objects
from tests.lab.cluster import USERS
from tests.lab.flux import NAMESPACE

_WINDOWS = {
    "deny": {"kind": "deny", **objects.ALWAYS_OPEN},
    "allow": {"kind": "allow", **objects.ALWAYS_OPEN},
    "allow-later": {"kind": "allow", **objects.NEVER_OPEN},
}
_HOOKS = {
    "argocd": {"argocd.argoproj.io/hook": "PreSync"},
    "helm": {"helm.sh/hook": "pre-install,pre-upgrade"},
}


class Reconciler:
    namespace = None
    #: Its user in the audit log.
    account = None

    def __init__(self, scene, name, settings):
        self.scene, self.lab, self.name, self.settings = scene, scene.lab, name, settings
        self.kind = type(self).__name__
        self.target = f"{self.kind}/{name}"
        self.folder = "root" if name.endswith("-root") else "app"

    def files(self, manifests):
        """What it needs in Git to deliver these."""
        return {f"{self.folder}/{each['kind']}-{_name(each)}.yaml": each for each in manifests}

    def annotations(self):
        """What its settings put on the edited object's manifest."""
        return _HOOKS.get(self.settings.get("hook"), {})

    def projects(self):
        return []

    def read(self):
        return self.lab.get(self.target, self.namespace)

    def _exists(self):
        def there():
            return (found := self.read()) and "deletionTimestamp" not in found["metadata"]

        self.lab.until(there, f"{self.target} to be made")

    def _ignored(self, edited):
        """The path and the pointer that its ignore rule is about."""
        edit = self.scene.edit
        if self.settings["ignore"] == "elsewhere":
            return ("metadata", "labels", "tier"), "/metadata/labels/tier"
        value = edit.field.declared if edit.value is ABSENT else edit.value
        path = edit.field.path
        return path, format_pointer(put(edited, path, value), path)

    def _chart(self, manifests):
        version = f"1.0.{self.scene.revision}"
        values = objects.config_map("values", self.scene.namespace, mode="{{ .Values.mode }}")
        return {
            "chart/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": version},
            "chart/values.yaml": {"mode": "normal"},
            **{
                f"chart/templates/{each['kind']}-{_name(each)}.yaml": each
                for each in (*manifests, values)
            },
        }


class Application(Reconciler):
    namespace, account = "argocd", USERS["argocd-application-controller"]

    def files(self, manifests):
        if self.settings.get("source") == "helm":
            return self._chart(manifests)
        files = super().files(manifests)
        if self.settings.get("source") == "kustomize":
            listed = [name.partition("/")[2] for name in files]
            files[f"{self.folder}/kustomization.yaml"] = {"resources": listed}
        return files

    def manifest(self, inner):
        settings, spec = self.settings, {"project": self.name}
        automated = {None: {"selfHeal": True, "prune": True}, "no-self-heal": {"prune": True}}
        options = {
            "ServerSideApply=true": settings.get("apply") == "server-side",
            "Replace=true": settings.get("apply") == "replace",
            "RespectIgnoreDifferences=true": "respect" in settings,
            "ApplyOutOfSyncOnly=true": "selective" in settings,
        }
        if "ignore" in settings:
            group = inner["apiVersion"].rpartition("/")[0]
            kind = {"kind": inner["kind"]} | ({"group": group} if group else {})
            spec["ignoreDifferences"] = [kind | _argo_rule(self, inner)]
        app = objects.application(
            self.name,
            self.scene.repo,
            "chart" if settings.get("source") == "helm" else self.folder,
            self.scene.namespace,
            automated.get(settings.get("automation")),
            [option for option, on in options.items() if on],
            **spec,
        )
        if "diff" in settings:
            compare = {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
            app["metadata"]["annotations"] = compare
        return app

    def projects(self):
        """Its own, since a fix may add a window to it."""
        if "window" not in self.settings:
            return [objects.project(self.name)]
        window = _WINDOWS[self.settings["window"]] | {"applications": ["*"], "manualSync": True}
        return [objects.project(self.name, syncWindows=[window])]

    def wake(self):
        self._exists()
        self.lab.refresh(self.name)
        return self._idle()

    def sync(self, forced):
        """Unless it is `forced`, what it has done by itself is enough."""
        app = self.wake()
        state = dig(app, "status.operationState") or {}
        applied = dig(state, "syncResult.revision") == self.scene.repo.head()
        whole = applied and not dig(state, "operation.sync.resources")
        if forced:
            needed = self.scene.requested or not whole
        else:
            needed = dig(app, "status.sync.status") != "Synced"
        if needed:
            self.lab.until(lambda: self.lab.ask_for_sync(self.name), f"{self.target} to be idle")
            state = dig(self._idle(), "status.operationState")
        if state.get("phase", "Succeeded") != "Succeeded":
            raise RuntimeError(f"The sync of {self.target} failed: {state.get('message')}")

    def _idle(self):
        def idle():
            app = self.read()
            if dig(app, "status.operationState.retryCount"):
                message = dig(app, "status.operationState.message")
                raise RuntimeError(f"The sync of {self.target} failed: {message}")
            return app and "operation" not in app and app

        return self.lab.until(idle, lambda: f"{self.target} to end its sync: {self.read()}")


class ApplicationSet(Reconciler):
    namespace, account = "argocd", USERS["argocd-applicationset-controller"]

    def files(self, manifests):
        return {}

    def manifest(self, inner):
        spec = {}
        if "ignore" in self.settings:
            spec["ignoreApplicationDifferences"] = [_argo_rule(self, inner)]
        if "preserve" in self.settings:
            spec["preservedFields"] = {"labels": ["team"], "annotations": ["example.com/note"]}
        if "policy" in self.settings:
            spec["syncPolicy"] = {"applicationsSync": self.settings["policy"]}
        template = put(inner, ("metadata", "name"), "{{.name}}")
        # The controller adds this when it saves the set, and a server-side apply would loop on it.
        empty = {"metadata": {}, "spec": {"destination": {}, "project": ""}}
        spec["generators"] = [{"list": {"elements": [{"name": _name(inner)}], "template": empty}}]
        return objects.application_set(self.name, template, [], **spec)

    def wake(self):
        self._exists()
        self.lab.refresh(self.name, kind="applicationset")

    def sync(self, forced):
        self.wake()


class _Flux(Reconciler):
    namespace = NAMESPACE

    def wake(self):
        self._exists()
        self.lab.reconcile(self.target)

    def sync(self, forced):
        self.wake()
        if not dig(self.read(), "spec.suspend"):
            self.lab.until(self._has_applied, lambda: f"{self.target} to apply: {self.read()}")
            self.lab.ready(self.target)

    def _spec(self):
        return {"suspend": True} if self.scene.suspended and "suspend" in self.settings else {}

    def _rules(self, inner):
        return [{"paths": [self._ignored(inner)[1]], "target": {"kind": inner["kind"]}}]


class Kustomization(_Flux):
    account = USERS["kustomize-controller"]

    def annotations(self):
        policy = self.settings.get("apply")
        return {f"{flux_scenes.PREFIX}/ssa": policy} if policy else {}

    def manifest(self, inner):
        spec = self._spec() | ({"ignore": self._rules(inner)} if "ignore" in self.settings else {})
        return flux_scenes.kustomization(self.name, self.scene.edit.name, self.folder, **spec)

    def _has_applied(self):
        applied = dig(self.read(), "status.lastAppliedRevision") or ""
        return applied.endswith(self.scene.repo.head())


class HelmRelease(_Flux):
    account = USERS["helm-controller"]

    def files(self, manifests):
        return self._chart(manifests)

    def annotations(self):
        off = {"helm.toolkit.fluxcd.io/driftDetection": "disabled"}
        return super().annotations() | (off if self.settings.get("ignore") == "annotation" else {})

    def manifest(self, inner):
        drift = {"mode": self.settings["drift"]} if "drift" in self.settings else {}
        if self.settings.get("ignore") in ("pointer", "elsewhere"):
            drift["ignore"] = self._rules(inner)
        spec = self._spec() | ({"driftDetection": drift} if drift else {})
        return flux_scenes.helm_release(self.name, **spec)

    def _has_applied(self):
        chart = yaml.safe_load((self.scene.repo.folder / "chart/Chart.yaml").read_text())
        return dig(self.read(), "status.history.0.chartVersion") == chart["version"]


class Helm(Reconciler):
    """The command, run by bob. No object stands for it."""

    account = "bob"

    def files(self, manifests):
        return self._chart(manifests)

    def manifest(self, inner):
        return None

    def read(self):
        return None

    def wake(self):
        pass

    def sync(self, forced):
        server_side = self.settings.get("apply") == "server-side"
        flags = [f"--server-side={json.dumps(server_side)}", *["--force-conflicts"] * server_side]
        release = self.name, self.scene.repo.folder / "chart", "-n", self.scene.namespace
        self.lab.run("helm", "upgrade", "--install", *release, *flags, user="bob")


_EVERY = Application, ApplicationSet, Kustomization, HelmRelease, Helm
KINDS = {each.__name__: each for each in _EVERY}


def _name(manifest):
    return manifest["metadata"]["name"]


def _argo_rule(reconciler, inner):
    path, pointer = reconciler._ignored(inner)
    match reconciler.settings["ignore"]:
        case "manager":
            return {"managedFieldsManagers": [MANAGERS[reconciler.scene.edit.editor]]}
        case "jq":
            return {"jqPathExpressions": [_jq(path)]}
    return {"jsonPointers": [pointer]}


def _jq(path):
    def select(key):
        name, value = key.fields[0]
        return f".[]? | select(.{name} == {json.dumps(value)})"

    return " | ".join(
        select(step) if isinstance(step, Key) else f".[{json.dumps(step)}]" for step in path
    )
