"""Findings as text: a headline, the evidence, the chain, what is unknown, and what to do."""

from collections.abc import Sequence

from forensics.kube.users import is_person
from forensics.render.contrast import contrast
from forensics.render.fixes import write_fix_summaries, write_fixes
from forensics.render.scope import write_scope
from forensics.render.stories import found_text
from forensics.render.terminal import Page, clock, count, located, value_text
from forensics.render.words import cause_text, confidence_text, seconds_text, writer_text
from forensics.results.document import ObjectRef
from forensics.results.findings import (
    Explanation,
    FieldWrite,
    Fight,
    Held,
    Lead,
    LeadKind,
    NeverTookEffect,
    Revert,
)

_ROUNDS_SHOWN = 3
_BRIEFS_SHOWN = 8
_FIXES_SHOWN = 3
_LOOP = 3


def write_explanation(page: Page, explanation: Explanation) -> None:
    write_findings(page, explanation)
    toggles = [lead for lead in explanation.leads if lead.kind is LeadKind.BACK_AND_FORTH]
    if len(toggles) > _ROUNDS_SHOWN:
        _toggles(page, toggles)
        _briefly(
            page, [x for x in explanation.leads if x.kind is not LeadKind.BACK_AND_FORTH], "leads"
        )
    else:
        _briefly(page, explanation.leads, "leads")
    _briefly(page, explanation.held, "edits that held")
    found = f"{found_text(explanation)} (searched {explanation.searched})"
    if explanation.leads:
        found += f", and {count(len(explanation.leads), 'lead')} that the evidence cannot settle"
    page.labelled("found", found, indent=0)
    write_scope(page, explanation.scope)


def write_findings(page: Page, explanation: Explanation) -> None:
    several = len(explanation.scope.clusters) > 1
    reverts, overwrites = _grouped(explanation.reverts), _grouped(explanation.overwrites)
    brief = len(reverts) + len(overwrites) + len(explanation.fights) > _FIXES_SHOWN
    fixes = write_fix_summaries if brief else write_fixes
    for word, groups in (("REVERTED", reverts), ("OVERWRITTEN", overwrites)):
        for rounds in groups:
            _revert(page, word, rounds, several)
            fixes(page, rounds[-1].fixes)
            page.blank()
    for fight in explanation.fights:
        _fight(page, fight, several)
        fixes(page, fight.fixes)
        page.blank()
    for request in explanation.never_took_effect:
        _never_took_effect(page, request)
    if brief and any(found.fixes for found in (*explanation.reverts, *explanation.overwrites)):
        page.text(
            "For the commands of a fix, name its object: forensics explain REC KIND/NAME FIELD"
        )
        page.blank()


def _grouped(findings: list[Revert]) -> list[list[Revert]]:
    """The rounds of one field that had one cause."""
    groups: dict[object, list[Revert]] = {}
    for finding in findings:
        cause = tuple((ref.identity, ref.uid) for ref in finding.chain) or finding.revert.manager
        key = finding.object.identity, finding.field, finding.mechanism, cause
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def _subject(ref: ObjectRef, field: str | None, several_clusters: bool = False) -> str:
    cluster = f" in {ref.cluster}" if several_clusters else ""
    return f"{located(ref)}{cluster}  {field or ''}".rstrip()


def _revert(page: Page, word: str, rounds: list[Revert], several: bool) -> None:
    last = rounds[-1]
    page.headline(
        word if last.field else "CAME BACK", _subject(last.object, last.field, several), "red"
    )
    repeats = f", {len(rounds)} times" if len(rounds) > 1 else ""
    repeats += (
        ": a loop" if len(rounds) >= _LOOP and len({r.edit.manager for r in rounds}) == 1 else ""
    )
    confidence = confidence_text(last.confidence, "cause unknown")
    page.text(f"by {cause_text(last)}{repeats} ({confidence})", indent=2, style="bold")
    page.blank()
    if len(rounds) > _ROUNDS_SHOWN:
        page.text(
            f"({count(len(rounds) - _ROUNDS_SHOWN, 'earlier round')}; -o json lists all)", indent=2
        )
    rows = []
    for finding in rounds[-_ROUNDS_SHOWN:]:
        lasted = finding.lasted_seconds
        after = "" if lasted is None else f", {seconds_text(lasted)} later"
        if finding.field:
            edit = " -> ".join(contrast(finding.before, finding.edit.value))
            revert = " -> ".join(contrast(finding.edit.value, finding.revert.value))
        else:
            edit, revert = "deleted it", "created it again"
        rows += [
            _row(finding.edit, edit, str(finding.edited_by or "")),
            _row(finding.revert, revert + after),
        ]
    _timeline(page, rows)
    page.labelled("why then", *last.occasion)
    if last.declaration:
        page.labelled("set by", last.declaration.description)
    _chain(page, last.chain, last.chain_end, several)
    page.labelled("evidence", *last.evidence)
    page.labelled("request", *_requests(last))
    page.labelled("note", *last.meaning)
    page.labelled("unknown", *last.unknown)


