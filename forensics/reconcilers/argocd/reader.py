"""The one reader of an Application, and of the installation that it belongs to."""

import base64
import binascii
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import CONFIG_MAP, SECRET, GroupKind, Identity
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.argocd import kinds, marks
from forensics.reconcilers.argocd.embedded import embedded_yaml
from forensics.reconcilers.argocd.ignore import IgnoreRules, selects
from forensics.reconcilers.argocd.operations import Operation, revisions
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT, SyncOptions
from forensics.reconcilers.argocd.resources import entry_for, identity_of
from forensics.results.causes import SourceRef

AUTOMATED = ("spec", "syncPolicy", "automated")
_IN_CLUSTER = {"https://kubernetes.default.svc", "in-cluster"}
_SYSTEM_RULES = "resource.customizations.ignoreDifferences."


class ArgoApp:
    """One version of an Application. Making one reads nothing else."""

    def __init__(self, view: View, observation: Observation) -> None:
        self.view, self.observation = view, observation
        self.identity, self.object = observation.identity, observation.object
        self.spec, self.status = mapping(self.object, "spec"), mapping(self.object, "status")
        self._settings: Object | None = None

    def __str__(self) -> str:
        return str(self.identity)

    # Its installation

    @property
    def control_namespace(self) -> str:
        return string(self.status, "controllerNamespace") or self.identity.namespace

    @property
    def settings(self) -> Object:
        """The data of `argocd-cm`; empty if it cannot be seen."""
        if self._settings is None:
            found = self.view.get(self._beside_controller(CONFIG_MAP, "argocd-cm")).last_seen
            self._settings = mapping(found.object, "data") if found else {}
        return self._settings

    @property
    def project(self) -> Observation | None:
        return self.view.get(project_of(self.observation)).last_seen

    @property
    def knows_enabled(self) -> bool | None:
        """Whether this Argo CD is 3.1 or later, which added `automated.enabled`."""
        kind = GroupKind("apps", "StatefulSet")
        found = self.view.get(self._beside_controller(kind, kinds.APPLICATION_CONTROLLER))
        controller = found.last_seen.object if found.last_seen else {}
        for container in mappings(controller, "spec", "template", "spec", "containers"):
            if version := re.search(r":v(\d+)\.(\d+)", string(container, "image")):
                return (int(version[1]), int(version[2])) >= (3, 1)
        # `sourceHydrator` is in every status from 2.14 on.
        is_recent = {"sourceHydrator", "resourceHealthSource"} & set(self.status)
        return False if self.status.get("reconciledAt") and not is_recent else None

    def _beside_controller(self, kind: GroupKind, name: str) -> Identity:
        return self.identity.sibling(kind, name, self.control_namespace)

    # Its destination

    @property
    def destination(self) -> Object:
        return mapping(self.spec, "destination")

    @property
    def cluster(self) -> str | None:
        """The cluster that it deploys to, if that is one that the evidence knows."""
        names, clusters = self._destination_names, self.view.clusters()
        for cluster in clusters:
            if names & set(map(_plain, cluster.destinations)):
                return cluster.name
        if secret := self.cluster_secret:
            names |= _addresses(secret)
        if not names or names & _IN_CLUSTER:
            return self.identity.cluster
        by_server = [c.name for c in clusters if _plain(c.server) in names]
        by_name = [c.name for c in clusters if names & {c.name, *c.contexts}]
        return next(iter(by_server or by_name), None)

    @property
    def cluster_secret(self) -> Observation | None:
        """The Secret that registers a remote destination."""
        names, home = self._destination_names, self.control_namespace
        if not names or names & _IN_CLUSTER:
            return None
        for secret in self.view.find(SECRET, cluster=self.identity.cluster, namespace=home):
            is_cluster = secret.labels.get(kinds.CLUSTER_SECRET_LABEL) == "cluster"
            if is_cluster and names & _addresses(secret):
                return secret
        return None

    @property
    def _destination_names(self) -> set[str]:
        return {_plain(string(self.destination, key)) for key in ("server", "name")} - {""}

    # Its sources

    @property
    def revisions(self) -> tuple[str, ...]:
        """What its sources last resolved to."""
        return revisions(mapping(self.status, "sync"))

    @property
    def sources(self) -> list[SourceRef]:
        resolved = iter(self.revisions)
        return [
            SourceRef(
                url=string(source, "repoURL"),
                path=string(source, "path") or string(source, "chart") or None,
                target=string(source, "targetRevision") or "HEAD",
                revision=next(resolved, None) or None,
            )
            for source in source_specs(self.spec)
            if source
        ]

    # Its resource list

    def listed(self, identity: Identity) -> Object | None:
        return entry_for(self.status.get("resources"), identity)

    def members(self, *, hooks: bool = True) -> Iterator[Identity]:
        if (cluster := self.cluster) is not None:
            for entry in mappings(self.status, "resources"):
                if hooks or not entry.get("hook"):
                    yield identity_of(cluster, entry)

    # Its tracking marks

    @property
    def instance_name(self) -> str:
        """What its marks call it."""
        namespace, name = self.identity.namespace, self.identity.name
        return name if namespace == self.control_namespace else f"{namespace}_{name}"

    @property
    def tracking_method(self) -> str:
        return string(self.settings, "application.resourceTrackingMethod")

    @property
    def tracking_label(self) -> str:
        return string(self.settings, "application.instanceLabelKey")

    def is_called(self, instance: object) -> bool:
        return instance in (self.instance_name, f"{self.identity.namespace}_{self.identity.name}")

    def annotation_names_it(self, child: Observation) -> bool:
        """Whether an object has its tracking-id, and this installation goes by that."""
        installation = string(child.annotations, kinds.INSTALLATION_ID)
        if self.settings and installation != string(self.settings, "installationID"):
            return False
        return self.tracks_by("annotation") and self.is_called(marks.annotated_instance(child))

    def label_naming_it(self, child: Observation) -> str | None:
        """The key of the tracking label that names it on an object."""
        keys = (self.tracking_label,) if self.tracking_label else marks.USUAL_LABELS
        return next((key for key in keys if self.is_called(child.labels.get(key))), None)

    def tracks_by(self, mark: str) -> bool:
        """Unless its settings name the other mark. The default differs between versions."""
        return not self.tracking_method or self.tracking_method.startswith(mark)

    # How it syncs

    @property
    def automated(self) -> bool:
        return is_automated(self.object)

    @property
    def prunes_itself(self) -> bool:
        return self.automated and dig(self.object, *AUTOMATED, "prune") is True

    @property
    def frozen_by(self) -> Observation | None:
        """Itself or its cluster's Secret, whichever is annotated skip-reconcile."""
        holders = filter(None, (self.observation, self.cluster_secret))
        return next(filter(skips_reconcile, holders), None)

    @property
    def last_sync(self) -> Operation | None:
        state = mapping(self.status, "operationState")
        return Operation(mapping(state, "operation"), state) if state else None

    def options(self, manifest: Object | None = None, live: Object | None = None) -> SyncOptions:
        """Where the manifest is not at hand, the live object stands in for it."""
        return SyncOptions(strings(self.object, *OPTIONS), manifest, live)

    def ignore_rules(self, member: Identity) -> IgnoreRules:
        """Its own rules and `argocd-cm`'s that select an object."""
        rules = [rule for rule in mappings(self.spec, "ignoreDifferences") if selects(rule, member)]
        kind = f"{member.group}_{member.kind}" if member.group else member.kind
        for key, text in self.settings.items():
            scope = key.removeprefix(_SYSTEM_RULES)
            applies = scope != key and (scope == "all" or fnmatchcase(kind, scope))
            if applies and isinstance(text, str) and (rule := embedded_yaml(text)):
                rules.append(rule)
        return IgnoreRules(rules, self.options().on(RESPECT))


def project_of(app: Observation) -> Identity:
    home = string(app.object, "status", "controllerNamespace") or None
    name = string(app.object, "spec", "project") or "default"
    return app.identity.sibling(kinds.PROJECT, name, home)


def source_specs(holder: Object) -> list[Object]:
    return mappings(holder, "sources") or [mapping(holder, "source")]


def is_automated(app: Object) -> bool:
    automated = dig(app, *AUTOMATED)
    return isinstance(automated, dict) and automated.get("enabled") is not False


def skips_reconcile(obj: Observation) -> bool:
    return string(obj.annotations, kinds.SKIP_RECONCILE).lower() in ("true", "t", "1")


def _addresses(secret: Observation) -> set[str]:
    found = set()
    for key in ("name", "server"):
        try:
            encoded = base64.b64decode(string(secret.object, "data", key), validate=True)
        except (binascii.Error, ValueError):
            continue
        found.add(
            _plain(encoded.decode(errors="replace") or string(secret.object, "stringData", key))
        )
    return found - {""}


def _plain(address: str) -> str:
    return address.rstrip("/").removesuffix(":443")
