"""`holds` is a claim: every manager, owner and mark of the object has to be accounted for."""

from collections.abc import Iterator

from forensics.analysis.plans import comeback
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.paths import format_path, get
from forensics.kube.values import ABSENT, string
from forensics.reconcilers import managers
from forensics.reconcilers.base import Edit, Link, Stance
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import builtin
from forensics.reconcilers.managers import Nature
from forensics.results.governance import Verdict
from forensics.results.graph import EdgeKind

_MANAGED_BY = ("app.kubernetes.io/managed-by", "managed-by")
_DESCRIBE = "A catalog entry would settle it: see `forensics catalog --help`."


def doubts(view: Estate, edit: Edit) -> Iterator[Stance]:
    """One for whatever may have a hand in the object, and that no reconciler speaks for."""
    yield from _forbidden(view, edit)
    yield from _unfollowed(view, edit)
    if not edit.path:
        yield from _of_deletion(view, edit)
    elif _has_strangers(view, edit.target):
        links = view.links(edit.target)
        yield from _managers(view, edit, links)
        yield from _owners(edit.target, links)
        yield from _marks(view, edit, links)


def _of_deletion(view: Estate, edit: Edit) -> Iterator[Stance]:
    """A program that writes a part of an object may be the one that made it."""
    target, registry = edit.target, view.registry
    links, makers = view.links(target), comeback.makers(view, target)
    kind = target.identity.group_kind
    authors = {
        entry.manager
        for entry in managed.entries(target.object)
        if not entry.subresource and entry.manager not in registry.bookkeepers(kind)
        if any(path[1:] and not registry.is_bookkeeping(kind, path) for path in entry.paths())
    }
    explained = {name for link in makers for name in link.reconciler.writers(link, target)}
    explained |= {name for name in authors if _is_a_person(view, target, name)}
    explained |= {name for name in authors if registry.programs.is_client(name)}
    explained -= {name for name in authors if _is_unplaced(view, target, name, makers)}
    explained |= {name for name in authors if _has_outlived(view, target, name)}
    has_maker = makers or any(not managers.is_editor(name) for name in authors & explained)
    partial = {name for x in links if x.governs for name in x.reconciler.writers(x, target)}
    for name in sorted(authors - explained - {*managers.PLACEHOLDERS}):
        program = registry.programs.known(name)
        if not (
            has_maker and (name in partial or (program and (program.only_tied or program.ties)))
        ):
            yield Stance(
                Verdict.UNKNOWN,
                f"{name} wrote it, and nothing that was seen says whether that makes it again",
                warnings=program.warnings
                if program
                else (_DESCRIBE,) * (not registry.writing_as(name)),
                command=managers.TRIAL,
            )
    for link in () if has_maker or target.has_managed_fields else links:
        if link.is_program:
            reason = f"{link.parent.name} writes a part of it, and may be what made it"
            yield Stance(Verdict.UNKNOWN, reason, command=managers.TRIAL)
    yield from _owners(target, links)
    yield from _marks(view, edit, links)


def _is_unplaced(view: Estate, target: Observation, manager: str, makers: list[Link]) -> bool:
    """A reconciler wrote it, but none of that one's objects is tied to it."""
    reconciler = view.registry.writing_as(manager)
    return bool(reconciler) and not any(manager in x.reconciler.writers(x, target) for x in makers)


def _has_outlived(view: Estate, target: Observation, manager: str) -> bool:
    """It has a reconciler's mark. Were what that names there, or out of sight, it would be tied."""
    reconciler = view.registry.writing_as(manager)
    marks = reconciler.profile.marks if reconciler else ()
    return any(get(target.object, mark) is not ABSENT for mark in marks)


def _forbidden(view: Estate, edit: Edit) -> Iterator[Stance]:
    """Some loops leave no mark on their target, so one may hide in a forbidden list."""
    for reconciler in view.registry.reconcilers:
        if (parent := reconciler.profile.parent) and reconciler.unmarked(edit.target, edit.path):
            kind = parent.kind
            if view.referrers(edit.target.identity, kind).presence is Presence.FORBIDDEN:
                reason = f"a {kind.kind} may govern this field, and listing them is forbidden"
                yield Stance(Verdict.UNKNOWN, reason)


