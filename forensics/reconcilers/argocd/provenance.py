"""Whether a setting of Argo CD's was declared with its object, or made on the live one.

Argo CD's lists are atomic: whoever adds one entry holds them all, so managedFields cannot tell.
Nor can they for a field that was removed, which nobody holds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.versions import earlier
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.times import SECOND
from forensics.kube.tokens import incomparable, maybe_same
from forensics.kube.values import Object, mappings, string, without_empties
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import overwriting
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.kinds import (
    APPLICATION_CONTROLLER,
    APPLICATION_SET,
    SERVER_MANAGER,
)
from forensics.reconcilers.base import UNSPECIFIED, Edit, Provenance


class Finding(NamedTuple):
    provenance: Provenance
    #: What the field would be without the edit, where that shows.
    otherwise: Any = UNSPECIFIED
    #: A manifest or a template says so, and not just the object's past.
    stated: bool = False


_AS_DECLARED = Finding(Provenance.DECLARED)


def of_entries(
    view: View, obj: Observation, path: Path, presumed: Provenance = Provenance.UNKNOWN
) -> Callable[[Any], Provenance]:
    """An entry is added if no witness to what was declared has it; `presumed` if there is none."""
    if obj.has_managed_fields and not is_edited(obj, path):
        return lambda entry: Provenance.DECLARED
    witnesses = [value if isinstance(value, list) else [] for value in _witnesses(view, obj, path)]

    def judge(entry: Any) -> Provenance:
        # A controller that writes a list back leaves the empty values out.
        bare = without_empties(entry)
        seen = {any(maybe_same(bare, without_empties(e)) for e in entries) for entries in witnesses}
        if len(seen) != 1:
            return Provenance.UNKNOWN if seen else presumed
        return Provenance.DECLARED if True in seen else Provenance.ADDED

    return judge


def of_value(
    view: View,
    obj: Observation,
    path: Path,
    meaning: Callable[[Any], object],
    remembered: Sequence[Any] = (),
) -> Finding:
    """`remembered` are the values that the object's status shows the field to have had."""
    held, live = managed.holders_in(obj.object, path), get(obj.object, path)

    def is_other(value: Any) -> bool:
        unknown = incomparable(without_empties(value), without_empties(live))
        return meaning(value) != meaning(live) and not unknown

    if held and all(_is_a_program(entry.manager) for entry in held):
        return _AS_DECLARED
    edited, parent = is_edited(obj, path), generator_of(view, obj)
    if stated := list(_stated(view, obj, path)):
        if others := list(filter(is_other, stated)):
            agreed = len(others) == len(stated)
            return Finding(Provenance.ADDED if agreed else Provenance.UNKNOWN, others[0], True)
        # A sync that respects an ignore rule copies the live value into last-applied.
        return Finding(Provenance.UNKNOWN) if edited and not parent else _AS_DECLARED
    if parent and not edited:
        rules = overwriting.ignore_rules(parent, obj)
        if not rules.cover(Edit(obj, path, UNSPECIFIED)):
            return _AS_DECLARED
    later = obj
    for version in earlier(view, obj):
        differs = not version.has_content_of(later)
        if differs and is_other(value := get(version.object, path)):
            writers = managed.touched(*(managed.entries(v.object) for v in (version, later)))
            applied = not edited and any(_applies(entry) for entry in writers)
            return _AS_DECLARED if applied else Finding(Provenance.ADDED, value)
        later = version
    if later.generation == 1 or (held and not edited):
        return _AS_DECLARED
    if edited and not _holds_all(obj):
        return Finding(Provenance.ADDED)
    changed = any(map(is_other, remembered))
    return Finding(Provenance.UNKNOWN) if changed or (edited and not remembered) else _AS_DECLARED


def is_edited(obj: Observation, path: Path) -> bool:
    """Whether an editor has written a field since its object was made."""
    held = managed.holders_in(obj.object, path)
    edits = [e for e in held if managers.is_editor(e.manager) or e.manager == SERVER_MANAGER]
    if not edits or obj.generation == 1:
        return False
    at_birth = all(e.time and obj.created and e.time <= obj.created + SECOND for e in edits)
    return not (at_birth and _holds_all(obj))


def generator_of(view: View, obj: Observation) -> Observation | None:
    owners = mappings(obj.object, "metadata", "ownerReferences")
    names = (string(ref, "name") for ref in owners if ref.get("kind") == APPLICATION_SET.kind)
    return next((view.get(obj.identity.sibling(APPLICATION_SET, n)).last_seen for n in names), None)


def manifest_of(obj: Observation) -> Object | None:
    """Beside a server-side apply, last-applied is a leftover."""
    applied = any(entry.operation == "Apply" for entry in managed.entries(obj.object))
    return None if applied else declared.last_applied(obj)


def _is_a_program(manager: str) -> bool:
    """The application controller only writes back what it read."""
    automatic = managers.nature(manager, None) is managers.Nature.AUTOMATIC
    return automatic and manager != APPLICATION_CONTROLLER


def _applies(entry: managed.Entry) -> bool:
    return entry.operation == "Apply" and entry.node(("spec",)) is not None


def _holds_all(obj: Observation) -> bool:
    """One manager holds the whole spec, as when it is kept in Argo CD's own UI."""
    names = {entry.manager for entry in managed.holders_in(obj.object, ("spec",))}
    return len(names - {APPLICATION_CONTROLLER}) == 1


def _stated(view: View, obj: Observation, path: Path) -> Iterator[Any]:
    if manifest := manifest_of(obj):
        yield get(manifest, path)
    parent = generator_of(view, obj)
    if value := parent and Generation(view, parent, obj).declared(obj, path).declaration.value:
        yield value.raw


def _witnesses(view: View, obj: Observation, path: Path) -> Iterator[Any]:
    yield from _stated(view, obj, path)
    if before := _before_edits(view, obj, path):
        yield get(before.object, path)


def _before_edits(view: View, obj: Observation, path: Path) -> Observation | None:
    """The version that the first of the edits was made to, if none can lie unseen between."""
    later = obj
    for version in earlier(view, obj):
        differs = not version.has_content_of(later)
        if differs and version.has_managed_fields and not is_edited(version, path):
            return version if (later.generation or 0) - (version.generation or 0) == 1 else None
        later = version
    return None
