"""What a sync of an Application would do with rendered manifests."""

from collections.abc import Sequence
from typing import Any

from forensics.analysis.scope import scope_of_moment
from forensics.checks.compare import managers
from forensics.checks.live import observed_at
from forensics.checks.manifests import Manifest, checksum, digest, input_digest, place
from forensics.checks.review import hazards, removals
from forensics.checks.review.modifications import Apply, changes
from forensics.checks.verify.object_set import COMMON_KINDS
from forensics.evidence.observations import Observation
from forensics.evidence.view import Lookup, Presence
from forensics.kube.diff import Change, without_stamps
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.kube.paths import format_path, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import maybe_datetime
from forensics.kube.values import Object, strings
from forensics.reconcilers.argocd.hooks import is_hook
from forensics.reconcilers.argocd.kinds import SYNC_MANAGERS
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.argocd.sync_plan import SyncPlan, last_sync
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.review import (
    Baseline,
    Completion,
    FieldChange,
    Modification,
    Removal,
    RemovalDecision,
    Review,
    ReviewItem,
    ReviewWarning,
)

CANNOT_PROMISE = [
    "Admission: validation, webhooks, quotas and the AppProject may refuse or rewrite any of it.",
    "Later changes: the cluster or the source may move before the sync, and options given to the "
    "sync itself override the Application's.",
    "Runtime health: an applied object need not work.",
]


def review_sync(
    view: Estate,
    application: Observation,
    objects: Sequence[Object],
    *,
    revision: str,
    approver: str | None,
    approvals: Sequence[str],
    user_check: str | None,
    notes: Sequence[str],
) -> Review:
    plan, observed = SyncPlan(ArgoApp(view, application)), observed_at(view)
    plan.require_fixed(revision)
    manifests = place(objects, view, plan.cluster, plan.namespace)
    draft = _Draft(view, plan)
    resources = [m for m in manifests if not is_hook(m.object)]
    draft.create_namespace(resources)
    for manifest in resources:
        draft.consider(manifest)
    doomed = draft.candidates(manifests)
    chosen = removals.approved(view, approvals, list(doomed))
    kinds = sorted({identity.group_kind for identity in (*plan.listed, *dict(manifests))})
    removed = [draft.removal(i, live, kinds, i in chosen) for i, live in doomed.items()]
    draft.warnings += hazards.of_hooks(view, manifests)
    draft.warnings += hazards.of_namespaces(view, draft.added)
    draft.warnings += hazards.of_removals(removed, resources)
    draft.warnings += hazards.of_application(plan, removed)
    decision = RemovalDecision.NOT_APPROVED if doomed.keys() - chosen else RemovalDecision.APPROVED
    record = Review(
        application=ObjectRef.of(application),
        revision=revision,
        input_digest=input_digest(objects),
        approver=approver,
        observed_at=maybe_datetime(observed),
        destination=plan.destination,
        sync_options=list(plan.app.options().general),
        additions=draft.additions,
        modifications=draft.modifications,
        removals=removed,
        removal_decision=decision if removed else RemovalDecision.NOT_NEEDED,
        moves=removals.moves(draft.added, doomed),
        unchanged=draft.unchanged,
        undetermined=draft.undetermined,
        warnings=draft.warnings,
        completion_criteria=Completion(
            application=f"Synced and Healthy at {revision}, with its operation Succeeded",
            present=[ObjectRef.of(m.identity) for m in resources],
            absent=[r.ref for r in removed if r.would_delete and r.ref.identity in chosen],
            user_check=user_check,
        ),
        cannot_promise=CANNOT_PROMISE,
        baseline=baseline(plan),
        scope=scope_of_moment(view),
    )
    record.scope.notes += notes
    if any(removal.would_delete for removal in removed):
        record.scope.notes.append(
            "Dependents were sought among the common kinds and the Application's own."
        )
    record.checksum = record_checksum(record.model_dump(mode="json"))
    return record


def baseline(plan: SyncPlan) -> Baseline:
    sync, clusters = last_sync(plan.app), plan.app.view.clusters()
    return Baseline(
        spec_digest=digest(plan.app.object.get("spec")),
        operation_digest=digest(sync and sync.fingerprint),
        synced_revision=",".join(sync.revisions) if sync else None,
        cluster_uid=next((c.uid for c in clusters if c.name == plan.cluster), "") or None,
    )


def record_checksum(record: Object) -> str:
    return checksum({key: value for key, value in record.items() if key != "checksum"})


def state_digest(live: Observation) -> str:
    """Saved records hold this, so what it covers is part of their format."""
    obj = without_stamps(live.object, status=False)
    noted = (LAST_APPLIED, "deployment.kubernetes.io/revision")
    annotations = {key: text for key, text in live.annotations.items() if key not in noted}
    return digest(put(obj, ("metadata", "annotations"), annotations))


