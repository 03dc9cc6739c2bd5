"""What the ApplicationSet controller overwrites, and how its unsigned writes are known."""

from bisect import bisect_right
from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.timing import REACTION, STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, mappings, same, string, strings
from forensics.reconcilers import events
from forensics.reconcilers.argocd import ignore, kinds, policy, template
from forensics.reconcilers.argocd.ignore import IgnoreRules
from forensics.reconcilers.argocd.kinds import APPLICATION_SET_MANAGER
from forensics.reconcilers.argocd.reader import AUTOMATED
from forensics.reconcilers.base import (
    Edit,
    Link,
    Write,
)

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


def leaves_alone(parent: Observation, edit: Edit) -> str | None:
    """Why the controller would not touch an edit, if it would not."""
    if len(edit.path) == 3 and edit.path[0] == "metadata":
        section, key = str(edit.path[1]), edit.path[2]
        preserved = strings(parent.object, "spec", "preservedFields", section)
        preserved += kinds.TRANSIENT_ANNOTATIONS if section == "annotations" else ()
        in_template = get(parent.object, ("spec", "template", *edit.path)) is not ABSENT
        if key in preserved and not (edit.value is ABSENT and in_template):
            return f"preserves this {section.removesuffix('s')}"
    if ignore_rules(parent, edit.target).cover(edit):
        return "ignores this field (ignoreApplicationDifferences)"
    return None


def generator_error(parent: Observation) -> str | None:
    for condition in mappings(parent.object, "status", "conditions"):
        if (condition.get("type"), condition.get("status")) == ("ParametersGenerated", "False"):
            return string(condition, "message") or "parameters could not be generated"
    return None


def traps(parent: Observation, edit: Edit) -> Iterator[str]:
    removal = Edit(edit.target, AUTOMATED, ABSENT)
    if edit.path == (*AUTOMATED, "enabled") and not leaves_alone(parent, removal):
        yield (
            "Only `enabled` is ignored, so `argocd app set --sync-policy none` would turn "
            "automated sync back on. Ignore /spec/syncPolicy/automated instead."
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
    for event in events.near(view, link.parent, version.moment, reason):
        if f'"{version.identity.name}"' in events.message(event):
            return events.message(event)
    return None


def unnamed_write(view: View, link: Link, parents: list[Observation], write: Write) -> list[str]:
    """Why a write that names no writer was the controller's; empty unless there is reason."""
    before, after = write.before, write.after
    if before is None:
        return ["it was created with that reference"]
    if not write.path or not overwritten(write.path) or any(map(policy.never_updates, parents)):
        return []
    as_declared = _is_as_declared(parents, write)
    if as_declared is False:
        return []
    its_habit = as_declared or _removes_anothers_field(before, write)
    set_off = _changed_lately(view, link, after)
    if not (its_habit or set_off):
        return []
    signs = ["the result is what the ApplicationSet declares"] if as_declared else []
    if after.time is None or before.time is None:
        return signs
    if message := event(view, link, after, "updated"):
        return [*signs, f"{link.parent} has an Event at that moment: {message}"]
    if set_off or _stood_briefly(view, before, write):
        return [*signs, "it came as promptly as the controller acts"]
    return []


def _is_as_declared(parents: list[Observation], write: Write) -> bool | None:
    """None where a template could not be evaluated."""
    wanted = [template.declared(p, write.after, write.path).declaration.value for p in parents]
    result = Edit(write.after, write.path, write.value)
    if any(value and equivalent(result, value.raw) for value in wanted):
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
    history, old = (
        view.history(before.identity, write.after.moment - REACTION),
        get(before.object, write.path),
    )
    for index in reversed(range(bisect_right(history, before.moment, key=lambda v: v.moment))):
        if not same(get(history[index].object, write.path), old):
            break
        if write.after.moment - history[index].moment >= REACTION:
            return False
    return True
