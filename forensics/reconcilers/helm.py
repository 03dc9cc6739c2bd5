"""Helm releases. Their manifests sit in Secrets, so managedFields has to speak for them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.definitions import CRD
from forensics.kube.groups import is_custom
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.paths import Path, format_path, get
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT, Object, dig, mappings, same, string
from forensics.kube.well_known import REPLICAS
from forensics.reconcilers import declared, helm_runs, managers
from forensics.reconcilers.base import (
    Activity,
    Claim,
    Declares,
    Deletes,
    DeletionClaim,
    Delivers,
    DeliveryPath,
    Edit,
    Fixable,
    Link,
    Profile,
    Recreates,
    Remedy,
    Stance,
    Write,
)
from forensics.reconcilers.base.survival import was_adopted
from forensics.reconcilers.flux_labels import HELM_CONTROLLER, HELM_RELEASE, named_by_labels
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
HOOK_POLICY = "helm.sh/hook-delete-policy"
#: Kinds of hook that are cleared away once they have run, by a TTL or by whoever tidies up.
RUN_TO_AN_END = ("Job", "Pod", "Workflow")
_SOME_RELEASE = "its Helm release"
_MANAGED_BY = ("metadata", "labels", "app.kubernetes.io/managed-by")
#: Only Helm's own command writes as these. A program built on its SDK uses its binary's name.
_MANAGERS = ("helm", "Helm", "helm.exe")
RELEASE_NAME = "meta.helm.sh/release-name"
_RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
_NAMED_AFTER_HELM = re.compile("(?<![a-z])helm(?![a-z])", re.IGNORECASE)
#: Flux and Rancher Fleet use the SDK too, inside loops of their own.
_LOOP_MARKS = (f"{HELM_RELEASE.group}/", "objectset.rio.cattle.io/")


class Helm(Declares, Deletes, Delivers, Fixable, Recreates):
    name = "helm"
    profile = Profile(managers=_MANAGERS, domains=("helm.sh",))

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        name = string(child.annotations, RELEASE_NAME)
        if not name:
            return
        writers = _release_writers(child)
        if not writers and (managed.entries(child.object) or _marked_by_another(child)):
            return
        release = child.identity.sibling(
            RELEASE, name, string(child.annotations, _RELEASE_NAMESPACE)
        )
        evidence = f"its {RELEASE_NAME} annotation names the release"
        verified = any(map(_is_named, writers))
        link = Link(self, EdgeKind.HELM, release, "", None, Presence.FOUND, evidence, verified)
        # A HelmRelease undoes a run of Helm's command, which is then a writer but governs nothing.
        by_hand = writers.issubset(_MANAGERS) and _names_a_helm_release(view, child)
        yield replace(link, part=lambda _: False) if by_hand else link

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        program, release = write.manager, link.parent.name
        if program in _MANAGERS:
            evidence = f"someone ran Helm on release {release}, whose marks the object carries"
        elif _is_named(program) or program in _release_writers(write.after):
            evidence = f"{program} writes with the marks of release {release}, as Helm's SDK does"
        else:
            return None
        return Claim(
            link,
            Mechanism.HELM,
            write.manager,
            (evidence,),
            tied=link.verified and _is_named(program),
            removals_are_silent=True,
        )

    def writers(self, link: Link, child: Observation) -> Collection[str]:
        return _release_writers(child)

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        if HOOK in last.annotations:
            return True
        idle = last.time is not None and helm_runs.was_idle(view, link.parent, last.moment)
        return False if idle else None

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        program = write.audit.agent if write.audit else ""
        if write.audit and not (_is_named(program) or program in _release_writers(write.after)):
            return None
        if not write.audit and is_kept(write.after.object):
            return None
        return helm_runs.deletion(view, link, write, hook=is_hook(write.after.object))

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if _sent(child, path) is False:
            return None
        description = f"the chart and values of Helm release {link.parent.name}"
        return Declaration(source="release", description=description)

    def adopted(self, view: View, claim: Claim, edit: Write, write: Write) -> bool | None:
        writers, first, last = _release_writers(write.after), edit.after, write.before or edit.after
        then, now = (managed.last_stored(version.object, writers) for version in (first, last))
        deployed = helm_runs.deployed_between(view, claim.link.parent, first, write.after)
        return adopted(edit, write, writers, now > then or deployed)

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        reverts = (
            "a field whose value in the chart changes" if _two_way(child) else "the chart's fields"
        )
        return Activity(False, "acts only when someone runs it", f"{reverts}, on upgrade")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        release = f"Helm release {link.parent.name}"
        if is_hook(edit.target.object):
            return of_edited_hook(release, edit.target)
        sent = _sent(edit.target, edit.path)
        if sent is not False and edit.path and _two_way(edit.target):
            return of_two_way_patch(release)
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
        if edit.path == REPLICAS and edit.value == 0:
            conflict += " A 0 set with kubectl scale raises no conflict, and is overwritten."
        programs = sorted(_release_writers(edit.target).difference(_MANAGERS))
        return Stance(
            Verdict.ON_NEXT_SYNC,
            f"{release} declares this field",
            f"when {' or '.join(programs)} next upgrades the release"
            if programs
            else "at the next helm upgrade or rollback",
            (conflict,) if applies and edit.value is not ABSENT else (),
        )

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if keeper := _kept_by(view, link, edit.target):
            return Remedy(
                f"Change the values of {keeper}, which manages the release, so that "
                f"{format_path(edit.path)} of {edit.target.identity} is {edit.shown_value}",
                blast_radius=(edit.target.identity,),
            )
        programs = sorted(_release_writers(edit.target).difference(_MANAGERS))
        upgrade = f"upgrade through {' or '.join(programs)}" if programs else "upgrade"
        return Remedy(
            f"Change the values or chart of Helm release {link.parent.name} so that "
            f"{format_path(edit.path)} of {edit.target.identity} is {edit.shown_value}, then "
            f"{upgrade}. `helm get values {_release(link)}` shows today's values",
            blast_radius=(edit.target.identity,),
        )

    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        release = f"Helm release {link.parent.name}"
        if is_hook(child.object):
            return of_missing_hook(release, child)
        when = "at the next helm upgrade or rollback"
        return Stance(Verdict.ON_NEXT_SYNC, f"{release} declares this object", when)

    def unprompted(self, view: View, target: Observation) -> Stance | None:
        return of_missing_hook(_SOME_RELEASE, target) if _is_run_as_hook(target) else None

    def remakes(self, target: Observation) -> Stance | None:
        unsigned = is_hook(target.object) and not target.has_managed_fields
        return (
            of_edited_hook(_SOME_RELEASE, target) if unsigned or _is_run_as_hook(target) else None
        )

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        holder = _kept_by(view, link, child) or f"Helm release {link.parent.name}"
        summary = (
            f"Change the values or chart of {holder} so that it no longer has {child.identity}"
        )
        does = "keeps it, so delete it then" if is_kept(child.object) else "deletes it"
        return Remedy(summary, (), (f"The upgrade {does}.",), (child.identity,))

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        return DELIVERY

    def stamps(self, view: View, link: Link, live: Observation) -> dict[Path, str]:
        return own_label(live)

    def is_hook(self, manifest: Object) -> bool:
        return is_hook(manifest)

    def is_record(self, obj: Object) -> bool:
        return string(obj, "metadata", "labels", "owner") == "helm"


def adopted(
    edit: Write, write: Write, writers: Collection[str], upgraded: bool | None
) -> bool | None:
    """Whether a chart came to have an edit's value. `upgraded` says if a release met the edit."""
    kept, path = write.before, edit.path
    if not path:
        return upgraded  # Every upgrade creates what its chart has.
    if kept is None or edit.before is None:
        return False
    if edit.value is not ABSENT and not is_client_side(kept, writers):
        held = managed.holders_in(kept.object, path), managed.holders_in(edit.after.object, path)
        now, then = (any(entry.manager in writers for entry in each) for each in held)
        return now and not then
    # Client-side, an upgrade resets what the chart declares, and takes no field that agrees.
    resets = not is_patched_two_way(kept, writers) and declared.sent_by(edit.before, path, writers)
    return was_adopted(edit, write, upgraded, resets or None)


