"""The draft: a page, and then the sections of its appendix."""

import re
from collections.abc import Iterable, Iterator

from forensics.analysis.graph.fold import fold
from forensics.kube.kinds import Kinds
from forensics.render import markdown as md
from forensics.render.asked import Asked
from forensics.render.graph.labels import legend
from forensics.render.graph.mermaid import to_mermaid
from forensics.render.report import causes, certainty, page, remedies, timeline
from forensics.render.report.cause import Cause
from forensics.render.report.causes import causes_of
from forensics.render.report.episodes import Deleted, Looped, Returned
from forensics.render.report.undoings import Fought, Undone
from forensics.render.scope import covered, gap_lines, reach_lines
from forensics.render.terminal import count
from forensics.render.words import plural
from forensics.results.graph import FINDING_EDGES
from forensics.results.postmortem import Postmortem

# Mermaid draws nothing larger, unless it is configured to.
_MOST_EDGES, _MOST_CHARACTERS = 500, 50_000
_TITLES = (
    ((Undone, Fought), "changes to {} did not hold"),
    (Deleted, "{} deleted"),
    (Looped, "a sync loop on {}"),
    (Returned, "{} changed back by the source"),
)


def to_markdown(facts: Postmortem, kinds: Kinds | None = None, *, appendix: bool = True) -> str:
    # Others will read it, elsewhere and later, so its commands name no file of this machine.
    found, asked = causes_of(facts.findings), Asked(kinds=kinds or Kinds())
    sections: dict[str, Iterable[str]] = {**page.sections(facts, found, asked)}
    if appendix:
        detail = _appendix(facts, found, asked)
        links = (
            f"[{name}](#{re.sub('[(),]', '', name).replace(' ', '-').lower()})" for name in detail
        )
        sections |= {"Appendix": [f"All that follows is detail: {' · '.join(links)}."], **detail}
    blocks = [f"# Postmortem draft: {_title(facts, found)}"]
    for heading, paragraphs in sections.items():
        blocks += [f"## {heading}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def _appendix(facts: Postmortem, found: list[Cause], asked: Asked) -> dict[str, Iterable[str]]:
    return {
        "Timeline (UTC)": timeline.section(facts, found),
        "Ownership graph at the time": _graph(facts),
        "Causes": causes.section(facts, found),
        "Blast radius": causes.blast_radius(facts, found),
        "Fixes": remedies.fixes(found, asked),
        "Git revisions": remedies.revisions(facts),
        "Pauses still in force": remedies.pauses(facts),
        "Proven, inferred and unknown": certainty.section(facts, found),
        "Coverage and gaps": _coverage(facts),
        "Evidence digest": _digest(facts),
    }


def _title(facts: Postmortem, found: list[Cause]) -> str:
    parts = []
    for sorts, pattern in _TITLES:
        findings = [f for cause in found if isinstance(cause, sorts) for f in cause.findings]
        refs = list({finding.object.identity: finding.object for finding in findings}.values())
        if len(refs) == 1:
            parts.append(pattern.format(md.text(str(refs[0]))))
        elif kinds := {ref.kind for ref in refs}:
            noun = kinds.pop() if len(kinds) == 1 and sorts is Deleted else "object"
            parts.append(pattern.format(md.text(count(len(refs), noun, plural(noun)))))
    leads = facts.findings.leads
    nothing = f"{count(len(leads), 'lead')} to settle" if leads else "no revert found"
    return "; ".join(parts) or nothing


def _graph(facts: Postmortem) -> Iterator[str]:
    graph = facts.graph
    if not graph.nodes:
        yield "There is no finding, so there is no chain to draw."
        return
    folded = fold(graph)
    source = to_mermaid(folded)
    if len(folded.edges) > _MOST_EDGES or len(source) > _MOST_CHARACTERS:
        yield (
            f"With {count(len(folded.nodes), 'box', 'boxes')} it is too large for Mermaid. "
            "`forensics graph --from REC --incident --out incident.svg` draws it."
        )
        return
    if any(edge.kind in FINDING_EDGES for edge in graph.edges):
        yield "Each chain is drawn as it stood when its finding happened."
    if facts.findings.leads:
        yield "For a lead, it shows what was last seen above the object, which accuses nobody."
    yield md.fenced(source.splitlines(), "mermaid")
    yield md.bullets(f"*{md.text(words.label)}*: {words.legend}" for _, words in legend(graph))


def _coverage(facts: Postmortem) -> Iterator[str]:
    scope = facts.findings.scope
    past = [f"Past: {md.text(line)}" for line in reach_lines(scope)]
    gaps = [f"Gap: {md.text(line)}" for line in gap_lines(scope)]
    yield md.bullets(
        [
            f"Searched: {md.text(facts.findings.searched)}.",
            f"Covered: {md.text(covered(scope))}.",
            *past,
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
