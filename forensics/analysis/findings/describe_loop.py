"""Writes up a sync loop, with its cause, its evidence and its confidence."""

from forensics.analysis.chains import chain_from
from forensics.analysis.findings.describe import finding_id
from forensics.analysis.findings.loop_rounds import Round
from forensics.analysis.writes.author import Author, logged
from forensics.analysis.writes.history import History
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path
from forensics.kube.times import maybe_datetime
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Link, Reapplies
from forensics.reconcilers.kubernetes import builtin
from forensics.results.deletions import DeletionCause
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import Confidence, FieldWrite, Refuted
from forensics.results.graph import EdgeKind
from forensics.results.sync_loops import LoopCause, SyncLoop

_WITH_LOG = "An audit log (--with)"


def loop_id(member: Identity, path: Path, parent: Identity) -> str:
    """It does not depend on which rounds were read."""
    return finding_id("sync-loop", *member[1:], format_path(path), *parent[1:])


def sync_loop(history: History, loop: Reapplies, path: Path, rounds: list[Round]) -> SyncLoop:
    last, apply = rounds[-1], rounds[-1].apply
    view, member = history.view_at(apply.parent), history.identity
    chain = chain_from(view, Link.to(loop, EdgeKind.OPERATOR, apply.parent, ""))
    seen = last.write.version if last.write else view.get(member).last_seen
    found = SyncLoop(
        id=loop_id(member, path, apply.parent.identity),
        object=ObjectRef.of(seen or member),
        field=format_path(path) or None,
        reconciler=chain.refs[0],
        rounds=[_write(each, loop) for each in rounds],
        cause=last.cause,
        summary="",
        mechanism=apply.mechanism,
        chain=chain.refs,
        chain_end=chain.end,
        chain_root=chain.root,
        revision=apply.revision or None,
        confidence=Confidence.INFERRED,
    )
    if said := apply.members[member]:
        found.evidence.append(f"{apply.parent.identity} last reported: {said}")
    if last.cause is LoopCause.ADMISSION:
        _admission(found, last)
    elif last.cause is LoopCause.UNSTABLE_RENDER:
        _unstable_render(found, rounds)
    elif last.undoing:
        _another_writer(found, history, last, last.undoing)
    else:
        _unknown(found, loop.comparison(apply.parent), recorded=seen is not None)
    return found


def refuted(path: Path, last: Round) -> Refuted:
    assert last.write and last.undoing
    version = last.write.version
    return Refuted(
        id=loop_id(version.identity, path, last.apply.parent.identity),
        object=ObjectRef.of(version),
        field=format_path(path) or None,
        reason=f"it is no sync loop, since {last.undoing.account} made the edits",
        writes=[author.field_write(path) for author in (last.undoing, last.write)],
    )


def _write(each: Round, loop: Reapplies) -> FieldWrite:
    if each.write:
        return each.write.field_write(each.path)
    if each.request:
        write = logged(each.request)
        write.resource_version = None
    else:
        write = FieldWrite(manager=next(iter(loop.profile.managers), None), manager_inferred=True)
    write.time = maybe_datetime(each.apply.end if each.apply.parent.time is not None else None)
    write.value = FieldValue.of(each.values[1]) if each.values else None
    return write


def _is_proven(write: Author | None) -> bool:
    return write is not None and write.is_proven


def _admission(found: SyncLoop, last: Round) -> None:
    request = last.request or (last.write and last.write.audit)
    found.rewritten_by = list(request.mutators) if request else []
    by = f"Admission ({', '.join(found.rewritten_by)})" if found.rewritten_by else "Admission"
    found.summary = f"{by} gives the field another value at each apply."
    if last.values:
        wanted, stored = last.values
        found.requested = FieldValue.of(wanted)
        found.summary = (
            f"{by} rewrites the field at each apply, so the source's value is never stored."
        )
        if stored is ABSENT:
            schema = "" if found.rewritten_by else ", or the kind's schema lacks it"
            found.summary = f"{by} removes the field at each apply{schema}, so it is never stored."
        if request and request.request:
            found.evidence.append("the audit log has the request, and what was stored differs")
            found.confidence = Confidence.PROVEN
        else:
            found.evidence.append("last-applied has another value, and nobody else wrote the field")
    else:
        found.evidence.append("the value changed in the reconciler's write, but not in its source")
    if not found.rewritten_by:
        settle = "The audit log names none" if request else f"{_WITH_LOG} may name a webhook"
        found.unknown.append(
            f"Which webhook or policy does it. {settle}; look at the mutating ones."
        )


def _unstable_render(found: SyncLoop, rounds: list[Round]) -> None:
    found.summary = "The source gives the field another value each time that it is rendered."
    found.evidence.append(
        "each apply replaced the reconciler's own value, at one revision and with the same "
        "parameters"
    )
    if all(_is_proven(each.write) for each in rounds):
        found.confidence = Confidence.PROVEN


def _another_writer(found: SyncLoop, history: History, last: Round, undoing: Author) -> None:
    path, version = last.path, undoing.version
    found.undone_by = undoing.field_write(path)
    name = undoing.claim.link.parent if undoing.claim else undoing.manager or undoing.account
    did = "deletes the object"
    if path:
        did = "removes the field" if undoing.write.value is ABSENT else "changes the field"
    found.summary = f"{name or 'Something'} {did} after each apply."
    why = builtin.restores(history.view_at(version), version, path) if path else None
    if undoing.cause is DeletionCause.EXPIRED:
        found.summary = "Kubernetes deletes the Job once it has finished: it has a time to live."
    elif why:
        found.summary = f"{name or 'Kubernetes'} {did} after each apply: {why}."
    elif not undoing.automatic:
        found.evidence.append("it did so within moments of each apply, as a controller does")
        settle = "Its own log" if undoing.audit else _WITH_LOG
        what = f"What {name} is" if name else "Who does it"
        found.unknown.append(f"{what}. {settle} would tell; a script's edits are no sync loop.")
    found.evidence += undoing.evidence
    if undoing.automatic and (undoing.named or undoing.audit) and _is_proven(last.write):
        found.confidence = Confidence.PROVEN


def _unknown(found: SyncLoop, command: str, *, recorded: bool) -> None:
    found.confidence = Confidence.UNKNOWN
    found.summary = "The object still differs after each apply, and the evidence does not show how."
    ways = [f"`{command}`"] if command else []
    if recorded:
        found.evidence.append("no apply changed the object, and nobody else wrote to it")
        ways.append("an audit log with request bodies (--with)")
    else:
        ways.append(f"a recording that has {found.object.kind} objects")
    found.unknown.append(f"Which field differs, and why. Settle it with {' or '.join(ways)}.")
