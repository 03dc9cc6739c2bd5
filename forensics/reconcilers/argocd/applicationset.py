"""ApplicationSets, which overwrite their children's spec, labels and annotations."""

from collections.abc import Iterator, Sequence
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.lists import whole_field
from forensics.kube.paths import Path, format_path, get, overlap, within
from forensics.kube.values import dig, mapping, mappings, same, string
from forensics.recipes.recipe import Recipe, Upcoming
from forensics.reconcilers import events
from forensics.reconcilers.argocd import (
    generator_revision,
    ignore,
    overwriting,
    pausing,
    policy,
    removals,
    server,
    set_recipe,
    template,
)
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET, APPLICATION_SET_MANAGER
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED, is_automated
from forensics.reconcilers.argocd.regeneration import Regeneration
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    Claim,
    Declares,
    Deletes,
    DeletionClaim,
    Edit,
    Fixable,
    Interprets,
    Link,
    Lists,
    ParentKind,
    Profile,
    Remedy,
    Renders,
    Stance,
    Write,
)
from forensics.reconcilers.kubernetes.deletions import collected
from forensics.reconcilers.kubernetes.owner import owner_links
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Sign, Verdict
from forensics.results.graph import EdgeKind

_REFRESH = ("metadata", "annotations", "argocd.argoproj.io/application-set-refresh")


