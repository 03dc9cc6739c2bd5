"""Finds the objects at the other end of an entry's tie."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.paths import Path
from forensics.kube.values import Object, string
from forensics.reconcilers.base import Link, Reconciler
from forensics.reconcilers.catalog import expressions, patterns
from forensics.reconcilers.catalog.entry import Entry, Tie, group_kind
from forensics.reconcilers.kubernetes.owner import controllers, owner_links
from forensics.results.graph import EdgeKind

#: No such kind exists: it gives an identity to a program that no object stands for.
PROGRAM = GroupKind("", "Program")


def writes_as(entry: Entry, manager: str) -> bool:
    return any(fnmatchcase(manager, name) for name in entry.managers)


def writers(entry: Entry, link: Link, child: Observation) -> set[str]:
    """Its own managers among an object's, and any that maintains the ownerReference."""
    named = {e.manager for e in managed.entries(child.object) if writes_as(entry, e.manager)}
    return named | (controllers(link, child) if link.relation is EdgeKind.CONTROLLER else set())


def links(
    own: Reconciler, entry: Entry, tie: Tie, view: View, child: Observation
) -> Iterator[Link]:
    if not _is_about(tie, child.identity):
        return
    kind = own.profile.parent.kind if own.profile.parent else None
    for link in _FINDERS[tie.by](own, entry, tie, view, child, kind):
        if _counts(tie, child):
            part = tie.fields and (lambda path: any(patterns.touches(path, f) for f in tie.fields))
            label = entry.name if link.relation is EdgeKind.OPERATOR else ""
            yield replace(link, part=part or None, shared=tie.shared, label=label, basis=tie)


def may_name(tie: Tie, child: Identity, path: Path) -> bool:
    """Whether a parent could govern a field without leaving a sign on the object."""
    in_part = not tie.fields or any(patterns.touches(path, field) for field in tie.fields)
    return tie.by == "reference" and in_part and _is_about(tie, child)


def _is_about(tie: Tie, child: Identity) -> bool:
    return not tie.children or child.group_kind in map(group_kind, tie.children)


def named_by(view: View, tie: Tie, parent: Observation) -> list[Identity]:
    found = (_references(tie.reference, parent) if tie.reference else None) or []
    return list(filter(None, (_child(view, tie, parent, reference) for reference in found)))


def unfollowed(tie: Tie, view: View, child: Observation, path: Path, kind: GroupKind) -> str:
    """Why a tie that may bear on a field leads nowhere; "" if nothing is wrong with it."""
    if may_name(tie, child.identity, path):
        for parent in _candidates(tie, view, child, kind):
            found = _references(tie.reference or "", parent)
            if found is None or any(_is_vague(view, tie, reference) for reference in found):
                return f"its `reference` gives no kind and name for {parent.identity}"
    mark = tie.parent_name and _is_about(tie, child.identity) and _mark(tie, child)
    if mark and _counts(tie, child) and not _parent_name(tie, child):
        return f"the object is marked {mark}, but its `parentName` gives no name"
    return ""


def referred_to(view: View, holder: Identity, reference: Any) -> Identity | None:
    kind, name = _kind(view, reference), string(reference, "name")
    if not (kind and name):
        return None
    namespace = string(reference, "namespace") or None
    return holder.sibling(kind, name, namespace if view.kinds.info(kind).namespaced else "")


def _kind(view: View, reference: Any) -> GroupKind | None:
    """Without an apiVersion, the one kind of that name."""
    named = GroupKind.of(reference) if isinstance(reference, dict) else None
    if named is None or "apiVersion" in reference:
        return named if named and named.kind else None
    found = [info.kind for info in view.kinds if info.kind.kind == named.kind]
    return found[0] if len(found) == 1 else None


def _child(view: View, tie: Tie, parent: Observation, reference: Any) -> Identity | None:
    return referred_to(view, parent.identity, _completed(tie, reference))


