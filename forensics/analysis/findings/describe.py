"""Writes up what was detected as findings, each with its evidence and its confidence."""

import hashlib
from typing import Any

from forensics.analysis import between
from forensics.analysis.chains import chain_from, ref_of
from forensics.analysis.findings.decision import UNSEEN, Judgement, Replacement
from forensics.analysis.findings.fights import FightRounds
from forensics.analysis.findings.recreation import Recreation
from forensics.analysis.writes.author import Actor, Author
from forensics.analysis.writes.history import History
from forensics.evidence.history import ordered
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, format_path, get
from forensics.kube.times import SECOND
from forensics.results.causes import Mechanism
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import (
    Confidence,
    Fight,
    Lead,
    LeadKind,
    Revert,
    Round,
    Rules,
)

SETTLE_WRITER = "The audit log would tell (--with)."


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


def revert(history: History, replacement: Replacement) -> Revert:
    found = _finding(
        history, replacement.rule, replacement.path, replacement.edit, replacement.revert
    )
    if replacement.before is not UNSEEN:
        found.before = FieldValue.of(replacement.before)
    else:
        found.confidence = Confidence.INFERRED
        found.unknown.append("The value before the edit: the evidence begins with it.")
    found.meaning = meanings(history, replacement.path, replacement.edit, replacement.revert)
    return found


def meanings(history: History, path: Path, *authors: Author) -> list[str]:
    kind, registry = history.identity.group_kind, history.view.registry
    values = (get(author.version.object, path) for author in authors)
    return list(dict.fromkeys(x for value in values for x in registry.meanings(kind, path, value)))


def seconds_between(first: Author, second: Author) -> float | None:
    start, end = first.version.time, second.version.time
    return None if start is None or end is None else max(end - start, 0) / SECOND


def came_back(history: History, rule: str, deleter: Author, creator: Author) -> Revert:
    return _finding(history, rule, (), deleter, creator)


def fight(history: History, found: FightRounds) -> Fight:
    sides, last = found.sides, found.rounds[-1].version
    parties = [ref_of(claim.link) for claim, _ in sides]
    doubts = unseen_between(history, found.rounds[0], found.rounds[-1])
    proven = not doubts and all(a.is_proven for a in found.rounds)
    return Fight(
        id=finding_id("fight", *last.identity[1:], format_path(found.path), *parties),
        object=ObjectRef.of(last),
        field=format_path(found.path),
        parties=parties,
        chains=[chain_from(history.view_at(a.version), c.link).refs for c, a in sides],
        rounds=[
            Round(
                **dict(a.field_write(found.path)),
                party=ref_of(a.claim.link),
                mechanism=a.mechanism,
            )
            for a in found.rounds
            if a.claim
        ],
        confidence=Confidence.PROVEN if proven else Confidence.INFERRED,
        evidence=[line for _, author in sides for line in author.evidence],
        unknown=doubts,
    )


def doubt(replacement: Replacement) -> Lead:
    path, version = replacement.path, replacement.revert.version
    writes = [author.field_write(path) for author in (replacement.edit, replacement.revert)]
    kind, summary, settle = _in_doubt(replacement)
    if kind is LeadKind.EARLIER_EDIT:
        writes[0].time = writes[0].bounds = writes[0].resource_version = None
    return Lead(
        id=version_id("lead", version, path),
        kind=kind,
        object=ObjectRef.of(version),
        field=format_path(path),
        summary=summary,
        writes=writes,
        settle=settle,
    )


def _in_doubt(replacement: Replacement) -> tuple[LeadKind, str, str]:
    """The kind of lead, its summary, and what would settle it."""
    edit, writer = replacement.edit, replacement.revert
    first, second = (_party(author) for author in (edit, writer))
    if replacement.judgement is Judgement.UNSEEN_EDIT:
        who = f"{second} ({writer.mechanism.value})" if writer.claim else second
        summary = f"{who} replaced a value that {first} had set before the evidence begins"
        return LeadKind.EARLIER_EDIT, summary, "an earlier recording, dump or audit log"
    if replacement.judgement is Judgement.UNACCOUNTED:
        summary = f"{second} replaced a value that {first} had set; no reconciler accounts for that"
        return LeadKind.UNACCOUNTED, summary, f"the log or configuration of {second}"
    if replacement.judgement is Judgement.MAYBE_COMMITTED:
        summary = f"{second} replaced a value that {first} had set, perhaps after it was committed"
        return LeadKind.MAYBE_COMMITTED, summary, f"the history of what {second} applies"
    if edit.reconciles and writer.reconciles:
        summary = (
            f"changed and changed back as {writer.manager}, with nothing to show for whom: by a "
            "commit and its undoing, by a rollback, or in a fight"
        )
        return LeadKind.UNACCOUNTED, summary, "a recording of the objects that it works for"
    summary = "changed and changed back, but a write names no writer: it may be one party's own"
    if edit.manager and edit.manager == writer.manager:
        summary = f"changed and changed back, both times as {edit.manager}: by one person, or two"
    return LeadKind.BACK_AND_FORTH, summary, "an audit log"


def _party(author: Author) -> str:
    if author.claim:
        return str(author.claim.link.parent)
    return author.manager or author.account or "an unknown writer"


