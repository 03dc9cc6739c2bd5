"""Edits that were already in an object's first version, so that no diff shows them."""

from forensics.analysis.writes.attribution import Attribution, Author
from forensics.analysis.writes.steps import Step
from forensics.evidence.observations import Source
from forensics.kube import managed
from forensics.kube.paths import Path, format_pointer, get
from forensics.kube.values import ABSENT, string
from forensics.reconcilers import managers


def earlier_edit(attribution: Attribution, first: Step, path: Path) -> Author | None:
    """Whoever edited a field before the evidence begins, if managedFields still shows that."""
    if first.is_creation or get(first.after.object, path) is ABSENT:
        return None
    held = managed.holders(first.entries, path)
    # Whoever applied or created the object holds its defaults too, so only editors count.
    if len(held) != 1 or not managers.is_editor(held[0].manager, held[0].subresource):
        return None
    return attribution.author(first, path)


def is_the_edit(edit: Author) -> bool:
    """Whether the log shows that this first version is the answer to the edit itself."""
    version, path, request = edit.step.after, edit.write.path, edit.audit
    if version.source is not Source.AUDIT or request is None:
        return False
    if request.resource_version != version.resource_version or request.verb != "patch":
        return False
    if isinstance(request.request, list):
        pointer = format_pointer(version.object, path)
        return any(string(operation, "path") == pointer for operation in request.request)
    return get(request.request, path) is not ABSENT
