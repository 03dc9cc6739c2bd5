"""ApplicationSets, which overwrite their children's spec, labels and annotations."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import ABSENT, Object, dig, mappings, same, string, strings
from forensics.reconcilers import events
from forensics.reconcilers.argocd import ignore, kinds, pausing, server, template
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET, APPLICATION_SET_MANAGER
from forensics.reconcilers.base import (
    Activity,
    Brake,
    Claim,
    Edit,
    Link,
    Profile,
    Reconciler,
    Remedy,
    Stance,
    Trace,
    Watch,
    Write,
)
from forensics.reconcilers.kubernetes.owner import owner_links
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Verdict

_REFRESH = ("metadata", "annotations", "argocd.argoproj.io/application-set-refresh")
_OVERWRITTEN = ("labels", "annotations", "finalizers", "ownerReferences")


class ApplicationSet(Reconciler):
    name = "applicationset"
    profile = Profile(
        kinds=(KindInfo.guess(APPLICATION_SET, "appset", "appsets"),),
        watches=(Watch(APPLICATION_SET),),
        bookkeeping={APPLICATION_SET: (_REFRESH,)},
        managers=(APPLICATION_SET_MANAGER,),
        bookkeepers={APPLICATION_SET: (APPLICATION_SET_MANAGER,)},
        accounts=("applicationset", "argocd", "argo-cd"),
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        if child.identity.group_kind == APPLICATION:
            yield from owner_links(self, view, child, only=APPLICATION_SET)

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        if parent.identity.group_kind == APPLICATION_SET:
            for entry in mappings(parent.object, "status", "resources"):
                yield parent.identity.sibling(APPLICATION, string(entry, "name"))

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if link.observation is None or not path or not _overwritten(path):
            return None
        found = template.declared(link.observation, child, path).declaration
        return found.model_copy(update={"description": f"{link.parent}: {found.description}"})

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        if mode := _never_updates(link.observation):
            return Activity(False, f"its policy is {mode}", "only a deletion")
        if error := _generator_error(link.observation):
            return Activity(False, f"halted by an error: {error}", "nothing, until that clears")
        return Activity(True, "always on", "the whole spec, labels and annotations, at once")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        parent, name = link.observation, str(link.parent)
        if parent is None:
            return Stance.unreadable(link)
        if not _overwritten(edit.path):
            return Stance(Verdict.HOLDS, f"{name} writes only the spec, labels and annotations")
        if excuse := _leaves_alone(parent, edit):
            return Stance(Verdict.HOLDS, f"{name} {excuse}", warnings=tuple(_traps(parent, edit)))
        if mode := _never_updates(parent):
            warning = "The policy counts only if the controller's flags allow it to be overridden."
            return Stance(Verdict.HOLDS, f"the policy of {name} is {mode}", warnings=(warning,))
        wanted = template.declared(parent, edit.target, edit.path).declaration.value
        # A child that its parent is reconciling already has what could not be evaluated.
        if _equivalent(edit, wanted.raw if wanted else get(edit.target.object, edit.path)):
            return Stance(Verdict.HOLDS, f"{name} declares that value")
        if skipped := ignore.unevaluated(_rules(parent, edit.target)):
            return Stance(Verdict.UNKNOWN, f"the ignore rule {skipped[0]!r} could not be evaluated")
        reason = f"{name} overwrites the spec, labels and annotations of its Applications"
        warnings = tuple(_idle_rules(parent, edit))
        if error := _generator_error(parent):
            when = f"once this error clears (it retries every 3 minutes): {error}"
            return Stance(Verdict.ON_NEXT_SYNC, reason, when, warnings)
        return Stance(Verdict.REVERTED, reason, "at once, usually within 50 ms", warnings)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.manager not in ("", APPLICATION_SET_MANAGER):
            return None
        evidence = f"{write.after.identity} has a controlling {link.evidence}"
        # The parent's stream may lag, so a change to it that is seen just after counts too.
        later = view.at(write.after.moment + STREAM_SKEW).get(link.parent).observation
        parents = [p for p in (link.observation, later) if p and p.uid in ("", link.uid)]
        if write.before and write.path and not write.audit:
            undone = Edit(write.before, write.path, write.value)
            # With no manager named, only the rules as they were then can count against it.
            judged = parents if write.manager else parents[:1]
            if judged and all(_leaves_alone(parent, undone) for parent in judged):
                return None
        if write.manager:
            return Claim(
                link,
                Mechanism.APPLICATIONSET,
                write.manager,
                (evidence,),
                link.verified,
                removals_are_silent=True,
            )
        if not (signs := _signs(view, link, parents, write)):
            return None
        return Claim(
            link,
            Mechanism.APPLICATIONSET,
            APPLICATION_SET_MANAGER,
            (evidence, *signs),
            False,
            removals_are_silent=True,
        )

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        parent = link.observation
        if parent is None or dig(parent.object, "metadata", "deletionTimestamp"):
            return True if parent else None
        if _event(view, link, last, "Deleted"):
            return True
        # It deletes a child only when it stops generating it, and then does not make it again.
        history = view.history(last.identity)
        reborn = next((v for v in history if v.moment >= last.moment and v.uid != last.uid), None)
        ended = max(v.moment for v in history if v.uid == last.uid)
        later = view.at(reborn.moment).get(link.parent).observation if reborn else None
        steady = later is not None and later.generation == parent.generation
        return False if steady and reborn and reborn.moment - ended < STREAM_SKEW else None

    def traces(self, view: View, link: Link, child: Observation) -> Iterator[Trace]:
        yield from server.traces(view, child.identity, child.identity)
        yield from events.traces(view, link.parent, "updated", naming=f'"{child.identity.name}"')

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation:
            yield pausing.of_application_set(link.observation, edit)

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

    def concession(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if edit.path:
            return None
        child = edit.target.identity
        return Remedy(
            f"Change the generators of {link.parent} so that they no longer produce {child}",
            side_effects=("Unless preserveResourcesOnDeletion is set, what it deployed goes too.",),
            blast_radius=(child,),
        )

    def brakes(self, view: View, parent: Observation) -> Iterator[Brake]:
        if parent.identity.group_kind == APPLICATION_SET:
            yield from pausing.on_application_set(parent)


def _is_child(app: Observation, parent: Observation) -> bool:
    owners = mappings(app.object, "metadata", "ownerReferences")
    return not parent.uid or any(ref.get("uid") == parent.uid for ref in owners)


def _overwritten(path: Path) -> bool:
    return path[0] == "spec" or (
        path[0] == "metadata" and path[1:2] in [(n,) for n in _OVERWRITTEN]
    )


def _equivalent(edit: Edit, wanted: object) -> bool:
    """The controller compares Go structs, in which these empty values are the same as none."""
    if same(edit.value, wanted):
        return True
    if edit.path == ("spec", "project"):
        return (edit.value or "default") == (wanted or "default")
    if edit.path[0] != "spec" or (edit.path[-1] == "automated" and {} in (edit.value, wanted)):
        return False
    return all(value in (ABSENT, None, "", [], {}) for value in (edit.value, wanted))


def _rules(parent: Observation, child: Observation) -> list[Object]:
    rules = mappings(parent.object, *pausing.IGNORE_APPLICATION)
    return [rule for rule in rules if string(rule, "name") in ("", child.identity.name)]


def _leaves_alone(parent: Observation, edit: Edit) -> str | None:
    """Why the controller would not touch an edit, if it would not."""
    if len(edit.path) == 3 and edit.path[0] == "metadata":
        section, key = str(edit.path[1]), edit.path[2]
        preserved = strings(parent.object, "spec", "preservedFields", section)
        preserved += kinds.TRANSIENT_ANNOTATIONS if section == "annotations" else ()
        in_template = get(parent.object, ("spec", "template", *edit.path)) is not ABSENT
        if key in preserved and not (edit.value is ABSENT and in_template):
            return f"preserves this {section.removesuffix('s')}"
    if ignore.hides(_rules(parent, edit.target), edit):
        return "ignores this field (ignoreApplicationDifferences)"
    return None


def _never_updates(parent: Observation) -> str | None:
    mode = string(parent.object, *pausing.APPLICATIONS_SYNC)
    return mode if mode in ("create-only", "create-delete") else None


def _generator_error(parent: Observation) -> str | None:
    for condition in mappings(parent.object, "status", "conditions"):
        if (condition.get("type"), condition.get("status")) == ("ParametersGenerated", "False"):
            return string(condition, "message") or "parameters could not be generated"
    return None


def _traps(parent: Observation, edit: Edit) -> Iterator[str]:
    block = ("spec", "syncPolicy", "automated")
    if edit.path == (*block, "enabled") and not _leaves_alone(
        parent, Edit(edit.target, block, ABSENT)
    ):
        yield (
            "Only `enabled` is ignored, so `argocd app set --sync-policy none` would turn "
            "automated sync back on. Ignore /spec/syncPolicy/automated instead."
        )


def _idle_rules(parent: Observation, edit: Edit) -> Iterator[str]:
    child = edit.target
    if ignore.hides(mappings(child.object, "spec", "ignoreDifferences"), edit):
        yield (
            f"The ignoreDifferences rule on {child.identity} does nothing for its own fields. "
            f"It belongs in ignoreApplicationDifferences of {parent.identity}."
        )
    for number, rule in enumerate(mappings(parent.object, *pausing.IGNORE_APPLICATION)):
        name = string(rule, "name")
        if any(sign in name for sign in "*?{") and ignore.hides([rule], edit):
            yield f"ignoreApplicationDifferences[{number}] matches nothing: names are not patterns."


def _event(view: View, link: Link, version: Observation, reason: str) -> str | None:
    for event in events.near(view, link.parent, version.moment, reason):
        if f'"{version.identity.name}"' in events.message(event):
            return events.message(event)
    return None


def _signs(view: View, link: Link, parents: list[Observation], write: Write) -> list[str]:
    """Why a write that names no writer was the controller's; empty unless there is reason."""
    before, after = write.before, write.after
    if before is None:
        return ["it was created with that reference"]
    if not write.path or not _overwritten(write.path) or any(map(_never_updates, parents)):
        return []
    wanted = [template.declared(p, after, write.path).declaration.value for p in parents]
    result = Edit(after, write.path, write.value)
    matches = any(value and _equivalent(result, value.raw) for value in wanted)
    if not matches and wanted and all(wanted):
        return []
    held = {entry.manager for entry in managed.holders_in(before.object, write.path)}
    foreign = bool(held) and APPLICATION_SET_MANAGER not in held and write.value is ABSENT
    changed = _changed_lately(view, link, after)
    if not (matches or foreign or changed):
        return []
    signs = ["the result is what the ApplicationSet declares"] if matches else []
    if after.time is None or before.time is None:
        return signs
    if message := _event(view, link, after, "updated"):
        return [*signs, f"{link.parent} has an Event at that moment: {message}"]
    if changed or (_since_edit(view, write) < STREAM_SKEW and (matches or foreign)):
        return [*signs, "it came as promptly as the controller acts"]
    return []


def _changed_lately(view: View, link: Link, version: Observation) -> bool:
    earlier, later = (
        view.at(version.moment + d).get(link.parent).observation
        for d in (-STREAM_SKEW, STREAM_SKEW)
    )
    return bool(
        later and version.time and (earlier is None or earlier.generation != later.generation)
    )


def _since_edit(view: View, write: Write) -> int:
    """How long the value that a write replaced had stood."""
    assert write.before is not None
    old, began = get(write.before.object, write.path), write.before.moment
    for version in reversed(view.history(write.after.identity)):
        if version.moment <= write.before.moment:
            if (
                not same(get(version.object, write.path), old)
                or write.after.moment - began > STREAM_SKEW
            ):
                break
            began = version.moment
    return write.after.moment - began
