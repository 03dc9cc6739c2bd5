"""The fields that applying a manifest would change in a live object."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from forensics.checks.compare import MASKED, as_stored, compare, is_authorable, list_keys
from forensics.evidence.observations import Observation
from forensics.kube import lists, managed
from forensics.kube.diff import Change
from forensics.kube.groups import is_custom
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path, format_path, get, within
from forensics.kube.values import ABSENT, Object
from forensics.reconcilers.argocd.applied import migrated_manager
from forensics.reconcilers.argocd.marks import sync_managers
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.declared import last_applied
from forensics.reconcilers.managers import KUBECTL_APPLY

# Maps whose entries are reported one by one.
_BY_KEY = ("metadata", "labels", "annotations", "data")


class Apply(NamedTuple):
    """How a manifest is sent."""

    #: The field managers that stand for the sender.
    managers: tuple[str, ...]
    server_side: bool
    replace: bool
    #: The manager whose fields a server-side apply takes over first.
    migrated: str | None = KUBECTL_APPLY

    @classmethod
    def of(cls, app: ArgoApp, manifest: Object, live: Observation) -> "Apply":
        options = app.options(manifest, live.object)
        migrated = migrated_manager(app, options)
        return cls(sync_managers(live), options.server_side, options.replace, migrated)


def changes(manifest: Object, seen: Observation, how: Apply) -> tuple[list[Change], list[str]]:
    """The changes, live value first, and the reasons why there may be more."""
    live = seen.object
    desired, entries = as_stored(manifest), managed.entries(live)
    # Only built-in kinds take a strategic merge patch; for the rest a list is sent whole.
    keyed = how.server_side or how.replace or not is_custom(GroupKind.of(live))
    found = compare(manifest, live, keyed=keyed)
    result = [*found.differences, *found.reordered]
    result += [c for c in found.padded if _held_by_others(entries, c.path, how)]
    dropped: list[Path] = []
    if how.server_side or how.replace:
        dropped += _given_up(desired, entries, how)
    if (previous := last_applied(seen)) and (not how.server_side or how.replace):
        dropped += _dropped((), as_stored(previous), desired, entries, keyed)
    for path in sorted(dict.fromkeys(dropped), key=len):
        old, new = get(live, path), get(desired, path)
        if (
            old is not ABSENT
            and is_authorable(path)
            and not any(within(path, c.path) for c in result)
        ):
            result.append(Change(path, old, ABSENT if new is None else new))
    masked = [f"{format_path(p)} was {MASKED}" for p in found.masked]
    return result, list(dict.fromkeys([*(why for _, why in found.unknown), *masked]))


def _held_by_others(entries: list[managed.Entry], path: Path, how: Apply) -> bool:
    """More in a list's items is the server's defaulting, unless someone else wrote the list."""
    holders = managed.holders(entries, path)
    return bool(holders) and not any(entry.manager in how.managers for entry in holders)


def _dropped(
    path: Path, before: Any, after: Any, entries: list[managed.Entry], keyed: bool
) -> Iterator[Path]:
    """What a client-side apply removes: whatever it applied last time and no longer does."""
    missing = after is ABSENT or after is None
    by_key = bool(path) and path[-1] in _BY_KEY
    if isinstance(before, dict) and (isinstance(after, dict) or (missing and by_key)):
        for step, value in before.items():
            yield from _dropped((*path, step), value, get(after, (step,)), entries, keyed)
    elif missing and before is not None and not (keyed and before == {}):
        yield path
    elif isinstance(before, list) and isinstance(after, list):
        names = list_keys(path, entries) if keyed else ()
        old, new = lists.keyed(before, names), lists.keyed(after, names)
        if old is not None and new is not None:
            for key, item in old.items():
                yield from _dropped((*path, key), item, new.get(key, ABSENT), entries, keyed)
        elif len(before) > len(after) or any(
            any(_dropped((*path, index), *pair, entries, False))
            for index, pair in enumerate(zip(before, after, strict=False))
        ):
            yield path


def _given_up(desired: Object, entries: list[managed.Entry], how: Apply) -> Iterator[Path]:
    """A server-side apply removes what only it held; a replace, whatever anyone added."""
    applied = [e for e in entries if e.manager in how.managers and e.operation == "Apply"]
    others = [e for e in entries if e not in applied and e.subresource != "status"]
    if how.replace:
        sources = applied + [e for e in others if e.manager not in how.managers]
    else:
        sources = applied + [e for e in others if e.manager == how.migrated]
    keepers = [] if how.replace else [e for e in others if e not in sources]
    for path in (path for entry in sources for path in entry.paths()):
        # The topmost part of the path that the manifest lacks and nobody else holds.
        for part in (path[:depth] for depth in range(1, len(path) + 1)):
            gone = get(desired, part) is ABSENT and part[-1] not in _BY_KEY
            if gone and all(keeper.node(part) is None for keeper in keepers):
                yield part
                break
