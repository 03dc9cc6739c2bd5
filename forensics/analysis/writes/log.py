"""The stream as a change log: each change with its writer, its cause and what it folds under."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import nlargest
from itertools import accumulate

from forensics.analysis.chains import chain_from
from forensics.analysis.walk import selected
from forensics.analysis.writes.author import CONTROL_PLANE, Actor, Author, logged
from forensics.analysis.writes.citations import Citations
from forensics.analysis.writes.folding import Entry, fold
from forensics.analysis.writes.history import History
from forensics.analysis.writes.requests import is_routine, mechanism_of, unshown
from forensics.analysis.writes.stream import AttributedWrite
from forensics.evidence.observations import AuditWrite, Source
from forensics.evidence.query import Query
from forensics.kube.diff import Change
from forensics.kube.lists import canonical
from forensics.kube.paths import format_path, get, overlap, parse_path, within
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import Time, format_time, maybe_datetime
from forensics.kube.users import KUBE_SYSTEM, is_person
from forensics.kube.values import same
from forensics.kube.well_known import ROOT_CA
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.causes import Mechanism
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.findings import TimeBounds, Writer
from forensics.results.log import ChangeAction, LoggedChange
from forensics.results.timeline import Action

_VERBS = {"create": ChangeAction.CREATED, "delete": ChangeAction.DELETED}
_UPKEPT = ("Endpoints", "EndpointSlice", "ServiceAccount")
_OWN_ACCOUNTS = (KUBE_SYSTEM, "system:kube-controller-manager")
#: An author is the costly part, so one is sought only for the writes that are kept.
_Pending = tuple[Time, Callable[[], Iterator[Entry]]]


def changes(
    view: Estate, query: Query, findings: Explanation, *, noise: bool = False, named: bool = True
) -> list[LoggedChange]:
    """Oldest first. With `query.latest`, those of only so many of the last writes.

    Upkeep is listed only for one object that was `named`.
    """
    reader = _Reader(view, query, Citations(findings), noise)
    pending = (
        each
        for identity in selected(view, query, recent=True)
        if noise or query.objects is not None or identity.group_kind not in CHATTER
        for each in reader.pending(History(view, identity, query.window.since))
    )
    kept = pending
    if query.latest is not None:
        last = nlargest(query.latest, enumerate(pending), key=lambda row: (row[1][0], row[0]))
        kept = (each for _, each in reversed(last))
    placed = (replace(entry, moment=place) for place, read in kept for entry in read())
    entries = sorted(placed, key=lambda entry: entry.moment)
    if not named or len({identity[2:] for identity in query.objects or ()}) != 1:
        for entry in entries:
            entry.change.noise |= entry.upkeep or _is_upkeep(entry.change)
        entries = [entry for entry in entries if noise or not entry.change.noise]
    fold(view, entries)
    return [entry.change for entry in entries]


def _is_upkeep(change: LoggedChange) -> bool:
    """What Kubernetes does for every namespace and Service is bookkeeping too."""
    writer = change.writer
    own = writer.user.startswith(_OWN_ACCOUNTS) if writer.user else writer.manager in CONTROL_PLANE
    own |= change.object.name == "default" and not (writer.user or writer.manager)
    made = change.action is ChangeAction.CREATED or change.object.kind != "ServiceAccount"
    kept = change.object.kind in _UPKEPT or change.object.name == ROOT_CA
    return (
        own and kept and made and not change.findings and change.mechanism is not Mechanism.CLIENT
    )


def _is_found_gone(write: AttributedWrite) -> bool:
    """A watch and an audit log show a deletion as it happens, whatever they missed before it."""
    listed = write.version.source in (Source.LIST, Source.DUMP)
    return write.action is Action.VANISHED or (write.action is Action.DELETING and listed)


class _Reader:
    def __init__(self, view: Estate, query: Query, citations: Citations, noise: bool) -> None:
        self._view, self._query, self._citations = view, query, citations
        self._labels, self._noise = LabelSelector(query.labels), noise
        self._end = view.census().end or 0

    def pending(self, history: History) -> Iterator[_Pending]:
        window = self._query.window
        if history.identity.group_kind in CHATTER and not self._noise:
            return
        for delta, place in zip(history.deltas, self._places(history), strict=True):
            write = AttributedWrite(history, delta)
            wanted = window.admits(delta.after) and self._has_labels(write)
            if wanted and (entries := self._of_version(write)):
                yield place, entries
        if self._query.labels and not any(
            self._labels.matches(delta.after.labels) for delta in history.deltas
        ):
            return
        for moment, request in unshown(history):
            if moment in window and (self._noise or not is_routine(history, request)):
                yield moment, partial(self._request, history, moment, request)

    def _places(self, history: History) -> list[Time]:
        """A recalled write is listed as late as it may lie, and so next to what answered it."""
        versions = [delta.after for delta in history.deltas]
        if not any(version.bounds for version in versions):
            return [version.moment for version in versions]
        latest = [
            (v.deadline or max(v.moment, self._end)) if v.bounds else v.moment for v in versions
        ]
        return list(accumulate(reversed(latest), min))[::-1]

    def _has_labels(self, write: AttributedWrite) -> bool:
        versions = filter(None, (write.version, write.delta.before))
        return not self._query.labels or any(self._labels.matches(v.labels) for v in versions)

    def _of_version(self, write: AttributedWrite) -> Callable[[], Iterator[Entry]] | None:
        action = write.action
        if action is Action.CREATED or (action is Action.SEEN and write.born_unseen):
            return partial(self._creation, write)
        if action in (Action.DELETING, Action.DELETED, Action.VANISHED):
            asked = write.history.deletion(write.delta.index)
            listed = asked and asked is not write.delta and self._query.window.admits(asked.after)
            return None if listed else partial(self._deletion, write)
        fields = self._fields(write) if action is Action.CHANGED else []
        return partial(self._changed, write, fields) if fields else None

    def _fields(self, write: AttributedWrite) -> list[tuple[Change, bool]]:
        """Each with whether it is noise. A field that is asked for is shown even if it is."""
        before, version = write.delta.before, write.version
        cited = self._citations.of(version.identity, version.own_version, version.time)
        real = write.delta.changes if cited else write.changes
        found = [(change, False) for change in real]
        field = self._query.field
        kind = version.identity.group_kind
        if self._noise or (field and self._view.registry.is_bookkeeping(kind, field)):
            signal = {change.path for change in real}
            found += [(c, True) for c in write.all_changes if c.path not in signal]
        if not (field and found and before):
            return found
        field = canonical(before.object, canonical(version.object, field))
        whole = Change(field, get(before.object, field), get(version.object, field))
        return [
            (change if within(change.path, field) else whole, noise)
            for change, noise in found
            if overlap(change.path, field) and not same(whole.old, whole.new)
        ]

    def _changed(
        self, write: AttributedWrite, fields: Sequence[tuple[Change, bool]]
    ) -> Iterator[Entry]:
        for change, noise in fields:
            entry = self._entry(
                write, ChangeAction.CHANGED, None if noise else write.author(change.path), change
            )
            entry.change.noise = noise
            if noise and not write.after_gap:
                entry.change.writer = write.writer
            yield entry

    def _creation(self, write: AttributedWrite) -> Iterator[Entry]:
        version, witnessed = write.version, write.action is Action.CREATED
        entry = self._entry(write, ChangeAction.CREATED, self._maker(write) if witnessed else None)
        if not witnessed:
            entry.change.after_gap = True
            entry.change.note = (
                f"its creationTimestamp is {format_time(version.created or 0, 'seconds')}"
            )
        elif self._query.field:
            entry.change.after = FieldValue.of(get(version.object, self._query.field))
        yield entry

    def _deletion(self, write: AttributedWrite) -> Iterator[Entry]:
        entry = self._entry(write, ChangeAction.DELETED, self._maker(write))
        if write.action is Action.DELETED and not write.delta.starts_deletion:
            entry.change.note = "its deletion had been asked for earlier"
        elif not any(
            later.after.gone or later.before is None
            for later in write.history.deltas[write.delta.index :]
        ):
            entry.change.note = "marked for deletion, and still there when last seen"
        yield entry

    def _maker(self, write: AttributedWrite) -> Author | None:
        return None if write.version.identity.group_kind in CHATTER else write.author()

    def _entry(
        self,
        write: AttributedWrite,
        action: ChangeAction,
        author: Author | None,
        field: Change | None = None,
    ) -> Entry:
        version, claim = write.version, author.claim if author else None
        cited = self._citations.of(version.identity, version.own_version, version.time)
        change = LoggedChange(
            time=maybe_datetime(version.dated),
            bounds=TimeBounds.of(version),
            object=ObjectRef.of(version),
            resource_version=version.own_version,
            action=action,
            field=format_path(field.path) if field else None,
            before=FieldValue.of(field.old) if field else None,
            after=FieldValue.of(field.new) if field else None,
            writer=author.writer if author else Writer(),
            mechanism=author.mechanism if author else Mechanism.UNKNOWN,
            chain=chain_from(write.history.view_at(version), claim.link).refs if claim else [],
            findings=[
                c
                for c in cited
                if not (field and c.field) or overlap(parse_path(c.field), field.path)
            ],
            after_gap=write.after_gap if field else _is_found_gone(write),
            noise=version.identity.group_kind in CHATTER,
            note=write.message or None,
        )
        if author and claim:
            change.reconciler, change.doing = author.reconciler, claim.action
            change.revision = claim.revision or None
        if author and author.actor is Actor.ADMISSION:
            change.writer, change.note = write.writer, "admission set this during the request"
        entry, registry = Entry.of(change, version, author), self._view.registry
        by_a_reconciler = entry.automatic or registry.writing_as(change.writer.manager or "")
        entry.upkeep = bool(by_a_reconciler and not cited and registry.is_record(version.object))
        return entry

    def _request(self, history: History, moment: Time, request: AuditWrite) -> Iterator[Entry]:
        write = logged(request)
        made = request.code == 201 and not request.subresource
        action = _VERBS.get("create" if made else request.verb, ChangeAction.CHANGED)
        if request.subresource:
            action = (
                ChangeAction.DELETED if request.subresource == "eviction" else ChangeAction.CHANGED
            )
        asked = " ".join(filter(None, (request.verb, request.subresource)))
        change = LoggedChange(
            time=maybe_datetime(moment),
            object=ObjectRef.of(history.identity, request.uid),
            resource_version=write.resource_version,
            action=action,
            field=None,
            before=None,
            after=None,
            writer=Writer(**write.model_dump(include=set(Writer.model_fields))),
            mechanism=mechanism_of(self._view, request),
            findings=self._citations.of(history.identity, write.resource_version, moment),
            chain=[],
            noise=is_routine(history, request),
            note=f"{asked} request" if action is ChangeAction.CHANGED else None,
        )
        by_machine = not is_person(request.user) and change.mechanism is not Mechanism.CLIENT
        yield Entry(change, moment, automatic=by_machine)
