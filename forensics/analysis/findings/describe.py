"""Writes up what was detected as findings, each with its evidence and its confidence."""

import hashlib
import sys
from typing import Any

from forensics.analysis.chains import chain_from, ref_of
from forensics.analysis.findings.fights import Struggle
from forensics.analysis.findings.recreation import Rebirth
from forensics.analysis.findings.reverts import Outcome, Undoing
from forensics.analysis.findings.trigger import occasion
from forensics.analysis.writes.attribution import Attribution, Author
from forensics.evidence.history import ordered
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get
from forensics.kube.times import SECOND, maybe_datetime
from forensics.reconcilers import managers
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.results.causes import Mechanism
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import Confidence, FieldWrite, Fight, Lead, LeadKind, Revert, Round

_SETTLE_WRITER = "The audit log would tell (--with)."


def finding_id(*parts: Any) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:12]


def version_id(kind: str, version: Observation, path: Path) -> str:
    """The same wherever and whenever the finding is made, whatever the cluster is called."""
    return finding_id(
        kind,
        *version.identity[1:],
        version.uid,
        version.resource_version or version.moment,
        format_path(path),
    )


def field_write(author: Author, path: Path) -> FieldWrite:
    version = author.step.after
    return FieldWrite(
        **dict(author.writer),
        resource_version=None
        if version.derived and version.gone
        else version.resource_version or None,
        time=maybe_datetime(version.time),
        value=FieldValue.of(get(version.object, path)) if path else None,
    )


def revert(attribution: Attribution, undoing: Undoing) -> Revert:
    found = _finding(attribution, undoing.path, undoing.edit, undoing.revert)
    found.before = FieldValue.of(undoing.before[0]) if undoing.before else None
    if not undoing.before:
        found.confidence = Confidence.INFERRED
        found.unknown.append("The value before the edit: the evidence begins with it.")
    found.occasion = list(occasion(attribution, undoing.path, undoing.edit, undoing.revert))
    kind = attribution.identity.group_kind
    values = (side.value.raw for side in (found.edit, found.revert) if side.value)
    meanings = (line for value in values for line in registry.meanings(kind, undoing.path, value))
    found.meaning = list(dict.fromkeys(meanings))
    return found


def came_back(attribution: Attribution, deleter: Author, creator: Author) -> Revert:
    return _finding(attribution, (), deleter, creator)


def fight(attribution: Attribution, struggle: Struggle) -> Fight:
    sides, last = struggle.sides, struggle.rounds[-1].step.after
    parties = [ref_of(claim.link) for claim, _ in sides]
    doubts = _doubts(attribution, struggle.rounds[0], struggle.rounds[-1])
    proven = not doubts and all(a.named and a.claim and a.claim.tied for a in struggle.rounds)
    return Fight(
        id=finding_id("fight", *last.identity[1:], format_path(struggle.path), *parties),
        object=ObjectRef.of(last),
        field=format_path(struggle.path),
        parties=parties,
        chains=[chain_from(attribution.view_at(a.step.after), c.link).refs for c, a in sides],
        rounds=[
            Round(
                **dict(field_write(a, struggle.path)),
                party=ref_of(a.claim.link),
                mechanism=a.mechanism,
            )
            for a in struggle.rounds
            if a.claim
        ],
        confidence=Confidence.PROVEN if proven else Confidence.INFERRED,
        evidence=[line for _, author in sides for line in author.evidence],
        unknown=doubts,
    )


def doubt(undoing: Undoing) -> Lead:
    edit, writer, version = undoing.edit, undoing.revert, undoing.revert.step.after
    writes, settle = (
        [field_write(author, undoing.path) for author in (edit, writer)],
        "an audit log",
    )
    if undoing.outcome is Outcome.UNSEEN_EDIT and writer.claim:
        summary = (
            f"{writer.claim.link.parent} ({writer.mechanism.value}) replaced a value that "
            f"{edit.manager} had set before the evidence begins"
        )
        writes[0].time = writes[0].resource_version = None
        settle = "an earlier recording, dump or audit log"
    elif edit.manager and edit.manager == writer.manager:
        summary = f"changed and changed back, both times as {edit.manager}: by one person, or two"
    else:
        summary = "changed and changed back, but a write names no writer: it may be one party's own"
    return Lead(
        id=version_id("lead", version, undoing.path),
        kind=LeadKind.BACK_AND_FORTH if undoing.before else LeadKind.EARLIER_EDIT,
        object=ObjectRef.of(version),
        field=format_path(undoing.path),
        summary=summary,
        writes=writes,
        settle=settle,
    )


