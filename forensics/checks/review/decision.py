"""What a sync of an Application would do with rendered manifests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from forensics.analysis.scope import scope_of_moment
from forensics.checks.live import observed_at
from forensics.checks.manifests import Manifest, checksum, digest, input_digest, place
from forensics.checks.review import hazards, hotfixes, removals
from forensics.checks.review.children import Children
from forensics.checks.review.generating import Generators
from forensics.checks.review.items import described, field_change
from forensics.checks.review.modifications import Apply, changes
from forensics.checks.review.padding import without_padding
from forensics.checks.review.rendering import Proposal
from forensics.errors import InputError
from forensics.evidence.observations import Observation
from forensics.evidence.view import Lookup, Presence
from forensics.kube.diff import apply
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.kube.times import maybe_datetime
from forensics.kube.values import Object, strings
from forensics.recipes.recipe import Workshop
from forensics.reconcilers.argocd.hooks import is_hook
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET
from forensics.reconcilers.argocd.options import CREATE_NAMESPACE
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.argocd.sync_plan import SyncPlan, last_sync
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import COMMON_KINDS, collected
from forensics.results.document import ObjectRef
from forensics.results.review import (
    REVIEW_FORMAT,
    Baseline,
    Completion,
    Modification,
    Removal,
    RemovalDecision,
    Review,
    ReviewItem,
    ReviewWarning,
    WarningKind,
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
    proposal: Proposal,
    *,
    workshop: Workshop,
    generated: Mapping[str, Sequence[Object]],
    approver: str | None,
    approvals: Sequence[str],
    user_check: str | None,
) -> Review:
    plan, observed = SyncPlan(ArgoApp(view, application)), observed_at(view)
    objects, revision = proposal.objects, proposal.revision
    manifests = place(objects, view, plan.cluster, plan.namespace)
    generators = Generators(plan.app, revision, workshop, generated)
    draft = _Draft(view, plan, generators)
    resources = [m for m in manifests if not is_hook(m.object)]
    draft.create_namespace(resources)
    for manifest in resources:
        draft.consider(manifest)
    doomed = draft.candidates(manifests)
    unrendered = draft.spare_unrendered(doomed, proposal)
    children = Children(view, generators)
    children.follow(
        plan, manifests, draft.changed, doomed, everywhere=proposal.rendered or workshop.chosen
    )
    if proposal.failures and not (objects or children.going or children.at_risk):
        raise InputError(
            f"{plan.app} cannot be rendered at {revision}, so nothing was reviewed. "
            f"{' '.join(proposal.failures)} Or render it yourself, and give the result with --file."
        )
    candidates = list(dict.fromkeys([*doomed, *children.going, *children.at_risk]))
    chosen = removals.approved(view, approvals, candidates)
    kinds = sorted({identity.group_kind for identity in (*plan.listed, *dict(manifests))})
    removed = [draft.removal(i, live, kinds, i in chosen) for i, live in doomed.items()]
    draft.warnings += hazards.of_hooks(view, manifests)
    draft.warnings += hazards.of_namespaces(view, draft.added)
    own = list(removed)
    generated_removals, at_risk = children.removals(chosen)
    removed += (r for r in generated_removals if r.ref.identity not in doomed)
    draft.warnings += hazards.of_removals(removed, resources)
    draft.warnings += hazards.of_application(plan, own)
    draft.warnings += children.warnings
    decisions = {r.decision for r in (*removed, *at_risk)}
    if unrendered:
        decisions.add(RemovalDecision.NOT_APPROVED)
    order = RemovalDecision.NOT_APPROVED, RemovalDecision.APPROVED
    record = Review(
        application=ObjectRef.of(application),
        revision=revision,
        input_digest=input_digest(objects),
        approver=approver,
        observed_at=maybe_datetime(observed),
        destination=plan.destination,
        sync_options=list(plan.app.options().general),
        additions=[*draft.additions, *children.additions],
        modifications=[*draft.modifications, *children.modifications],
        removals=removed,
        removal_decision=next((d for d in order if d in decisions), RemovalDecision.NOT_NEEDED),
        at_risk=at_risk,
        unrendered=unrendered,
        moves=removals.moves(draft.added, doomed) + children.moves(),
        unchanged=draft.unchanged,
        undetermined=draft.undetermined,
        warnings=draft.warnings,
        completion_criteria=Completion(
            application=f"Synced and Healthy at {revision}, with its operation Succeeded",
            present=[ObjectRef.of(m.identity) for m in resources],
            absent=[
                r.ref for r in removed if r.would_delete and r.decision is RemovalDecision.APPROVED
            ],
            user_check=user_check,
        ),
        cannot_promise=CANNOT_PROMISE,
        baseline=baseline(plan),
        scope=scope_of_moment(view),
    )
    record.scope.notes += [*proposal.notes, *children.notes]
    record.format_version = _format(record)
    if proposal.rendered:
        record.revision_basis = "rendered: the manifests were made from that commit in a clone"
    if any(removal.would_delete for removal in removed):
        record.scope.notes.append(
            "Dependents were sought among the common kinds and the Application's own."
        )
    record.checksum = record_checksum(record.model_dump(mode="json"))
    return record


def _format(record: Review) -> int:
    """A reader of format 1 would take a set's changes for the sync's, and miss the rest."""
    items = (*record.additions, *record.modifications, *record.removals)
    newer = (
        record.at_risk
        or record.unrendered
        or any(item.generated_by for item in items)
        or any(warning.kind is WarningKind.GENERATED for warning in record.warnings)
    )
    return REVIEW_FORMAT if newer else 1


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


class _Draft:
    def __init__(self, view: Estate, plan: SyncPlan, generators: Generators) -> None:
        self.view, self.plan, self.generators = view, plan, generators
        self.listed = set(plan.listed)
        self.added: list[Manifest] = []
        self.additions: list[ReviewItem] = []
        self.modifications: list[Modification] = []
        self.unchanged: list[ReviewItem] = []
        self.undetermined: list[ReviewItem] = []
        self.warnings: list[ReviewWarning] = []
        #: Each ApplicationSet that is there, as the sync leaves it.
        self.changed: dict[Identity, Observation] = {}

    def create_namespace(self, resources: Sequence[Manifest]) -> None:
        identity = Identity(self.plan.cluster, *NAMESPACE, "", self.plan.namespace)
        if not self.plan.app.options().on(CREATE_NAMESPACE) or identity in dict(resources):
            return
        if self.view.get(identity).presence is Presence.ABSENT:
            self.added.append(Manifest(identity, {}))
            self.additions.append(
                ReviewItem(**described(identity, None, "by CreateNamespace=true"))
            )

    def consider(self, manifest: Manifest) -> None:
        identity = manifest.identity
        found = Lookup(Presence.ABSENT) if manifest.generated_name else self.view.get(identity)
        live, blind = found.observation, found.blind
        if live:
            self._compare(manifest, live)
        elif blind and identity in self.listed:
            self.undetermined.append(ReviewItem(**described(identity, None, blind), seen=False))
        else:
            note = f"new to the Application, but it may exist already: {blind}" if blind else None
            self.added.append(manifest)
            self.additions.append(ReviewItem(**described(identity, None, note), seen=not blind))

    def _compare(self, manifest: Manifest, live: Observation) -> None:
        options = self.plan.app.options(manifest.object, live.object)
        how = Apply.of(self.plan.app, manifest.object, live)
        found, doubts = changes(self.plan.marked(manifest.object, live), live, how)
        found = self.plan.applied(live, list(without_padding(self.view, live, found)))
        if found and (kind := live.identity.group_kind) in (APPLICATION, APPLICATION_SET):
            after = replace(live, body=apply(live.object, found), content_hash=None)
            if kind == APPLICATION:
                self.warnings += hotfixes.of_resuming(self.view, self.generators, live, after)
            else:
                self.changed[live.identity] = after
        item = described(live.identity, live, "; ".join(doubts) or None)
        self.warnings += hazards.of_object(self.view, self.plan, manifest, live, found)
        if found:
            fields = [field_change(live, change) for change in found]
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

    def spare_unrendered(
        self, doomed: dict[Identity, Observation | None], proposal: Proposal
    ) -> list[str]:
        """Takes out what may be lacking only because it did not render here, and says why."""
        plan, reasons = self.plan, list(proposal.failures)
        lacking = list(doomed) if reasons else []
        if proposal.control is not None:
            made = dict(place(proposal.control, self.view, plan.cluster, plan.namespace))
            entries = ((i, plan.app.listed(i)) for i in doomed if i not in made)
            lacking = [i for i, entry in entries if entry and not entry.get("requiresPruning")]
            if lacking:
                reasons.append(
                    f"At the revision that it last compared, Argo CD renders {lacking[0]} and this "
                    "rendering does not, as when a chart asks the cluster for its APIs. Render it "
                    "yourself, and give the result with --file."
                )
        for identity in lacking:
            live = doomed.pop(identity)
            fields = described(identity, live, "it was not rendered, so it may stay, change or go")
            self.undetermined.append(ReviewItem(**fields, seen=live is not None))
        return reasons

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
            found = collected(self.view, live, kinds, orphan=propagation == "orphan")
            dependents = [ObjectRef.of(dependent) for dependent in found]
            dependents += map(ObjectRef.of, self.plan.cascade(live))
        note = None if live else "its own settings and dependents could not be read"
        return Removal(
            **described(identity, live, note),
            seen=live is not None,
            decision=RemovalDecision.APPROVED if approved else RemovalDecision.NOT_APPROVED,
            tracking=(live and self.plan.tracking(live)) or "listed in the Application's status",
            prune=prune,
            would_delete=prune != "disabled",
            propagation=propagation,
            finalizers=strings(live.object, "metadata", "finalizers") if live else [],
            collected=list({dependent.identity: dependent for dependent in dependents}.values()),
        )
