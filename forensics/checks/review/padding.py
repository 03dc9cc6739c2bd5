"""Empty values that a controller adds when it writes an object back from its Go struct."""

from collections.abc import Iterator, Sequence
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.values import ABSENT, same
from forensics.reconcilers.argocd.marks import sync_managers
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.managers import PLACEHOLDERS, Nature


def without_padding(view: Estate, live: Observation, changes: Sequence[Change]) -> Iterator[Change]:
    """An empty value that a person or an earlier sync wrote may mean something, and stays."""
    own, nature = (*sync_managers(live), *PLACEHOLDERS), view.registry.programs.nature
    for change in changes:
        holders = {entry.manager for entry in managed.holders_in(live.object, change.path)}
        padded = holders and all(
            name not in own and nature(name, None) is Nature.AUTOMATIC for name in holders
        )
        if not padded or (change.new is ABSENT and change.path[0] == "metadata"):
            yield change
        elif not same(old := _unpadded(change.old, change.new, change.path[-1]), change.new):
            yield change._replace(old=old)


def _unpadded(have: Any, want: Any, name: object = None) -> Any:
    if want is ABSENT and _is_empty(have, name):
        return ABSENT
    if isinstance(have, dict):
        wanted = want if isinstance(want, dict) else {}
        kept = {key: _unpadded(value, wanted.get(key, ABSENT), key) for key, value in have.items()}
        return {key: value for key, value in kept.items() if value is not ABSENT}
    if isinstance(have, list):
        pairs = zip(have, [*(want if isinstance(want, list) else ()), *[None] * len(have)])  # noqa: B905
        return [_unpadded(item, None if other is ABSENT else other) for item, other in pairs]
    return have


#: These mean something by being there.
_SWITCHES = ("automated", "clusters", "emptyDir", "namespaceSelector", "podSelector")


def _is_empty(value: Any, name: object) -> bool:
    if isinstance(value, dict):
        return name not in _SWITCHES and all(_is_empty(item, key) for key, item in value.items())
    return value is None or value in ("", [])
