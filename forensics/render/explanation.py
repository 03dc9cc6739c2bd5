"""Findings as text: a headline, the evidence, the chain, what is unknown, and what to do."""

from collections.abc import Sequence

from forensics.kube.identity import SECRET
from forensics.render import changed_back, reverts
from forensics.render.contrast import contrast
from forensics.render.deletions import write_deletions
from forensics.render.finding_parts import in_turn, row_of, subject_text, when_text
from forensics.render.fixes import write_fix_summaries, write_fixes
from forensics.render.log import write_changes
from forensics.render.ranked_rows import finding_rows, side_row
from forensics.render.ranking import write_ranking
from forensics.render.scope import covered, write_scope
from forensics.render.stories import found_text
from forensics.render.sync_loops import grouped, told_once, write_sync_loops
from forensics.render.terminal import Page, count, value_text
from forensics.render.way_on import write_hold, write_way_on
from forensics.render.words import seconds_text
from forensics.results.explanation import Explanation, Finding, last_write
from forensics.results.findings import (
    FieldWrite,
    Held,
    Lead,
    LeadKind,
    NeverTookEffect,
    Refuted,
    Revert,
)
from forensics.results.sync_loops import SyncLoop

_TOGGLES_SHOWN = 3
_BRIEFS_SHOWN = 8
#: More findings than this are a table or, with `-v`, have their fixes only summarised.
_FEW = 3


def write_explanation(page: Page, explanation: Explanation) -> None:
    whole, explanation = explanation, told_once(explanation)
    write_findings(page, explanation)
    _last_changes(page, explanation)
    found = f"{found_text(whole)} (searched {explanation.searched})"
    if explanation.leads:
        found += f", and {count(len(explanation.leads), 'lead')} that the evidence cannot settle"
    if explanation.refuted:
        found += f"; the audit log refutes {len(explanation.refuted)} that a watch alone shows"
    if explanation.held and not page.verbose:
        found += f"; {count(len(explanation.held), 'edit')} held"
    page.labelled("found", found, indent=0)
    write_scope(page, explanation.scope, short=True, secrets=_may_be_a_secret(page, whole))


def _may_be_a_secret(page: Page, found: Explanation) -> bool:
    """Whether Secrets that were not recorded could change the answer."""
    undone: list[Finding] = [*found.reverts, *found.overwrites, *found.fights, *found.sync_loops]
    if any(each.object.identity.group_kind == SECRET for each in undone):
        return not page.asked.target
    return not (page.asked.target or found.has_findings or found.leads or found.held)


def write_findings(page: Page, explanation: Explanation) -> None:
    """With the leads, and the edits that held."""
    several, explanation = len(explanation.scope.clusters) > 1, told_once(explanation)
    if page.verbose:
        _in_full(page, explanation, several)
        return
    rows = list(finding_rows(explanation, several))
    aside: list[Lead | Refuted | Held] = [*explanation.leads, *explanation.refuted]
    aside += _telling(page, explanation)
    if len(rows) > _FEW:
        write_ranking(page, [*rows, *map(side_row, aside)], several)
        return
    _entries(page, explanation, several)
    if len(rows) + len(aside) <= _FEW or not aside[1:]:
        _briefly(page, aside, "", several)
    else:
        write_ranking(page, map(side_row, aside), several, beside=bool(rows))


def write_latest(page: Page, past: Explanation) -> Explanation:
    """What happened last in full, and a line for each of the rest. Returns the first part."""
    several, past = len(past.scope.clusters) > 1, told_once(past)
    parts: list[tuple[str, Sequence[Finding]]] = [
        *(
            ("overwrites" if word == reverts.OVERWRITTEN else "reverts", x)
            for word, x in reverts.entries(past)
        ),
        *(("fights", [fight]) for fight in past.fights),
        *(("sync_loops", entry) for entry in grouped(past.sync_loops)),
        *(("changed_back", entry) for entry in changed_back.grouped(past.changed_back)),
    ]
    if not parts:
        write_findings(page, past)
        return past
    name, entry = max(reversed(parts), key=lambda part: _ended(part[1][-1]))
    latest = Explanation(scope=past.scope).model_copy(update={name: entry})
    rest = past.model_copy(update={name: [x for x in getattr(past, name) if x not in entry]})
    _entries(page, latest, several)
    if rows := [*finding_rows(rest, several), *map(side_row, rest.leads)]:
        write_ranking(page, rows, several, beside=True)
    return latest


def _ended(finding: Finding) -> float:
    write = last_write(finding)
    moment = write.time or (write.bounds.latest if write.bounds else None)
    return moment.timestamp() if moment else 0


def _telling(page: Page, found: Explanation) -> list[Held]:
    """The edits that held and bear on the answer: those that lost before, or may yet."""
    if page.asked.target or not found.has_findings:
        return found.held
    return [held for held in found.held if held.at_risk or held.reverted_before]


def _in_full(page: Page, explanation: Explanation, several: bool) -> None:
    _entries(page, explanation, several)
    fixed: list[Revert | SyncLoop] = [
        *explanation.reverts,
        *explanation.overwrites,
        *explanation.sync_loops,
    ]
    if is_crowded(explanation) and any(each.fixes for each in fixed):
        command = "why" if page.asked.command == "why" else "explain REC"
        page.text(
            f"For the commands of a fix, name its object: forensics {command} KIND/NAME FIELD -v"
        )
        page.blank()
    leads = explanation.leads
    if len(toggles := [x for x in leads if x.kind is LeadKind.BACK_AND_FORTH]) > _TOGGLES_SHOWN:
        _toggles(page, toggles)
        leads = [x for x in leads if x.kind is not LeadKind.BACK_AND_FORTH]
    _briefly(page, leads, "leads", several)
    _briefly(page, explanation.refuted, "refuted findings", several)
    _briefly(page, explanation.held, "edits that held", several)


