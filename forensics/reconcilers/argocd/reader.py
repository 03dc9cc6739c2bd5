"""The one reader of an Application."""

import base64
import binascii
from collections.abc import Iterator
from functools import cached_property
from shlex import quote

from forensics.evidence.credentials import without_credentials
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import SECRET, Identity
from forensics.kube.tokens import with_masked_urls
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.argocd import kinds, marks
from forensics.reconcilers.argocd.ignore import IgnoreRules, selects, system_rules
from forensics.reconcilers.argocd.installation import Installation
from forensics.reconcilers.argocd.operations import Operation, revisions
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT, SyncOptions
from forensics.reconcilers.argocd.resources import entry_for, identity_of
from forensics.results.causes import SourceRef

AUTOMATED = ("spec", "syncPolicy", "automated")
ENABLED, SELF_HEAL = (*AUTOMATED, "enabled"), (*AUTOMATED, "selfHeal")
LOCAL_NAME, LOCAL_SERVER = "in-cluster", "https://kubernetes.default.svc"
IN_CLUSTER = {LOCAL_SERVER, LOCAL_NAME}


class ArgoApp:
    """One version of an Application. Making one reads nothing else."""

    def __init__(self, view: View, observation: Observation) -> None:
        self.view, self.observation = view, observation
        self.identity, self.object = observation.identity, observation.object
        self.spec, self.status = mapping(self.object, "spec"), mapping(self.object, "status")

    def __str__(self) -> str:
        return str(self.identity)

    # Its installation

    @property
    def control_namespace(self) -> str:
        return _home(self.observation)

    @cached_property
    def installation(self) -> Installation:
        return Installation(self.view, self.identity, self.control_namespace)

    @property
    def settings(self) -> Object:
        return self.installation.settings

    @property
    def project(self) -> Observation | None:
        return self.view.get(project_of(self.observation)).last_seen

    @property
    def at_least_3_1(self) -> bool | None:
        """That version added `automated.enabled`, and the migration from client-side apply."""
        if version := self.installation.version:
            return version >= (3, 1)
        results = mappings(self.status, "operationState", "syncResult", "resources")
        if any("images" in result for result in results):
            return True
        # `sourceHydrator` is in every status from 2.14 on.
        is_recent = {"sourceHydrator", "resourceHealthSource"} & set(self.status)
        return False if self.status.get("reconciledAt") and not is_recent else None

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
        if not names or names & IN_CLUSTER:
            return self.identity.cluster
        by_server = [c.name for c in clusters if _plain(c.server) in names]
        by_name = [c.name for c in clusters if names & {c.name, *c.contexts}]
        return next(iter(by_server or by_name), None)

    @property
    def cluster_secret(self) -> Observation | None:
        """The Secret that registers a remote destination."""
        names, home = self._destination_names, self.control_namespace
        if not names or names & IN_CLUSTER:
            return None
        for secret in self.view.find(SECRET, cluster=self.identity.cluster, namespace=home):
            if is_cluster_secret(secret) and names & _addresses(secret):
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
        return self.sources_at(self.revisions)

    def sources_at(self, revisions: tuple[str, ...]) -> list[SourceRef]:
        """Where a change is committed. The hydrator overwrites the branch that is synced."""
        dry = string(self.status, "sourceHydrator", "lastSuccessfulOperation", "drySHA")
        resolved = iter([dry] if self.hydrator else revisions)
        return [
            SourceRef(
                url=repository(source),
                path=string(source, "path") or string(source, "chart") or None,
                target=string(source, "targetRevision") or "HEAD",
                revision=next(resolved, None) or None,
            )
            for source in self.authored_sources
            if source
        ]

    @property
    def authored_sources(self) -> list[Object]:
        return [mapping(self.hydrator, "drySource")] if self.hydrator else source_specs(self.spec)

    @property
    def hydrator(self) -> Object:
        return mapping(self.spec, "sourceHydrator")

    # Its resource list

    def listed(self, identity: Identity) -> Object | None:
        return entry_for(self.status.get("resources"), identity)

    def status_of(self, identity: Identity) -> str:
        return string(self.listed(identity), "status")

    def members(self, *, hooks: bool = True) -> Iterator[Identity]:
        if (cluster := self.cluster) is not None:
            for entry in mappings(self.status, "resources"):
                if hooks or not entry.get("hook"):
                    yield identity_of(cluster, entry)

    # Its tracking marks

    @property
    def instance_name(self) -> str:
        """What its marks call it."""
        return "_".join(_name_parts(self.observation))

    @property
    def cli_name(self) -> str:
        return cli_name(self.observation)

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

    def is_outmarked(self, child: Observation) -> bool:
        """Whether an object's mark shows that another Application synced it last."""
        if self.tracks_by("annotation") and (named := marks.annotated_instance(child)):
            return not self.is_called(named)
        if not self.tracks_by("label") or self.label_naming_it(child):
            return False
        listing = self.view.referrers(child.identity, kinds.APPLICATION, anywhere=True)
        return any(ArgoApp(self.view, other).label_naming_it(child) for other in listing)

    def tracks_by(self, mark: str) -> bool:
        """Unless its settings name the other mark. The default differs between versions."""
        return not self.tracking_method or self.tracking_method.startswith(mark)

    # How it syncs

    @property
    def automated(self) -> bool:
        if dig(self.object, *AUTOMATED, "enabled") is False:
            version = self.installation.version
            return version is not None and version < (3, 1)
        return is_automated(self.object)

    @property
    def prunes_itself(self) -> bool:
        return self.automated and dig(self.object, *AUTOMATED, "prune") is True

    @property
    def heals_itself(self) -> bool:
        return self.automated and dig(self.object, *SELF_HEAL) is True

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
        rules += system_rules(self.settings, member)
        return IgnoreRules(rules, self.options().on(RESPECT))


