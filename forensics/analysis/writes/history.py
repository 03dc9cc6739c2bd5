"""One object's versions and requests, and who made each. An author is sought only when asked."""

from collections.abc import Sequence
from functools import cached_property

from forensics.analysis.writes import audit_join
from forensics.analysis.writes.attribution import attribute
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.deltas import Delta, deltas
from forensics.evidence.history import creations
from forensics.evidence.observations import AuditWrite, EventType, Observation, Source
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.times import SECOND, Time
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Write
from forensics.reconcilers.endings import is_going
from forensics.reconcilers.estate import Estate


class History:
    """With `since`, old versions may be left out: `earlier` has the contents that those had."""

    def __init__(self, view: Estate, identity: Identity, since: Time | None = None) -> None:
        self.view, self.identity, self._since = view, identity, since
        self.deltas = deltas(view.history(identity, since), view.registry)
        self._authors: dict[tuple[int, Path], Author] = {}

    @cached_property
    def earlier(self) -> Sequence[Observation]:
        if self._since is None or not self.deltas:
            return ()
        return self.view.states(self.identity, self.deltas[0].after.moment)

    @cached_property
    def requests(self) -> Sequence[AuditWrite]:
        since = self._since
        if since is not None and self.deltas:
            since = min(since, self.deltas[0].after.moment)
        return self.view.writes(self.identity, since)

    def covers(self, since: Time | None) -> bool:
        """Whether it has all that a history from that moment would."""
        if self._since is None or since is None:
            return self._since is None
        whole = len(self.deltas) == len(self.view.history(self.identity, since))
        return whole and any(delta.after.moment <= since for delta in self.deltas[:1])

    def view_at(self, version: Observation) -> Estate:
        return self.view.at_write(version)

    def author(self, delta: Delta, path: Path = ()) -> Author:
        """Who wrote a field of a version; without a path, who made the version."""
        if delta.after.gone and not path:
            delta = self.deletion(delta.index) or delta
        key = delta.index, path
        if key not in self._authors:
            self._authors[key] = self._author(delta, path)
        return self._authors[key]

    def claimants(self) -> list[Identity]:
        """The parents that made the writes whose authors have been sought."""
        return [author.claim.link.parent for author in self._authors.values() if author.claim]

    def deletion(self, index: int) -> Delta | None:
        """The version, up to this one, in which its incarnation's deletion was asked for."""
        for delta in map(self.deltas.__getitem__, reversed(range(index + 1))):
            if delta.starts_deletion:
                return delta
            if delta.before is None or not is_going(delta.before):
                break
        return None

    def requests_of(self, delta: Delta) -> Sequence[AuditWrite]:
        """The audit log's requests that fit a version."""
        if delta.after.type is EventType.VANISHED:
            return self._deletes_before(delta)
        return self._joined.get(delta.index, ())

    def consecutive(self, delta: Delta) -> bool:
        """Whether no version can lie unseen before this one."""
        if delta.streamed or delta.before is None:
            return delta.streamed or delta.is_creation
        requests, earlier = self._joined.get(delta.index), self._joined.get(delta.index - 1)
        if delta.after.source is not Source.AUDIT or not requests or delta.skips_generations:
            return False
        if requests[0].prior_version:
            return requests[0].prior_version == delta.before.resource_version
        if not earlier:
            return delta.after.generation is not None and bool(delta.changes)
        start, end = earlier[0].completed, requests[0].received
        return not any(start < write.received and write.completed < end for write in self._blind)

    @cached_property
    def _joined(self) -> dict[int, list[AuditWrite]]:
        if not self.requests:
            return {}
        offset = self.view.clock_offset(self.identity.cluster)
        return audit_join.join(self.deltas, self.requests, offset, self.view.registry)

    @cached_property
    def _blind(self) -> list[AuditWrite]:
        return [
            w
            for w in self.requests
            if not w.resource_version and w.verb != "delete" and w.subresource != "status"
        ]

    def _author(self, delta: Delta, path: Path) -> Author:
        consecutive, holder = self.consecutive(delta), _holder(delta, path)
        signature = delta.signature if consecutive else None
        if holder and signature and holder.manager != signature.manager:
            write = Write(delta.before, delta.after, path, "", "", None, consecutive)
            return Author(delta, write, rule="admission", actor=Actor.ADMISSION)
        requests = self._requests_behind(delta, path, holder, consecutive=consecutive)
        write = _write(delta, path, holder or signature, requests, consecutive=consecutive)
        named = bool(holder or (write.manager and (requests or not path)))
        author = Author(delta, write, write.manager, named)
        if len(users := sorted({request.user for request in requests})) > 1:
            author.unknown.append(
                f"Which request wrote resourceVersion {delta.after.resource_version}: those of "
                f"{' and '.join(users)} both fit. A log with response bodies would settle it."
            )
        attribute(self.view_at(delta.after), author)
        return author

    def _requests_behind(
        self, delta: Delta, path: Path, holder: managed.Entry | None, *, consecutive: bool
    ) -> list[AuditWrite]:
        """Across a gap the version's own request need not be the one that wrote the field."""
        found, registry = self._joined.get(delta.index, []), self.view.registry
        if delta.after.gone and not delta.starts_deletion:
            return self._deletes_before(delta)
        if not path:
            recreated = delta.index and delta.before is None
            return found or (creations(delta.after, self.requests) if recreated else [])
        if holder is None:
            return found if consecutive else []
        if any(audit_join.could_leave(request, holder, registry) for request in found):
            return found
        return [] if consecutive else audit_join.by_stamp(self.requests, holder, registry)

    def _deletes_before(self, delta: Delta) -> list[AuditWrite]:
        """The first request to delete an object, where no version shows that being asked."""
        last, offset = delta.after, self.view.clock_offset(self.identity.cluster) or 0
        unmarked = delta.before if delta.before and not is_going(delta.before) else None
        start = unmarked.moment if unmarked else last.created or 0
        asked = (w for w in self.requests if w.verb == "delete" and w.uid in ("", last.uid))
        return [w for w in asked if start <= w.completed + offset <= last.moment][:1]


def _holder(delta: Delta, path: Path) -> managed.Entry | None:
    """The entry of whoever stored a field's new value."""
    if not path or get(delta.after.object, path) is ABSENT:
        return None
    entries = delta.entries
    held = managed.holders(entries, path)
    if len({entry.manager for entry in held}) > 1:
        touched = delta.touched(entries)
        held = [entry for entry in held if entry in touched]
    if len({entry.manager for entry in held}) != 1:
        return None
    if delta.streamed or delta.before is None or held[0].time is None:
        return held[0]
    # An entry older than the version before cannot be what changed the field since.
    since = managed.last_write_time(delta.before.object)
    return None if since is not None and held[0].time < since - SECOND else held[0]


def _write(
    delta: Delta,
    path: Path,
    entry: managed.Entry | None,
    requests: list[AuditWrite],
    *,
    consecutive: bool,
) -> Write:
    """Where the requests that fit disagree, none of them is taken."""
    manager, subresource, stamp = (
        (entry.manager, entry.subresource, entry.time) if entry else ("", "", None)
    )
    if stamp is None and consecutive and delta.after.recalled:
        stamp = delta.after.dated
    deletes = delta.starts_deletion or delta.after.gone
    if not entry and not deletes and len({r.manager for r in requests}) == 1:
        manager = requests[0].manager
    audit = requests[0] if len({(r.user, r.manager) for r in requests}) == 1 else None
    if audit:
        subresource, stamp = audit.subresource, audit.completed
    return Write(delta.before, delta.after, path, manager, subresource, audit, consecutive, stamp)
