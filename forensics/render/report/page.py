"""The page that a writer pastes. Its length does not grow with the incident's."""

from collections.abc import Iterator

from forensics.evidence.observations import Source
from forensics.render import markdown as md
from forensics.render.asked import Asked
from forensics.render.finding_parts import counted
from forensics.render.gaps import gap_spans
from forensics.render.report import remedies
from forensics.render.report.cause import SUMMARISED, Cause, reason
from forensics.render.report.causes import ON_THE_PAGE
from forensics.render.report.certainty import doubts_of
from forensics.render.report.names import Names
from forensics.render.spans import span_text
from forensics.render.stories import found_text
from forensics.render.story import unique
from forensics.render.terminal import count
from forensics.render.words import series
from forensics.results.findings import Confidence
from forensics.results.postmortem import Postmortem

_DOUBTS_TOLD = 3
_COMMANDS = (
    "These commands change nothing. `fix` and `pauses` read the live cluster, unless you add "
    "`--from REC`. `REC` is the recording."
)


def sections(facts: Postmortem, found: list[Cause], asked: Asked) -> dict[str, list[str]]:
    """Those that have something to say."""
    told = found[:ON_THE_PAGE]
    lists = {
        "Why": [_of(cause, found, _why(cause)) for cause in told],
        "What to do": [
            *(_of(cause, found, remedies.next_step(cause, asked)) for cause in told),
            *_left_behind(facts),
        ],
        "What is not known": list(_unknown(facts, found)),
    }
    bulleted = {name: [md.bullets(filter(None, x))] for name, x in lists.items() if any(x)}
    if any("`forensics " in step for step in lists["What to do"]):
        bulleted["What to do"].append(_COMMANDS)
    return {"Summary": list(_summary(facts, found, told)), **bulleted}


def _of(cause: Cause, found: list[Cause], text: str) -> str:
    return f"Cause {cause.number}: {text}" if text and found[1:] else text


def _why(cause: Cause) -> str:
    return " ".join(f"{text[:1].upper()}{text[1:]}." for text in cause.reasons())


def _summary(facts: Postmortem, found: list[Cause], told: list[Cause]) -> Iterator[str]:
    findings, scope = facts.findings, facts.findings.scope
    writes = [role.write for cause in found for role in cause.roles()]
    among = f" in {md.text(findings.searched)}" if facts.narrowed else ""
    if findings.leads and not found:
        leads = count(len(findings.leads), "lead")
        yield f"The evidence neither shows nor rules out a revert{among}. It gives {leads}."
    else:
        shown = found_text(findings, nothing=not (findings.deletions or findings.sync_loops))
        causes = f", from {count(len(found), 'cause')}" if found[1:] else ""
        span = span_text(writes, None)
        yield f"The evidence shows {shown}{among}{causes}.{span and f' When: {span} UTC.'}"
    today = next((write.time for write in writes if write.time), None)
    lines = []
    for cause in told:
        span = span_text((role.write for role in cause.roles()), today) if found[1:] else ""
        lines.append(cause.sentence() + (span and f" When: {span}."))
    if rest := found[len(told) :]:
        hit = rest[0].names.some((x.object for cause in rest for x in cause.findings), _DOUBTS_TOLD)
        lines.append(f"{count(len(rest), 'more cause')}, on {hit}.")
    if not found:
        lines += _leads(facts)
    if not found and set(facts.digest.sources) <= {Source.DUMP}:
        lines.append(
            "No watch stream or audit log with bodies was given, so a change that was made and "
            "undone between two saved versions would not show."
        )
    also = (
        (findings.never_took_effect, "request", "accepted but never stored, which is no revert"),
        (findings.held, "edit", "still in place"),
        (facts.pauses, "pause", "still in force"),
        (gap_spans(scope), "gap", "in the evidence"),
    )
    if left := [f"{count(len(items), noun)} {words}" for items, noun, words in also if items]:
        lines.append(f"Also: {series(left)}.")
    if lines:
        yield md.bullets(lines)


def _leads(facts: Postmortem) -> Iterator[str]:
    leads, names = facts.findings.leads, Names(several=len(facts.findings.scope.clusters) > 1)
    for number, lead in enumerate(leads[:SUMMARISED], 1):
        yield f"Lead {number}, on {names.of(lead.object, lead.field)}: {reason(lead.summary)}."
    if rest := leads[SUMMARISED:]:
        yield f"{count(len(rest), 'more lead')}."


def _left_behind(facts: Postmortem) -> Iterator[str]:
    names = Names(several=len(facts.findings.scope.clusters) > 1)
    if at_risk := [held.object for held in facts.findings.held if held.at_risk]:
        where = names.some(at_risk, _DOUBTS_TOLD)
        yield f"{count(len(at_risk), 'edit')} still in place may yet be lost, on {where}."
    if facts.pauses:
        pauses = count(len(facts.pauses), "pause")
        yield f"Decide on the {pauses} in force: {remedies.LIFTING}"


def _unknown(facts: Postmortem, found: list[Cause]) -> Iterator[str]:
    findings, scope = facts.findings, facts.findings.scope
    doubts = doubts_of(found)
    for text, numbers in list(doubts.items())[:_DOUBTS_TOLD]:
        yield f"{reason(text)}.{_causes(numbers, found)}"
    if (more := len(doubts) - _DOUBTS_TOLD) > 0:
        yield f"{count(more, 'more question')} of this sort."
    if unsure := [cause.number for cause in found if cause.confidence is Confidence.INFERRED]:
        yield f"What is inferred rests on reasoning, not on a record.{_causes(unsure, found)}"
    if leads := findings.leads:
        where = Names(several=len(scope.clusters) > 1).some((x.object for x in leads), _DOUBTS_TOLD)
        settle = series(counted(unique(reason(lead.settle) for lead in leads), 2), "or")
        yield f"{count(len(leads), 'lead')}, on {where}, could be settled with {settle}."
    if gaps := gap_spans(scope):
        yield f"What was changed and undone in {count(len(gaps), 'gap')} of the evidence."
    if scope.holes:
        yield f"Not seen: {'; '.join(counted(list(map(reason, scope.holes)), 2))}."
    yield "For the author to add: the impact on users, why people acted, and who follows up."


def _causes(numbers: list[int], found: list[Cause]) -> str:
    listed = series(counted(list(map(str, numbers)), SUMMARISED))
    return f" (Cause{'s' * (len(numbers) > 1)} {listed})" if found[1:] else ""
