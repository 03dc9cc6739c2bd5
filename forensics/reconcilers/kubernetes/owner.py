"""Controlling owners: a Deployment over its ReplicaSets, an operator over what it made."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import DEPLOYMENT, POD, GroupKind, Identity
from forensics.kube.paths import Key, Path, format_path, get, within
from forensics.kube.users import KUBE_SYSTEM, is_account_of
from forensics.kube.values import ABSENT, dig, mappings, same, string
from forensics.kube.well_known import REPLICAS, REVISION
from forensics.reconcilers import endings, managers
from forensics.reconcilers.base import (
    Activity,
    Claim,
    Consequence,
    Declares,
    Deletes,
    DeletionClaim,
    Edit,
    Fixable,
    Link,
    Profile,
    Prunes,
    Reconciler,
    Recreates,
    Remedy,
    Stance,
    Write,
)
from forensics.reconcilers.kubernetes import deletions, replacement
from forensics.reconcilers.kubernetes.builtin import is_built_in
from forensics.reconcilers.kubernetes.dependents import owner_of
from forensics.results.causes import Declaration, Mechanism
from forensics.results.document import FieldValue
from forensics.results.governance import Verdict
from forensics.results.graph import EdgeKind

_ANNOTATIONS = ("metadata", "annotations")
_REVISION_MARKS = ("revision", "revision-history", "desired-replicas", "max-replicas")


def owner_links(
    reconciler: Reconciler, view: View, child: Observation, only: GroupKind | None = None
) -> Iterator[Link]:
    """An ownerReference counts only when its UID matches: a namesake is another object."""
    for ref in mappings(child.object, "metadata", "ownerReferences"):
        kind, uid = GroupKind.of(ref), string(ref, "uid")
        if only not in (None, kind):
            continue
        identity, lookup = owner_of(view, child.identity, ref)
        parent = lookup.last_seen
        if parent is None or (parent.uid and parent.uid != uid):
            parent = _about_to_be_seen(view, identity, uid) or parent
        relation = EdgeKind.CONTROLLER if ref.get("controller") is True else EdgeKind.OWNER
        presence, evidence = lookup.presence, f"ownerReference to UID {uid}"
        if parent and parent.uid and uid and parent.uid != uid:
            evidence += f", but that name now has UID {parent.uid}"
            relation, parent, presence = EdgeKind.STALE_OWNER, None, Presence.ABSENT
        elif parent:
            presence = Presence.FOUND
            evidence += ", which matches" if parent.uid and uid else ", matched by name alone"
        elif presence is Presence.ABSENT:
            relation, evidence = EdgeKind.DANGLING_OWNER, f"{evidence}, which no longer exists"
        verified = bool(parent and parent.uid and uid)
        yield Link(reconciler, relation, identity, uid, parent, presence, evidence, verified)


def _about_to_be_seen(view: View, identity: Identity, uid: str) -> Observation | None:
    """A new owner's first write can arrive before the owner itself, on another stream."""
    if view.live or view.moment is None:
        return None
    later = view.at(view.moment + STREAM_SKEW).get(identity).last_seen
    return later if later and later.uid == uid else None


def owner_claim(link: Link, write: Write) -> Claim | None:
    if write.subresource:
        return None
    own = controllers(link, write.after)
    if write.manager:
        if write.manager not in own or not _is_its_account(link, write):
            return None
        evidence = f"{write.manager} also maintains the ownerReference to {link.parent}"
        return Claim(
            link,
            Mechanism.OWNER,
            write.manager,
            (evidence,),
            tied=link.verified,
            removals_are_silent=True,
        )
    victims = write.promptly_removed_from
    if is_built_in(link.parent) or len(own) != 1 or not victims or victims & own:
        return None
    evidence = f"another's field went at once, from an object that {link.parent} controls"
    return Claim(
        link, Mechanism.OWNER, own.pop(), (evidence,), tied=False, removals_are_silent=True
    )


def owner_deletion(view: View, link: Link, write: Write) -> DeletionClaim | None:
    if is_built_in(link.parent):
        return deletions.retired(view, link, write) or deletions.collected(view, link, write)
    if found := deletions.collected(view, link, write):
        return found
    program = write.audit.agent if write.audit else ""
    if program not in link.reconciler.writers(link, write.after):
        return None
    if parent := endings.parent_ending(view, link, write):
        return endings.cascade(link, parent, program, f"{program} cleared up after {link.parent}")
    evidence = f"{program} also writes this object for {link.parent}"
    mechanism = Mechanism.OWNER if link.relation is EdgeKind.CONTROLLER else Mechanism.OPERATOR
    return DeletionClaim(link, mechanism, program, (evidence,), tied=link.verified)


def goes_with_owner(link: Link) -> bool:
    return bool(link.observation and link.observation.deleting)