def _unfollowed(view: Estate, edit: Edit) -> Iterator[Stance]:
    for reconciler in view.registry.asked_about(edit.target):
        fault = reconciler.unfollowed(view, edit.target, edit.path)
        if fault and all(x.reconciler.name != reconciler.name for x in view.loops(edit.target)):
            yield Stance(Verdict.UNKNOWN, fault)


def _has_strangers(view: Estate, target: Observation) -> bool:
    """Most objects have none, and then their ties need not be sought again."""
    names = {entry.manager for entry in managed.entries(target.object)}
    owned = "ownerReferences" in target.object["metadata"]
    return owned or not names or not all(_is_familiar(view, target, name) for name in names)


def _is_familiar(view: Estate, target: Observation, manager: str) -> bool:
    registry = view.registry
    return bool(
        manager in (*managers.PLACEHOLDERS, *managers.CONTROLLER_MANAGERS)
        or registry.programs.is_client(manager)
        or registry.writing_as(manager)
        or manager in registry.bookkeepers(target.identity.group_kind)
    )


def _managers(view: Estate, edit: Edit, links: list[Link]) -> Iterator[Stance]:
    target, registry = edit.target, view.registry
    entries = managed.entries(target.object)
    holding = {entry.manager for entry in managed.holders_in(target.object, edit.path)}
    spoken_for = {name for x in links if x.governs for name in x.reconciler.writers(x, target)}
    spoken_for.add(edit.manager)
    # Whoever writes an object's status is its own controller, which reads its spec.
    reporters = {entry.manager for entry in entries if entry.subresource == "status"}
    for entry in sorted(entries, key=lambda entry: entry.manager not in holding):
        name, program = entry.manager, registry.programs.known(entry.manager)
        if name in spoken_for or _is_familiar(view, target, name):
            continue
        if program and program.only_tied:
            continue
        if name not in holding and (name in reporters or (program and program.ties)):
            continue
        kind = target.identity.group_kind
        written = (p for p in entry.paths() if p[1:] and not registry.is_bookkeeping(kind, p))
        if (sample := edit.path if name in holding else next(written, None)) is None:
            continue
        if program is None and _is_a_person(view, target, name):
            continue
        who = f"{name} ({program.title})" if program and program.title != name else name
        what = "this field" if name in holding else f"{format_path(sample)} of this object"
        yield Stance(
            Verdict.UNKNOWN,
            f"{who} holds {what}, and nothing says what it restores",
            warnings=program.warnings if program else (_DESCRIBE,),
            command=managers.TRIAL,
        )


def _is_a_person(view: Estate, target: Observation, manager: str) -> bool:
    programs = view.registry.programs
    requests = [write for write in view.writes(target.identity) if write.manager == manager]
    return bool(requests) and all(programs.nature(manager, r) is Nature.CLIENT for r in requests)


def _owners(target: Observation, links: list[Link]) -> Iterator[Stance]:
    """With managedFields, an owner that writes shows as a manager."""
    for link in () if target.has_managed_fields else links:
        if link.relation is EdgeKind.OWNER and not builtin.is_built_in(link.parent):
            reason = f"{link.parent} owns it, and nothing says what its operator restores"
            yield Stance(Verdict.UNKNOWN, reason, warnings=(_DESCRIBE,), command=managers.TRIAL)


def _marks(view: Estate, edit: Edit, links: list[Link]) -> Iterator[Stance]:
    """With managedFields, whoever set a mark is a manager. Without, a tie must explain it."""
    target = edit.target
    if target.has_managed_fields or any(link.governs and not link.part for link in links):
        return
    for key in _MANAGED_BY:
        if (named := string(target.labels, key)) and not view.registry.programs.is_client(named):
            yield Stance(
                Verdict.UNKNOWN,
                f"its label {key} names {named}, and nothing says what that restores",
                warnings=("Save the object with --show-managed-fields to see who writes it.",),
                command=managers.TRIAL,
            )
