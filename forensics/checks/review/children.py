"""What a change has ApplicationSets do to their Applications."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from forensics.analysis.plans.fallout import fallout
from forensics.checks.manifests import Manifest
from forensics.checks.review import hotfixes, removals
from forensics.checks.review.generating import Generators, Output
from forensics.checks.review.items import described, field_change
from forensics.checks.review.survival import fates
from forensics.checks.review.updates import overwritten, target
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube.diff import apply
from forensics.kube.identity import Identity
from forensics.kube.paths import put
from forensics.kube.values import ABSENT, Object, dig, strings
from forensics.reconcilers.argocd import overwriting, pruning
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp, has_resources_finalizer
from forensics.reconcilers.argocd.regeneration import generated_by, regenerated
from forensics.reconcilers.argocd.sync_plan import SyncPlan
from forensics.reconcilers.base import Edit, Prunes
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.review import (
    Modification,
    Move,
    Removal,
    RemovalDecision,
    ReviewItem,
    ReviewWarning,
    WarningKind,
)


class _Loss(NamedTuple):
    parent: Observation
    #: None if only the set's status shows it.
    live: Observation | None
    why: str


class Children:
    def __init__(self, view: Estate, generators: Generators) -> None:
        self.view, self.generators = view, generators
        self.going: dict[Identity, _Loss] = {}
        self.at_risk: dict[Identity, _Loss] = {}
        self.additions: list[ReviewItem] = []
        self.modifications: list[Modification] = []
        self.warnings: list[ReviewWarning] = []
        self.notes: list[str] = []
        self._added: list[Manifest] = []

    def follow(
        self,
        plan: SyncPlan,
        manifests: Sequence[Manifest],
        changed: Mapping[Identity, Observation],
        doomed: Mapping[Identity, Observation | None],
        *,
        everywhere: bool,
    ) -> None:
        """With `everywhere`, also the sets that the Application does not manage."""
        view, generators = self.view, self.generators
        sets = {m.identity: m for m in manifests if m.identity.group_kind == APPLICATION_SET}
        found = {identity: view.get(identity) for identity in sets}
        live = {i: lookup.observation for i, lookup in found.items() if lookup.observation}
        if everywhere or generators.given:
            listing = view.find(APPLICATION_SET, cluster=plan.app.identity.cluster)
            live |= {seen.identity: seen for seen in listing if seen.identity not in doomed}
            if listing.presence is Presence.FORBIDDEN:
                self.notes.append(
                    "Other ApplicationSets may read the commit, but cannot be listed."
                )
        if strangers := generators.given.keys() - {identity.name for identity in (*sets, *live)}:
            raise UsageError(
                f"--generated names {min(strangers)}, which is no ApplicationSet of the manifests "
                "or the cluster."
            )
        for identity, old in live.items():
            new, own = changed.get(identity, old), identity in sets or everywhere
            if (
                new is not old
                or identity.name in generators.given
                or (own and generators.follows(new.object))
            ):
                self._change(old, new)
        for identity in sets.keys() - live.keys():
            body = sets[identity].object
            new = replace(
                plan.app.observation, identity=identity, uid="", body=body, content_hash=None
            )
            if found[identity].blind and identity in plan.listed:
                self._unreadable(new)
            else:
                self._create(new, generators.final(body))
        for identity, seen in doomed.items():
            if seen and identity.group_kind == APPLICATION_SET:
                self._prune(plan, seen)

    def removals(self, chosen: Collection[Identity]) -> tuple[list[Removal], list[Removal]]:
        """Those that are certain, and those at risk."""
        certain, risked = (
            [self._removal(identity, loss, chosen) for identity, loss in sorted(losses.items())]
            for losses in (self.going, self.at_risk)
        )
        return certain, risked

    def moves(self) -> list[Move]:
        """Applications of one template are all alike, so only a shared target pairs two."""
        return [
            move
            for old, loss in self.going.items()
            for new in self._added
            if loss.live and target(loss.live.object) == target(new.object)
            for move in removals.moves([new], {old: loss.live})
        ]

    def _change(self, old: Observation, new: Observation) -> None:
        view, generators = self.view, self.generators
        apps = generated_by(view, old)
        before, now = (Generation(view, side, next(iter(apps), None)) for side in (old, new))
        if now.writes_nothing:
            return
        if (blind := generators.blind(new.object)) and not generators.workshop.chosen:
            self.notes.append(
                f"What the commit does to the folders and files that {new.identity} reads was not "
                f"reviewed. {blind}"
            )
        self.notes += (n for n in generators.lagging(new.object) if n not in self.notes)
        output = generators.final(new.object)
        self._unseen(old, now, output, {app.identity for app in apps}, is_changed=new is not old)
        self._create(new, output)
        if not apps:
            return
        found = fates(generators, before, now, output, apps)
        # Generators read the commit before any sync has changed the set.
        early = found
        if new is not old and before.deletes and generators.follows(old.object) and not blind:
            early = fates(generators, before, before, generators.output(old.object), apps)
        had, kept, lost = generators.output(old.object, before=True).applications, [], False
        for app, fate, meanwhile in zip(apps, found, early, strict=True):
            name = app.identity.name
            if fate.generated is False and now.deletes:
                self.going[app.identity] = _Loss(old, app, "its generators no longer give it")
            elif fate.generated is None and now.deletes:
                self.at_risk[app.identity] = _Loss(old, app, fate.doubt)
            elif early is not found and meanwhile.generated is False:
                why = (
                    "Until the sync, the set's old generators read the new commit, and do not "
                    "give it. Change the set in an earlier commit."
                )
                self.at_risk[app.identity] = _Loss(old, app, why)
            elif fate.generated is False and (name in had or new is not old):
                kept.append(name)
            lost |= app.identity in self.going or app.identity in self.at_risk
            wanted = output.applications.get(name)
            same = new is old and (wanted is None or wanted == had.get(name))
            if fate.generated is not False and not (now.idle or same):
                self._update(before, now, app, wanted)
        if kept:
            names = ", ".join(kept)
            self._warn(old, f"It no longer generates {names}, which its policy leaves in place.")
        if lost:
            self._warn_of_losses(old, new)

    def _warn_of_losses(self, old: Observation, new: Observation) -> None:
        preserves = ("spec", "syncPolicy", "preserveResourcesOnDeletion")
        if dig(new.object, *preserves) and not dig(old.object, *preserves):
            self._warn(
                old,
                "preserveResourcesOnDeletion reaches only the Applications that it still "
                "generates. Set it in an earlier commit.",
            )
        if new is old:
            summary = (
                "Its Git generator reads the commit as soon as that is on the branch: the "
                "removals wait for no sync and no approval."
            )
        else:
            summary = "It deletes Applications as soon as it is synced, with or without pruning."
        self._warn(old, summary, WarningKind.AUTOMATED)

    def _unreadable(self, new: Observation) -> None:
        """A set of which only the manifest is at hand."""
        given = self.generators.final(new.object).applications
        why = f"{new.identity} cannot be read, so whether the change drops it is not known."
        self._warn(new, "It cannot be read, so what the change does to it is not known.")
        for app in generated_by(self.view, new) if Generation(self.view, new).deletes else ():
            if app.identity.name not in given:
                self.at_risk[app.identity] = _Loss(new, app, why)

    def _unseen(
        self,
        old: Observation,
        now: Generation,
        output: Output,
        seen: Collection[Identity],
        *,
        is_changed: bool,
    ) -> None:
        for identity in self.view.members(old):
            blind = identity not in seen and self.view.get(identity).blind
            if blind and now.deletes and identity.name not in output.applications:
                if not output.unknown:
                    self.going[identity] = _Loss(old, None, "its generators no longer give it")
                elif is_changed or self.generators.workshop.chosen:
                    self.at_risk[identity] = _Loss(old, None, output.unknown)

    def _create(self, parent: Observation, output: Output) -> None:
        for name, manifest in output.applications.items():
            identity = parent.identity.sibling(APPLICATION, name)
            if self.view.get(identity).presence is Presence.ABSENT:
                self._added.append(Manifest(identity, manifest))
                fields = described(identity, None)
                self.additions.append(ReviewItem(**fields, generated_by=ObjectRef.of(parent)))
        if output.unknown and not parent.uid:
            self.notes.append(f"What {parent.identity} creates is not known. {output.unknown}")

    def _update(
        self, before: Generation, now: Generation, app: Observation, wanted: Object | None
    ) -> None:
        if wanted is None:
            after = regenerated(before, now, app).object
            # An ignore rule that goes lets the template through, although that has not changed.
            declared = now.declared(app, AUTOMATED).declaration.value
            if declared and not overwriting.leaves_alone(now, Edit(app, AUTOMATED, declared.raw)):
                after = put(after, AUTOMATED, declared.raw)
        else:
            wanted = self.view.secrets.scrub(wanted)
            found = list(overwritten(now, app, wanted))
            after = apply(app.object, found)
            if found:
                self.modifications.append(
                    Modification(
                        **described(app.identity, app),
                        generated_by=ObjectRef.of(now.parent),
                        changes=[field_change(app, change) for change in found],
                    )
                )
        new = replace(app, body=after, content_hash=None)
        self.warnings += hotfixes.of_resuming(self.view, self.generators, app, new)
        for result in pruning.of_application(ArgoApp(self.view, app), ArgoApp(self.view, new)):
            if result.objects:
                self._warn(app, result.reason)

    def _prune(self, plan: SyncPlan, parent: Observation) -> None:
        propagation = plan.app.options().propagation
        if plan.app.options(live=parent.object).prune == "disabled" or propagation == "orphan":
            return
        loops = self.view.registry.having(Prunes, APPLICATION_SET)
        for result in (r for loop in loops for r in loop.takes_along(self.view, parent)):
            for identity in result.objects:
                app = self.view.get(identity).last_seen
                if result.timing:
                    self.going[identity] = _Loss(parent, app, "it goes with its ApplicationSet")
                elif propagation == "foreground":
                    why = f"{result.reason} That is how the sync prunes it."
                    self.at_risk[identity] = _Loss(parent, app, why)

    def _removal(self, identity: Identity, loss: _Loss, chosen: Collection[Identity]) -> Removal:
        live, note, going = loss.live, loss.why, []
        if live:
            going = list(fallout(self.view, Edit(live, (), ABSENT)).doomed)
        finalizers = strings(live.object, "metadata", "finalizers") if live else []
        if live and not has_resources_finalizer(live):
            note = f"{note.rstrip('.')}. It has no resources finalizer, so what it deployed stays."
        approved = identity in chosen or loss.parent.identity in chosen
        return Removal(
            **described(identity, live, note),
            seen=live is not None,
            generated_by=ObjectRef.of(loss.parent),
            decision=RemovalDecision.APPROVED if approved else RemovalDecision.NOT_APPROVED,
            tracking=f"generated by {loss.parent.identity}",
            prune="enabled",
            would_delete=True,
            propagation="background",
            finalizers=finalizers,
            collected=[ObjectRef.of(self.view.get(i).last_seen or i) for i in going],
        )

    def _warn(
        self, subject: Observation, summary: str, kind: WarningKind = WarningKind.GENERATED
    ) -> None:
        self.warnings.append(
            ReviewWarning(kind=kind, object=ObjectRef.of(subject), summary=summary)
        )
