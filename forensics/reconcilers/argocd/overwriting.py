"""What the ApplicationSet controller overwrites, and how its unsigned writes are known."""

from collections.abc import Iterator
from itertools import pairwise

from forensics.evidence.dating import possible_at, surely_within
from forensics.evidence.observations import Observation
from forensics.evidence.timing import REACTION, STREAM_SKEW
from forensics.evidence.versions import backwards
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import Path, format_path, format_pointer, get
from forensics.kube.tokens import maybe_same
from forensics.kube.values import ABSENT, Object, mappings, same, string, strings
from forensics.reconcilers import events
from forensics.reconcilers.argocd import ignore, kinds
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.ignore import IgnoreRules
from forensics.reconcilers.argocd.kinds import APPLICATION_SET_MANAGER
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED
from forensics.reconcilers.base import UNSPECIFIED, Edit, Link, Write

OWNERS, _FINALIZERS = ("metadata", "ownerReferences"), ("metadata", "finalizers")
_OVERWRITTEN = ("labels", "annotations", "finalizers", "ownerReferences")


def overwritten(path: Path) -> bool:
    return path[0] == "spec" or (
        path[0] == "metadata" and path[1:2] in [(n,) for n in _OVERWRITTEN]
    )


def equivalent(edit: Edit, wanted: object) -> bool:
    """The controller compares Go structs, in which these empty values are the same as none."""
    if same(edit.value, wanted):
        return True
    if edit.path == ("spec", "project"):
        return (edit.value or "default") == (wanted or "default")
    if edit.path[0] != "spec" or (edit.path[-1] == "automated" and {} in (edit.value, wanted)):
        return False
    return all(value in (ABSENT, None, "", [], {}) for value in (edit.value, wanted))


def ignore_rules(parent: Observation, child: Observation) -> IgnoreRules:
    rules = mappings(parent.object, *ignore.OF_APPLICATION_SET)
    return IgnoreRules([r for r in rules if string(r, "name") in ("", child.identity.name)])


def leaves_alone(generation: Generation, edit: Edit) -> str | None:
    """Why the controller would not touch an edit, if it would not."""
    parent = generation.parent
    if edit.path[:2] == OWNERS and edit.value != UNSPECIFIED:
        if _own_reference(parent, edit.result) == _own_reference(parent, edit.target.object):
            return "keeps other owners' references"
    elif edit.path[:2] == _FINALIZERS and edit.value != UNSPECIFIED:
        if _keeps_finalizers(parent, edit):
            return "preserves the pre- and post-delete finalizers"
    elif len(edit.path) == 3 and edit.path[0] == "metadata":
        section, key = str(edit.path[1]), edit.path[2]
        preserved = strings(parent.object, "spec", "preservedFields", section)
        preserved += generation.preserved(section)
        preserved += kinds.TRANSIENT_ANNOTATIONS if section == "annotations" else ()
        in_template = get(parent.object, ("spec", "template", *edit.path)) is not ABSENT
        if key in preserved and not (edit.value is ABSENT and in_template):
            return f"preserves this {section.removesuffix('s')}"
    if ignore_rules(parent, edit.target).cover(edit):
        return "ignores this field (ignoreApplicationDifferences)"
    return None


def _own_reference(parent: Observation, obj: Object) -> list[Object]:
    own = parent.identity.kind, parent.identity.name
    return [ref for ref in mappings(obj, *OWNERS) if (ref.get("kind"), ref.get("name")) == own]


def _keeps_finalizers(parent: Observation, edit: Edit) -> bool:
    before, after = (set(strings(obj, *_FINALIZERS)) for obj in (edit.target.object, edit.result))
    wanted = strings(parent.object, "spec", "template", *_FINALIZERS)
    changed = before ^ after
    kept = all(name.startswith(kinds.HOOK_FINALIZERS) for name in changed)
    return bool(changed) and kept and (before - after).isdisjoint(wanted)


def traps(generation: Generation, edit: Edit) -> Iterator[str]:
    """How an edit that it leaves alone can still be lost."""
    removal = Edit(edit.target, AUTOMATED, ABSENT)
    if edit.path == ENABLED and not leaves_alone(generation, removal):
        yield (
            "Only `enabled` is ignored, so `argocd app set --sync-policy none` would turn "
            "automated sync back on. Ignore /spec/syncPolicy/automated instead."
        )
    steps = (edit.path[:depth] for depth in range(2, len(edit.path) + 1))
    listed = next((path for path in steps if isinstance(get(edit.result, path), list)), None)
    if listed and listed[0] == "spec":
        rules = ignore_rules(generation.parent, edit.target)
        if not rules.cover(Edit(edit.target, listed, UNSPECIFIED)):
            yield (
                f"The rule names only part of {format_path(listed)}. When anything else in that "
                "list changes, the controller writes it whole, without this edit. To be safe, "
                f"ignore {format_pointer({}, listed)}."
            )