class Owner(Declares, Deletes, Fixable, Prunes, Recreates):
    name = "owner"
    profile = Profile(
        bookkeeping={
            None: (
                *((*_ANNOTATIONS, f"deployment.kubernetes.io/{m}") for m in _REVISION_MARKS),
                (*_ANNOTATIONS, "deprecated.daemonset.template.generation"),
                (*_ANNOTATIONS, "endpoints.kubernetes.io/last-change-trigger-time"),
            ),
            GroupKind("apps", "ControllerRevision"): (("revision",),),
        }
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        return owner_links(self, view, child)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        return owner_claim(link, write)

    def writers(self, link: Link, child: Observation) -> Collection[str]:
        return controllers(link, child)

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        # Pods also go by eviction, preemption and rollouts, which leave nothing to tell them by.
        parent = link.observation
        if parent is None or last.identity.group_kind == POD:
            return None
        if goes_with_owner(link):
            return True
        if link.parent.group_kind == DEPLOYMENT:
            return not dig(last.object, "spec", "replicas")
        return None

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        return owner_deletion(view, link, write)

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if link.observation is None or not _copied(link, path):
            return None
        return Declaration(
            source="spec",
            field=format_path(path),
            description=f"{format_path(path)} of {link.parent}",
            value=FieldValue.of(get(link.observation.object, path)),
        )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.parent.group_kind == DEPLOYMENT:
            return Activity(True, "always on", "replicas, minReadySeconds and copied annotations")
        if is_built_in(link.parent):
            return Activity(True, "always on", "no field, but it replaces the object on a rollout")
        return Activity(None, "depends on its operator", "whatever its operator sets")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        parent, path = link.parent, edit.path
        if within(path, ("metadata", "ownerReferences")):
            reason = f"{parent} may adopt it again, as controllers do with what they select"
            return Stance(Verdict.UNKNOWN, reason, command=managers.TRIAL)
        if parent.group_kind == DEPLOYMENT:
            return _deployment_stance(link, edit)
        held = {entry.manager for entry in managed.holders_in(edit.target.object, path)}
        own = held & controllers(link, edit.target)
        if parent.kind == "Service" and parent.group == "" and own:
            return Stance(Verdict.REVERTED, f"it is computed from {parent}", "within seconds")
        if is_built_in(parent):
            warning = f"The edit goes when {parent} replaces this object."
            return Stance(Verdict.HOLDS, f"{parent} does not rewrite it", warnings=(warning,))
        holds = f"{', '.join(sorted(own))} holds this field for" if own else "it is controlled by"
        return Stance(
            Verdict.UNKNOWN,
            f"{holds} {parent}, and only that operator's code says whether it restores it",
            command=managers.TRIAL,
        )

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        parent = link.observation
        if parent and (_copied(link, edit.path) or _is_pod_template(link, edit.path)):
            return Remedy(
                f"Make the change on {link.parent}, which passes it down",
                (Edit(parent, edit.path, edit.value),),
                blast_radius=(link.parent,),
                delivers=True,
            )
        return Remedy(f"Change {link.parent}, from which this object is made")

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return Remedy(f"Change or delete {link.parent}, from which this object is made")

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if (remedy := self.lasting(view, link, edit)) and remedy.edits:
            yield remedy

    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        return replacement.by_owner(link, child)

    def unprompted(self, view: View, target: Observation) -> Stance | None:
        return replacement.unowned(view, target)

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        return replacement.advice(link, child)

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        if within(edit.path, ("metadata", "ownerReferences")):
            child = replace(edit.target, body=edit.result, content_hash=None)
            yield from replacement.without_owners(view, child, [*self.links(view, child)])


def controllers(link: Link, child: Observation) -> set[str]:
    """The field managers that act for the owner: those that set the reference to it."""
    if is_built_in(link.parent):
        return set(managers.CONTROLLER_MANAGERS)
    reference = ("metadata", "ownerReferences", Key((("uid", link.uid),)))
    held = managed.holders(managed.entries(child.object), reference)
    return {entry.manager for entry in held if not managers.is_client(entry.manager)}


def _is_its_account(link: Link, write: Write) -> bool:
    """Built-in controllers share one field manager; the audit log tells them apart."""
    user = write.audit.user if write.audit else ""
    if link.parent.group not in ("apps", "batch") or not user.startswith(KUBE_SYSTEM):
        return True
    return is_account_of(user, f"{link.parent.kind}controller")


def _copied(link: Link, path: Path) -> bool:
    if link.parent.group_kind != DEPLOYMENT or link.observation is None:
        return False
    if within(path, _ANNOTATIONS):
        return get(link.observation.object, path) is not ABSENT
    return path in (REPLICAS, ("spec", "minReadySeconds"))


def _is_pod_template(link: Link, path: Path) -> bool:
    return link.parent.group_kind == DEPLOYMENT and within(path, ("spec", "template"))


def _deployment_stance(link: Link, edit: Edit) -> Stance:
    parent = link.observation
    if parent is None:
        return Stance.unreadable(link)
    if _is_pod_template(link, edit.path):
        reason = f"it would no longer match {link.parent}, which replaces it with a new ReplicaSet"
        return Stance(Verdict.REVERTED, reason, "at once")
    newest = edit.target.annotations.get(REVISION) == parent.annotations.get(REVISION)
    wanted = get(parent.object, edit.path) if newest else 0
    if _copied(link, edit.path) and (newest or edit.path == REPLICAS):
        if same(wanted, edit.value):
            return Stance(Verdict.HOLDS, f"{link.parent} wants that value")
        return Stance(Verdict.REVERTED, f"{link.parent} sets this on its ReplicaSets", "at once")
    return Stance(Verdict.HOLDS, f"{link.parent} does not copy this field to its ReplicaSets")
