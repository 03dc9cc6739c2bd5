"""What is proven, what is inferred, and what is unknown."""

from collections.abc import Iterator

from forensics.render import markdown as md
from forensics.render.report.causes import Cause, subject
from forensics.render.stories import unique
from forensics.results.findings import Confidence, Fight, Revert
from forensics.results.postmortem import Postmortem

_MEANINGS = {
    Confidence.PROVEN: "Both versions were seen, managedFields or the audit log names the writer, "
    "and a UID or a recorded operation ties that writer to the cause.",
    Confidence.INFERRED: "At least one link rests on reasoning, not on a record.",
}


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    findings = [(cause, finding) for cause in found for finding in cause.findings]
    for confidence, meaning in _MEANINGS.items():
        yield f"### {confidence.value.capitalize()}"
        claims = [_claim(cause, f) for cause, f in findings if f.confidence is confidence]
        yield from (meaning, md.bullets(claims)) if claims else ["Nothing."]
    yield "### Unknown"
    doubts = [
        f"The cause of {_claim(cause, finding)}"
        for cause, finding in findings
        if finding.confidence is Confidence.UNKNOWN
    ]
    asked: dict[str, list[str]] = {}
    for cause, finding in findings:
        for doubt in finding.unknown:
            asked.setdefault(doubt, []).append(str(cause.number))
    doubts += [f"{md.text(doubt)} (cause {', '.join(unique(n))})" for doubt, n in asked.items()]
    doubts += [
        f"Lead {number}, on {subject(lead.object, lead.field)}: {md.text(lead.summary)}. "
        f"It could be settled with {md.text(lead.settle)}."
        for number, lead in enumerate(facts.findings.leads, 1)
    ]
    yield md.bullets(doubts) if doubts else "No finding leaves a question open."


def _claim(cause: Cause, finding: Revert | Fight) -> str:
    writes = finding.rounds if isinstance(finding, Fight) else (finding.edit, finding.revert)
    versions = [md.text(w.resource_version) for w in (writes[0], writes[-1]) if w.resource_version]
    head = f"{md.code(finding.id)} (cause {cause.number}): {subject(finding.object, finding.field)}"
    audited = unique(write.audit_id for write in (writes[0], writes[-1]) if write.audit_id)
    lines = [md.text(line) for line in unique(finding.evidence)]
    lines += (
        [f"audit ID{'s' * (len(audited) > 1)} {' and '.join(map(md.code, audited))}"]
        if audited
        else []
    )
    head += f", resourceVersion {' to '.join(versions)}" if versions else ""
    return "\n  - ".join([head, *lines])
