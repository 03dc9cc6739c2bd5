"""An object's history as the difference between each version and the one before."""

from collections.abc import Sequence
from functools import cached_property

from forensics.evidence.history import same_incarnation
from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube import managed
from forensics.kube.diff import Change, diff
from forensics.kube.times import SECOND
from forensics.kube.values import ABSENT
from forensics.reconcilers import managers
from forensics.reconcilers.registry import Registry


class Differ:
    """Compares each pair of contents once: in a fight, an object swings between two."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._known: dict[tuple[object, ...], list[Change]] = {}

    def changes(self, before: Observation, after: Observation) -> list[Change]:
        """The fields that changed, without bookkeeping."""
        old, new = before.content_hash, after.content_hash
        if old is not None and old == new:
            return []
        key = old, new, before.has_managed_fields, after.has_managed_fields
        if key not in self._known or old is None or new is None:
            kind = after.identity.group_kind
            self._known[key] = [
                change
                for change in diff(before.object, after.object, status=False)
                if not change.cosmetic and not self._registry.is_bookkeeping(kind, change.path)
            ]
        return self._known[key]


class Delta:
    """`before` is None for an incarnation's first version."""

    def __init__(
        self,
        index: int,
        before: Observation | None,
        after: Observation,
        differ: Differ,
        baseline: Observation | None = None,
    ) -> None:
        self.index, self.before, self.after, self._differ = index, before, after, differ
        #: The earliest version that differs from `before` only in status. It is already decoded.
        self._baseline = baseline

    @property
    def only_status(self) -> bool:
        return self.before is not None and self.after.has_content_of(self.before)

    @cached_property
    def changes(self) -> list[Change]:
        if self.before is None or self.after.gone:
            return []
        return self.changes_from(self._baseline or self.before)

    def changes_from(self, earlier: Observation) -> list[Change]:
        return self._differ.changes(earlier, self.after)

    @property
    def entries(self) -> list[managed.Entry]:
        """Not kept, since managedFields can be as large as the object."""
        if not self.after.has_managed_fields:
            return []
        found = managed.entries(self.after.object)
        return [entry for entry in found if entry.manager not in managers.PLACEHOLDERS]

    def touched(self, entries: list[managed.Entry]) -> list[managed.Entry]:
        """Those of its entries that show a write since the version before."""
        if self.before is None:
            return entries if self.is_creation else []
        if not self.before.has_managed_fields or self.after.gone:
            return []
        return managed.touched(managed.entries(self.before.object), entries)

    @cached_property
    def signature(self) -> managed.Entry | None:
        """The entry, without its fields, of the one writer that managedFields shows made this.

        A write that only removes fields leaves none, and one in the same second as its manager's
        last moves no time, so that it shows only in who holds the changed values.
        """
        entries = self.entries
        found = self.touched(entries)
        if not found and self.before and entries and not self.after.gone:
            changes = self.changes or diff(self.before.object, self.after.object)
            stored = (c for c in changes if c.new is not ABSENT and not c.cosmetic)
            found = next(filter(None, (managed.holders(entries, c.path) for c in stored)), [])
        one = len({entry.manager for entry in found}) == 1
        return found[0]._replace(fields={}) if one else None

    @cached_property
    def is_creation(self) -> bool:
        """Whether this first version is the object as it was created, not just as first seen."""
        version = self.after
        if self.before is not None or version.gone or (version.generation or 1) > 1:
            return False
        if version.source is Source.AUDIT and version.type is EventType.ADDED:
            return True
        stamps = [entry.time or 0 for entry in self.entries]
        born = version.created
        return born is not None and len(stamps) == 1 and abs(stamps[0] - born) <= SECOND

    @cached_property
    def starts_deletion(self) -> bool:
        if self.before is None:
            return self.after.type is EventType.DELETED
        if self.only_status and not self.after.gone:
            return False
        if self.before.deleting:
            return False
        return self.after.type is EventType.DELETED or self.after.deleting

    @property
    def skips_generations(self) -> bool:
        before, after = self.before.generation if self.before else None, self.after.generation
        return before is not None and after is not None and after - before > 1

    @property
    def streamed(self) -> bool:
        """A watch delivered this version straight after the one before."""
        return (
            self.before is not None
            and self.before.source is not Source.DUMP
            and self.before.type is not EventType.LEFT
            and self.after.source is Source.WATCH
            and self.after.type is not EventType.ADDED
            and not self.skips_generations
        )


def deltas(history: Sequence[Observation], registry: Registry) -> list[Delta]:
    found: list[Delta] = []
    differ, before, baseline = Differ(registry), None, None
    for index, version in enumerate(history):
        if before is not None and (before.gone or not same_incarnation(before, version)):
            before = None
        found.append(Delta(index, before, version, differ, baseline))
        if not found[-1].only_status:
            baseline = version
        before = version
    return found
