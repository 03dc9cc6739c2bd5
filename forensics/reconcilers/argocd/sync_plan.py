"""How a full sync of an Application applies, marks and prunes objects, and what it reports."""

import re
from collections.abc import Iterator
from functools import cached_property
from shlex import quote
from typing import NamedTuple

from forensics.errors import UsageError
from forensics.evidence.credentials import without_credentials
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import put
from forensics.kube.times import Time
from forensics.kube.values import Object, mappings, string
from forensics.reconcilers.argocd import kinds, marks, prunable, pruning, tracking
from forensics.reconcilers.argocd.options import SELECTIVE
from forensics.reconcilers.argocd.reader import ArgoApp, source_specs
from forensics.reconcilers.argocd.resources import identity_of
from forensics.results.review import Destination

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}|sha256:[0-9a-f]{64}")
_CHART_VERSION = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?")
_ANNOTATIONS = ("metadata", "annotations")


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
    revisions: tuple[str, ...]
    started: Time | None
    message: str
    #: By group, kind, namespace and name. Hooks are left out.
    results: dict[tuple[str, ...], SyncResult]
    #: Differs from one sync to the next.
    fingerprint: Object

    def is_of(self, revision: str) -> bool:
        given, synced = revision.lower().split(","), [r.lower() for r in self.revisions]
        return len(given) == len(synced) and all(
            b.startswith(a) if _COMMIT.fullmatch(a) else a == b
            for a, b in zip(given, synced, strict=True)
        )

    def result(self, identity: Identity) -> SyncResult | None:
        return self.results.get(identity[1:])


def last_sync(app: ArgoApp) -> LastSync | None:
    """The latest operation, unless it was a dry run."""
    last = app.last_sync
    if last is None or last.dry_run:
        return None
    results: dict[tuple[str, ...], SyncResult] = {}
    for entry in mappings(last.state, "syncResult", "resources"):
        if not entry.get("hookType"):
            identity = identity_of("", entry)
            # A cluster-scoped object is reported in the destination's namespace.
            if not app.view.kinds.info(identity.group_kind).namespaced:
                identity = identity._replace(namespace="")
            status, phase, text = (string(entry, k) for k in ("status", "hookPhase", "message"))
            results[identity[1:]] = SyncResult(status, phase, text)
    fingerprint = {
        "started": last.state.get("startedAt"),
        "request": last.request,
        "history": [entry.get("id") for entry in mappings(app.object, "status", "history")],
    }
    message = string(last.state, "message")
    return LastSync(last.phase, last.revisions, last.started_at, message, results, fingerprint)


class SyncPlan:
    def __init__(self, app: ArgoApp) -> None:
        target, cluster = app.destination, app.cluster
        if cluster is None:
            raise UsageError(
                f"{app} deploys to {string(target, 'name') or string(target, 'server')}, "
                "which is not among the clusters read. Give a --context for it as well, or a "
                "recording that has it."
            )
        self.app, self.cluster = app, cluster
        self.namespace = string(target, "namespace") or "default"
        self.destination = Destination(
            **{key: string(target, key) or None for key in ("server", "name", "namespace")},
            cluster=cluster,
        )
        self.listed = list(app.members(hooks=False))

    def require_fixed(self, revision: str) -> None:
        sources, words = source_specs(self.app.spec), revision.split(",")
        for number, word in enumerate(words):
            candidates = [sources[number]] if len(words) == len(sources) else sources
            chart = next((source for source in candidates if source.get("chart")), None)
            if _COMMIT.fullmatch(word) or (chart and _CHART_VERSION.fullmatch(word)):
                continue
            url = without_credentials(string(candidates[0], "repoURL"))
            if chart and len(candidates) == 1:
                name = string(chart, "chart")
                where = f"{name} --repo {quote(url)}" if "://" in url else f"oci://{url}/{name}"
                command = f"helm show chart {where} --version {quote(word)}"
            elif url.startswith("oci://"):
                image = f"{url.removeprefix('oci://')}:{word or 'latest'}"
                command = f"oras resolve {quote(image)}"
            else:
                command = f"git ls-remote {quote(url)} {quote(word or 'HEAD')}"
            ways = f"`{command}`"
            if command.startswith("git"):
                ways += f" or, where you rendered, `git rev-parse {quote(word or 'HEAD')}`"
            raise UsageError(
                f"The revision {word!r} can move, so a review of it would not last. Resolve it "
                f"with {ways}."
            )

    def marked(self, manifest: Object, live: Observation) -> Object:
        """The manifest as Argo CD sends it: with its tracking marks."""
        app, identity = self.app, live.identity
        if identity.kind == "CustomResourceDefinition":
            return manifest
        if "annotation" in self._method:
            home = identity.namespace or self.destination.namespace or ""
            mark = f"{app.instance_name}:{identity.group}/{identity.kind}:{home}/{identity.name}"
            # Some versions take the namespace from a cluster-scoped manifest that names one.
            either = not identity.namespace and string(manifest, "metadata", "namespace")
            if either and self.tracking(live):
                mark = live.annotations[kinds.TRACKING_ID]
            manifest = put(manifest, (*_ANNOTATIONS, kinds.TRACKING_ID), mark)
            if installation := string(app.settings, "installationID"):
                manifest = put(manifest, (*_ANNOTATIONS, kinds.INSTALLATION_ID), installation)
        if "label" in self._method:
            key = app.label_naming_it(live) or app.tracking_label or kinds.INSTANCE_LABEL
            value = app.instance_name[:63].rstrip("-_.")
            manifest = put(manifest, ("metadata", "labels", key), value)
        return manifest

    def applied(self, live: Observation, changes: list[Change]) -> list[Change]:
        """Ignore rules hide a difference, but only some options keep a sync from writing it."""
        rules = self.app.ignore_rules(live.identity)
        if not (rules.sends_live_values or self.app.options().on(SELECTIVE)):
            return changes
        shown = [change for change in changes if not rules.hide_difference(live, change)]
        return shown if rules.sends_live_values or not shown else changes

    def tracking(self, live: Observation) -> str | None:
        """The mark that makes an object this Application's."""
        if "annotation" in self._method:
            if self.app.annotation_names_it(live):
                return f"tracking-id {live.annotations[kinds.TRACKING_ID]}"
        elif key := self.app.label_naming_it(live):
            # Controllers copy labels, and Argo CD knows those copies by other means.
            writers = {entry.manager for entry in managed.entries(live.object)}
            if self.app.listed(live.identity) or writers & set(kinds.SYNC_MANAGERS):
                return f"label {key}={live.labels[key]}"
        return None

    def rival(self, live: Observation) -> str | None:
        """Another Application that an object's annotation names."""
        instance = marks.annotated_instance(live)
        return instance.replace("_", "/") if instance and not self.app.is_called(instance) else None

    def prunable(self, live: Observation) -> bool:
        return bool(self.tracking(live)) and not prunable.is_exempt(live)

    def cascade(self, live: Observation) -> Iterator[Identity]:
        """What Argo CD itself deletes along with a child Application."""
        if live.identity.group_kind == kinds.APPLICATION:
            for found in pruning.cascade(ArgoApp(self.app.view, live)):
                yield from found.objects

    @cached_property
    def _method(self) -> str:
        return tracking.method(self.app) or "annotation"
