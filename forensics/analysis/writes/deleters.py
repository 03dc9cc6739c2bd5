"""Which reconciler deleted an object. A deletion leaves no field manager to go by."""

from collections.abc import Iterator

from forensics.evidence.timing import STREAM_SKEW
from forensics.reconcilers import endings
from forensics.reconcilers.base import Deletes, DeletionClaim, Link, Write
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes import deletions
from forensics.reconcilers.kubernetes.owner import Owner


def claims(view: Estate, write: Write) -> list[DeletionClaim]:
    """The nearest parent's first. The namespace counts only where no parent claims it."""
    for links in _ties(view, write):
        found = [
            claim
            for link in links
            if isinstance(link.reconciler, Deletes)
            and (claim := link.reconciler.deletion(view, link, write))
        ]
        if found:
            return found
    holders = (deletions.with_its_holder(r, view, write) for r in view.registry.having(Owner))
    return [claim for claim in holders if claim]


def _ties(view: Estate, write: Write) -> Iterator[list[Link]]:
    """By the time that a deletion is seen, the parent may have gone or dropped the object."""
    start, end = endings.span(view, write)
    asked: set[object] = set()
    for moment in dict.fromkeys((end, start, start - STREAM_SKEW, end + STREAM_SKEW)):
        links = view.at(moment, nearest=True).links(write.after)
        fresh = {(x.reconciler.name, x.parent, x.observation is None): x for x in links}
        yield [link for key, link in fresh.items() if key not in asked]
        asked.update(fresh)
