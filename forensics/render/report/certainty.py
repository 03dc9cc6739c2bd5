"""What is proven, what is inferred, and what is unknown."""

from collections.abc import Iterable, Iterator

from forensics.render import markdown as md
from forensics.render.report.cause import Cause, field_of, subject
from forensics.render.report.episodes import Deleted
from forensics.render.story import unique
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.explanation import Finding
from forensics.results.findings import Confidence, FieldWrite, Fight
from forensics.results.postmortem import Postmortem
from forensics.results.sync_loops import SyncLoop

_MEANINGS = {
    Confidence.PROVEN: "Both versions were seen, managedFields or the audit log names the writer, "
    "and a UID or a recorded operation ties that writer to the cause.",
    Confidence.INFERRED: "At least one link rests on reasoning, not on a record.",
}


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    findings = [(cause, alike) for cause in found for alike in _alike(cause)]
    for confidence, meaning in _MEANINGS.items():
        yield f"### {confidence.value.capitalize()}"
        claims = [_claim(cause, f) for cause, f in findings if f[0].confidence is confidence]
        yield from (meaning, md.bullets(claims)) if claims else ["Nothing."]
    yield "### Unknown"
    doubts = [
        f"The cause of {_claim(cause, alike)}"
        for cause, alike in findings
        if alike[0].confidence is Confidence.UNKNOWN
    ]
    doubts += [
        f"{md.with_code(text)} (cause {', '.join(map(str, numbers))})"
        for text, numbers in doubts_of(found).items()
    ]
    doubts += [
        f"Lead {number}, on {subject(lead.object, lead.field)}: {md.text(lead.summary)}. "
        f"It could be settled with {md.text(lead.settle)}."
        for number, lead in enumerate(facts.findings.leads, 1)
    ]
    yield md.bullets(doubts) if doubts else "No finding leaves a question open."
    if refuted := facts.findings.refuted:
        yield "### Refuted"
        yield "A watch alone shows these as findings."
        yield md.bullets(
            [
                f"{md.code(r.id)}: {subject(r.object, r.field)}: {md.text(r.reason)}."
                for r in refuted
            ]
        )


def doubts_of(found: list[Cause]) -> dict[str, list[int]]:
    """Each open question, with the numbers of the causes that raise it."""
    asked: dict[str, list[int]] = {}
    for cause in found:
        for doubt in unique(doubt for finding in cause.findings for doubt in finding.unknown):
            asked.setdefault(doubt, []).append(cause.number)
    return asked


def _alike(cause: Cause) -> Iterable[list[Finding]]:
    """The deletions of one occasion make one claim, as far as they are equally sure."""
    groups: dict[str, list[Finding]] = {}
    for finding in cause.findings:
        key = finding.confidence if isinstance(cause, Deleted) else finding.id
        groups.setdefault(key, []).append(finding)
    return groups.values()


def _ends(finding: Finding) -> list[FieldWrite]:
    if isinstance(finding, Fight | SyncLoop):
        return [finding.rounds[0], finding.rounds[-1]]
    if isinstance(finding, ChangedBack):
        return [finding.away, finding.back]
    return [finding.deleter] if isinstance(finding, Deletion) else [finding.edit, finding.revert]


def _claim(cause: Cause, alike: list[Finding]) -> str:
    finding, *others = alike
    writes = _ends(finding)
    versions = [md.text(w.resource_version) for w in writes if w.resource_version]
    what = "the deletion of " * isinstance(cause, Deleted)
    what += subject(finding.object, field_of(finding))
    head = f"{md.code(finding.id)} (cause {cause.number}): {what}"
    audited = unique(write.audit_id for write in writes if write.audit_id)
    lines = [md.text(line) for line in unique(finding.evidence)]
    lines += (
        [f"audit ID{'s' * (len(audited) > 1)} {' and '.join(map(md.code, audited))}"]
        if audited
        else []
    )
    head += f", resourceVersion {' to '.join(versions)}" if versions else ""
    head += f", and {len(others):,} more like it" if others else ""
    return "\n  - ".join([head, *lines])