def _last_changes(page: Page, explanation: Explanation) -> None:
    scope = explanation.scope
    if explanation.last_changes:
        page.headline("LAST CHANGES", f"to {explanation.searched}; `forensics log` lists all")
        write_changes(page, explanation.last_changes, several=len(scope.clusters) > 1)
        page.blank()
    elif explanation.unchanged:
        page.headline("NO CHANGE SEEN", f"to {explanation.searched}")
        blind = ", apart from what its gaps may hide" * bool(scope.gaps)
        page.text(f"The evidence covers {covered(scope)}{blind}.", indent=2)
        page.blank()


def is_crowded(explanation: Explanation) -> bool:
    """Whether there are so many findings that even `-v` only summarises their fixes."""
    undone = len(list(reverts.entries(explanation)))
    return undone + len(explanation.fights) + len(grouped(explanation.sync_loops)) > _FEW


def _entries(page: Page, explanation: Explanation, several: bool) -> None:
    fixes = write_fix_summaries if is_crowded(explanation) else write_fixes
    for word, rounds in reverts.entries(explanation):
        reverts.write_revert(page, word, rounds, several)
        if page.verbose:
            fixes(page, rounds[-1].fixes)
        else:
            write_hold(page, rounds[-1], several)
        page.blank()
    for fight in explanation.fights:
        reverts.write_fight(page, fight, several)
        if page.verbose:
            fixes(page, fight.fixes)
        write_way_on(page, fight.object, fight.field, several, fight.fixes)
        page.blank()
    changed_back.write_changed_back(page, explanation.changed_back, several)
    write_sync_loops(page, explanation.sync_loops, several, fixes)
    write_deletions(page, explanation.deletions, several)
    for request in explanation.never_took_effect:
        _never_took_effect(page, request)


def _never_took_effect(page: Page, found: NeverTookEffect) -> None:
    page.headline("NEVER TOOK EFFECT", subject_text(found.object, found.field), "yellow")
    values = contrast(found.request.value, found.stored)
    asked = "asked for {}, but the server stored {}".format(*values)
    page.table([row_of(found.request, asked)], indent=2, header=False)
    if found.rewritten_by:
        page.labelled("admission", f"the request was changed by {', '.join(found.rewritten_by)}")
    else:
        page.labelled(
            "unknown",
            "What rewrote it: the log names no webhook or policy. Look at the mutating ones; a "
            "field that the schema lacks is dropped too.",
        )
    page.blank()


def _briefly(
    page: Page, findings: Sequence[Lead | Refuted | Held], plural: str, several: bool
) -> None:
    if len(findings) > _BRIEFS_SHOWN:
        page.text(f"({len(findings) - _BRIEFS_SHOWN} earlier {plural}; -o json lists them)")
    for finding in findings[-_BRIEFS_SHOWN:]:
        if isinstance(finding, Lead):
            _lead(page, finding, several)
        elif isinstance(finding, Refuted):
            page.headline("REFUTED", subject_text(finding.object, finding.field), "green")
            page.text(f"no finding: {finding.reason}", indent=2)
            _writes(page, finding.writes)
        else:
            _held(page, finding)
        page.blank()


def _toggles(page: Page, leads: list[Lead]) -> None:
    """People undo their own edits all the time, so many of these share one entry."""
    page.headline("LEADS", f"{len(leads)} fields changed and changed back", "yellow")
    page.text("Each may be one person's own undo. The latest (-o json lists all):", indent=2)
    rows = [
        [when_text(x.writes[-1]), subject_text(x.object, x.field)] for x in leads[-_TOGGLES_SHOWN:]
    ]
    page.table(rows, indent=2, header=False)
    page.labelled("settle", f"with {leads[-1].settle}")
    page.blank()


def _lead(page: Page, lead: Lead, several: bool) -> None:
    page.headline("LEAD", subject_text(lead.object, lead.field, several), "yellow")
    page.text(lead.summary, indent=2)
    _writes(page, lead.writes)
    page.labelled("settle", f"with {lead.settle}")
    if not page.verbose:
        page.command("next", page.asked.log(lead.object, lead.field, several))


def _writes(page: Page, writes: list[FieldWrite]) -> None:
    known = [write for write in writes if write.manager or write.user or write.value]
    page.table(list(map(row_of, known, in_turn(known))), indent=2, header=False)


def _held(page: Page, held: Held) -> None:
    page.headline("HELD", subject_text(held.object, held.field), "green")
    span = (
        "to the end"
        if held.held_seconds is None
        else f"for {seconds_text(held.held_seconds)} so far"
    )
    earlier = (
        f", after losing {count(held.reverted_before, 'round')}" if held.reverted_before else ""
    )
    what = f"set {value_text(held.edit.value)}; it has held {span}{earlier}"
    page.table([row_of(held.edit, what)], indent=2, header=False)
    page.labelled("outlook", *filter(None, [held.outlook]))
    page.detail("source", *filter(None, [held.delivery]))