def _completed(tie: Tie, reference: Any) -> Any:
    """A name is enough where a tie has one kind of child."""
    reference = {"name": reference} if isinstance(reference, str) else reference
    if len(tie.children) != 1 or not isinstance(reference, dict) or "kind" in reference:
        return reference
    return reference | _of_kind(group_kind(tie.children[0]))


def _of_kind(kind: GroupKind) -> Object:
    return {"apiVersion": f"{kind.group}/", "kind": kind.kind}


def _is_vague(view: View, tie: Tie, reference: Any) -> bool:
    return reference is not None and _kind(view, _completed(tie, reference)) is None


def _version(expression: str, seen: Observation) -> Hashable:
    return expression, seen.identity, seen.resource_version, seen.content_hash or seen


@cached(LRUCache(4096), key=_version, lock=Lock())
def _references(expression: str, parent: Observation) -> list[Any] | None:
    try:
        return expressions.results(expression, parent.object)
    except expressions.Unevaluated:
        return None


def _candidates(tie: Tie, view: View, child: Observation, kind: GroupKind) -> Iterable[Observation]:
    if not (view.live or kind in view.census().kinds):
        return ()
    nearby = view.kinds.info(kind).namespaced and not tie.any_namespace
    where = child.identity.namespace if nearby else None
    return view.find(kind, cluster=child.identity.cluster, namespace=where or None)


def _counts(tie: Tie, child: Observation) -> bool:
    try:
        return expressions.is_true(tie.condition, child.object)
    except expressions.Unevaluated:
        return True


def _parent_name(tie: Tie, child: Observation) -> str:
    try:
        written = tie.parent_name and expressions.value(tie.parent_name, child.object)
    except expressions.Unevaluated:
        return ""
    return written if isinstance(written, str) else ""


def _by_owner(
    own: Reconciler, entry: Entry, tie: Tie, view: View, child: Observation, kind: GroupKind | None
) -> Iterator[Link]:
    if kind or _mark(tie, child) or _manager(entry, child):
        for link in owner_links(own, view, child, kind):
            if link.relation is EdgeKind.CONTROLLER:
                yield link


def _by_reference(
    own: Reconciler, entry: Entry, tie: Tie, view: View, child: Observation, kind: GroupKind | None
) -> Iterator[Link]:
    for parent in _candidates(tie, view, child, kind) if kind else ():
        if child.identity in named_by(view, tie, parent):
            relation = EdgeKind.AUTOSCALER if tie.scales else EdgeKind.OPERATOR
            yield Link.to(own, relation, parent, f"its spec names {child.identity}")


def _by_mark(
    own: Reconciler, entry: Entry, tie: Tie, view: View, child: Observation, kind: GroupKind | None
) -> Iterator[Link]:
    mark = _mark(tie, child) if tie.by == "mark" else _manager(entry, child)
    if not mark:
        return
    evidence = f"it is marked {mark}" if tie.by == "mark" else f"{mark} is among its managers"
    if kind is None or tie.parent_name is None:
        program = child.identity.sibling(PROGRAM, entry.name, "")
        yield Link(own, EdgeKind.OPERATOR, program, "", None, Presence.FOUND, evidence)
        return
    namespace, _, name = _parent_name(tie, child).rpartition("/")
    reference = _of_kind(kind) | {"namespace": namespace, "name": name}
    if parent := referred_to(view, child.identity, reference):
        link = Link.named(own, view, parent, evidence)
        # A mark outlives what it names.
        if link.presence is not Presence.ABSENT:
            yield link


def _mark(tie: Tie, child: Observation) -> str:
    keys = (*child.labels, *child.annotations)
    return next((key for key in keys if any(fnmatchcase(key, mark) for mark in tie.marks)), "")


def _manager(entry: Entry, child: Observation) -> str:
    writers = (e.manager for e in managed.entries(child.object) if e.subresource != "status")
    return next((name for name in writers if writes_as(entry, name)), "")


_FINDERS = {
    "ownerReference": _by_owner,
    "reference": _by_reference,
    "mark": _by_mark,
    "manager": _by_mark,
}