def project_of(app: Observation) -> Identity:
    name = string(app.object, "spec", "project") or "default"
    return app.identity.sibling(kinds.PROJECT, name, _home(app))


def cli_name(app: Observation) -> str:
    return quote("/".join(_name_parts(app)))


def _name_parts(app: Observation) -> tuple[str, ...]:
    own = app.identity
    return (own.name,) if own.namespace == _home(app) else (own.namespace, own.name)


def _home(app: Observation) -> str:
    """The namespace of the Argo CD that runs it."""
    return string(app.object, "status", "controllerNamespace") or app.identity.namespace


def source_specs(holder: Object) -> list[Object]:
    """What is compared and synced."""
    if hydrator := mapping(holder, "sourceHydrator"):
        synced = mapping(hydrator, "syncSource")
        url = string(synced, "repoURL") or string(hydrator, "drySource", "repoURL")
        branch = string(synced, "targetBranch")
        return [{"repoURL": url, "path": string(synced, "path"), "targetRevision": branch}]
    return mappings(holder, "sources") or [mapping(holder, "source")]


def is_automated(app: Object) -> bool:
    automated = dig(app, *AUTOMATED)
    return isinstance(automated, dict) and automated.get("enabled") is not False


def skips_reconcile(obj: Observation) -> bool:
    return string(obj.annotations, kinds.SKIP_RECONCILE).lower() in ("true", "t", "1")


def has_resources_finalizer(app: Observation) -> bool:
    """Any of its forms, such as the one for background deletion."""
    finalizers = strings(app.object, "metadata", "finalizers")
    return any(name.startswith(kinds.RESOURCES_FINALIZER) for name in finalizers)


def is_cluster_secret(secret: Observation) -> bool:
    return secret.labels.get(kinds.CLUSTER_SECRET_LABEL) == "cluster"


def cluster_data(secret: Observation, key: str) -> str:
    """The `name` or `server` of a cluster Secret, which are not hidden."""
    try:
        encoded = base64.b64decode(string(secret.object, "data", key), validate=True)
    except (binascii.Error, ValueError):
        return ""
    return encoded.decode(errors="replace") or string(secret.object, "stringData", key)


def _addresses(secret: Observation) -> set[str]:
    return {_plain(cluster_data(secret, key)) for key in ("name", "server")} - {""}


def repository(source: Object) -> str:
    return with_masked_urls(string(source, "repoURL"))


def _plain(address: str) -> str:
    return without_credentials(address).rstrip("/").removesuffix(":443")
