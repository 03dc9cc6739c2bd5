"""Which pauses a question is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from forensics.analysis.plans.pauses import Hold, bearing_on
from forensics.kube.identity import Identity
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate


@dataclass(frozen=True, slots=True)
class Choice:
    named: Sequence[Identity] = ()
    namespace: str | None = None
    cluster: str | None = None
    labels: LabelSelector | None = None
    reason: str | None = None

    def among(self, view: Estate, holds: list[Hold]) -> list[Hold]:
        if self.named:
            seen = filter(None, (view.get(each).last_seen for each in self.named))
            above = {id(hold) for obj in seen for hold in bearing_on(view, obj, holds)}
            holds = [hold for hold in holds if id(hold) in above or self.names(hold)]
        return [hold for hold in holds if self._fits(view, hold)]

    def names(self, hold: Hold) -> bool:
        """As against an object that merely lies under it."""
        return any(each in self.named for each in names_of(hold))

    def _fits(self, view: Estate, hold: Hold) -> bool:
        if self.reason is not None and not any(_says(m.reason, self.reason) for m in hold.marks):
            return False
        return any(self._is_placed(view, each) for each in (hold.subject, *hold.affects))

    def _is_placed(self, view: Estate, identity: Identity) -> bool:
        there = self.namespace in (None, identity.namespace)
        if not (self.named or (there and self.cluster in (None, identity.cluster))):
            return False
        if self.labels is None:
            return True
        seen = view.get(identity).last_seen
        return seen is not None and self.labels.matches(seen.labels)


def names_of(hold: Hold) -> list[Identity]:
    """The objects by whose name it is lifted."""
    return [hold.subject] if hold.marks else [hold.subject, hold.settings[0].holder.identity]


def is_older(hold: Hold, limit: Time) -> bool | None:
    """None where the evidence cannot tell."""
    if hold.since is not None and hold.since <= limit:
        return True
    if hold.onset is None:
        return None if hold.since is None else False
    _, first, before, exact = hold.onset
    earliest = before.moment if before else first.created
    return False if exact or (earliest is not None and earliest > limit) else None


def _says(reason: str, words: str) -> bool:
    """By whole words, so that INC-1 does not lift INC-12."""
    return bool(re.search(rf"(?<![\w-]){re.escape(words)}(?![\w-])", reason, re.IGNORECASE))
