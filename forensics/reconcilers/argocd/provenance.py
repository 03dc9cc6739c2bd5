"""Whether an entry of a list was declared with its object, or added to the live one.

Argo CD's lists are atomic: whoever adds one entry holds them all, so managedFields cannot tell.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.values import mappings, same, string, without_empties
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import template
from forensics.reconcilers.argocd.kinds import APPLICATION_SET, SERVER_MANAGER


class Provenance(Enum):
    DECLARED = auto()
    ADDED = auto()
    UNKNOWN = auto()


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
        seen = {any(same(bare, without_empties(e)) for e in entries) for entries in witnesses}
        if len(seen) != 1:
            return Provenance.UNKNOWN if seen else presumed
        return Provenance.DECLARED if True in seen else Provenance.ADDED

    return judge


def is_edited(obj: Observation, path: Path) -> bool:
    """Whether an editor has written a field since its object was made."""
    held = (entry.manager for entry in managed.holders_in(obj.object, path))
    edited = any(managers.is_editor(name) or name == SERVER_MANAGER for name in held)
    return edited and obj.generation != 1


def _witnesses(view: View, obj: Observation, path: Path) -> Iterator[Any]:
    manifest = declared.last_applied(obj)
    # Beside a server-side apply, last-applied is a leftover.
    if manifest and not any(entry.operation == "Apply" for entry in managed.entries(obj.object)):
        yield get(manifest, path)
    for ref in mappings(obj.object, "metadata", "ownerReferences"):
        if ref.get("kind") == APPLICATION_SET.kind:
            parent = view.get(obj.identity.sibling(APPLICATION_SET, string(ref, "name")))
            found = parent.last_seen and template.declared(parent.last_seen, obj, path)
            if found and found.declaration.value:
                yield found.declaration.value.raw
    if before := _before_edits(view, obj, path):
        yield get(before.object, path)


def _before_edits(view: View, obj: Observation, path: Path) -> Observation | None:
    """The version that the first of the edits was made to, if none can lie unseen between."""
    later = obj
    for version in reversed(view.history(obj.identity)):
        if version.uid != obj.uid or version.moment > obj.moment:
            continue
        differs = version.content_hash is None or version.content_hash != later.content_hash
        if differs and version.has_managed_fields and not is_edited(version, path):
            return version if (later.generation or 0) - (version.generation or 0) == 1 else None
        later = version
    return None
