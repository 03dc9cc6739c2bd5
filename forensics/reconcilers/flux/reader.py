"""The one reader of a Kustomization or a HelmRelease."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.diff import Change
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.paths import Path, get, parse_pointer, put
from forensics.kube.times import parse_duration
from forensics.kube.tokens import with_masked_urls
from forensics.kube.values import ABSENT, Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.base import UNSPECIFIED
from forensics.reconcilers.base.answers import all_of
from forensics.reconcilers.flux.kinds import HELM_RELEASE, MANAGERS, SOURCE_GROUP
from forensics.reconcilers.listed import entries_with
from forensics.results.causes import SourceRef, commit_of
from forensics.results.document import ObjectRef
from forensics.sandbox import limited

SUSPEND = ("spec", "suspend")
DRIFT_DETECTION = ("spec", "driftDetection")
# The keys of a Git or OCI reference, each of which takes precedence over those after it.
_REFERENCES = ("digest", "commit", "name", "semver", "tag", "branch")
# A chart is taken from these as it lies, whatever version is asked for.
_UNVERSIONED = ("GitRepository", "Bucket")
# A pattern that cannot take long.
_SIMPLE = re.compile(r"[\w.|-]{0,253}(\.\*)?")


@dataclass(frozen=True, slots=True)
class IgnoreRules:
    rules: list[Object]
    sends_live_values = False

    def __bool__(self) -> bool:
        return bool(self.rules)

    def cover(self, child: Observation, path: Path) -> bool | None:
        """None if that depends on a selector, or on a pattern that is unevaluated."""
        answer: bool | None = False
        edited = put(child.object, path, UNSPECIFIED)
        for rule in self.rules:
            target = mapping(rule, "target")
            covers = any(
                not pointer or get(put(edited, parse_pointer(pointer), ABSENT), path) is ABSENT
                for pointer in strings(rule, "paths")
            )
            if covers and (named := _names(rule, child)) is not False:
                if named and not (target.get("labelSelector") or target.get("annotationSelector")):
                    return True
                answer = None
        return answer

    def cover_a_parent(self, child: Observation, path: Path) -> bool:
        """Whether they cover the map or list that a field is in."""
        return len(path) > 1 and self.cover(child, path[:-1]) is True

    def hide_difference(self, live: Observation, change: Change) -> bool:
        return self.cover(live, change.path) is True


def may_select(rule: Object, child: Observation) -> bool:
    """By its names. An ignore rule's selectors may still leave the object out."""
    return _names(rule, child) is not False


def release_of(own: Identity, spec: Object) -> tuple[str, str]:
    """The name of a HelmRelease's release, and the namespace that it is installed in."""
    target = string(spec, "targetNamespace")
    name = string(spec, "releaseName") or "-".join(filter(None, (target, own.name)))
    return name, target or own.namespace


def diff_command(parent: Observation) -> str:
    """Shows what a Kustomization would change."""
    return _command("diff", parent)


def build_command(parent: Observation) -> str:
    """Shows what a Kustomization declares."""
    return _command("build", parent)


def _command(verb: str, parent: Observation) -> str:
    own, path = parent.identity, string(parent.object, "spec", "path") or "."
    which = f"{quote(own.name)} -n {quote(own.namespace)}"
    return f"flux {verb} kustomization {which} --path {quote(path)}"


def _names(rule: Object, child: Observation) -> bool | None:
    names = {k: getattr(child.identity, k) for k in ("group", "kind", "name", "namespace")}
    names["version"] = string(child.object, "apiVersion").rpartition("/")[2]
    return all_of(*(_fits(string(rule, "target", key), name) for key, name in names.items()))


def _fits(pattern: str, name: str) -> bool | None:
    if _SIMPLE.fullmatch(pattern):
        return not pattern or bool(re.fullmatch(pattern, name))
    try:
        return bool(limited.matching(pattern, [name]))
    except limited.Unevaluated as error:
        return False if isinstance(error, limited.Invalid) else None


