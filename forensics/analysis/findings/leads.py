"""Signs of a revert that the evidence cannot turn into a finding."""

from collections.abc import Iterator
from itertools import groupby

from forensics.analysis.findings.describe import finding_id, version_id
from forensics.analysis.writes.attribution import Attribution
from forensics.evidence.observations import AuditWrite, Source
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, format_duration, maybe_datetime, to_datetime
from forensics.kube.users import is_person
from forensics.reconcilers import managers
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite, Lead, LeadKind

# Reconcilers may back off before they act; other controllers react at once.
_RECONCILER_WAIT, _CONTROLLER_WAIT = 60 * SECOND, 5 * SECOND


def logged(write: AuditWrite) -> FieldWrite:
    return FieldWrite(
        manager=write.manager or None,
        user=write.user or None,
        impersonated=write.impersonated or None,
        user_agent=write.user_agent or None,
        source_ip=write.source_ip or None,
        audit_id=write.audit_id or None,
        resource_version=write.resource_version or None,
        time=to_datetime(write.completed),
    )


def is_automatic(write: AuditWrite) -> bool:
    if registry.is_impostor(write.manager, write):
        return False
    if registry.writing_as(write.manager):
        return True
    nature = managers.nature(write.manager, write)
    return nature is managers.Nature.AUTOMATIC or (
        nature is managers.Nature.UNKNOWN and not is_person(write.user)
    )


def from_bare_log(view: Estate, identity: Identity) -> Iterator[tuple[Time, Lead]]:
    """Where the log has no bodies: a person wrote, and a controller wrote right after."""
    writes, idle = view.writes(identity), registry.bookkeepers(identity.group_kind)
    if not writes:
        return
    history = view.history(identity)
    shown = {version.resource_version for version in history} - {""}
    edit = None
    for write in writes:
        if write.subresource == "status" or write.manager in idle:
            continue
        if not is_automatic(write):
            edit = write if write.verb != "create" and write.resource_version not in shown else None
            continue
        # After a deletion only a creation is news: controllers also remove their finalizers.
        if edit is None or (edit.verb == "delete" and write.verb != "create" and write.code != 201):
            continue
        wait = _RECONCILER_WAIT if registry.writing_as(write.manager) else _CONTROLLER_WAIT
        in_history = edit.verb == "delete" and any(version.gone for version in history)
        prompt = write.completed - edit.completed <= wait
        if prompt and not in_history and not _watched(view, identity, edit):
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


def taking_turns(view: Estate, identity: Identity) -> Iterator[tuple[Time, Lead]]:
    """Where the log has no bodies: two controllers keep writing one after the other."""
    idle = registry.bookkeepers(identity.group_kind)
    blind = [
        write
        for write in view.writes(identity)
        if write.verb != "create" and write.subresource != "status" and not write.resource_version
        if write.manager not in idle and is_automatic(write)
    ]
    turns = [next(run) for _, run in groupby(blind, key=lambda write: write.manager)]
    names = sorted({write.manager for write in turns})
    if len(turns) >= 4 and len(names) == 2 and not _watched(view, identity, turns[-1]):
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


def changed_unseen(attribution: Attribution) -> Iterator[tuple[Time, Lead]]:
    """`generation` moved further across a gap than the fields that differ can account for."""
    if registry.generation_counts_status(attribution.identity.group_kind):
        return
    for step in attribution.steps:
        before, after = step.before, step.after
        if before is None or step.streamed or before.generation is None or after.generation is None:
            continue
        moved = after.generation - before.generation
        if moved > (before.content_hash != after.content_hash) and not attribution.consecutive(
            step
        ):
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


def _watched(view: Estate, identity: Identity, write: AuditWrite) -> bool:
    """Whether a watch was following the object then, so that its versions tell the story."""
    moment = write.completed + (view.clock_offset(identity.cluster) or 0)
    streamed = [v for v in view.history(identity) if v.source in (Source.WATCH, Source.LIST)]
    if not streamed or streamed[0].moment > moment + SECOND:
        return False
    end = view.at(None).moment or streamed[-1].moment
    in_gap = any(gap.hides(identity) and gap.start <= moment <= gap.end for gap in view.gaps())
    return moment <= end + SECOND and not in_gap
