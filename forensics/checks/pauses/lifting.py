"""Which of the listed pauses a script lifts."""

from collections.abc import Sequence

from forensics.analysis.plans.lifting import lift
from forensics.analysis.plans.pauses import Hold
from forensics.checks.pauses.choosing import Choice
from forensics.reconcilers.base import Provenance
from forensics.reconcilers.estate import Estate
from forensics.results.runbooks import Runbook


def is_lifted(hold: Hold, choice: Choice) -> bool:
    if hold.provenance is Provenance.DECLARED:
        return False
    return choice.names(hold) if choice.named else bool(hold.marks)


def runbook(
    view: Estate, going: Sequence[Hold], every: Sequence[Hold], warnings: Sequence[str]
) -> Runbook:
    """A setting stays while a pause that stays needs it."""
    chosen = set(map(id, going))
    needed = {id(setting) for hold in every if id(hold) not in chosen for setting in hold.settings}
    by_hand = [hold for hold in going if not hold.marks]
    # What keeps a pause in place goes after it, and stays with one that cannot be lifted.
    needed |= {id(s) for hold in by_hand if not hold.settings[0].lift for s in hold.settings[1:]}
    settings = [
        *(hold.settings[0] for hold in by_hand),
        *(setting for hold in by_hand for setting in hold.settings[1:]),
    ]
    free = {id(setting): setting for setting in settings if id(setting) not in needed}
    return lift(view, [mark for hold in going for mark in hold.marks], free.values(), warnings)