def is_hook(manifest: Object) -> bool:
    return string(manifest, "metadata", "annotations", HOOK) not in ("", "crd-install")


def is_kept(obj: Object) -> bool:
    return string(obj, "metadata", "annotations", "helm.sh/resource-policy") == "keep"


def is_rendered(obj: Observation) -> bool:
    """Helm marks whatever it renders from a template, but neither hooks nor what is in crds/."""
    return RELEASE_NAME in obj.annotations


def is_from_crds(obj: Object) -> bool:
    rendered = string(obj, "metadata", "annotations", RELEASE_NAME)
    return GroupKind.of(obj) == CRD and not rendered


def of_missing_hook(release: str, hook: Observation) -> Stance:
    events = [e for e in ("upgrade", "rollback") if e in string(hook.annotations, HOOK)]
    if not events:
        return Stance(Verdict.HOLDS, f"it is a hook that no upgrade of {release} runs")
    when = f"at the next {' or '.join(events)}"
    return Stance(Verdict.ON_NEXT_SYNC, f"it is a hook of {release}, which makes it anew", when)


def of_edited_hook(release: str, hook: Observation) -> Stance:
    stance, policy = of_missing_hook(release, hook), string(hook.annotations, HOOK_POLICY)
    if stance.verdict is Verdict.HOLDS or not policy or "before-hook-creation" in policy:
        return stance
    reason = f"it is a hook that {release} does not delete first, so the next run may fail on it"
    return Stance(Verdict.UNKNOWN, reason)


