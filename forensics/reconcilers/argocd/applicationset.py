"""ApplicationSets, which overwrite their children's spec, labels and annotations."""

from collections.abc import Iterator
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.timing import REACTION, STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.lists import whole_field
from forensics.kube.paths import Path, format_path, get, overlap, within
from forensics.kube.values import dig, mappings, same, string
from forensics.reconcilers import events
from forensics.reconcilers.argocd import ignore, overwriting, pausing, policy, server, template
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET, APPLICATION_SET_MANAGER
from forensics.reconcilers.argocd.reader import AUTOMATED
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    Claim,
    Declares,
    Deletes,
    Edit,
    Fixable,
    Interprets,
    Link,
    Lists,
    ParentKind,
    Profile,
    Remedy,
    Stance,
    Write,
)
from forensics.reconcilers.kubernetes.owner import owner_links
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Sign, Verdict

_REFRESH = ("metadata", "annotations", "argocd.argoproj.io/application-set-refresh")


class ApplicationSet(Declares, Deletes, Fixable, Interprets, Lists):
    name = "applicationset"
    profile = Profile(
        ParentKind(
            APPLICATION_SET,
            ("appset", "appsets"),
            bookkeepers=(APPLICATION_SET_MANAGER,),
            generates=APPLICATION,
        ),
        managers=(APPLICATION_SET_MANAGER,),
        accounts=("applicationset", "argocd", "argo-cd"),
        bookkeeping={APPLICATION_SET: (_REFRESH,)},
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        if child.identity.group_kind == APPLICATION:
            yield from owner_links(self, view, child, only=APPLICATION_SET)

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
        found = template.declared(link.observation, child, path).declaration
        return found.model_copy(update={"description": f"{link.parent}: {found.description}"})

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        if mode := policy.never_updates(link.observation):
            return Activity(False, f"its policy is {mode}", "only a deletion")
        if error := overwriting.generator_error(link.observation):
            return Activity(False, f"halted by an error: {error}", "nothing, until that clears")
        return Activity(True, "always on", "the whole spec, labels and annotations, at once")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        parent, name = link.observation, str(link.parent)
        if parent is None:
            return Stance.unreadable(link)
        if not overwriting.overwritten(edit.path):
            return Stance(Verdict.HOLDS, f"{name} writes only the spec, labels and annotations")
        if excuse := overwriting.leaves_alone(parent, edit):
            return Stance(
                Verdict.HOLDS, f"{name} {excuse}", warnings=tuple(overwriting.traps(parent, edit))
            )
        if mode := policy.never_updates(parent):
            warning = "The policy counts only if the controller's flags allow it to be overridden."
            return Stance(Verdict.HOLDS, f"the policy of {name} is {mode}", warnings=(warning,))
        wanted = template.declared(parent, edit.target, edit.path).declaration.value
        # A child that its parent is reconciling already has what could not be evaluated.
        if overwriting.equivalent(
            edit, wanted.raw if wanted else get(edit.target.object, edit.path)
        ):
            return Stance(Verdict.HOLDS, f"{name} declares that value")
        if skipped := overwriting.ignore_rules(parent, edit.target).unevaluated:
            return Stance(Verdict.UNKNOWN, f"the ignore rule {skipped[0]!r} could not be evaluated")
        reason = f"{name} overwrites the spec, labels and annotations of its Applications"
        warnings = tuple(overwriting.idle_rules(parent, edit))
        if error := overwriting.generator_error(parent):
            when = f"once this error clears (it retries every 3 minutes): {error}"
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
            if judged and all(overwriting.leaves_alone(parent, undone) for parent in judged):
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
        parent = link.observation
        if parent is None or dig(parent.object, "metadata", "deletionTimestamp"):
            return True if parent else None
        if overwriting.event(view, link, last, "Deleted"):
            return True
        # It deletes a child only when it stops generating it, and then does not make it again.
        history = view.history(last.identity, last.moment)
        reborn = next((v for v in history if v.moment >= last.moment and v.uid != last.uid), None)
        ended = max(v.moment for v in history if v.uid == last.uid)
        later = view.at(reborn.moment).get(link.parent).last_seen if reborn else None
        steady = later is not None and later.generation == parent.generation
        return False if steady and reborn and reborn.moment - ended < REACTION else None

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
        if overlap(path, AUTOMATED):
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
        found = template.declared(parent, edit.target, edit.path)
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
