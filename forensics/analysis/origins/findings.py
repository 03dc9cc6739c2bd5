"""Gives findings, fixes and blamed fields their origins, and has their sentences name them."""

import shlex
from collections.abc import Iterable, Sequence
from functools import partial

from forensics.analysis.chains import end_at
from forensics.analysis.origins import answers
from forensics.analysis.origins.budget import Budget
from forensics.analysis.origins.tracing import Tracer
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, parse_path
from forensics.kube.values import show
from forensics.reconcilers.estate import Estate
from forensics.results.blame import Blame
from forensics.results.causes import Declaration, Origin
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.explanation import Explanation
from forensics.results.findings import FieldWrite, Revert
from forensics.results.fixes import Assignment, Fix
from forensics.results.governance import Governance, Prediction
from forensics.results.log import LoggedChange

_FEWER = "Name an object and a field."


class Origins:
    """For one answer. `flags` make another command read the same evidence and clones."""

    def __init__(self, tracer: Tracer, view: Estate, flags: Sequence[str] = ()) -> None:
        self._tracer, self._view, self._flags = tracer, view, flags
        self._budget = Budget(tracer.workshop.chosen)

    def to_explanation(self, found: Explanation) -> None:
        """The budget goes to the sorts in turn, and in each to the latest first."""
        self._undone([*found.reverts, *found.overwrites])
        for finding in reversed(found.changed_back):
            self._changed_back(finding)
        for deletion in reversed(found.deletions):
            self._deletion(deletion)
        found.scope.notes += self._budget.notes(_FEWER)

    def to_governance(self, found: Governance, version: Observation | None, path: Path) -> None:
        if version and path:
            found.origin = self._present(version, path)
        self._undone([*found.reverts, *found.overwrites])
        for finding in reversed(found.changed_back):
            self._changed_back(finding)
        if found.deletion:
            self._deletion(found.deletion)
        self._fixes(found.fixes)
        own = found.origin.notes if found.origin else ()
        notes = self._budget.notes(_FEWER)
        found.scope.notes += (note for note in notes if note not in own)
        # With a second loop over the object, nothing here tells whose source the line is in.
        if (line := _line(found.origin)) and sum(not x.depth for x in found.loops) == 1:
            first, last = found.loops[0], found.loops[-1]
            first.declaration = _declared(first.declaration, line)
            if last.root:
                last.end, last.root = end_at(last.reconciler.identity, line.place)

    def to_prediction(self, found: Prediction, version: Observation, path: Path) -> None:
        found.origin = self._present(version, path) if path else None
        self._fixes(found.fixes)

    def to_blame(self, found: Blame, version: Observation, log: Sequence[LoggedChange]) -> None:
        """Without a field, only those that Git sets have one. `log` is the named field's."""
        for field in sorted(found.fields, key=lambda x: x.field.startswith("metadata")):
            path = parse_path(field.field)
            work = partial(self._blamed, version, path, named=bool(found.field))
            field.origin = self._budget.origin(path, work)
        notes = self._budget.notes("Name a field.")
        notes += (
            answers.add_to_log(self._tracer, self._view, log, parse_path(found.field))
            if found.field
            else []
        )
        origins = {(change.resource_version, change.field): change.origin for change in log}
        for write in found.history:
            write.origin = origins.get((write.resource_version, write.field))
        found.scope.notes += dict.fromkeys(notes)

    def _blamed(self, version: Observation, path: Path, *, named: bool) -> Origin | None:
        if named:
            return self._of_field(version, path)
        trace = answers.of_field(self._tracer, self._view, version, path, overrides=False)
        origin = trace.origin if trace else None
        if origin and not (_line(origin) or origin.via):
            self._budget.remember(origin.notes)
            return None
        return origin

    def _undone(self, findings: Sequence[Revert]) -> None:
        for found in reversed(findings):
            found.origin = self._written(found, found.revert, found.revision)
            _name(found, found.origin)
            self._fixes(found.fixes)

    def _changed_back(self, found: ChangedBack) -> None:
        for side in found.back, found.away:
            side.origin = self._written(found, side, side.applied)
        _name(found, found.back.origin)

    def _deletion(self, found: Deletion) -> None:
        if found.cause.is_unwanted and not found.routine:
            found.origin = self._written(found, found.deleter, found.revision)

    def _written(
        self, found: Revert | ChangedBack | Deletion, write: FieldWrite, revision: str | None
    ) -> Origin | None:
        mechanism = found.back.mechanism if isinstance(found, ChangedBack) else found.mechanism
        if not (found.chain and answers.follows_a_source(mechanism)):
            return None
        field = None if isinstance(found, Deletion) else found.field

        def work() -> Origin | None:
            gone = isinstance(found, Deletion)
            version = answers.version_of(self._view, found.object, write, gone=gone)
            if version is None:
                return None
            path, revisions = parse_path(field) if field else (), revision and revision.split(",")
            parent = found.chain[0].identity
            return answers.of_write(
                self._tracer, self._view, version, path, revisions or (), parent
            )

        # The rounds of a loop at one revision have one origin.
        when = revision or write.resource_version
        key = found.object.identity, field, when, repr(write.value), type(found)
        return self._budget.origin(key, work)

    def _present(self, version: Observation, path: Path) -> Origin | None:
        return self._budget.origin((version.identity, path), partial(self._of_field, version, path))

    def _of_field(self, version: Observation, path: Path) -> Origin | None:
        trace = answers.of_field(self._tracer, self._view, version, path)
        return trace.origin if trace else None

    def _fixes(self, fixes: Iterable[Fix]) -> None:
        """The line to change is that of today, which need not be the finding's."""
        for fix in fixes:
            sets = fix.sets
            version = sets and self._view.get(sets.object.identity).last_seen
            if not (sets and version):
                continue
            if line := _line(self._present(version, parse_path(sets.field))):
                fix.origin = line
                if (place := sets.source) and place in fix.summary:
                    fix.summary = fix.summary.replace(place, line.place, 1)
                elif place:
                    fix.side_effects = [x.replace(place, line.place) for x in fix.side_effects]
                fix.patch = self._patch(sets) if line.value else None

    def _patch(self, sets: Assignment) -> str:
        ref, value = sets.object, show(sets.value.raw) if sets.value else "VALUE"
        kind = ".".join(filter(None, (ref.kind.lower(), ref.group)))
        words = ["forensics", "fix", f"{kind}/{ref.name}", sets.field, "--to", value]
        words += ["-n", ref.namespace] if ref.namespace else []
        words += ["--cluster", ref.cluster] * (len(self._view.clusters()) > 1)
        return shlex.join([*words, *self._flags, "-o", "patch"])


def _line(origin: Origin | None) -> Origin | None:
    """The origin of what Git declares, if that is a line."""
    declared = origin and (origin.declared or origin)
    return declared if declared and declared.file else None


def _name(found: Revert | ChangedBack, origin: Origin | None) -> None:
    """Only a line that gives the written value stands for the source."""
    if origin and origin.file:
        found.declaration = _declared(found.declaration, origin)
        if found.chain_root:
            found.chain_end, found.chain_root = end_at(found.chain[-1].identity, origin.place)


def _declared(declaration: Declaration | None, origin: Origin) -> Declaration | None:
    if declaration is None:
        return None
    told = origin.place
    if declaration.source != "git" and declaration.evaluated:
        told = f"{declaration.description}, in {told}"
    return declaration.model_copy(update={"description": told, "files": []})
