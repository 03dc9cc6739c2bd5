"""The edits and reverts that `status` shows before each transition."""

from collections.abc import Iterator, Sequence

from forensics.analysis.findings.explain import explain
from forensics.analysis.writes.author import Actor
from forensics.analysis.writes.stream import writes
from forensics.evidence.query import Query, Window
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path
from forensics.kube.times import from_datetime, maybe_datetime
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite, Fight, Revert, TimeBounds
from forensics.results.status import PrecedingChange, StatusEntry


def changes_under(
    view: Estate, entries: Sequence[StatusEntry], window: Window
) -> dict[Identity, list[PrecedingChange]]:
    """For each entry, what was done to it and to the objects that it managed."""
    changed = set(view.identities(changed=True, since=window.since)) if entries else set()
    subjects = {e.object.identity: sorted(_subjects(view, e) & changed) for e in entries}
    found = {
        identity: list(_changes(view, identity, window))
        for identity in {identity for group in subjects.values() for identity in group}
    }
    return {entry: [c for i in group for c in found[i]] for entry, group in subjects.items()}


def _subjects(view: Estate, entry: StatusEntry) -> set[Identity]:
    found = {entry.object.identity}
    for time in filter(None, (transition.time for transition in entry.transitions)):
        then = view.at(from_datetime(time), nearest=True)
        if version := then.get(entry.object.identity).observation:
            found.update(then.inventory(version).members)
    return found


def _changes(view: Estate, identity: Identity, window: Window) -> Iterator[PrecedingChange]:
    query = Query(objects=(identity,), window=window)
    told = explain(view, query, fixes=False, loops=False)
    undoings: list[tuple[str, Revert | Fight, FieldWrite, Mechanism]] = [
        *(("revert", r, r.revert, r.mechanism) for r in told.reverts),
        *(("overwrite", r, r.revert, r.mechanism) for r in told.overwrites),
        *(("fight", f, turn, turn.mechanism) for f in told.fights for turn in f.rounds),
    ]
    for kind, finding, write, mechanism in undoings:
        yield PrecedingChange(
            kind=kind,
            time=write.time,
            bounds=write.bounds,
            object=finding.object,
            field=finding.field,
            manager=write.manager,
            user=write.user,
            mechanism=mechanism,
            finding=finding.id,
        )
    explained = {(finding.field, write.resource_version) for _, finding, write, _ in undoings}
    for made in writes(view, query):
        version = made.version
        for path in [()] if made.delta.starts_deletion else [c.path for c in made.changes]:
            author, field = made.author(path), format_path(path) or None
            if author.automatic or author.actor is Actor.ADMISSION:
                continue
            if (field, version.resource_version) not in explained:
                yield PrecedingChange(
                    # A write that nothing attributes may have been a sync's.
                    kind="edit" if author.manager or author.account else "change",
                    time=maybe_datetime(version.dated),
                    bounds=TimeBounds.of(version),
                    object=ObjectRef.of(version),
                    field=field,
                    manager=author.manager or None,
                    user=author.writer.user,
                )
