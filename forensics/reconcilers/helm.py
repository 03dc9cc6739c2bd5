"""Helm releases. Their manifests sit in Secrets, so managedFields has to speak for them."""

from collections.abc import Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import SECRET, GroupKind
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import Object, same, string
from forensics.reconcilers import declared
from forensics.reconcilers.base import (
    Activity,
    Claim,
    Declares,
    Deletes,
    Delivers,
    DeliveryPath,
    Edit,
    Fixable,
    Link,
    Profile,
    Remedy,
    Stance,
    Write,
)
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Verdict
from forensics.results.graph import EdgeKind

#: No such kind exists: it gives a release an identity.
RELEASE = GroupKind("helm.sh", "Helm release")
HOOK = "helm.sh/hook"
DELIVERY = DeliveryPath(
    "helm",
    "Helm release",
    "`deployed` means that Helm's requests succeeded; readiness was awaited only with --wait.",
    "The next upgrade deletes omitted objects, but for CRDs from crds/, hooks and those with "
    "helm.sh/resource-policy: keep.",
    "Only at the next upgrade, which overwrites edits or, server-side, fails with a conflict.",
)
_MANAGED_BY = ("metadata", "labels", "app.kubernetes.io/managed-by")
_MANAGERS = ("helm", "Helm", "helm.exe")
_RUNNING = ("pending", "uninstalling")
_MARK = "meta.helm.sh/release-"


class Helm(Declares, Deletes, Delivers, Fixable):
    name = "helm"
    profile = Profile(managers=_MANAGERS, domains=("helm.sh",))

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        name = string(child.annotations, f"{_MARK}name")
        if not name:
            return
        # ReplicaSets and clones inherit the marks, and Flux and Fleet leave them too.
        writers = {entry.manager for entry in managed.entries(child.object)}
        if writers.isdisjoint(_MANAGERS) and (
            writers or child.object["metadata"].get("ownerReferences")
        ):
            return
        release = child.identity.sibling(
            RELEASE, name, string(child.annotations, f"{_MARK}namespace")
        )
        evidence = f"its {_MARK}name annotation names the release"
        yield Link(self, EdgeKind.HELM, release, "", None, Presence.FOUND, evidence, bool(writers))

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.manager not in _MANAGERS:
            return None
        evidence = f"someone ran Helm on release {link.parent.name}, whose marks the object carries"
        return Claim(
            link,
            Mechanism.HELM,
            write.manager,
            (evidence,),
            tied=link.verified,
            removals_are_silent=True,
        )

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        """Helm rewrites the release's Secret whenever it runs."""
        if HOOK in last.annotations:
            return True
        prefix = f"sh.helm.release.v1.{link.parent.name}.v"
        secrets = view.at(last.moment - STREAM_SKEW).find(
            SECRET, cluster=link.parent.cluster, namespace=link.parent.namespace
        )
        stored = [s for s in secrets if s.identity.name.startswith(prefix)]
        if not stored or last.time is None:
            return None
        versions = [v for secret in stored for v in view.history(secret.identity)]
        busy = any(string(secret.labels, "status").startswith(_RUNNING) for secret in stored)
        return (
            None
            if busy or any(abs(v.moment - last.moment) < STREAM_SKEW for v in versions)
            else False
        )

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if declared.sent_by(child, path, _MANAGERS) is False:
            return None
        description = f"the chart and values of Helm release {link.parent.name}"
        return Declaration(source="release", description=description)

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        return Activity(False, "acts only when someone runs it", "the chart's fields, on upgrade")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        release = f"Helm release {link.parent.name}"
        sent = declared.sent_by(edit.target, edit.path, _MANAGERS)
        if sent is None:
            return Stance(
                Verdict.UNKNOWN,
                f"nothing acts now, and managedFields cannot tell whether {release} declares it",
                command=f"helm get manifest {_release(link)}",
            )
        if not sent:
            return Stance(Verdict.HOLDS, f"{release} does not declare this field")
        if same(get(edit.target.object, edit.path), edit.value):
            return Stance(Verdict.HOLDS, f"{release} declares that value")
        applies = any(
            e.operation == "Apply" for e in managed.holders_in(edit.target.object, edit.path)
        )
        conflict = (
            "Helm applies server-side here: without --force-conflicts the upgrade fails instead."
        )
        return Stance(
            Verdict.ON_NEXT_SYNC,
            f"{release} declares this field",
            "at the next helm upgrade or rollback",
            (conflict,) if applies else (),
        )

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return Remedy(
            f"Change the values or chart of Helm release {link.parent.name} so that "
            f"{format_path(edit.path)} of {edit.target.identity} is {edit.shown_value}, then "
            f"upgrade. `helm get values {_release(link)}` shows today's values",
            blast_radius=(edit.target.identity,),
        )

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        return DELIVERY

    def stamps(self, view: View, link: Link, live: Observation) -> dict[Path, str]:
        return own_label(live)

    def is_hook(self, manifest: Object) -> bool:
        return is_hook(manifest)

    def is_record(self, obj: Object) -> bool:
        return string(obj, "metadata", "labels", "owner") == "helm"


def is_hook(manifest: Object) -> bool:
    return string(manifest, "metadata", "annotations", HOOK) not in ("", "crd-install")


def own_label(live: Observation) -> dict[Path, str]:
    is_set = get(live.object, _MANAGED_BY) == "Helm"
    return {_MANAGED_BY: "Helm's own label replaces it"} if is_set else {}


def _release(link: Link) -> str:
    return f"{quote(link.parent.name)} -n {quote(link.parent.namespace)}"
