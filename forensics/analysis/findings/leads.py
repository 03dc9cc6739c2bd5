"""Signs of a revert that the evidence cannot turn into a finding."""

from collections.abc import Iterator
from itertools import groupby

from forensics.analysis.findings.describe import finding_id, version_id
from forensics.analysis.writes.author import logged
from forensics.analysis.writes.history import History
from forensics.analysis.writes.requests import was_watched
from forensics.evidence.observations import AuditWrite
from forensics.evidence.timing import BACK_OFF, FOLLOW_UP
from forensics.kube.identity import Identity
from forensics.kube.times import Time, format_duration, maybe_datetime
from forensics.kube.users import is_person
from forensics.reconcilers import managers
from forensics.reconcilers.registry import Registry
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite, Lead, LeadKind


def is_automatic(write: AuditWrite, registry: Registry) -> bool:
    if registry.is_impostor(write.manager, write):
        return False
    if registry.writing_as(write.manager):
        return True
    nature = registry.programs.nature(write.manager, write)
    return nature is managers.Nature.AUTOMATIC or (
        nature is managers.Nature.UNKNOWN and not is_person(write.user)
    )


def from_bare_log(history: History) -> Iterator[tuple[Time, Lead]]:
    """Where the log has no bodies: a person wrote, and a controller wrote right after."""
    if not history.requests:
        return
    identity, registry = history.identity, history.view.registry
    idle, edit = registry.bookkeepers(identity.group_kind), None
    shown = {delta.after.resource_version for delta in history.deltas} - {""}
    went = any(delta.after.gone for delta in history.deltas)
    for write in history.requests:
        if write.subresource == "status" or write.manager in idle:
            continue
        if not is_automatic(write, registry):
            edit = write if write.verb != "create" and write.resource_version not in shown else None
            continue
        # After a deletion only a creation is news: controllers also remove their finalizers.
        if edit is None or (edit.verb == "delete" and write.verb != "create" and write.code != 201):
            continue
        wait = BACK_OFF if registry.writing_as(write.manager) else FOLLOW_UP
        in_history = edit.verb == "delete" and went
        prompt = write.completed - edit.completed <= wait
        if prompt and not in_history and not was_watched(history, edit):
            yield write.completed, _answered(identity, edit, write)
        edit = None


def _answered(identity: Identity, edit: AuditWrite, write: AuditWrite) -> Lead:
    did = "deleted it" if edit.verb == "delete" else "wrote it"
    return Lead(
        id=finding_id("lead", edit.audit_id, write.audit_id),
        kind=LeadKind.REQUESTS,
        object=ObjectRef.of(identity),
        field=None,
        summary=f"{edit.user} {did}, and {write.manager} wrote it "
        f"{format_duration(write.completed - edit.completed)} later; the field is unknown",
        writes=[logged(edit), logged(write)],
        settle="a recording, the edit's saved response, or an audit log with bodies",
    )


def taking_turns(history: History) -> Iterator[tuple[Time, Lead]]:
    """Where the log has no bodies: two controllers keep writing one after the other."""
    identity, registry = history.identity, history.view.registry
    idle = registry.bookkeepers(identity.group_kind)
    blind = [
        write
        for write in history.requests
        if write.verb != "create" and write.subresource != "status" and not write.resource_version
        if write.manager not in idle and is_automatic(write, registry)
    ]
    turns = [next(run) for _, run in groupby(blind, key=lambda write: write.manager)]
    names = sorted({write.manager for write in turns})
    if len(turns) >= 4 and len(names) == 2 and not was_watched(history, turns[-1]):
        lead = Lead(
            id=finding_id("turns", *identity[1:], *names),
            kind=LeadKind.REQUESTS,
            object=ObjectRef.of(identity),
            field=None,
            summary=f"{' and '.join(names)} took {len(turns)} turns at writing it, as in a fight; "
            "the field is unknown",
            writes=[logged(write) for write in turns[-4:]],
            settle="a recording, or an audit log with bodies",
        )
        yield turns[-1].completed, lead


def changed_unseen(history: History) -> Iterator[tuple[Time, Lead]]:
    """`generation` moved further across a gap than the fields that differ can account for."""
    if history.view.registry.generation_counts_status(history.identity.group_kind):
        return
    for delta in history.deltas:
        before, after = delta.before, delta.after
        if (
            before is None
            or delta.streamed
            or before.generation is None
            or after.generation is None
        ):
            continue
        moved = after.generation - before.generation
        if moved > (before.content_hash != after.content_hash) and not history.consecutive(delta):
            yield (
                after.moment,
                Lead(
                    id=version_id("unseen", after, ()),
                    kind=LeadKind.CHANGED_UNSEEN,
                    object=ObjectRef.of(after),
                    field=None,
                    summary=f"something changed unseen: generation went from "
                    f"{before.generation} to {after.generation} between two observations",
                    writes=[
                        FieldWrite(
                            resource_version=v.resource_version or None, time=maybe_datetime(v.time)
                        )
                        for v in (before, after)
                    ],
                    settle="an audit log of that span, with bodies",
                ),
            )
