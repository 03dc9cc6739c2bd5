"""Deletions as text: one entry for each occasion, with what went along folded under it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from forensics.render.finding_parts import subject_text, when_text, write_chain
from forensics.render.origins import commit_text, doubts, write_commits
from forensics.render.terminal import Page, count
from forensics.render.way_on import write_way_on
from forensics.render.words import levels_text, plural, series, writer_text
from forensics.results.causes import Action, Mechanism, short_commits
from forensics.results.deletions import Deletion, DeletionCause

_ENTRIES_SHOWN = 5
_OBJECTS_SHOWN = 10
#: Deletions with one cause that lie further apart than this are separate occasions.
_ONE_OCCASION = timedelta(minutes=1)
_DOING = {
    Action.UPGRADE: "an upgrade of",
    Action.ROLLBACK: "a rollback of",
    Action.UNINSTALL: "an uninstall of",
    Action.INSTALL: "an install of",
}
_SYNCS = (Mechanism.PRUNE, Mechanism.AUTO_SYNC, Mechanism.MANUAL_SYNC, Mechanism.SELF_HEAL)


def how_text(found: Deletion) -> str:
    """Such as "pruned by a sync of Application/shop at 1a2b3c4"."""
    parent, user = found.chain[0] if found.chain else None, found.deleter.user
    if found.cause is DeletionCause.COLLECTED:
        return f"collected with {parent}"
    if found.cause is DeletionCause.EXPIRED:
        return f"expired, and cleared away by {parent or 'Kubernetes'}"
    if found.mechanism is Mechanism.HELM:
        doing = (
            f"{_DOING[found.action].removesuffix(' of')} with " if found.action in _DOING else ""
        )
        return f"{found.cause.value} by {doing}Helm" + (f", which {user} ran" if user else "")
    if parent is None:
        return f"deleted by {writer_text(found.deleter)}"
    doing = _DOING.get(found.action or Action.APPLY, "a sync of" * (found.mechanism in _SYNCS))
    at = f" at {short_commits(found.revision)}" if found.revision else ""
    started = f", which {found.initiator} started" if found.initiator else ""
    return f"{found.cause.value} by {f'{doing} {parent}'.lstrip()}{at}{started}"


def occasions(deletions: Sequence[Deletion]) -> list[list[Deletion]]:
    """Those that one action made, without those that only went along with another of the list."""
    listed = {found.id for found in deletions}
    groups: list[list[Deletion]] = []
    latest: dict[object, list[Deletion]] = {}
    for found in deletions:
        if found.follows in listed:
            continue
        key = how_text(found), tuple(ref.identity for ref in found.chain), *found.occasion
        group = latest.get(key)
        if group is None or _apart(group[-1], found):
            groups.append(group := [])
            latest[key] = group
        group.append(found)
    return groups


def went_along(group: Sequence[Deletion], deletions: Sequence[Deletion]) -> list[Deletion]:
    """Whatever followed one of a group, however indirectly."""
    followers: dict[str | None, list[Deletion]] = {}
    for found in deletions:
        followers.setdefault(found.follows, []).append(found)
    reached = list(group)
    for found in reached:
        reached += followers.pop(found.id, ())
    return reached[len(group) :]


def kinds_text(deletions: Sequence[Deletion]) -> str:
    """Such as "2 Deployments and 1 Service"."""
    objects = {found.object.identity for found in deletions}
    kinds = Counter(sorted(identity.kind for identity in objects))
    return series([count(size, kind, plural(kind)) for kind, size in kinds.most_common()])


def write_deletions(page: Page, deletions: Sequence[Deletion], several: bool) -> None:
    groups = occasions(deletions)
    sizes = Counter(found.follows for found in deletions)
    # The largest, and of those the latest.
    ranked = sorted(groups, key=lambda group: sum(1 + sizes[found.id] for found in group))
    shown = {group[0].id for group in ranked[-_ENTRIES_SHOWN:]}
    for group in groups:
        if group[0].id in shown:
            write_deletion(page, group, went_along(group, deletions), several)
    if rest := [group for group in groups if group[0].id not in shown]:
        page.headline("DELETED", f"on {count(len(rest), 'other occasion')}", "red")
        if len(rest) > _OBJECTS_SHOWN:
            page.text(f"({len(rest) - _OBJECTS_SHOWN} earlier; -o json lists all)", indent=2)
        rows = [
            [deleted_at(group[0]), f"{subject_of(group, several)}: {_verdict(group)}"]
            for group in rest[-_OBJECTS_SHOWN:]
        ]
        page.table(rows, indent=2, header=False)
        page.blank()


def write_deletion(
    page: Page, group: Sequence[Deletion], along: Sequence[Deletion] = (), several: bool = False
) -> None:
    first = group[0]
    page.headline("DELETED", subject_of(group, several), "red")
    page.text(_verdict(group), indent=2, style="bold")
    page.blank()
    page.table(list(_rows(group, several)), indent=2, header=False)
    page.blank()
    page.labelled("with it" if len(group) == 1 else "with them", *filter(None, [kinds_text(along)]))
    page.labelled("why then" if page.verbose else "because", *first.occasion)
    write_commits(page, first.git_log, *dict.fromkeys(commit_text(x.origin) for x in group))
    page.labelled("origin", *doubts(*(found.origin for found in group)))
    write_chain(page, first.chain, first.chain_end, first.chain_root, several)
    page.detail("evidence", *first.evidence)
    page.labelled("unknown", *dict.fromkeys(line for found in group for line in found.unknown))
    write_way_on(page, first.object, None, several)
    page.blank()


def subject_of(group: Sequence[Deletion], several: bool) -> str:
    if len({found.object.identity for found in group}) == 1:
        times = f", {len(group)} times" if len(group) > 1 else ""
        return subject_text(group[0].object, None, several) + times
    return kinds_text(group) + place_text(group)


def place_text(group: Sequence[Deletion]) -> str:
    namespaces = {found.object.namespace for found in group}
    return f" in {namespaces.pop()}" if len(namespaces) == 1 and all(namespaces) else ""


def doer_text(group: Sequence[Deletion]) -> str:
    first = group[0]
    nameless = len(group) > 1 and not (first.chain or first.deleter.manager or first.deleter.user)
    return how_text(first) + ", or by several" * nameless


def _verdict(group: Sequence[Deletion]) -> str:
    return f"{doer_text(group)} ({levels_text(found.confidence for found in group)})"


def _rows(group: Sequence[Deletion], several: bool) -> Iterator[list[str]]:
    for found in group[:_OBJECTS_SHOWN]:
        back = ", since created again" if found.came_back else ""
        yield [deleted_at(found), subject_text(found.object, None, several) + back]
    if len(group) > _OBJECTS_SHOWN:
        yield ["", f"and {len(group) - _OBJECTS_SHOWN} more; -o json lists all"]


def deleted_at(found: Deletion) -> str:
    if span := found.between:
        return f"{span.start:%H:%M:%S} to {span.end:%H:%M:%S}"
    return when_text(found.deleter)


def moment_of(found: Deletion) -> datetime | None:
    return found.between.end if found.between else found.deleter.time


def _apart(earlier: Deletion, later: Deletion) -> bool:
    """Of two that have only bounds, and no cause in common, the bounds must join them."""
    (first, by), (after, last) = _span(earlier), _span(later)
    if later.chain or not (earlier.deleter.bounds or later.deleter.bounds):
        return bool(by and after and after - by > _ONE_OCCASION)
    return not (first and by and after and last) or max(by, last) - first > _ONE_OCCASION


def _span(found: Deletion) -> tuple[datetime | None, datetime | None]:
    bounds = found.deleter.bounds
    return (bounds.earliest, bounds.latest) if bounds else (moment_of(found), moment_of(found))
