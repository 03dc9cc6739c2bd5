"""Reverts, overwrites and fights as text."""

from collections.abc import Iterator

from forensics.kube.users import is_person
from forensics.render.contrast import change_text
from forensics.render.finding_parts import (
    counted,
    in_turn,
    row_of,
    subject_text,
    write_chain,
    write_rows,
)
from forensics.render.origins import (
    commit_text,
    doubts,
    names_commit,
    write_commits,
    write_declaration,
)
from forensics.render.story import unique
from forensics.render.terminal import Page, count
from forensics.render.words import cause_text, editor_text, levels_text, seconds_text, series
from forensics.results.causes import Confidence, Mechanism
from forensics.results.explanation import Explanation
from forensics.results.findings import Fight, Revert

OVERWRITTEN = "OVERWRITTEN"
#: So many rounds are a loop.
LOOP = 3
_ROUNDS_SHOWN = 3


def entries(found: Explanation) -> Iterator[tuple[str, list[Revert]]]:
    """The rounds of one field that had one cause, and the word that heads them."""
    for word, findings in (("REVERTED", found.reverts), (OVERWRITTEN, found.overwrites)):
        groups: dict[object, list[Revert]] = {}
        for each in findings:
            cause = tuple((ref.identity, ref.uid) for ref in each.chain) or each.revert.manager
            key = each.object.identity, each.field, each.mechanism, cause
            groups.setdefault(key, []).append(each)
        for rounds in groups.values():
            yield word if rounds[-1].field else "CAME BACK", rounds


def write_revert(page: Page, word: str, rounds: list[Revert], several: bool) -> None:
    last = rounds[-1]
    page.headline(word, subject_text(last.object, last.field, several), "red")
    page.text(_verdict(page, rounds), indent=2, style="bold")
    page.blank()
    if page.verbose and len(rounds) > _ROUNDS_SHOWN:
        _earlier(page, len(rounds) - _ROUNDS_SHOWN)
    shown = rounds[-_ROUNDS_SHOWN if page.verbose else -1 :]
    write_rows(page, [row for finding in shown for row in _rows(page, finding)])
    page.labelled("earlier", *_other_editors(rounds, shown))
    page.labelled("why then", *last.occasion)
    write_declaration(page, last.declaration, last.origin)
    if not names_commit(page, last.declaration, last.origin):
        write_commits(page, last.git_log, commit_text(last.origin, "of that value: "))
    page.labelled("origin", *doubts(last.origin))
    by_uid = last.mechanism is Mechanism.APPLICATIONSET and last.confidence is Confidence.PROVEN
    write_chain(page, last.chain, last.chain_end, last.chain_root, several, "UID matches" * by_uid)
    page.labelled("evidence", *(last.evidence if page.verbose else _grounds(last)))
    page.detail("request", *_requests(last))
    page.labelled("note", *(last.meaning if page.verbose else _surprises(last)))
    page.labelled("unknown", *last.unknown)


def _other_editors(rounds: list[Revert], shown: list[Revert]) -> list[str]:
    """Without them, every round would read as the last editor's."""
    named = set(map(editor_text, shown))
    others = [name for name in unique(map(editor_text, rounds)) if name not in named]
    return [f"edited by {series(counted(others, _ROUNDS_SHOWN))}"] if others else []


def _verdict(page: Page, rounds: list[Revert]) -> str:
    last = rounds[-1]
    repeats = f", {len(rounds)} times" if len(rounds) > 1 else ""
    repeats += ": a loop" * (len(rounds) >= LOOP and len({r.edit.manager for r in rounds}) == 1)
    levels = levels_text(each.confidence for each in (rounds[-1:] if page.verbose else rounds))
    later = "" if page.verbose or repeats else _later(last)
    return f"by {cause_text(last)}{repeats} ({levels}){later}"


def _later(finding: Revert) -> str:
    lasted = finding.lasted_seconds
    return "" if lasted is None else f", {seconds_text(lasted)} later"


def _rows(page: Page, finding: Revert) -> list[list[str]]:
    if finding.field:
        edit = change_text(finding.before, finding.edit.value)
        revert = change_text(finding.edit.value, finding.revert.value)
    else:
        edit, revert = "deleted it", "created it again"
    return [
        row_of(finding.edit, edit, str(finding.edited_by or "")),
        row_of(finding.revert, revert + _later(finding) * page.verbose),
    ]


def _grounds(finding: Revert) -> list[str]:
    """Where nothing declares the field, only the evidence says why."""
    if finding.mechanism is Mechanism.CONTROLLER:
        return finding.evidence[1:]
    return finding.evidence[1:][-1:] if finding.field and not finding.declaration else []


def _surprises(finding: Revert) -> list[str]:
    """What an absent or null value means. The edit's meaning comes first, the revert's last."""
    edit, revert = (
        x is not None and x.value is None for x in (finding.edit.value, finding.revert.value)
    )
    return finding.meaning[-1:] if revert else finding.meaning[:1] * edit


def _requests(finding: Revert) -> list[str]:
    """The audit log's details of the writes that people made."""
    return [
        f"{write.user} from {write.source_ip or 'an unknown address'} with "
        f"{(write.user_agent or 'an unknown client').partition(' ')[0]}, audit ID {write.audit_id}"
        for write in (finding.edit, finding.revert)
        if write.audit_id and not write.proxy and is_person(write.user)
    ]


def write_fight(page: Page, fight: Fight, several: bool) -> None:
    page.headline("FIGHT", subject_text(fight.object, fight.field, several), "red")
    between = " and ".join(map(str, fight.parties))
    summary = f"between {between}, {count(len(fight.rounds), 'round')} ({fight.confidence.value})"
    page.text(summary, indent=2, style="bold")
    page.blank()
    shown = fight.rounds[-2 * (_ROUNDS_SHOWN if page.verbose else 1) :]
    if page.verbose and len(shown) < len(fight.rounds):
        _earlier(page, len(fight.rounds) - len(shown))
    write_rows(
        page,
        [
            row_of(r, f"{did} ({r.mechanism.value})", str(r.party))
            for r, did in zip(shown, in_turn(shown), strict=True)
        ],
    )
    for chain in fight.chains:
        above_another = any(chain == other[1:] for other in fight.chains)
        if page.verbose or (chain[1:] and not above_another):
            write_chain(page, chain, None, None, several)
    page.detail("evidence", *fight.evidence)
    page.labelled("unknown", *fight.unknown)


def _earlier(page: Page, rounds: int) -> None:
    page.text(f"({count(rounds, 'earlier round')}; -o json lists all)", indent=2)
