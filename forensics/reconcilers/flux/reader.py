"""The one reader of a Kustomization or a HelmRelease."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.conditions import condition
from forensics.kube.diff import Change
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.paths import Path, get, parse_pointer, put
from forensics.kube.times import Time
from forensics.kube.values import ABSENT, Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.base import UNSPECIFIED
from forensics.reconcilers.flux.kinds import HELM_RELEASE, SOURCE_GROUP
from forensics.reconcilers.listed import entries_with
from forensics.results.causes import SourceRef
from forensics.results.document import ObjectRef

SUSPEND = ("spec", "suspend")
DRIFT_DETECTION = ("spec", "driftDetection")
# The keys of a Git or OCI reference, each of which takes precedence over those after it.
_REFERENCES = ("digest", "commit", "name", "semver", "tag", "branch")
# A chart is taken from these as it lies, whatever version is asked for.
_UNVERSIONED = ("GitRepository", "Bucket")
_DEPLOYING = re.compile(r"Running '(install|upgrade)' action")


@dataclass(frozen=True, slots=True)
class IgnoreRules:
    rules: list[Object]
    sends_live_values = False

    def __bool__(self) -> bool:
        return bool(self.rules)

    def cover(self, child: Observation, path: Path) -> bool | None:
        """None if that depends on a selector."""
        answer: bool | None = False
        edited = put(child.object, path, UNSPECIFIED)
        for rule in self.rules:
            target = mapping(rule, "target")
            covers = any(
                not pointer or get(put(edited, parse_pointer(pointer), ABSENT), path) is ABSENT
                for pointer in strings(rule, "paths")
            )
            parts = ("group", "kind", "name", "namespace")
            if covers and all(_fits(string(target, k), getattr(child.identity, k)) for k in parts):
                if not (target.get("labelSelector") or target.get("annotationSelector")):
                    return True
                answer = None
        return answer

    def hide_difference(self, live: Observation, change: Change) -> bool:
        return self.cover(live, change.path) is True


def _fits(pattern: str, name: str) -> bool:
    try:
        return not pattern or bool(re.fullmatch(pattern, name))
    except re.error:
        return False


class FluxObject:
    def __init__(self, view: View, observation: Observation) -> None:
        self.view, self.observation = view, observation
        self.identity, self.object = observation.identity, observation.object
        self.spec, self.status = mapping(self.object, "spec"), mapping(self.object, "status")
        self.runs_helm = self.identity.group_kind == HELM_RELEASE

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
    def checks_health(self) -> bool:
        return self.spec.get("wait") is True or bool(mappings(self.spec, "healthChecks"))

    @property
    def drift_mode(self) -> str:
        return string(self.object, *DRIFT_DETECTION, "mode")

    @property
    def ignore_rules(self) -> IgnoreRules:
        holder = dig(self.object, *DRIFT_DETECTION) if self.runs_helm else self.spec
        return IgnoreRules(mappings(holder, "ignore"))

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
            url=string(spec, "url") or None,
            path=string(self.spec, "path") or string(chart, "chart") or None,
            target=next(filter(None, targets), None),
            revision=revision.rpartition(":")[2] or None,
            holder=ObjectRef.of(source or holder),
        )
        return [found]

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

    def applying(self, moment: Time) -> str:
        """The revision behind a write of its own at `moment`; "" if that cannot be told."""
        outcome = self._settled_after(moment)
        revision = outcome.attempted or outcome.applied
        if self._falls_back_from(revision):
            return self.applied
        # Between two runs that close together, either stream may be the late one.
        between = not self._reconciling and 0 <= moment - self.observation.moment < STREAM_SKEW
        return "" if between and self.attempted not in ("", revision) else revision

    def _settled_after(self, moment: Time) -> "FluxObject":
        """Itself once the run at `moment` is over, or as late as its stream could lag."""
        history, latest = self.view.history(self.identity, moment - STREAM_SKEW), self
        for index in range(bisect_right(history, moment, key=lambda v: v.moment), len(history)):
            version = history[index]
            if version.moment - moment > STREAM_SKEW or version.uid != self.observation.uid:
                break
            was_running, latest = latest._reconciling, FluxObject(self.view, version)
            if was_running and not latest._reconciling:
                break
        return latest

    def _falls_back_from(self, revision: str) -> bool:
        """After a failed upgrade, a rollback or a drift correction writes the release before."""
        failed = (string(r, "chartVersion") for r in self.history if r.get("status") == "failed")
        return revision in failed and not _DEPLOYING.match(
            condition(self.object, "Reconciling").message
        )

    @property
    def _reconciling(self) -> bool:
        return condition(self.object, "Reconciling").true

    @property
    def _reference(self) -> Object:
        return mapping(self.spec, "sourceRef") or mapping(self.spec, "chartRef")

    def _named(self, ref: Object) -> Identity | None:
        kind, name, namespace = (string(ref, key) for key in ("kind", "name", "namespace"))
        source = self.identity.sibling(GroupKind(SOURCE_GROUP, kind), name, namespace or None)
        return source if name else None
