"""The causes, ranked, and their blast radius."""

from collections.abc import Iterator

from forensics.analysis.graph.incident import chains_of
from forensics.render import changed_back, deletions, sync_loops
from forensics.render import markdown as md
from forensics.render.contrast import contrast
from forensics.render.ranked_rows import finding_rows
from forensics.render.ranking import gravity
from forensics.render.report.cause import Cause, field_of, subject
from forensics.render.report.episodes import Deleted, Looped, Returned
from forensics.render.report.names import Names
from forensics.render.report.undoings import Fought, Undone
from forensics.render.story import unique
from forensics.render.terminal import count, located
from forensics.render.words import cause_text, plural, writer_text
from forensics.results.deletions import Deletion
from forensics.results.explanation import Explanation, Finding
from forensics.results.findings import Revert
from forensics.results.postmortem import Postmortem

ON_THE_PAGE = 7


def causes_of(findings: Explanation) -> list[Cause]:
    """Those that the page tells, and then the rest; in both, the gravest first."""
    findings = sync_loops.told_once(findings)
    overwritten = {revert.id for revert in findings.overwrites}
    groups: dict[tuple[object, ...], list[Revert]] = {}
    undone = [*findings.reverts, *findings.overwrites]
    for revert in sorted(undone, key=lambda r: r.revert.time.timestamp() if r.revert.time else 0):
        chain = tuple((ref.identity, ref.uid) for ref in revert.chain)
        groups.setdefault((revert.mechanism, chain, cause_text(revert)), []).append(revert)
    gone = findings.deletions
    found: list[Cause] = [
        *(Undone(group, overwritten) for group in groups.values()),
        *map(Fought, findings.fights),
        *(Deleted(group, deletions.went_along(group, gone)) for group in deletions.occasions(gone)),
        *map(Looped, sync_loops.grouped(findings.sync_loops)),
        *map(Returned, changed_back.grouped(findings.changed_back)),
    ]
    above = (ref for chain, _ in chains_of(findings) for ref in chain[1:])
    names = Names(above, several=len(findings.scope.clusters) > 1)
    found = _ranked(found)
    for number, cause in enumerate(found, 1):
        cause.number, cause.names = number, names
    return found


def _ranked(found: list[Cause]) -> list[Cause]:
    """The page has the first of each degree of harm, so that none hides another."""
    weights = [gravity(list(finding_rows(cause.alone(), several=False))) for cause in found]
    order = sorted(range(len(found)), key=weights.__getitem__)
    firsts = {weights[n][0]: n for n in reversed(order)}.values()
    told = sorted(order, key=lambda n: n not in firsts)[:ON_THE_PAGE]
    return [found[n] for n in sorted(order, key=lambda n: n not in told)]


def section(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    if not found and facts.findings.leads:
        yield "No cause is established. [Unknown](#unknown) says what would settle each lead."
    elif not found:
        yield "The evidence shows no revert, overwrite, fight, sync loop or deletion."
    for cause in found:
        yield f"### Cause {cause.number}: {md.text(cause.title)}"
        yield from cause.paragraphs()
    if requests := facts.findings.never_took_effect:
        yield "### Requests that never took effect"
        yield md.bullets(
            f"{md.text(writer_text(r.request))} set {subject(r.object, r.field)} to "
            f"{md.code(asked)}, but the server stored {md.code(stored)}. Rewritten by: "
            f"{', '.join(map(md.code, r.rewritten_by)) or 'something that the log does not name'}."
            for r in requests
            for asked, stored in [contrast(r.request.value, r.stored)]
        )


def blast_radius(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    if not found:
        suspects = unique(md.code(located(lead.object)) for lead in facts.findings.leads)
        yield (
            f"Unknown. The leads are on {', '.join(suspects)}."
            if suspects
            else "The evidence shows no object that lost an edit."
        )
        return
    harms: dict[str, dict[object, list[Finding]]] = {}
    for cause in found:
        for finding in () if isinstance(cause, Deleted) else cause.findings:
            harms.setdefault(cause.harm, {}).setdefault(finding.object.identity, []).append(finding)
    several = len(facts.findings.scope.clusters) > 1
    for harm, hit in harms.items():
        yield f"{harm.format(count(len(hit), 'object'))}:"
        rows = (_hit_row(group, several) for group in hit.values())
        yield md.table(("Object", "Fields", "Findings"), rows)
    yield from _deleted(facts.findings.deletions, several)
    if reach := [reach for reach in facts.reach if reach.governs]:
        yield "A change at the top of a chain reaches all that is still recorded below it:"
        yield md.bullets(
            f"{md.code(str(each.root))}: "
            + md.text(", ".join(count(n, kind, plural(kind)) for kind, n in each.governs.items()))
            for each in reach
        )


def _hit_row(group: list[Finding], several: bool) -> list[str]:
    ref = group[0].object
    fields = unique(md.code(f) if f else "the whole object" for f in map(field_of, group))
    return [
        md.code(located(ref) + f" in {ref.cluster}" * several),
        ", ".join(fields),
        str(len(group)),
    ]


def _deleted(gone: list[Deletion], several: bool) -> Iterator[str]:
    places: dict[str, list[Deletion]] = {}
    for found in gone:
        ref = found.object
        place = md.code(ref.namespace) if ref.namespace else "none"
        places.setdefault(place + f" in {md.code(ref.cluster)}" * several, []).append(found)
    if places:
        yield f"Deleted, in all: {md.text(deletions.kinds_text(gone))}."
        rows = ((place, md.text(deletions.kinds_text(places[place]))) for place in sorted(places))
        yield md.table(("Namespace", "Deleted"), rows)