class ApplicationSet(Regeneration, Declares, Deletes, Fixable, Interprets, Lists, Renders):
    name = "applicationset"
    profile = Profile(
        ParentKind(
            APPLICATION_SET,
            ("appset", "appsets"),
            bookkeepers=(APPLICATION_SET_MANAGER,),
            generates=APPLICATION,
            inputs=("generators", "template", "templatePatch", "strategy"),
        ),
        managers=(APPLICATION_SET_MANAGER,),
        accounts=("applicationset", "argocd", "argo-cd"),
        bookkeeping={APPLICATION_SET: (_REFRESH,)},
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        if child.identity.group_kind == APPLICATION:
            yield from owner_links(self, view, child, only=APPLICATION_SET)
            if not child.uid and not dig(child.object, *overwriting.OWNERS):
                yield from self._listing(view, child)

    def _listing(self, view: View, child: Observation) -> Iterator[Link]:
        """An export, as `argocd admin export` writes it, has neither UIDs nor ownerReferences."""
        own = child.identity
        for parent in view.find(APPLICATION_SET, cluster=own.cluster, namespace=own.namespace):
            if own in self.members(view, parent):
                evidence = "its ownerReferences were stripped, but it is in its resource list"
            elif template.names_child(parent, child):
                evidence = "its ownerReferences were stripped, but its template gives that name"
            else:
                continue
            yield Link.to(self, EdgeKind.CONTROLLER, parent, evidence, verified=False)

    def unfollowed(self, view: View, child: Observation, path: Path) -> str:
        own = child.identity
        if own.group_kind != APPLICATION or child.uid or dig(child.object, *overwriting.OWNERS):
            return ""
        if path and not overwriting.overwritten(path):
            return ""
        for parent in view.find(APPLICATION_SET, cluster=own.cluster, namespace=own.namespace):
            listed = len(mappings(parent.object, "status", "resources"))
            count = dig(parent.object, "status", "resourcesCount")
            if mapping(parent.object, "status") and (not listed or count not in (None, listed)):
                return (
                    "its ownerReferences may have been stripped, and ApplicationSet/"
                    f"{parent.identity.name} does not list all of its Applications"
                )
        return ""

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        for entry in mappings(parent.object, "status", "resources"):
            yield parent.identity.sibling(APPLICATION, string(entry, "name"))

    def meaning(self, path: Path, value: Any) -> str | None:
        return policy.meaning(path[2:], value) if within(path, ("spec", "template")) else None

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if link.observation is None or not path or not overwriting.overwritten(path):
            return None
        found = Generation(view, link.observation, child).declared(child, path).declaration
        files = template.files(link.observation) if found.expression else []
        told = f"{link.parent}: {found.description}"
        return found.model_copy(update={"description": told, "files": files})

    def revision_read(self, view: View, link: Link, write: Write) -> tuple[str, str] | None:
        parent = link.observation
        return generator_revision.behind(view, parent, write.after) if parent else None

    def recipes(
        self, view: View, link: Link, child: Observation, revisions: Sequence[str] = ()
    ) -> Iterator[Recipe]:
        if link.observation:
            yield set_recipe.recipe(view, link.observation, child)

    def upcoming(self, view: View, parent: Observation) -> Iterator[Upcoming]:
        yield set_recipe.upcoming(view, parent)

    def obstacles(self, view: View, link: Link, edit: Edit) -> Iterator[str]:
        if link.observation is None:
            return
        generation = Generation(view, link.observation, edit.target)
        if not (activity := self.activity(view, link, edit.target)).active:
            yield activity.state
        elif excuse := overwriting.leaves_alone(generation, edit):
            yield f"it {excuse}"
        elif overlap(edit.path, ENABLED) and generation.rolls(edit.target):
            yield "RollingSync turns automated sync off in every child"

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        generation = Generation(view, link.observation, child)
        if idle := generation.idle:
            return Activity(False, idle.reason, "only a deletion")
        if halt := generation.halt(child):
            if not halt.certain:
                return Activity(None, f"an error may halt it: {halt.error}", "unknown")
            return Activity(
                False, f"halted by an error: {halt.error}", "nothing, until that clears"
            )
        return Activity(True, "always on", "the whole spec, labels and annotations, at once")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        parent, name = link.observation, str(link.parent)
        if parent is None:
            return Stance.unreadable(link)
        if not overwriting.overwritten(edit.path):
            return Stance(Verdict.HOLDS, f"{name} writes only the spec, labels and annotations")
        generation = Generation(view, parent, edit.target)
        if excuse := overwriting.leaves_alone(generation, edit):
            traps = tuple(overwriting.traps(generation, edit))
            return Stance(Verdict.HOLDS, f"{name} {excuse}", warnings=traps)
        if idle := generation.idle:
            return Stance(Verdict.HOLDS, idle.reason, warnings=idle.warnings)
        if edit.path[:2] == overwriting.OWNERS:
            reason = f"{name} adopts every Application that it generates"
            return Stance(Verdict.ON_NEXT_SYNC, reason, "when it is next reconciled")
        wanted = generation.declared(edit.target, edit.path).declaration.value
        doubts = generation.rolling_caveats(edit.target, edit.path)
        # A child that its parent is reconciling already has what could not be evaluated.
        if overwriting.equivalent(
            edit, wanted.raw if wanted else get(edit.target.object, edit.path)
        ):
            return Stance(Verdict.HOLDS, f"{name} declares that value", warnings=doubts)
        if skipped := overwriting.ignore_rules(parent, edit.target).unevaluated(edit):
            return Stance(Verdict.UNKNOWN, skipped)
        reason = f"{name} overwrites the spec, labels and annotations of its Applications"
        warnings = (*overwriting.idle_rules(parent, edit), *doubts, *generation.caveats)
        if halt := generation.halt(edit.target):
            if not halt.certain:
                reason += f", but skips those that are invalid, and this may be one: {halt.error}"
                return Stance(Verdict.UNKNOWN, reason, warnings=warnings)
            when = f"once this error clears (it retries every 3 minutes): {halt.error}"
            return Stance(Verdict.ON_NEXT_SYNC, reason, when, warnings)
        return Stance(Verdict.REVERTED, reason, "at once, usually within 50 ms", warnings)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.manager not in ("", APPLICATION_SET_MANAGER):
            return None
        evidence = f"{write.after.identity} has a controlling {link.evidence}"
        # The parent's stream may lag, so a change to it that is seen just after counts too.
        later = view.at(write.after.moment + STREAM_SKEW).get(link.parent).last_seen
        parents = [p for p in (link.observation, later) if p and p.uid in ("", link.uid)]
        if write.before and write.path and not write.audit:
            undone = Edit(write.before, write.path, write.value)
            # With no manager named, only the rules as they were then can count against it.
            judged = parents if write.manager else parents[:1]
            generations = [Generation(view, parent, write.after) for parent in judged]
            if judged and all(overwriting.leaves_alone(g, undone) for g in generations):
                return None
        signs = [] if write.manager else overwriting.unnamed_write(view, link, parents, write)
        if not (write.manager or signs):
            return None
        return Claim(
            link,
            Mechanism.APPLICATIONSET,
            APPLICATION_SET_MANAGER,
            (evidence, *signs),
            tied=link.verified and bool(write.manager),
            removals_are_silent=True,
        )

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        return removals.deleted(view, link, last)

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        if found := collected(view, link, write):
            return found
        its_own = link.governs and write.may_be_from(self.profile)
        return removals.claim(view, link, write) if its_own else None

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        yield from server.signs(view, child.identity, child.identity)
        yield from events.signs(view, link.parent, "updated", naming=f'"{child.identity.name}"')

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation is None:
            return
        child, path = edit.target.identity, whole_field(edit.target.object, edit.path)
        # With only `enabled` ignored, `argocd app set --sync-policy none` would resume the child.
        path = AUTOMATED if within(path, AUTOMATED) else path
        rule = {"name": child.name} | ignore.selector(edit.result, path)
        effects = [f"Template changes to {format_path(path)} no longer reach {child}."]
        if overlap(path, AUTOMATED) and not is_automated(edit.result):
            effects.append(
                "The undo resumes automated sync, which may wipe hotfixes made meanwhile."
            )
        yield Remedy(
            f"Have {link.parent} leave {format_path(path)} of {child} alone",
            (Edit.append(link.observation, ignore.OF_APPLICATION_SET, rule),),
            tuple(effects),
            (child,),
        )

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        parent = link.observation
        if parent is None:
            return None
        found = Generation(view, parent, edit.target).declared(edit.target, edit.path)
        children = [c for c in view.referrers(link.parent, APPLICATION) if _is_child(c, parent)]
        seen = {child.identity for child in children}
        reached = [c.identity for c in children if not same(get(c.object, edit.path), edit.value)]
        reached += [identity for identity in self.members(view, parent) if identity not in seen]
        radius = tuple(sorted({edit.target.identity, *(reached if found.shared else ())}))
        if found.place is None:
            summary = f"Change {found.declaration.field} of {link.parent}, which sets this field"
            if found.declaration.expression and (inputs := template.inputs(parent)):
                summary += f", or the parameter that fills it, which comes from {inputs}"
            return Remedy(summary, blast_radius=radius)
        effects = []
        if found.declaration.expression and "elements" not in found.place:
            effects.append(f"It replaces the expression {found.declaration.expression}.")
        return Remedy(
            f"Change {format_path(found.place)} of {link.parent}",
            (Edit(parent, found.place, edit.value),),
            tuple(effects),
            radius,
            delivers=True,
        )

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if edit.path:
            return None
        child = edit.target.identity
        return Remedy(
            f"Change the generators of {link.parent} so that they no longer produce {child}",
            side_effects=("Unless preserveResourcesOnDeletion is set, what it deployed goes too.",),
            blast_radius=(child,),
        )

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return pausing.on_application_set(view, parent)


def _is_child(app: Observation, parent: Observation) -> bool:
    owners = mappings(app.object, "metadata", "ownerReferences")
    return not parent.uid or any(ref.get("uid") == parent.uid for ref in owners)
