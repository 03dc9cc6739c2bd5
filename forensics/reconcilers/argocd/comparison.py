"""What an Application's Synced says of a source that no sync has applied.

A commit that matches the live object, as a hotfix's does, starts no sync. So it leaves no trace on
the object, whose last-applied and managedFields still speak of the revision before.
"""

from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.versions import as_stored
from forensics.kube import managed
from forensics.kube.groups import is_custom
from forensics.kube.paths import Path, get
from forensics.kube.times import parse_time
from forensics.kube.values import ABSENT, Object, mapping, mappings, same, without_empties
from forensics.reconcilers import managers
from forensics.reconcilers.argocd import ignore, server_diff
from forensics.reconcilers.argocd.marks import sync_managers
from forensics.reconcilers.argocd.reader import ArgoApp, source_specs
from forensics.reconcilers.base import Edit
from forensics.reconcilers.base.answers import all_of


def compared(app: ArgoApp) -> tuple[tuple[str, ...], list[Object]]:
    """The revisions and sources that its sync status is about."""
    return app.revisions, _sources(mapping(app.status, "sync", "comparedTo"))


def is_unapplied(app: ArgoApp, child: Observation) -> bool:
    """Whether it has compared an object with something that its last sync did not apply there."""
    sync = app.last_sync
    if sync is None or sync.local or not sync.finished:
        return False
    applied = sync.revisions, _sources(mapping(sync.state, "syncResult"))
    return sync.dry_run or sync.result_for(child.identity) is None or applied != compared(app)


def is_synced_unapplied(app: ArgoApp, child: Observation) -> bool:
    return app.status_of(child.identity) == "Synced" and is_unapplied(app, child)


def superseded(app: ArgoApp, child: Observation) -> tuple[str, ...]:
    """The revisions that an object was applied from, if a newer one may declare something else."""
    sync = app.last_sync
    waits = app.status_of(child.identity) == "OutOfSync" and is_unapplied(app, child)
    applied = sync and not sync.dry_run and sync.result_for(child.identity)
    return sync.revisions if sync and applied and waits else ()


def sees(app: ArgoApp, child: Observation, path: Path) -> bool | None:
    """Whether a declared field's drift would have shown in its sync status."""
    edit = Edit(child, path, get(child.object, path))
    rules = app.ignore_rules(child.identity)
    then = mappings(app.status, "sync", "comparedTo", "ignoreDifferences")
    earlier = [rule for rule in then if ignore.selects(rule, child.identity)]
    rules = replace(rules, rules=[*rules.rules, *earlier])
    holders = (entry.manager for entry in managed.holders_in(child.object, path))
    if rules.cover(edit, holders) or ignore.hides_aggregated_rules(app.settings, edit):
        return False
    # It passes over a key that was added to a map, or to the items of a custom resource's list.
    in_a_list = isinstance(edit.value, list) and is_custom(child.identity.group_kind)
    partial = any(isinstance(each, dict) for each in (edit.value if in_a_list else [edit.value]))
    doubted = partial or rules.unevaluated(edit) or server_diff.may_overlook(app, edit)
    return None if doubted or not app.installation.settings_seen else True


def has_live_value(app: ArgoApp, child: Observation, path: Path) -> bool | None:
    """Whether the source has come to agree with someone's edit to a field that it declared."""
    if not is_synced_unapplied(app, child):
        return False
    held = managed.holders_in(child.object, path)
    if any(entry.manager in sync_managers(child) for entry in held):
        return False
    # A plan may have changed either object, and the status is about neither change.
    seen, stored = as_stored(app.view, app.observation), as_stored(app.view, child)
    if not same(get(stored.object, path), get(child.object, path)):
        return False
    return all_of(sees(ArgoApp(app.view, seen), child, path), _refreshed_since(app, held))


def may_have_added(app: ArgoApp, child: Observation, path: Path) -> bool:
    """Whether the source may have come to declare a field that someone added by hand."""
    held = managed.holders_in(child.object, path)
    by_hand = all(managers.is_editor(entry.manager, entry.subresource) for entry in held)
    added = bool(held) and by_hand and get(child.object, path) is not ABSENT
    return added and is_unapplied(app, child) and _refreshed_since(app, held) is not False


def _refreshed_since(app: ArgoApp, held: list[managed.Entry]) -> bool | None:
    """Whether it has read its source since a write. A removal or `scale` has no time."""
    edited = max((entry.time for entry in held if entry.time), default=None)
    refreshed = parse_time(app.status.get("reconciledAt"))
    if refreshed is None:
        return False
    return None if edited in (None, refreshed) else refreshed > (edited or 0)


def _sources(holder: Object) -> list[Object]:
    return [without_empties(source) for source in source_specs(holder)]