def doubtful_rebirth(rebirth: Rebirth) -> Lead:
    version = rebirth.creator.step.after
    how = "deleted" if rebirth.deleter else "deleted while nobody watched,"
    return Lead(
        id=version_id("lead", version, ()),
        kind=LeadKind.RECREATED,
        object=ObjectRef.of(version),
        field=None,
        summary=f"{how} and created again with a new UID; who deleted it is unknown",
        writes=[field_write(a, ()) for a in (rebirth.deleter, rebirth.creator) if a],
        settle="an audit log",
    )


def _finding(attribution: Attribution, path: Path, edit: Author, writer: Author) -> Revert:
    version, claim = writer.step.after, writer.claim
    view = attribution.view_at(version)
    chain = chain_from(view, claim.link) if claim else None
    start, end = edit.step.after.time, version.time
    doubts = _doubts(attribution, edit, writer)
    evidence = [_naming(writer), *writer.evidence, *edit.evidence]
    if writer.mechanism is Mechanism.UNKNOWN:
        confidence = Confidence.UNKNOWN
    elif (
        writer.named
        and (claim is None or claim.tied)
        and (edit.manager or edit.account)
        and not doubts
    ):
        confidence = Confidence.PROVEN
    else:
        confidence = Confidence.INFERRED
    program = managers.known(writer.manager) if not claim else None
    if program and writer.mechanism is Mechanism.CONTROLLER:
        evidence += [f"{writer.manager} is {program.name}", *program.warnings]
    return Revert(
        id=version_id("revert", version, path),
        object=ObjectRef.of(version),
        field=format_path(path) or None,
        before=None,
        edit=field_write(edit, path),
        revert=field_write(writer, path),
        lasted_seconds=None if start is None or end is None else max(end - start, 0) / SECOND,
        mechanism=writer.mechanism,
        reconciler=claim.link.reconciler.name if claim else None,
        chain=chain.refs if chain else [],
        chain_end=chain.end if chain else None,
        confidence=confidence,
        revision=(claim and claim.revision) or None,
        declaration=claim and view.declaration(claim.link, version, path) if path else None,
        edited_by=ref_of(edit.claim.link) if edit.claim else None,
        evidence=list(map(sys.intern, evidence)),
        unknown=[*_unnamed(edit, writer), *edit.unknown, *writer.unknown, *doubts],
    )


def _naming(writer: Author) -> str:
    if writer.audit:
        return f"the audit log has the request, from {writer.account}"
    if writer.named:
        return f"managedFields names {writer.manager} as the writer"
    if not writer.write.path:
        return "the object was first seen after other writes, so its creator is inferred"
    if writer.write.manager:
        return f"the field was removed in a write that managedFields credits to {writer.manager}"
    if not writer.step.after.has_managed_fields:
        return "this version has no managedFields, so its writer is inferred"
    return "a write that only removes leaves no trace in managedFields, so its writer is inferred"


def _unnamed(edit: Author, writer: Author) -> list[str]:
    found = []
    if not (edit.person or edit.account or edit.automatic or edit.unknown):
        who = f"Who was behind {edit.manager}" if edit.manager else "Who made the edit"
        found.append(sys.intern(f"{who}. {_SETTLE_WRITER}"))
    if not (writer.person or writer.account or writer.unknown):
        if writer.mechanism in (Mechanism.CLIENT, Mechanism.HELM):
            found.append(f"Who undid it as {writer.manager}. {_SETTLE_WRITER}")
        elif writer.mechanism is Mechanism.UNKNOWN:
            found.append(
                f"What {writer.manager} is. An audit log would give its account and agent."
            )
    return found


def _doubts(attribution: Attribution, first: Author, last: Author) -> list[str]:
    """What could lie unseen between two writes."""
    between = attribution.steps[first.step.index + 1 : last.step.index + 1]
    start, end = first.step.after, last.step.after
    if not ordered(start, end):
        return ["The order of the two versions: they have no resourceVersion, generation or time."]
    if not all(attribution.consecutive(step) for step in between):
        return ["What else happened between the two versions: nothing was watching then."]
    for gap in attribution.view.gaps():
        if gap.hides(attribution.identity) and gap.start < end.moment and start.moment < gap.end:
            return [f"What happened in a gap between the two versions: {gap.reason}."]
    return []