class FluxObject:
    def __init__(self, view: View, observation: Observation) -> None:
        self.view, self.observation = view, observation
        self.identity, self.object = observation.identity, observation.object
        self.spec, self.status = mapping(self.object, "spec"), mapping(self.object, "status")
        self.runs_helm = self.identity.group_kind == HELM_RELEASE

    @property
    def manager(self) -> str:
        return MANAGERS[self.identity.group_kind]

    @property
    def suspended(self) -> bool:
        return dig(self.object, *SUSPEND) is True

    @property
    def remote(self) -> bool:
        return bool(self.spec.get("kubeConfig"))

    @property
    def interval(self) -> str:
        return f"within its interval of {string(self.spec, 'interval') or 'unknown length'}"

    @property
    def period(self) -> int | None:
        try:
            return parse_duration(string(self.spec, "interval"))
        except UsageError:
            return None

    @property
    def checks_health(self) -> bool:
        return self.spec.get("wait") is True or bool(mappings(self.spec, "healthChecks"))

    @property
    def takes_members_along(self) -> bool:
        """Whether deleting it deletes what it applied."""
        policy = "Delete" if self.runs_helm else string(self.spec, "deletionPolicy")
        if self.suspended or policy == "Orphan":
            return False
        return policy in ("Delete", "WaitForTermination") or self.spec.get("prune") is True

    @property
    def drift_mode(self) -> str:
        return string(self.object, *DRIFT_DETECTION, "mode")

    @property
    def ignore_path(self) -> tuple[str, ...]:
        return (*DRIFT_DETECTION, "ignore") if self.runs_helm else ("spec", "ignore")

    @property
    def ignore_rules(self) -> IgnoreRules:
        return IgnoreRules(mappings(self.object, *self.ignore_path))

    @property
    def has_inventory(self) -> bool:
        """A HelmRelease has one only from helm-controller 1.5 on."""
        return bool(self.status.get("inventory"))

    def members(self) -> Iterator[Identity]:
        for entry in mappings(self.status, "inventory", "entries"):
            # A colon in an RBAC object's name is written as two underscores.
            if parts := re.fullmatch(r"([^_]*)_(.+)_([^_]*)_([^_]+)", string(entry, "id")):
                namespace, name, group, kind = parts.groups()
                yield Identity(
                    self.identity.cluster, group, kind, namespace, name.replace("__", ":")
                )

    def lists(self, member: Identity) -> bool:
        parts = member.namespace, member.name.replace(":", "__"), member.group, member.kind
        return bool(entries_with(dig(self.status, "inventory", "entries"), "id", "_".join(parts)))

    def rivals(self, member: Observation) -> list["FluxObject"]:
        """The others of its kind that list a member too. This reads every one of them."""
        listing = self.view.find(self.identity.group_kind, cluster=self.identity.cluster)
        others = (FluxObject(self.view, seen) for seen in listing if seen.identity != self.identity)
        target = self.spec.get("kubeConfig")
        return [
            o for o in others if o.spec.get("kubeConfig") == target and o.lists(member.identity)
        ]

    @property
    def artifact_source(self) -> Identity | None:
        """The object whose artifact it applies: for a HelmRelease, the HelmChart made for it."""
        namespace, _, name = string(self.status, "helmChart").rpartition("/")
        return self._named(
            self._reference or {"kind": "HelmChart", "name": name, "namespace": namespace}
        )

    def sources(self, revision: str) -> list[SourceRef]:
        chart = mapping(self.spec, "chart", "spec")
        holder = self._named(self._reference or mapping(chart, "sourceRef"))
        if holder is None:
            return []
        source = self.view.get(holder).last_seen
        spec = mapping(source.object, "spec") if source else {}
        version = "" if holder.kind in _UNVERSIONED else string(chart, "version")
        targets = (version, *(string(spec, "ref", key) for key in _REFERENCES))
        found = SourceRef(
            url=with_masked_urls(string(spec, "url")) or None,
            path=string(self.spec, "path") or string(chart, "chart") or None,
            target=next(filter(None, targets), None),
            revision=commit_of(revision) or None,
            holder=ObjectRef.of(source or holder),
        )
        return [found]

    @property
    def values_layers(self) -> list[str]:
        """What a HelmRelease takes its values from, the weakest first."""
        files = strings(mapping(self.spec, "chart", "spec"), "valuesFiles")
        held = [f"{x.get('kind')}/{x.get('name')}" for x in mappings(self.spec, "valuesFrom")]
        own = [f"spec.values of {self.identity}"] * bool(self.spec.get("values"))
        return [*(files or ["the chart's values.yaml"]), *held, *own] if self.runs_helm else []

    @property
    def history(self) -> list[Object]:
        return mappings(self.status, "history")

    @property
    def release(self) -> Object:
        """The Helm release that is in place, which a failed upgrade's entry may precede."""
        releases = self.history if self.runs_helm else []
        deployed = (release for release in releases if release.get("status") == "deployed")
        return next(deployed, releases[0] if releases and "status" not in releases[0] else {})

    @property
    def applied(self) -> str:
        return string(self.release, "chartVersion") or string(self.status, "lastAppliedRevision")

    @property
    def attempted(self) -> str:
        """It is set before anything is written, and `applied` only once all has gone well."""
        return string(self.status, "lastAttemptedRevision")

    @property
    def _reference(self) -> Object:
        return mapping(self.spec, "sourceRef") or mapping(self.spec, "chartRef")

    def _named(self, ref: Object) -> Identity | None:
        kind, name, namespace = (string(ref, key) for key in ("kind", "name", "namespace"))
        source = self.identity.sibling(GroupKind(SOURCE_GROUP, kind), name, namespace or None)
        return source if name else None
