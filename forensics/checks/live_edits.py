"""The edits that people have made to a live object since a reconciler applied it."""

from collections.abc import Collection, Iterator

from forensics.checks.compare import compare, is_authorable
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.paths import get
from forensics.kube.values import ABSENT, Object
from forensics.reconcilers import managers
from forensics.reconcilers.estate import Estate


def live_edits(
    view: Estate, live: Observation, writers: Collection[str], applied: Object | None
) -> Iterator[tuple[Change, list[str]]]:
    """Each with the managers that hold it. Without a manifest, they are all that people hold."""
    own, registry = (*writers, *managers.PLACEHOLDERS), view.registry
    people = [
        entry
        for entry in managed.entries(live.object)
        if entry.manager not in own
        if registry.programs.nature(entry.manager, None) is not managers.Nature.AUTOMATIC
    ]
    if applied:
        found = compare(applied, live.object).differences
    else:
        paths = dict.fromkeys(path for entry in people for path in entry.paths())
        leaves = ((path, get(live.object, path)) for path in paths if is_authorable(path))
        found = [Change(p, value, ABSENT) for p, value in leaves if not isinstance(value, dict)]
    for change in found:
        path = change.path
        if registry.is_mark(path) or registry.is_bookkeeping(live.identity.group_kind, path):
            continue
        names = list(dict.fromkeys(entry.manager for entry in managed.holders(people, path)))
        # What the reconciler still holds is its own doing, even if admission rewrote it.
        if names or not managed.holders_in(live.object, path):
            yield change, names
