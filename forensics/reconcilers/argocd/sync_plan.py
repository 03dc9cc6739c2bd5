"""How a full sync of an Application applies, marks and prunes objects, and what it reports."""

import re
from collections.abc import Iterator
from functools import cached_property
from shlex import quote
from typing import NamedTuple

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, put
from forensics.kube.times import Time
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.argocd import hooks, ignore, kinds, policy, settings, tracking
from forensics.reconcilers.argocd.drift import RESPECT
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.base import Edit
from forensics.results.review import Destination

MANAGERS = kinds.SYNC_MANAGERS
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}|sha256:[0-9a-f]{64}")
_CHART_VERSION = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?")
_ANNOTATIONS = ("metadata", "annotations")


class Method(NamedTuple):
    server_side: bool
    replace: bool
    force: bool


class SyncResult(NamedTuple):
    status: str
    phase: str
    message: str

    @property
    def failed(self) -> bool:
        return self.status == "SyncFailed"

    @property
    def pruned(self) -> bool:
        return self.status == "Pruned"

    @property
    def done(self) -> bool:
        return self.status in ("Synced", "Pruned")

    @property
    def unhealthy(self) -> bool:
        return self.done and self.phase in ("Failed", "Error")


class LastSync(NamedTuple):
    phase: str
    revision: str
    started: Time | None
    message: str
    #: By group, kind, namespace and name. Hooks are left out.
    results: dict[tuple[str, ...], SyncResult]
    #: Differs from one sync to the next.
    fingerprint: Object

    def is_of(self, revision: str) -> bool:
        given, synced = revision.lower().split(","), self.revision.lower().split(",")
        return len(given) == len(synced) and all(
            b.startswith(a) if _COMMIT.fullmatch(a) else a == b
            for a, b in zip(given, synced, strict=True)
        )

    def result(self, identity: Identity) -> SyncResult | None:
        return self.results.get(identity[1:])


def last_sync(view: View, app: Observation) -> LastSync | None:
    """The latest operation, unless it was a dry run."""
    last = Operation.latest(app)
    if last is None or dig(last.request, "sync", "dryRun"):
        return None
    results: dict[tuple[str, ...], SyncResult] = {}
    for entry in mappings(last.state, "syncResult", "resources"):
        if not entry.get("hookType"):
            identity = _identity("", entry)
            # A cluster-scoped object is reported in the destination's namespace.
            if not view.kinds.info(identity.group_kind).namespaced:
                identity = identity._replace(namespace="")
            status, phase, text = (string(entry, k) for k in ("status", "hookPhase", "message"))
            results[identity[1:]] = SyncResult(status, phase, text)
    fingerprint = {
        "started": last.state.get("startedAt"),
        "request": last.request,
        "history": [entry.get("id") for entry in mappings(app.object, "status", "history")],
    }
    message = string(last.state, "message")
    return LastSync(last.phase, last.revision, last.started_at, message, results, fingerprint)


def ignoring(view: View, app: Observation, live: Observation, change: Change) -> bool:
    """Whether an ignore rule keeps this difference from showing."""
    rules = ignore.rules_for(view, app, live.identity)
    trusted = {name for rule in rules for name in strings(rule, "managedFieldsManagers")}
    held = {entry.manager for entry in managed.holders(managed.entries(live.object), change.path)}
    return bool(trusted & held) or ignore.hides(rules, Edit(live, change.path, change.new))


