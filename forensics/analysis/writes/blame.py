"""Who holds each field of an object, and every write to it that the evidence remembers."""

from collections.abc import Iterator
from typing import Any

from forensics.analysis.scope import is_rekeyed, rekeying_notes, scope_of_history, scope_of_moment
from forensics.analysis.writes.stream import AttributedWrite, writes
from forensics.evidence.observations import Observation, Source
from forensics.evidence.query import Query, Window
from forensics.kube import lists, managed
from forensics.kube.paths import Path, format_path, get, put, within
from forensics.kube.schema import SERVER_SET
from forensics.kube.times import maybe_datetime
from forensics.kube.tokens import maybe_same
from forensics.kube.values import ABSENT
from forensics.reconcilers.estate import Estate
from forensics.results.blame import Blame, BlamedField, Holder, PastWrite
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import FieldWrite
from forensics.results.timeline import WRITTEN, Action

_MANAGED_FIELDS = ("metadata", "managedFields")


def blame(view: Estate, version: Observation, path: Path = (), *, status: bool) -> Blame:
    obj = version.object
    entries = managed.entries(obj)
    body = put(obj, _MANAGED_FIELDS, ABSENT)
    if path:
        value = get(body, path)
        body = {} if value is ABSENT else put({}, path, value)
    elif not status:
        body = put(body, ("status",), ABSENT)
    only_now = view.live and not any(
        v.source is Source.WATCH for v in view.history(version.identity)
    )
    past = None if only_now else _Past(view, version, entries)
    fields = [
        BlamedField(
            field=format_path(leaf),
            value=value,
            holders=[_holder(entry) for entry in managed.holders(entries, leaf)],
            last_write=past.last_write(leaf) if past and leaf not in SERVER_SET else None,
        )
        for leaf, value in _leaves(get(body, path), path, entries)
    ]
    scope = scope_of_moment(view)
    if past and not view.live:
        whole = scope_of_history(view, Window(until=view.moment))
        scope.gaps = [
            gap for gap in whole.gaps if gap.kind in (None, str(version.identity.group_kind))
        ]
        scope.start, scope.notes = whole.start, whole.notes
        if is_rekeyed([write.version for write in past.writes]):
            scope.notes += rekeying_notes([version.identity])
        scope.observations, scope.objects = len(past.writes), 1
    elif not past:
        scope.notes.append(
            "A cluster keeps only each field's present manager, and names no person. A recording "
            "keeps the earlier ones (--from REC), and an audit log names people (--with FILE)."
        )
    if not entries and not past:
        scope.notes.append("This object has no managedFields, so no field names a manager.")
    return Blame(
        object=ObjectRef.of(version),
        resource_version=version.resource_version or None,
        deleted=version.gone,
        field=format_path(path) or None,
        body=body,
        fields=fields,
        history=list(past.history(path)) if past else [],
        scope=scope,
    )


def _leaves(value: Any, path: Path, entries: list[managed.Entry]) -> Iterator[tuple[Path, Any]]:
    """Scalars, empty containers, and lists that are one value."""
    children: dict[Any, Any] | None = value if isinstance(value, dict) else None
    if isinstance(value, list):
        children = lists.keyed(value, lists.key_names(path, entries))
    if children:
        for step, child in children.items():
            yield from _leaves(child, (*path, step), entries)
    elif value is not ABSENT:
        yield path, value


def _holder(entry: managed.Entry) -> Holder:
    return Holder(
        manager=entry.manager,
        operation=entry.operation,
        subresource=entry.subresource or None,
        time=maybe_datetime(entry.time),
    )


class _Past:
    """An object's writes up to the version that is shown."""

    def __init__(self, view: Estate, version: Observation, entries: list[managed.Entry]) -> None:
        until = None if view.live or view.moment is None else max(view.moment, version.moment)
        query = Query(objects=(version.identity,), window=Window(until=until))
        self.writes, self._entries = list(writes(view, query)), entries
        #: For the present incarnation, the last write that changed each path. () is its start.
        self._latest: dict[Path, AttributedWrite] = {}
        for write in self.writes:
            if write.delta.before is None:
                self._latest = {(): write}
            self._latest |= {c.path: write for c in write.all_changes if not c.cosmetic}

    def last_write(self, path: Path) -> FieldWrite | None:
        around = (self._latest.get(path[:depth]) for depth in range(len(path) + 1))
        write = max(filter(None, around), key=lambda write: write.delta.index, default=None)
        if write is None:
            return None
        # A field that no manager holds was filled in by the server, not by its creator.
        if write.delta.before is None and not (
            write.action is Action.CREATED and managed.holders(self._entries, path)
        ):
            return None
        found = write.author(path).field_write(path)
        return found if found.manager or found.user else None

    def history(self, path: Path) -> Iterator[PastWrite]:
        for write in self.writes:
            before = write.delta.before
            if before is None or write.action is not Action.CHANGED:
                yield self._row(write, path)
            elif not path:
                yield from (self._row(write, change.path) for change in write.changes)
            else:
                old, new = get(before.object, path), get(write.version.object, path)
                if not maybe_same(old, new):
                    changed = (c.path for c in write.all_changes if not c.cosmetic)
                    inside = [field for field in changed if within(field, path)] or [path]
                    yield from (self._row(write, field) for field in inside)

    def _row(self, write: AttributedWrite, path: Path) -> PastWrite:
        version, action = write.version, write.action
        before = write.delta.before if action is Action.CHANGED else None
        row = write.author(path if before else ()).field_write(path)
        if action not in WRITTEN:
            row = FieldWrite(
                resource_version=row.resource_version,
                time=row.time,
                bounds=row.bounds,
                value=row.value,
            )
        if version.gone or action is Action.DELETING:
            row.value = None
        holders = {entry.manager for entry in managed.holders(self._entries, path)}
        return PastWrite(
            **dict(row),
            field=format_path(path) or None,
            action=action,
            uid=version.uid or None,
            before=FieldValue.of(get(before.object, path)) if before else None,
            after_gap=before is not None and write.after_gap,
            forgotten=bool(path and row.manager and self._entries) and row.manager not in holders,
        )