def _row(write: FieldWrite, what: str, who: str = "") -> list[str]:
    version = f"rv {write.resource_version}" if write.resource_version else ""
    return [clock(write.time), version, f"{who or writer_text(write)}: {what}"]


def _timeline(page: Page, rows: list[list[str]]) -> None:
    page.table(rows, indent=2, header=False)
    page.blank()


def _requests(finding: Revert) -> list[str]:
    """The audit log's details of the writes that people made."""
    return [
        f"{write.user} from {write.source_ip or 'an unknown address'} with "
        f"{(write.user_agent or 'an unknown client').partition(' ')[0]}, audit ID {write.audit_id}"
        for write in (finding.edit, finding.revert)
        if write.audit_id and not write.proxy and is_person(write.user)
    ]


def _chain(page: Page, chain: list[ObjectRef], end: str | None, several: bool) -> None:
    lines = [
        f"{'managed by ' * bool(depth)}{_subject(ref, None, several)}"
        + (f" (UID {ref.uid})" if ref.uid else "")
        for depth, ref in enumerate(chain)
    ]
    page.labelled("chain", *lines, *([f"ends: {end}"] if end else []))


def _fight(page: Page, fight: Fight, several: bool) -> None:
    page.headline("FIGHT", _subject(fight.object, fight.field, several), "red")
    between = " and ".join(map(str, fight.parties))
    summary = f"between {between}, {count(len(fight.rounds), 'round')} ({fight.confidence.value})"
    page.text(summary, indent=2, style="bold")
    page.blank()
    shown = fight.rounds[-2 * _ROUNDS_SHOWN :]
    if len(shown) < len(fight.rounds):
        page.text(
            f"({count(len(fight.rounds) - len(shown), 'earlier round')}; -o json lists all)",
            indent=2,
        )
    _timeline(
        page,
        [_row(r, f"set {value_text(r.value)} ({r.mechanism.value})", str(r.party)) for r in shown],
    )
    for chain in fight.chains:
        _chain(page, chain, None, several)
    page.labelled("evidence", *fight.evidence)
    page.labelled("unknown", *fight.unknown)


def _never_took_effect(page: Page, found: NeverTookEffect) -> None:
    page.headline("NEVER TOOK EFFECT", _subject(found.object, found.field), "yellow")
    asked = f"asked for {value_text(found.request.value)}"
    asked += f", but the server stored {value_text(found.stored)}"
    page.table([_row(found.request, asked)], indent=2, header=False)
    if found.rewritten_by:
        page.labelled("admission", f"the request was changed by {', '.join(found.rewritten_by)}")
    else:
        page.labelled(
            "unknown",
            "What rewrote it: the log names no webhook or policy. Look at the mutating ones; a "
            "field that the schema lacks is dropped too.",
        )
    page.blank()


def _briefly(page: Page, findings: Sequence[Lead] | Sequence[Held], plural: str) -> None:
    if len(findings) > _BRIEFS_SHOWN:
        page.text(f"({len(findings) - _BRIEFS_SHOWN} earlier {plural}; -o json lists them)")
    for finding in findings[-_BRIEFS_SHOWN:]:
        if isinstance(finding, Lead):
            _lead(page, finding)
        else:
            _held(page, finding)
        page.blank()


def _toggles(page: Page, leads: list[Lead]) -> None:
    """People undo their own edits all the time, so many of these share one entry."""
    page.headline("LEADS", f"{len(leads)} fields changed and changed back", "yellow")
    page.text("Each may be one person's own undo. The latest (-o json lists all):", indent=2)
    rows = [[clock(x.writes[-1].time), _subject(x.object, x.field)] for x in leads[-_ROUNDS_SHOWN:]]
    page.table(rows, indent=2, header=False)
    page.labelled("settle", f"with {leads[-1].settle}")
    page.blank()


def _lead(page: Page, lead: Lead) -> None:
    page.headline("LEAD", _subject(lead.object, lead.field), "yellow")
    page.text(lead.summary, indent=2)
    known = [write for write in lead.writes if write.manager or write.user or write.value]
    values = contrast(known[0].value, known[-1].value) if len(known) == 2 else ()
    texts = values or [value_text(write.value) for write in known]
    rows = [_row(w, f"set {t}" if w.value else "wrote") for w, t in zip(known, texts, strict=True)]
    page.table(rows, indent=2, header=False)
    page.labelled("settle", f"with {lead.settle}")


def _held(page: Page, held: Held) -> None:
    page.headline("HELD", _subject(held.object, held.field), "green")
    span = (
        "to the end"
        if held.held_seconds is None
        else f"for {seconds_text(held.held_seconds)} so far"
    )
    earlier = (
        f", after losing {count(held.reverted_before, 'round')}" if held.reverted_before else ""
    )
    what = f"set {value_text(held.edit.value)}; it has held {span}{earlier}"
    page.table([_row(held.edit, what)], indent=2, header=False)
    page.labelled("outlook", *filter(None, [held.outlook]))
    page.labelled("source", *filter(None, [held.delivery]))
