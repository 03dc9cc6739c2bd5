"""The command that lists the commits between two syncs, for a reader who gave no clone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from forensics.evidence.versions import backwards
from forensics.kube.times import SECOND
from forensics.reconcilers.base import Link, Renders
from forensics.reconcilers.estate import Estate
from forensics.results.causes import commit_of, git_log

#: Through the versions of a reconciler that lists no earlier syncs itself.
_LONGEST_WALK, _FURTHEST_BACK = 50, 600 * SECOND


def since_the_sync_before(view: Estate, link: Link, revisions: Sequence[str] = ()) -> str | None:
    """Up to `revisions`, or else to the last sync."""
    syncs = list(_syncs(view, link))
    new = list(map(commit_of, revisions)) or next(iter(syncs), [])
    for number, old in enumerate(syncs):
        if old != new:
            return git_log(old, new, backwards=new in syncs[number:])
    return None


def since_then(then: Estate, link: Link, revisions: Sequence[str]) -> str | None:
    """From the last sync that an earlier view shows."""
    syncs = _syncs(then, replace(link, observation=then.get(link.parent).last_seen))
    new = list(map(commit_of, revisions))
    old = next(syncs, new)
    return None if old == new else git_log(old, new, backwards=new in syncs)


def _syncs(view: Estate, link: Link) -> Iterator[list[str]]:
    """The revisions of each, the newest first."""
    parent = link.observation
    if parent is None or not isinstance(link.reconciler, Renders):
        return
    if remembered := list(link.reconciler.past_recipes(view, link)):
        for recipe in remembered:
            yield list(dict.fromkeys(checkout.revision for checkout in recipe.checkouts))
        return
    earlier = backwards(view, parent.identity, parent.moment, parent.moment - _FURTHEST_BACK)
    for version in islice(earlier, _LONGEST_WALK):
        if revisions := [source.revision for source in view.sources(version) if source.revision]:
            yield revisions
