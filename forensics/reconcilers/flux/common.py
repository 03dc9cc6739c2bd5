"""What Kustomizations and HelmReleases have in common."""

from collections.abc import Iterator, Sequence

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.recipes.recipe import Recipe, Upcoming
from forensics.reconcilers import declared
from forensics.reconcilers.base import (
    ActivePause,
    Claim,
    Declares,
    Deletes,
    DeletionClaim,
    DriftRules,
    Edit,
    Fixable,
    Inventory,
    Link,
    Reading,
    Remedy,
    Renders,
    Syncs,
    Write,
    origin,
)
from forensics.reconcilers.flux import (
    adoption,
    claims,
    deletions,
    fields,
    health,
    helmchart,
    pausing,
    recipe,
    remedies,
)
from forensics.reconcilers.flux.loops import Corrections
from forensics.reconcilers.flux.reader import FluxObject
from forensics.reconcilers.flux_labels import named_by_labels
from forensics.results.causes import Declaration, SourceRef
from forensics.results.document import FieldValue
from forensics.results.graph import EdgeKind
from forensics.results.status import FalseGreen

REQUESTS = tuple(
    ("metadata", "annotations", f"reconcile.fluxcd.io/{name}")
    for name in ("requestedAt", "forceAt", "resetAt")
)


class FluxReconciler(Corrections, Declares, Deletes, Fixable, Renders, Syncs):
    def links(self, view: View, child: Observation) -> Iterator[Link]:
        assert self.profile.parent
        kind = self.profile.parent.kind
        name, namespace = named_by_labels(kind, child)
        if not name:
            return
        listing = view.find(kind, namespace=namespace, name=name)
        local = [p for p in listing if p.identity.cluster == child.identity.cluster]
        parent = next(iter(local or [p for p in listing if FluxObject(view, p).remote]), None)
        in_inventory = parent is not None and FluxObject(view, parent).lists(child.identity)
        writers = {entry.manager for entry in managed.entries(child.object)}
        # Labels get copied, to a Service's Endpoints for one.
        if writers and writers.isdisjoint(self.profile.managers) and not in_inventory:
            return
        evidence = f"its {kind.group}/name label names it"
        evidence += ", and it is in its inventory" if in_inventory else ""
        if parent:
            yield Link.to(self, EdgeKind.FLUX, parent, evidence, in_inventory)
        elif listing.presence is not Presence.FOUND:
            unseen = child.identity.sibling(kind, name, namespace)
            yield Link(self, EdgeKind.FLUX, unseen, "", None, listing.presence, evidence, False)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if link.observation:
            return claims.claim(FluxObject(view, link.observation), link, write)
        return claims.unseen_claim(link, write) if write.manager in self.profile.managers else None

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        seen = link.observation
        return deletions.deleted(FluxObject(view, seen), link, last) if seen else None

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        seen = link.observation if write.may_be_from(self.profile) else None
        return deletions.claim(FluxObject(view, seen), link, write) if seen else None

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        sent = declared.sent_by(child, path, self.profile.managers)
        if sent is False or link.observation is None:
            return None
        parent = FluxObject(view, link.observation)
        unreported = child.moment > link.observation.moment and self._wrote_last(child)
        sources = parent.sources(claims.applying(parent, child) if unreported else parent.applied)
        # Under an ignore rule, a Kustomization applies whatever value the object has.
        echoed = not parent.runs_helm and parent.ignore_rules.cover(child, path) is not False
        known = sent and not echoed and not fields.is_provisional(parent, child, path)
        return Declaration(
            source="git",
            description=origin(link.parent, sources),
            value=FieldValue.of(get(child.object, path)) if known else None,
            sources=sources,
            files=parent.values_layers,
        )

    def adopted(self, view: View, claim: Claim, edit: Write, write: Write) -> bool | None:
        seen = claim.link.observation
        return seen is not None and adoption.adopted(FluxObject(view, seen), edit, write)

    def _wrote_last(self, child: Observation) -> bool:
        latest, own = managed.last_write_time(child.object), self.profile.managers
        return any(e.manager in own and e.time == latest for e in managed.entries(child.object))

    def recipes(
        self, view: View, link: Link, child: Observation, revisions: Sequence[str] = ()
    ) -> Iterator[Recipe]:
        parent = link.observation and FluxObject(view, link.observation)
        if parent and not helmchart.is_made_for(parent, child):
            yield from recipe.recipes(parent, revisions)

    def upcoming(self, view: View, parent: Observation) -> Iterator[Upcoming]:
        return recipe.upcoming(FluxObject(view, parent))

    def obstacles(self, view: View, link: Link, edit: Edit) -> Iterator[str]:
        if link.observation is None:
            return
        parent = FluxObject(view, link.observation)
        holders = (source.holder for source in parent.sources("") if source.holder)
        for seen in link.observation, *(view.get(ref.identity).last_seen for ref in holders):
            if seen and FluxObject(view, seen).suspended:
                yield f"{seen.identity} is suspended, so it arrives once that is resumed"
        if not parent.runs_helm:
            activity = self.activity(view, link, edit.target)
            if not (activity.active or parent.suspended):
                yield activity.state
            if parent.ignore_rules.cover(edit.target, edit.path) is not False:
                yield "an ignore rule covers the field"

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        return FluxObject(view, parent).members()

    def inventory(self, view: View, parent: Observation) -> Inventory:
        own = FluxObject(view, parent)
        if own.remote:
            return Inventory([], "it applies them to another cluster")
        unlisted = "" if own.has_inventory else "its status has no inventory"
        return Inventory(list(own.members()), unlisted)

    def read(self, view: View, parent: Observation) -> Reading:
        return health.read(FluxObject(view, parent))

    def doubts(self, view: View, parent: Observation, moment: Time | None) -> Iterator[FalseGreen]:
        return health.doubts(FluxObject(view, parent), moment)

    def compared_with(self, view: View, parent: Observation) -> Identity | None:
        return FluxObject(view, parent).artifact_source

    def drift_rules(self, view: View, parent: Observation, member: Identity) -> DriftRules:
        return FluxObject(view, parent).ignore_rules

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        own = FluxObject(view, parent)
        return own.sources(own.applied)

    def progress(self, view: View, parent: Observation) -> str | None:
        own = FluxObject(view, parent)
        if not own.applied:
            return None
        behind = own.attempted not in ("", own.applied)
        pending = f", and has not applied {own.attempted}" if behind else ""
        return f"{parent.identity} last applied {own.applied}{pending}"

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation:
            yield remedies.suspension(link.observation)

    def freeze(self, view: View, parent: Observation) -> Remedy:
        return remedies.suspension(parent)

    def despite_a_freeze(self, view: View, parent: Observation) -> Iterator[str]:
        yield "A run that has begun, and whoever runs `flux resume` or `helm`."

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return pausing.in_force(FluxObject(view, parent))
