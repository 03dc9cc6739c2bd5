"""What a campaign prints, and its exit status."""

from collections import Counter, defaultdict
from textwrap import indent

from tests.campaign.scoring import FAULTS, GRADES, UNKNOWN
from tests.lab import tools


def detail(result, with_unknown=False):
    """Nothing for an edit that went well."""
    edit, shown = result.edit, (*FAULTS, *[UNKNOWN] * with_unknown)
    lines = [
        f"{score.grade.upper()}  {question}: {score.note}"
        for question, score in result.scores.items()
        if score.grade in shown
    ]
    lines += [f"NOT PLAYED TO ITS END  {result.trouble}"] * bool(result.trouble)
    if not lines:
        return ""
    lines.append(f"LAB_ARGO={tools.ARGO_CD} make campaign SEED={edit.seed} ONLY={edit.number}")
    return f"Edit {edit.number}: {edit}\n" + indent("\n".join(lines), "  ") + "\n\n"


def table(results):
    rows = defaultdict(Counter)
    for result in results:
        for question, score in result.scores.items():
            rows[question][score.grade] += 1
    lines = [" " * 32 + "".join(f"{grade:>14}" for grade in GRADES)]
    for question, row in sorted(rows.items()):
        lines.append(f"{question:32}" + "".join(f"{row[grade]:14}" for grade in GRADES))
    return "\n".join([*lines, "", totals(results)])


def totals(results):
    total = Counter(score.grade for result in results for score in result.scores.values())
    counts = ", ".join(f"{total[grade]} {grade}" for grade in GRADES)
    return f"{len(results)} edits, {_unplayed(results)} not played to their end: {counts}"


def status(results):
    """2 if the lab failed at more than one edit in ten, since the figures then say little."""
    if any(score.grade in FAULTS for result in results for score in result.scores.values()):
        return 1
    return 2 if not results or _unplayed(results) * 10 > len(results) else 0


def _unplayed(results):
    return sum(bool(result.trouble) for result in results)