def idle_rules(parent: Observation, edit: Edit) -> Iterator[str]:
    child = edit.target
    if IgnoreRules(mappings(child.object, *ignore.OF_APPLICATION)).cover(edit):
        yield (
            f"The ignoreDifferences rule on {child.identity} does nothing for its own fields. "
            f"It belongs in ignoreApplicationDifferences of {parent.identity}."
        )
    for number, rule in enumerate(mappings(parent.object, *ignore.OF_APPLICATION_SET)):
        name = string(rule, "name")
        if any(sign in name for sign in "*?{") and IgnoreRules([rule]).cover(edit):
            yield f"ignoreApplicationDifferences[{number}] matches nothing: names are not patterns."


def event(view: View, link: Link, version: Observation, reason: str) -> str | None:
    for event in events.during(view, link.parent, version, reason):
        if f'"{version.identity.name}"' in events.message(event):
            return events.message(event)
    return None


def unnamed_write(view: View, link: Link, parents: list[Observation], write: Write) -> list[str]:
    """Why a write that names no writer was the controller's; empty unless there is reason."""
    before, after = write.before, write.after
    if before is None:
        return ["it was created with that reference"]
    if not write.path or not overwritten(write.path):
        return []
    if _follows_a_new_template(view, link, before, write):
        return ["its template came to declare the result between the writes around it"]
    generations = [Generation(view, parent, after) for parent in parents]
    as_declared = _is_as_declared(generations, write)
    if as_declared is False:
        return []
    its_habit = as_declared or _removes_anothers_field(before, write)
    set_off = _changed_lately(view, link, after)
    if not (its_habit or set_off) or any(generation.idle for generation in generations):
        return []
    signs = ["the result is what the ApplicationSet declares"] if as_declared else []
    if (after.time is None or before.time is None) and not after.recalled:
        return signs
    if message := event(view, link, after, "updated"):
        return [*signs, f"{link.parent} has an Event at that moment: {message}"]
    if after.recalled and not surely_within(before, after, REACTION):
        return []
    if set_off or _stood_briefly(view, before, write):
        return [*signs, "it came as promptly as the controller acts"]
    return []


def _follows_a_new_template(view: View, link: Link, before: Observation, write: Write) -> bool:
    """Of an undated write. Any sooner it would have been undone, and any later was too late."""
    after = write.after
    if after.bounds is None or after.dated is not None:
        return False
    parents = list(possible_at(view.history(link.parent), after.bounds))
    generations = [Generation(view, parent, after) for parent in parents if parent.uid == link.uid]
    edit = Edit(before, write.path, write.value)
    if any(generation.idle or leaves_alone(generation, edit) for generation in generations):
        return False
    states = (_is_as_declared([generation], write) for generation in generations)
    return (False, True) in pairwise(states)


def _is_as_declared(generations: list[Generation], write: Write) -> bool | None:
    """None where a template could not be evaluated."""
    wanted = [g.declared(write.after, write.path).declaration.value for g in generations]
    result = Edit(write.after, write.path, write.value)
    if any(value and equivalent(result, value.raw) for value in wanted):
        return True
    # Go leaves most switches out when they are off, so the controller turns one off by removal.
    was_on = write.before is not None and get(write.before.object, write.path) is True
    turned_off = was_on and write.value is ABSENT and write.path[-1] != "enabled"
    if turned_off and any(value and value.raw is False for value in wanted):
        return True
    return False if wanted and all(wanted) else None


def _removes_anothers_field(before: Observation, write: Write) -> bool:
    held = {entry.manager for entry in managed.holders_in(before.object, write.path)}
    return write.value is ABSENT and bool(held) and APPLICATION_SET_MANAGER not in held


def _changed_lately(view: View, link: Link, version: Observation) -> bool:
    earlier, later = (
        view.at(version.moment + d).get(link.parent).last_seen for d in (-REACTION, STREAM_SKEW)
    )
    return bool(
        later and version.time and (earlier is None or earlier.generation != later.generation)
    )


def _stood_briefly(view: View, before: Observation, write: Write) -> bool:
    """Whether the value that a write replaced had only just been set."""
    old, since = get(before.object, write.path), write.after.moment - REACTION
    for version in backwards(view, before.identity, before.moment, since):
        if not maybe_same(get(version.object, write.path), old):
            break
        if version.moment <= since:
            return False
    return True
