"""Which changes were one action, and which action set another off.

Only a reconciler's claim ties a change to a cause. Time alone can part the two, but not join them.
"""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

from forensics.analysis.writes.author import Author
from forensics.evidence.observations import Observation
from forensics.evidence.timing import FOLLOW_UP, JITTER, REACTION, STREAM_SKEW
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.kube.users import is_person
from forensics.kube.values import dig, mapping, mappings, string
from forensics.reconcilers.base import DeletionClaim
from forensics.reconcilers.base.operations import OperationClaim
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Mechanism
from forensics.results.log import ChangeAction, LoggedChange

#: These pass a change to their object down. A sync has a cause of its own, in its source.
_PASSING_DOWN = (Mechanism.OWNER, Mechanism.APPLICATIONSET, Mechanism.OPERATOR)
_Incarnation = tuple[Identity, str]


@dataclass(slots=True)
class Entry:
    change: LoggedChange
    moment: Time
    #: What claimed the write, as it was then.
    parent: _Incarnation | None = None
    #: When the recorded operation that it was part of began.
    operation: Time | None = None
    #: The object and resourceVersion that the claim says set it off.
    prompt: tuple[Identity, str | None] | None = None
    generation: int | None = None
    owners: tuple[str, ...] = ()
    automatic: bool = False
    #: A reconciler's record of its own work, such as a release's Secret.
    upkeep: bool = False
    #: Only of a recalled write, which lies between this and `moment`.
    earliest: Time | None = None

    @classmethod
    def of(cls, change: LoggedChange, version: Observation, author: Author | None) -> Self:
        references = mappings(version.object, "metadata", "ownerReferences")
        owners = tuple(string(reference, "uid") for reference in references)
        entry = cls(change, version.moment, generation=version.generation, owners=owners)
        entry.earliest = version.bounds.earliest if version.bounds else None
        entry.automatic = bool(author and author.automatic)
        claim = author.claim if author else None
        if claim and not change.after_gap:
            entry.parent = claim.link.parent, claim.link.uid
        if isinstance(claim, OperationClaim | DeletionClaim):
            entry.operation = claim.started
        if isinstance(claim, DeletionClaim) and claim.prompt:
            entry.prompt = claim.prompt.identity, claim.prompt.resource_version
        return entry

    @property
    def incarnation(self) -> _Incarnation:
        return self.change.object.identity, self.change.object.uid or ""

    @property
    def version(self) -> Hashable:
        return self.incarnation, self.change.resource_version, self.moment


@dataclass(slots=True)
class _Group:
    number: int
    last: Time
    #: The version that it made of each object.
    versions: dict[_Incarnation, Hashable] = field(default_factory=dict)
    how: Hashable = None
    operation: Time | None = None

    def takes(self, entry: Entry) -> bool:
        """Without a recorded operation, a pass ends at a pause or an object's second turn."""
        if entry.change.mechanism is not Mechanism.PRUNE and self.how not in (None, _how(entry)):
            return False
        if entry.operation and self.operation:
            return entry.operation == self.operation
        return entry.incarnation not in self.versions and entry.moment - self.last <= FOLLOW_UP


def _how(entry: Entry) -> Hashable:
    change, user = entry.change, entry.change.writer.user
    return change.mechanism, change.doing, user if is_person(user) else None


def _key(entry: Entry, cause: Entry | None) -> Hashable:
    """What the entries of one group have in common."""
    change = entry.change
    if entry.parent:
        # Not the mechanism, since one sync both applies and prunes.
        return entry.parent, change.revision, cause and cause.version
    writer = change.writer.manager, change.writer.user, change.mechanism
    plain = not (change.field or change.findings or change.action is ChangeAction.DELETED)
    return writer if entry.automatic and plain else (writer, entry.version)


def fold(view: Estate, entries: Sequence[Entry]) -> None:
    """Sets `group` and `follows`. The entries are oldest first."""
    causes = _Causes(view, entries)
    found = [causes.of(entry) for entry in entries]
    open_groups: dict[Hashable, _Group] = {}
    by_version: dict[Hashable, int] = {}
    latest: dict[Identity, int] = {}
    count = 0
    for entry, cause in zip(entries, found, strict=True):
        change = entry.change
        if change.noise and entry.version in by_version:
            change.group = by_version[entry.version]
            continue
        group = open_groups.get(key := _key(entry, cause))
        if group and not cause and entry.version not in by_version:
            # Listed with its group, it would stand before the write that it answers.
            answers = latest.get(entry.incarnation[0], 0) > group.number
            if answers or not group.takes(entry):
                group = None
        if group is None:
            count += 1
            group = open_groups[key] = _Group(count, entry.moment)
        if change.mechanism is not Mechanism.PRUNE:
            group.how = _how(entry)
        group.operation = entry.operation or group.operation
        latest[entry.incarnation[0]] = group.number
        group.last, group.versions[entry.incarnation] = entry.moment, entry.version
        change.group = by_version[entry.version] = group.number
    for entry, cause in zip(entries, found, strict=True):
        if cause and cause.change.group != entry.change.group:
            entry.change.follows = cause.change.group