def doubtful_recreation(recreation: Recreation) -> Lead:
    version = recreation.creator.version
    deleter = recreation.deleter
    how = "deleted" if deleter else "deleted while nobody watched,"
    summary, settle = (
        f"{how} and created again with a new UID; who deleted it is unknown",
        "an audit log",
    )
    if deleter and deleter.account:
        summary = f"deleted by {deleter.account} and created again, perhaps by design"
        settle = f"the log of whatever runs as {deleter.account}"
        if (creator := recreation.creator).actor is Actor.CLIENT:
            who = creator.name
            summary = f"deleted by {deleter.account}, and created again by {who}"
    return Lead(
        id=version_id("lead", version, ()),
        kind=LeadKind.RECREATED,
        object=ObjectRef.of(version),
        field=None,
        summary=summary,
        writes=[a.field_write(()) for a in (deleter, recreation.creator) if a],
        settle=settle,
    )


def _finding(history: History, rule: str, path: Path, edit: Author, writer: Author) -> Revert:
    version, claim = writer.version, writer.claim
    view = history.view_at(version)
    chain = chain_from(view, claim.link) if claim else None
    doubts = unseen_between(history, edit, writer)
    evidence = [_naming(writer), *writer.evidence, *edit.evidence]
    program = view.registry.programs.known(writer.manager) if not claim else None
    if program and writer.mechanism is Mechanism.CONTROLLER:
        evidence += [f"{writer.manager} is {program.title}", *program.warnings]
    return Revert(
        id=version_id("revert", version, path),
        object=ObjectRef.of(version),
        field=format_path(path) or None,
        before=None,
        edit=edit.field_write(path),
        revert=writer.field_write(path),
        lasted_seconds=seconds_between(edit, writer),
        mechanism=writer.mechanism,
        reconciler=writer.reconciler if claim else None,
        chain=chain.refs if chain else [],
        chain_end=chain.end if chain else None,
        chain_root=chain.root if chain else None,
        confidence=_confidence(edit, writer, doubts),
        rules=Rules(edit=edit.rule, revert=writer.rule, decision=rule),
        revision=(claim and claim.revision) or None,
        action=claim.action if claim else None,
        declaration=claim and view.declaration(claim.link, version, path) if path else None,
        git_log=between.since_then(view.at_write(edit.version), claim.link, claim.revisions)
        if claim and claim.revisions and writer.mechanism is not Mechanism.SELF_HEAL
        else None,
        edited_by=ref_of(edit.claim.link) if edit.claim and not edit.departs else None,
        evidence=evidence,
        unknown=[*_unnamed(edit, writer), *edit.unknown, *writer.unknown, *doubts],
    )


def _confidence(edit: Author, writer: Author, doubts: list[str]) -> Confidence:
    if writer.mechanism is Mechanism.UNKNOWN:
        return Confidence.UNKNOWN
    both_named = writer.named and bool(edit.manager or edit.account)
    tied = writer.claim is None or writer.claim.tied
    return Confidence.PROVEN if both_named and tied and not doubts else Confidence.INFERRED


def _naming(writer: Author) -> str:
    if writer.audit:
        return f"the audit log has the request, from {writer.account}"
    if writer.named:
        return f"managedFields names {writer.manager} as the writer"
    if not writer.write.path:
        return "the object was first seen after other writes, so its creator is inferred"
    if writer.write.unheld:
        return "no manager holds the field, as after a scale to 0, so its writer is inferred"
    if writer.write.manager:
        return f"the field was removed in a write that managedFields credits to {writer.manager}"
    if not writer.version.has_managed_fields:
        return "this version has no managedFields, so its writer is inferred"
    return "a write that only removes leaves no trace in managedFields, so its writer is inferred"


def _unnamed(edit: Author, writer: Author) -> list[str]:
    found = []
    if not (edit.person or edit.account or edit.automatic or edit.unknown):
        who = f"Who was behind {edit.manager}" if edit.manager else "Who made the edit"
        found.append(f"{who}. {SETTLE_WRITER}")
    if not (writer.person or writer.account or writer.unknown):
        if writer.mechanism in (Mechanism.CLIENT, Mechanism.HELM):
            found.append(f"Who undid it as {writer.manager}. {SETTLE_WRITER}")
        elif writer.mechanism is Mechanism.UNKNOWN:
            found.append(
                f"What {writer.manager} is. An audit log would give its account and agent."
            )
    return found


def unseen_between(history: History, first: Author, last: Author) -> list[str]:
    """What could lie unseen between two writes."""
    between = history.deltas[first.delta.index + 1 : last.delta.index + 1]
    start, end = first.version, last.version
    if not ordered(start, end):
        return ["The order of the two versions: they have no resourceVersion, generation or time."]
    if not all(history.consecutive(delta) for delta in between):
        return ["What else happened between the two versions: nothing was watching then."]
    if end.recalled and end.dated is None and last.claim and last.claim.tied:
        return [f"Just when {last.claim.link.parent} wrote: this write left no time of its own."]
    for gap in history.view.gaps():
        if gap.hides_between(history.identity, start.moment, end.moment):
            return [f"What happened in a gap between the two versions: {gap.reason}."]
    return []
