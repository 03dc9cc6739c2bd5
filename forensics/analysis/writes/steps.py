"""An object's history as the steps from each version to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from forensics.evidence.history import same_incarnation
from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube import managed
from forensics.kube.diff import Change, diff
from forensics.kube.times import SECOND
from forensics.kube.values import ABSENT, dig
from forensics.reconcilers import managers
from forensics.reconcilers.registry import BUILT_IN as registry


@dataclass(frozen=True, eq=False)
class Step:
    """`before` is None for an incarnation's first version."""

    index: int
    before: Observation | None
    after: Observation
    #: The earliest version that differs from `before` only in status. It is already decoded.
    baseline: Observation | None = None

    @cached_property
    def changes(self) -> list[Change]:
        """The fields that changed, without bookkeeping."""
        before, after = self.before, self.after
        if before is None or after.gone:
            return []
        if before.content_hash is not None and before.content_hash == after.content_hash:
            return []
        kind = after.identity.group_kind
        return [
            change
            for change in diff((self.baseline or before).object, after.object, status=False)
            if not change.cosmetic and not registry.is_bookkeeping(kind, change.path)
        ]

    @cached_property
    def entries(self) -> list[managed.Entry]:
        if not self.after.has_managed_fields:
            return []
        found = managed.entries(self.after.object)
        return [entry for entry in found if entry.manager not in managers.PLACEHOLDERS]

    @cached_property
    def touched(self) -> list[managed.Entry]:
        """The managedFields entries that show a write since the version before."""
        if self.before is None:
            return self.entries if self.is_creation else []
        if not self.before.has_managed_fields or self.after.gone:
            return []
        return managed.touched(managed.entries(self.before.object), self.entries)

    @cached_property
    def signature(self) -> managed.Entry | None:
        """The entry of the one writer that made this step, if managedFields shows it.

        A write that only removes fields leaves none, and one in the same second as its manager's
        last moves no time, so that it shows only in who holds the changed values.
        """
        found = self.touched
        if not found and self.before and self.entries and not self.after.gone:
            changes = self.changes or diff(self.before.object, self.after.object)
            stored = (c for c in changes if c.new is not ABSENT and not c.cosmetic)
            found = next(filter(None, (managed.holders(self.entries, c.path) for c in stored)), [])
        return found[0] if len({entry.manager for entry in found}) == 1 else None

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
        if self.after.content_hash == self.before.content_hash is not None and not self.after.gone:
            return False
        if dig(self.before.object, "metadata", "deletionTimestamp"):
            return False
        marked = dig(self.after.object, "metadata", "deletionTimestamp")
        return self.after.type is EventType.DELETED or bool(marked)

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


def steps(history: Sequence[Observation]) -> list[Step]:
    found, baseline = [], None
    for index, version in enumerate(history):
        before = history[index - 1] if index else None
        continues = before is not None and not before.gone and same_incarnation(before, version)
        found.append(
            Step(index, before, version, baseline) if continues else Step(index, None, version)
        )
        if (
            baseline is None
            or version.content_hash is None
            or version.content_hash != baseline.content_hash
        ):
            baseline = version
    return found