class SyncPlan:
    def __init__(self, view: View, app: Observation) -> None:
        self.view, self.app = view, app
        target = mapping(app.object, "spec", "destination")
        cluster = settings.destination_cluster(view, app)
        if cluster is None:
            raise UsageError(
                f"{app.identity} deploys to {string(target, 'name') or string(target, 'server')}, "
                "which is not among the clusters read. Give a --context for it as well, or a "
                "recording that has it."
            )
        self.cluster, self.namespace = cluster, string(target, "namespace") or "default"
        self.destination = Destination(
            **{key: string(target, key) or None for key in ("server", "name", "namespace")},
            cluster=cluster,
        )
        self.options = strings(app.object, "spec", "syncPolicy", "syncOptions")
        self.creates_namespace = "CreateNamespace=true" in self.options
        self.propagation = self._option(None, "PrunePropagationPolicy") or "foreground"
        self.automated = policy.is_automated(app.object)
        self.prunes_itself = self.automated and dig(app.object, *policy.AUTOMATED, "prune") is True
        self.running = bool(app.object.get("operation"))
        self._settings = settings.settings(view, app)
        self._name = tracking.instance_name(app)

    def require_fixed(self, revision: str) -> None:
        spec = mapping(self.app.object, "spec")
        sources = mappings(spec, "sources") or [mapping(spec, "source")]
        words = revision.split(",")
        for number, word in enumerate(words):
            candidates = [sources[number]] if len(words) == len(sources) else sources
            chart = next((source for source in candidates if source.get("chart")), None)
            if _COMMIT.fullmatch(word) or (chart and _CHART_VERSION.fullmatch(word)):
                continue
            url = string(candidates[0], "repoURL")
            if chart and len(candidates) == 1:
                name = string(chart, "chart")
                where = f"{name} --repo {quote(url)}" if "://" in url else f"oci://{url}/{name}"
                command = f"helm show chart {where} --version {quote(word)}"
            else:
                command = f"git ls-remote {quote(url)} {quote(word or 'HEAD')}"
            raise UsageError(
                f"The revision {word!r} can move, so a review of it would not last. Resolve it "
                f"with `{command}` or, where you rendered, `git rev-parse {quote(word or 'HEAD')}`."
            )

    def listed(self) -> Iterator[Identity]:
        for entry in mappings(self.app.object, "status", "resources"):
            if not entry.get("hook"):
                yield _identity(self.cluster, entry)

    def method(self, manifest: Object, live: Object) -> Method:
        def on(name: str, *objects: Object) -> bool:
            return f"{name}=true" in (*self.options, *(o for x in objects for o in _own_options(x)))

        client_side = "ServerSideApply=false" in _own_options(manifest)
        replace = on("Replace", manifest, live)
        server_side = on("ServerSideApply", manifest) and not (client_side or replace)
        return Method(server_side, replace, on("Force", manifest, live))

    def marked(self, manifest: Object, live: Observation) -> Object:
        """The manifest as Argo CD sends it: with its tracking marks."""
        identity = live.identity
        if identity.kind == "CustomResourceDefinition":
            return manifest
        marks: dict[Path, str] = {}
        if "annotation" in self._method:
            home = identity.namespace or self.destination.namespace or ""
            mark = f"{self._name}:{identity.group}/{identity.kind}:{home}/{identity.name}"
            # Some versions take the namespace from a cluster-scoped manifest that names one.
            either = not identity.namespace and string(manifest, "metadata", "namespace")
            if either and self.tracking(live):
                mark = live.annotations[kinds.TRACKING_ID]
            marks[*_ANNOTATIONS, kinds.TRACKING_ID] = mark
            if installation := string(self._settings, "installationID"):
                marks[*_ANNOTATIONS, kinds.INSTALLATION_ID] = installation
        if "label" in self._method:
            marks["metadata", "labels", self._label] = self._name[:63].rstrip("-_.")
        for path, value in marks.items():
            manifest = put(manifest, path, value)
        return manifest

    def applied(self, live: Observation, changes: list[Change]) -> list[Change]:
        """Ignore rules hide a difference, but only some options keep a sync from writing it."""
        respected = f"{RESPECT}=true" in self.options
        if not respected and "ApplyOutOfSyncOnly=true" not in self.options:
            return changes
        shown = [c for c in changes if not ignoring(self.view, self.app, live, c)]
        return shown if respected or not shown else changes

    def tracking(self, live: Observation) -> str | None:
        """The mark that makes an object this Application's."""
        if "annotation" in self._method:
            mark = tracking.TrackingId.of(live)
            installation = string(live.annotations, kinds.INSTALLATION_ID)
            ours = not self._settings or installation == string(self._settings, "installationID")
            if mark and mark.app == self._name and ours:
                return f"tracking-id {live.annotations[kinds.TRACKING_ID]}"
        elif live.labels.get(self._label) == self._name:
            # Controllers copy labels, and Argo CD knows those copies by other means.
            writers = {entry.manager for entry in managed.entries(live.object)}
            if tracking.listed(self.app, live.identity) or writers & set(MANAGERS):
                return f"label {self._label}={self._name}"
        return None

    def rival(self, live: Observation) -> str | None:
        """Another Application that an object's annotation names."""
        mark = tracking.TrackingId.of(live)
        return mark.app.replace("_", "/") if mark and mark.app != self._name else None

    def prunable(self, live: Observation) -> bool:
        owned = dig(live.object, "metadata", "ownerReferences")
        return bool(self.tracking(live)) and not owned and not hooks.is_hook(live.object)

    def prune(self, live: Observation | None) -> str:
        return {"false": "disabled", "confirm": "confirm"}.get(
            self._option(live, "Prune"), "enabled"
        )

    def cascade(self, live: Observation) -> Iterator[Identity]:
        """What Argo CD itself deletes along with a child Application."""
        finalizers = strings(live.object, "metadata", "finalizers")
        cascades = any(name.startswith("resources-finalizer.argocd.") for name in finalizers)
        if live.identity.group_kind == kinds.APPLICATION and cascades:
            yield from tracking.members(self.view, live)

    def _option(self, live: Observation | None, name: str) -> str:
        options = (*_own_options(live.object if live else {}), *self.options)
        return next((o.partition("=")[2] for o in options if o.startswith(f"{name}=")), "")

    @cached_property
    def _label(self) -> str:
        return string(self._settings, "application.instanceLabelKey") or kinds.INSTANCE_LABEL

    @cached_property
    def _method(self) -> str:
        """The default changed from label to annotation in 3.0, so the objects have to tell."""
        if configured := string(self._settings, "application.resourceTrackingMethod"):
            return configured
        members = [seen for i in self.listed() if (seen := self.view.get(i).observation)]
        labelled = any(member.labels.get(self._label) == self._name for member in members)
        annotated = any(tracking.TrackingId.of(member) for member in members)
        return "label" if labelled and not annotated else "annotation"


def _own_options(obj: Object) -> list[str]:
    return string(obj, *_ANNOTATIONS, kinds.SYNC_OPTIONS).replace(" ", "").split(",")


def _identity(cluster: str, entry: Object) -> Identity:
    return Identity(cluster, *(string(entry, k) for k in ("group", "kind", "namespace", "name")))