def _item(identity: Identity, live: Observation | None, note: str | None = None) -> dict[str, Any]:
    return dict(ObjectRef.of(live or identity)) | {
        "resource_version": live.resource_version or None if live else None,
        "state_digest": state_digest(live) if live else None,
        "note": note,
    }


class _Draft:
    def __init__(self, view: Estate, plan: SyncPlan) -> None:
        self.view, self.plan = view, plan
        self.listed = set(plan.listed)
        self.added: list[Manifest] = []
        self.additions: list[ReviewItem] = []
        self.modifications: list[Modification] = []
        self.unchanged: list[ReviewItem] = []
        self.undetermined: list[ReviewItem] = []
        self.warnings: list[ReviewWarning] = []

    def create_namespace(self, resources: Sequence[Manifest]) -> None:
        identity = Identity(self.plan.cluster, *NAMESPACE, "", self.plan.namespace)
        if not self.plan.app.options().on("CreateNamespace=true") or identity in dict(resources):
            return
        if self.view.get(identity).presence is Presence.ABSENT:
            self.added.append(Manifest(identity, {}))
            self.additions.append(ReviewItem(**_item(identity, None, "by CreateNamespace=true")))

    def consider(self, manifest: Manifest) -> None:
        identity = manifest.identity
        found = Lookup(Presence.ABSENT) if manifest.generated_name else self.view.get(identity)
        live, blind = found.observation, found.blind
        if live:
            self._compare(manifest, live)
        elif blind and identity in self.listed:
            self.undetermined.append(ReviewItem(**_item(identity, None, blind), seen=False))
        else:
            note = f"new to the Application, but it may exist already: {blind}" if blind else None
            self.added.append(manifest)
            self.additions.append(ReviewItem(**_item(identity, None, note), seen=not blind))

    def _compare(self, manifest: Manifest, live: Observation) -> None:
        options = self.plan.app.options(manifest.object, live.object)
        how = Apply(SYNC_MANAGERS, options.server_side, options.replace)
        found, doubts = changes(self.plan.marked(manifest.object, live), live, how)
        found = self.plan.applied(live, found)
        item = _item(live.identity, live, "; ".join(doubts) or None)
        self.warnings += hazards.of_object(self.view, self.plan, manifest, live, found)
        if found:
            fields = [_field_change(live, change) for change in found]
            self.modifications.append(Modification(**item, changes=fields))
        elif options.replace and options.force:
            item["note"] = "deleted and created again, although no field changes"
            self.modifications.append(Modification(**item, changes=[]))
        else:
            (self.undetermined if doubts else self.unchanged).append(ReviewItem(**item))

    def candidates(self, manifests: Sequence[Manifest]) -> dict[Identity, Observation | None]:
        """The Application's status may be stale, so the objects' own marks are searched too."""
        wanted = {manifest.identity for manifest in manifests}
        known = wanted | self.listed
        places = {(identity.group_kind, identity.namespace) for identity in known}
        places |= {(kind, home) for _, home in places if home for kind in COMMON_KINDS}
        for kind, namespace in sorted(places):
            listing = self.view.find(kind, cluster=self.plan.cluster, namespace=namespace or None)
            known.update(found.identity for found in listing if self.plan.tracking(found))
        found: dict[Identity, Observation | None] = {}
        for identity in sorted(known - wanted):
            seen = self.view.get(identity)
            if self.plan.prunable(seen.observation) if seen.observation else seen.blind:
                found[identity] = seen.observation
        return found

    def removal(
        self,
        identity: Identity,
        live: Observation | None,
        kinds: Sequence[GroupKind],
        approved: bool,
    ) -> Removal:
        prune = self.plan.app.options(live=live.object if live else None).prune
        propagation = self.plan.app.options().propagation
        dependents = []
        if live and prune != "disabled":
            found = removals.collected(self.view, live, kinds, orphan=propagation == "orphan")
            dependents = [ObjectRef.of(dependent) for dependent in found]
            dependents += map(ObjectRef.of, self.plan.cascade(live))
        note = None if live else "its own settings and dependents could not be read"
        return Removal(
            **_item(identity, live, note),
            seen=live is not None,
            decision=RemovalDecision.APPROVED if approved else RemovalDecision.NOT_APPROVED,
            tracking=(live and self.plan.tracking(live)) or "listed in the Application's status",
            prune=prune,
            would_delete=prune != "disabled",
            propagation=propagation,
            finalizers=strings(live.object, "metadata", "finalizers") if live else [],
            collected=list({dependent.identity: dependent for dependent in dependents}.values()),
        )


def _field_change(live: Observation, change: Change) -> FieldChange:
    return FieldChange(
        field=format_path(change.path),
        live=FieldValue.of(change.old),
        desired=FieldValue.of(change.new),
        managers=managers(live.object, change.path),
    )
