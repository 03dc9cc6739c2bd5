"""The one stream of attributed writes. Every list of what changed is a view of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensics.analysis.walk import selected
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.observations import EventType, Observation, Source
from forensics.evidence.query import Query
from forensics.kube.diff import Change, diff
from forensics.kube.paths import Path, overlap
from forensics.kube.times import SECOND
from forensics.kube.values import same, without_empties
from forensics.reconcilers import events
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.findings import Writer
from forensics.results.timeline import WRITTEN, Action

_ENDINGS = {
    EventType.DELETED: Action.DELETED,
    EventType.VANISHED: Action.VANISHED,
    EventType.LEFT: Action.LEFT,
}


@dataclass(frozen=True, slots=True)
class AttributedWrite:
    """One version of one object. Each property is worked out only when it is read."""

    history: History
    delta: Delta

    @property
    def version(self) -> Observation:
        return self.delta.after

    @property
    def action(self) -> Action:
        delta, version = self.delta, self.version
        if version.type in _ENDINGS:
            return _ENDINGS[version.type]
        if delta.before:
            return Action.DELETING if delta.starts_deletion else Action.CHANGED
        start, born = self.history.view.census().start, version.created
        # creationTimestamp is cut to whole seconds.
        is_new = (
            delta.index > 0 or version.recalled or bool(start and born and born >= start - SECOND)
        )
        witnessed = version.source is Source.WATCH and version.type is EventType.ADDED and is_new
        logged = version.source is Source.AUDIT and delta.is_creation and (is_new or start is None)
        return Action.CREATED if witnessed or logged else Action.SEEN

    @property
    def changes(self) -> list[Change]:
        """Without bookkeeping, or lists that a controller only padded with empty values."""
        return [change for change in self.delta.changes if not self._is_padding(change)]

    @property
    def all_changes(self) -> list[Change]:
        """With status, bookkeeping and the order of lists."""
        before, version = self.delta.before, self.version
        return diff(before.object, version.object) if before and not version.gone else []

    @property
    def after_gap(self) -> bool:
        """Versions may be missing between this one and the one that it is compared with."""
        return self.delta.before is not None and not self.history.consecutive(self.delta)

    @property
    def is_noise(self) -> bool:
        action = self.action
        if self.version.identity.group_kind in CHATTER:
            return True
        return (
            not self.delta.index
            if action is Action.SEEN
            else (action is Action.CHANGED and not self.changes)
        )

    @property
    def born_unseen(self) -> bool:
        """Of a first sighting: its creationTimestamp lies in a gap, and not before the evidence."""
        born, identity = self.version.created, self.version.identity
        gaps = (gap for gap in self.history.view.gaps() if gap.hides(identity))
        return born is not None and any(gap.start < born <= gap.end for gap in gaps)

    @property
    def message(self) -> str:
        """What an Event says."""
        identity = self.version.identity
        is_event = identity.kind == "Event" and identity.group_kind in CHATTER
        return events.message(self.version) if is_event else ""

    def author(self, path: Path = ()) -> Author:
        """Who wrote a field; without a path, who made the version."""
        return self.history.author(self.delta, path)

    @property
    def writer(self) -> Writer:
        """Across a gap, several writers may share a version, and then it has none of its own."""
        delta, version = self.delta, self.version
        if self.action not in WRITTEN:
            return Writer()
        if (delta.only_status and not version.gone) or version.identity.group_kind in CHATTER:
            # No reconciler is ever accused of these, and they are most of a recording.
            signature = None if self.after_gap else delta.signature
            return Writer(manager=signature.manager if signature else None)
        authors = (self.author(change.path) for change in delta.changes)
        if not (delta.changes and self.after_gap):
            own = next((a for a in authors if a.actor is not Actor.ADMISSION), None)
            return (own or self.author()).writer
        first, *rest = (author.writer for author in authors)
        return first if all(other == first for other in rest) else Writer()

    def _is_padding(self, change: Change) -> bool:
        registry = self.history.view.registry
        return bool(
            isinstance(change.old, list)
            and isinstance(change.new, list)
            and registry.bookkeepers(self.version.identity.group_kind)
            and same(without_empties(change.old), without_empties(change.new))
            and registry.writing_as(self.author(change.path).manager)
        )


def writes(view: Estate, query: Query) -> Iterator[AttributedWrite]:
    """Object by object, each oldest first. With a field: where it changed, came or went."""
    for identity in selected(view, query):
        history = History(view, identity, query.window.since)
        for delta in history.deltas:
            write = AttributedWrite(history, delta)
            if query.window.admits(delta.after) and (not query.field or _touches(write, query)):
                yield write


def _touches(write: AttributedWrite, query: Query) -> bool:
    changes = (change for change in write.all_changes if overlap(change.path, query.field))
    return write.action is not Action.CHANGED or any(changes)
