"""The sections of the draft, in order."""

from collections.abc import Iterator

from forensics.analysis.graph.fold import fold
from forensics.render import markdown as md
from forensics.render.graph.labels import legend
from forensics.render.graph.mermaid import to_mermaid
from forensics.render.report import causes, certainty, remedies, timeline
from forensics.render.report.causes import Cause, causes_of
from forensics.render.scope import covered, gap_lines
from forensics.render.terminal import count
from forensics.results.graph import FINDING_EDGES
from forensics.results.postmortem import Postmortem


def to_markdown(facts: Postmortem) -> str:
    """The draft, with a Mermaid graph."""
    found = causes_of(facts.findings)
    sections = {
        "Summary": causes.summary(facts, found),
        "Timeline (UTC)": timeline.section(facts, found),
        "Ownership graph at the time": _graph(facts),
        "Causes": causes.section(facts, found),
        "Blast radius": causes.blast_radius(facts, found),
        "Fixes": remedies.fixes(found),
        "Git revisions": remedies.revisions(facts),
        "Pauses still in force": remedies.pauses(facts),
        "Proven, inferred and unknown": certainty.section(facts, found),
        "Coverage and gaps": _coverage(facts),
        "Evidence digest": _digest(facts),
    }
    blocks = [f"# Postmortem draft: {_title(facts, found)}"]
    for heading, paragraphs in sections.items():
        blocks += [f"## {heading}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def _title(facts: Postmortem, found: list[Cause]) -> str:
    objects = {finding.object.identity: finding.object for c in found for finding in c.findings}
    if not objects:
        leads = facts.findings.leads
        return f"{count(len(leads), 'lead')} to settle" if leads else "no revert found"
    subject = (
        md.text(str(*objects.values())) if len(objects) == 1 else count(len(objects), "object")
    )
    return f"changes to {subject} did not hold"


def _graph(facts: Postmortem) -> Iterator[str]:
    graph = facts.graph
    if not graph.nodes:
        yield "There is no finding, so there is no chain to draw."
        return
    if any(edge.kind in FINDING_EDGES for edge in graph.edges):
        yield "Each chain is drawn as it stood when its finding happened."
    if facts.findings.leads:
        yield "For a lead, it shows what was last seen above the object, which accuses nobody."
    yield md.fenced(to_mermaid(fold(graph)).splitlines(), "mermaid")
    yield md.bullets(f"*{md.text(words.label)}*: {words.legend}" for _, words in legend(graph))


def _coverage(facts: Postmortem) -> Iterator[str]:
    scope = facts.findings.scope
    gaps = [f"Gap: {md.text(line)}" for line in gap_lines(scope)]
    yield md.bullets(
        [
            f"Searched: {md.text(facts.findings.searched)}.",
            f"Covered: {md.text(covered(scope))}.",
            f"Clusters: {', '.join(map(md.code, scope.clusters)) or 'none'}.",
            *(gaps or ["The evidence records no gap."]),
            *(f"Not seen: {md.with_code(hole)}" for hole in scope.holes),
            *map(md.with_code, scope.notes),
        ]
    )
    if gaps:
        yield "A change that was made and undone inside a gap leaves no trace."


def _digest(facts: Postmortem) -> Iterator[str]:
    digest = facts.digest

    def tally(counts: dict[str, int]) -> str:
        return ", ".join(f"{md.text(name)} {n:,}" for name, n in counts.items()) or "none"

    yield md.bullets(
        [
            f"SHA-256: {md.code(digest.sha256)}",
            f"Observations by source: {tally(digest.sources)}.",
            f"Audit writes: {facts.findings.scope.audit_writes:,}.",
            f"Objects by kind: {tally(digest.kinds)}.",
        ]
    )
    yield (
        "The digest covers every version and audit write, without Secret values. "
        "`forensics report` on the same evidence prints the same one."
    )
