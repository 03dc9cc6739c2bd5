"""What Kustomizations and HelmReleases have in common."""

from collections.abc import Iterator, Sequence

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.kube.values import ABSENT, string
from forensics.reconcilers import declared
from forensics.reconcilers.base import (
    ActivePause,
    Claim,
    Declares,
    DriftRules,
    Edit,
    Fixable,
    Inventory,
    Link,
    Reading,
    Remedy,
    SourceEdit,
    Syncs,
    Write,
    origin,
)
from forensics.reconcilers.flux import health
from forensics.reconcilers.flux.reader import SUSPEND, FluxObject
from forensics.results.causes import Declaration, Mechanism, SourceRef
from forensics.results.document import FieldValue
from forensics.results.graph import EdgeKind
from forensics.results.status import FalseGreen

REQUESTS = tuple(
    ("metadata", "annotations", f"reconcile.fluxcd.io/{name}")
    for name in ("requestedAt", "forceAt", "resetAt")
)


class FluxReconciler(Declares, Fixable, Syncs):
    def links(self, view: View, child: Observation) -> Iterator[Link]:
        assert self.profile.parent
        kind = self.profile.parent.kind
        name, namespace = (string(child.labels, f"{kind.group}/{k}") for k in ("name", "namespace"))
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
        if write.manager not in self.profile.managers:
            return None
        moment, revision = write.after.moment, ""
        if link.observation:
            parent = FluxObject(view, link.observation)
            if parent.suspended and not write.audit and not _resumes(view, link, moment):
                return None
            revision = parent.applying(moment)
        evidence = f"{link.parent} applies this object: {link.evidence}"
        revisions = (revision,) if revision else ()
        return Claim(link, Mechanism.FLUX, write.manager, (evidence,), link.verified, revisions)

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        sent = declared.sent_by(child, path, self.profile.managers)
        if sent is False or link.observation is None:
            return None
        parent = FluxObject(view, link.observation)
        unreported = child.moment > link.observation.moment and self._wrote_last(child)
        sources = parent.sources(parent.applying(child.moment) if unreported else parent.applied)
        return Declaration(
            source="git",
            description=origin(link.parent, sources),
            value=FieldValue.of(get(child.object, path)) if sent else None,
            sources=sources,
        )

    def _wrote_last(self, child: Observation) -> bool:
        latest, own = managed.last_write_time(child.object), self.profile.managers
        return any(e.manager in own and e.time == latest for e in managed.entries(child.object))

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        return FluxObject(view, parent).members()

    def inventory(self, view: View, parent: Observation) -> Inventory:
        own = FluxObject(view, parent)
        if own.remote:
            return Inventory([], "it applies them to another cluster")
        unlisted = "" if own.status.get("inventory") else "its status has no inventory"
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
            effect = f"No change reaches anything that {link.parent} manages until it is resumed."
            suspend = Edit(link.observation, SUSPEND, True)
            yield Remedy(f"Suspend {link.parent}", (suspend,), (effect,), (link.parent,))

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        sources = self.sources(view, link.observation) if link.observation else ()
        return Remedy.commit(SourceEdit(link.parent, tuple(sources), (edit,)))

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return self.lasting(view, link, Edit(edit.target, edit.path, ABSENT))

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        if FluxObject(view, parent).suspended:
            yield ActivePause(parent, "it is suspended", (Edit(parent, SUSPEND, ABSENT),))


def _resumes(view: View, link: Link, moment: Time) -> bool:
    later = view.at(moment + STREAM_SKEW).get(link.parent).last_seen
    return later is not None and not FluxObject(view, later).suspended