def of_two_way_patch(release: str) -> Stance:
    return Stance(
        Verdict.HOLDS,
        f"{release} patches this kind only with what changed between two revisions",
        warnings=(
            "An upgrade or rollback still overwrites the edit if it changes this value or "
            "a list around it, replaces by force, or applies server-side.",
        ),
    )


def is_client_side(obj: Observation, writers: Collection[str]) -> bool:
    return {e.operation for e in managed.entries(obj.object) if e.manager in writers} == {"Update"}


def is_patched_two_way(obj: Observation, writers: Collection[str]) -> bool:
    """Client-side, Helm does not look at the live state of a kind that it has no Go type for."""
    kind = obj.identity.group_kind
    return (is_custom(kind) or kind.kind == "APIService") and is_client_side(obj, writers)


def own_label(live: Observation) -> dict[Path, str]:
    is_set = get(live.object, _MANAGED_BY) == "Helm"
    return {_MANAGED_BY: "Helm's own label replaces it"} if is_set else {}


def _release_writers(obj: Observation) -> set[str]:
    """Of the managers of an object that carries a release's marks, those that run Helm."""
    entries = [entry for entry in managed.entries(obj.object) if not entry.subresource]
    handed_down = _marked_by_another(obj)
    return {
        e.manager
        for e in entries
        if _is_named(e.manager) or (not handed_down and _put_the_marks(e))
    }


def _is_run_as_hook(obj: Observation) -> bool:
    """Helm puts no release's marks on a hook."""
    return (
        is_hook(obj.object)
        and not is_rendered(obj)
        and bool(_release_writers(obj) or _flux_wrote(obj))
    )


def _flux_wrote(obj: Observation) -> bool:
    return any(e.manager == HELM_CONTROLLER for e in managed.entries(obj.object))


def _names_a_helm_release(view: View, obj: Observation) -> bool:
    """Whether its labels name a HelmRelease that is not known to be gone."""
    name, namespace = named_by_labels(HELM_RELEASE, obj)
    if not (name and _flux_wrote(obj)):
        return False
    listing = view.find(HELM_RELEASE, cluster=obj.identity.cluster, namespace=namespace, name=name)
    return listing.presence is not Presence.FOUND or any(True for _ in listing)


def _kept_by(view: View, link: Link, obj: Observation) -> Identity | None:
    """The HelmRelease of a release, whose labels a client-side `helm upgrade` takes off."""
    if not _flux_wrote(obj):
        return None
    for seen in view.find(HELM_RELEASE, cluster=obj.identity.cluster):
        for last in mappings(seen.object, "status", "history")[:1]:
            if (last.get("name"), last.get("namespace")) == (
                link.parent.name,
                link.parent.namespace,
            ):
                return seen.identity
    return None


def _marked_by_another(obj: Observation) -> bool:
    """The marks are a loop's doing, or were handed down by an owner, as a ReplicaSet's are."""
    return bool(dig(obj.object, "metadata", "ownerReferences")) or any(
        key.startswith(_LOOP_MARKS) for key in (*obj.labels, *obj.annotations)
    )


def _is_named(manager: str) -> bool:
    """Helm's command, or a program named after it, as each version of Terraform's provider is."""
    return manager in _MANAGERS or (
        bool(_NAMED_AFTER_HELM.search(manager))
        and managers.nature(manager, None) is not managers.Nature.AUTOMATIC
    )


def _put_the_marks(entry: managed.Entry) -> bool:
    """Helm sends its marks with the object's content, and keeps no last-applied."""

    def holds(annotation: str) -> bool:
        return entry.node(("metadata", "annotations", annotation)) is not None

    return (
        holds(RELEASE_NAME)
        and not holds(LAST_APPLIED)
        and any(name != "f:metadata" for name in entry.fields)
        and entry.manager not in managers.PLACEHOLDERS
        and managers.nature(entry.manager, None) is managers.Nature.UNKNOWN
    )


def _sent(obj: Observation, path: Path) -> bool | None:
    # A 0 written through `scale` drops the field from managedFields, whoever sent it.
    is_lost = get(obj.object, path) not in (ABSENT, 1) and not managed.holders_in(obj.object, path)
    if path == REPLICAS and is_lost:
        return None
    return declared.sent_by(obj, path, _release_writers(obj))


def _two_way(obj: Observation) -> bool:
    return is_patched_two_way(obj, _release_writers(obj))


def _release(link: Link) -> str:
    return f"{quote(link.parent.name)} -n {quote(link.parent.namespace)}"
