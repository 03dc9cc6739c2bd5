"""Who holds each field of an object, and every write to it that the evidence remembers."""

from collections.abc import Iterator
from typing import Any

from forensics.analysis.findings.describe import field_write
from forensics.analysis.scope import scope_of_history, scope_of_moment
from forensics.analysis.writes.attribution import Attribution
from forensics.analysis.writes.steps import Step
from forensics.analysis.writes.timeline import action_of, real_changes
from forensics.evidence.observations import Observation
from forensics.kube import lists, managed
from forensics.kube.diff import diff
from forensics.kube.paths import Path, format_path, get, put, within
from forensics.kube.schema import SERVER_SET
from forensics.kube.times import maybe_datetime
from forensics.kube.tokens import incomparable
from forensics.kube.values import ABSENT, Object, same
from forensics.reconcilers.estate import Estate
from forensics.results.blame import Blame, BlamedField, Holder, PastWrite
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import FieldWrite
from forensics.results.timeline import WRITTEN, Action

_MANAGED_FIELDS = ("metadata", "managedFields")


def blame(
    view: Estate, version: Observation, path: Path = (), *, status: bool, archive: Estate | None
) -> Blame:
    """`archive` is the same evidence as `view`, if it has a history."""
    obj = version.object
    entries = managed.entries(obj)
    body = put(obj, _MANAGED_FIELDS, ABSENT)
    if path:
        value = get(body, path)
        body = {} if value is ABSENT else put({}, path, value)
    elif not status:
        body = put(body, ("status",), ABSENT)
    past = _Past(archive, version, view, entries) if archive else None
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
    if archive:
        whole = scope_of_history(archive, None, view.moment)
        scope.gaps = [
            gap for gap in whole.gaps if gap.kind in (None, str(version.identity.group_kind))
        ]
        scope.start, scope.notes = whole.start, whole.notes
        scope.observations, scope.objects = len(past.steps) if past else 0, 1
    else:
        scope.notes.append(
            "A cluster keeps only each field's present manager, and names no person. A recording "
            "keeps the earlier ones (--from REC), and an audit log names people (--with FILE)."
        )
    if not entries and not archive:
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
    """An object's steps up to the version that is shown."""

    def __init__(
        self, archive: Estate, version: Observation, view: Estate, entries: list[managed.Entry]
    ) -> None:
        self._archive, self._entries = archive, entries
        self._attribution = Attribution(archive, version.identity)
        self.steps = [
            step
            for step in self._attribution.steps
            if view.moment is None or step.after.moment <= max(view.moment, version.moment)
        ]
        self._recent = self._latest_changes()

    def _latest_changes(self) -> dict[Path, Step]:
        """For the present incarnation, the last step that changed each path. () is its start."""
        latest: dict[Path, Step] = {}
        for step in self.steps:
            if step.before is None:
                latest = {(): step}
            elif not step.after.gone:
                changes = diff(step.before.object, step.after.object)
                latest |= {change.path: step for change in changes if not change.cosmetic}
        return latest

    def last_write(self, path: Path) -> FieldWrite | None:
        around = (self._recent.get(path[:depth]) for depth in range(len(path) + 1))
        step = max(filter(None, around), key=lambda step: step.index, default=None)
        if step is None:
            return None
        if step.before is None:
            # A field that no manager holds was filled in by the server, not by its creator.
            created = action_of(self._archive, step) is Action.CREATED
            if not (created and managed.holders(self._entries, path)):
                return None
        write = field_write(self._attribution.author(step, path), path)
        return write if write.manager or write.user else None

    def history(self, path: Path) -> Iterator[PastWrite]:
        for step in self.steps:
            action = action_of(self._archive, step)
            if step.before is None or action is not Action.CHANGED:
                yield self._write(step, path, action)
            elif path:
                old, new = get(step.before.object, path), get(step.after.object, path)
                if not (same(old, new) or incomparable(old, new)):
                    inside = _changed_inside(step.before.object, step.after.object, path)
                    yield from (self._write(step, changed, action) for changed in inside)
            else:
                changes = real_changes(self._attribution, step)
                yield from (self._write(step, change.path, action) for change in changes)

    def _write(self, step: Step, path: Path, action: Action) -> PastWrite:
        version, changed = step.after, action is Action.CHANGED
        write = field_write(self._attribution.author(step, path if changed else ()), path)
        if action not in WRITTEN:
            write = FieldWrite(
                resource_version=write.resource_version, time=write.time, value=write.value
            )
        if version.gone or action is Action.DELETING:
            write.value = None
        holders = {entry.manager for entry in managed.holders(self._entries, path)}
        return PastWrite(
            **dict(write),
            field=format_path(path) or None,
            action=action,
            uid=version.uid or None,
            before=FieldValue.of(get(step.before.object, path))
            if step.before and changed
            else None,
            after_gap=changed and not self._attribution.consecutive(step),
            forgotten=bool(path and write.manager and self._entries)
            and write.manager not in holders,
        )


def _changed_inside(old: Object, new: Object, path: Path) -> list[Path]:
    """The changed fields under a path, or the path itself if it changed whole."""
    changes = diff(old, new)
    return [c.path for c in changes if within(c.path, path) and not c.cosmetic] or [path]