def _only_possible(changes: Sequence[Entry], earliest: Time, latest: Time) -> Entry | None:
    """The one change that a recalled write can have answered. Whole seconds order nothing finer."""
    near = {
        change.version: change
        for change in changes
        if (change.earliest or change.moment) <= latest and earliest - REACTION <= change.moment
    }
    return near.popitem()[1] if len(near) == 1 and latest - earliest <= REACTION else None


class _Causes:
    def __init__(self, view: Estate, entries: Sequence[Entry]) -> None:
        self._view = view
        self._changes: dict[_Incarnation, list[Entry]] = {}
        self._deletions: dict[_Incarnation, Entry] = {}
        self._versions: dict[tuple[Identity, str | None] | None, Entry] = {}
        #: By an owner's UID, when something else wrote one of its objects.
        self._disturbed: dict[str, list[Time]] = {}
        #: By a change, when its object last passed it down.
        self._passed: dict[Hashable, Time] = {}
        self._settled: dict[Hashable, Time | None] = {}
        for entry in entries:
            change = entry.change
            if change.noise or change.after_gap:
                continue
            self._versions.setdefault((change.object.identity, change.resource_version), entry)
            if change.action is ChangeAction.DELETED:
                self._deletions[entry.incarnation] = entry
            elif change.action is ChangeAction.CREATED or (change.field or "").startswith("spec"):
                self._changes.setdefault(entry.incarnation, []).append(entry)
            if (
                change.action is ChangeAction.DELETED
                or change.mechanism is not Mechanism.CONTROLLER
            ):
                for uid in entry.owners:
                    if not entry.parent or uid != entry.parent[1]:
                        self._disturbed.setdefault(uid, []).append(entry.moment)

    def of(self, entry: Entry) -> Entry | None:
        """Ask in order of time."""
        change = entry.change
        if entry.parent is None:
            return None
        if change.mechanism is Mechanism.CASCADE:
            return self._deletions.get(entry.parent)
        if change.mechanism not in _PASSING_DOWN or change.findings:
            return None
        if entry.prompt:
            return self._versions.get(entry.prompt)
        above = self._changes.get(entry.parent, [])
        if entry.earliest is not None:
            return _only_possible(above, entry.earliest, entry.moment)
        place = bisect_right(above, entry.moment + JITTER, key=lambda e: e.moment)
        if not place or not self._is_passing_down(cause := above[place - 1], entry):
            return None
        self._passed[cause.version] = entry.moment
        return cause

    def _is_passing_down(self, cause: Entry, entry: Entry) -> bool:
        """Whether the parent was still at work on its change, and had nothing else to answer."""
        others = self._disturbed.get(cause.incarnation[1], [])
        if bisect_right(others, cause.moment) < bisect_right(others, entry.moment):
            return False
        if cause.version not in self._settled:
            self._settled[cause.version] = self._settled_at(cause)
        settled = self._settled[cause.version]
        if settled is None:
            return entry.moment - self._passed.get(cause.version, cause.moment) <= REACTION
        return entry.moment <= settled + STREAM_SKEW

    def _settled_at(self, cause: Entry) -> Time | None:
        """When its status first said that it had carried the change out; None if it never says."""
        history = self._view.history(cause.incarnation[0], cause.moment)
        start = bisect_right(history, cause.moment, key=lambda version: version.moment)
        for index in range(start, len(history)):
            version = history[index]
            status = mapping(version.object, "status")
            observed = status.get("observedGeneration")
            if version.gone or version.uid != cause.incarnation[1] or cause.generation is None:
                return None
            if not isinstance(observed, int):
                return None
            wanted = dig(version.object, "spec", "replicas")
            counts = status.get("replicas", 0), status.get("updatedReplicas", wanted)
            if observed >= cause.generation and (wanted is None or counts == (wanted, wanted)):
                return version.moment
            if version.generation != cause.generation:
                return version.moment
        return None
