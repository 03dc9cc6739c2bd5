"""Which field keeps an entry OutOfSync and, where a history shows a sync loop, why."""

from collections.abc import Iterator

from forensics.analysis.findings.admission import not_stored
from forensics.analysis.findings.sync_loops import sync_loops
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.evidence.timing import RUN_UP
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.paths import format_path
from forensics.reconcilers.base import Reapplies
from forensics.reconcilers.estate import Estate
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.status import Difference, StatusEntry


def add_differences(view: Estate, parent: Observation, entry: StatusEntry) -> None:
    for loop in view.registry.having(Reapplies, parent.identity.group_kind)[:1]:
        entry.self_heals = loop.attempts(view, parent) or None
        members = dict.fromkeys(loop.differing(view, parent))
        looping = _in_loops(view, entry) if members and not view.live else ()
        entry.out_of_sync = [found for found in looping if found.object.identity in members]
        if entry.out_of_sync:
            entry.look_first = "the sync loop below: another sync will not end it"
        explained = {found.object.identity for found in entry.out_of_sync}
        for member in members:
            if member not in explained and (live := view.get(member).observation):
                entry.out_of_sync += _from_last_applied(view, loop, parent, live)


def _in_loops(view: Estate, entry: StatusEntry) -> Iterator[Difference]:
    if view.moment is None:
        return
    window = Window(view.moment - RUN_UP, view.moment)
    for loop in sync_loops(view, Query(objects=(entry.object.identity,), window=window)):
        if loop.revision == entry.revision:
            yield Difference(
                object=loop.object,
                field=loop.field,
                cause=loop.cause,
                summary=loop.summary,
                finding=loop.id,
            )


def _from_last_applied(
    view: Estate, loop: Reapplies, parent: Observation, live: Observation
) -> Iterator[Difference]:
    """One version cannot tell admission from a later write, so no cause is given."""
    syncs = view.registry.syncing(parent.identity.group_kind)
    rules = syncs and syncs.drift_rules(view, parent, live.identity)
    manifest = loop.last_sent(view, parent, live) or {}
    for path, wanted, stored in not_stored(view.registry, manifest, live):
        if not (rules and rules.hide_difference(live, Change(path, stored, wanted))):
            holders = sorted({entry.manager for entry in managed.holders_in(live.object, path)})
            held = f", which {' and '.join(holders)} holds" if holders else ""
            yield Difference(
                object=ObjectRef.of(live),
                field=format_path(path),
                summary=f"What was last applied differs from the live value{held}.",
                applied=FieldValue.of(wanted),
                live=FieldValue.of(stored),
            )
