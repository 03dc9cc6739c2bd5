"""What an Application's absent fields mean."""

from typing import Any

from forensics.kube.paths import Path, get, put, within
from forensics.kube.values import ABSENT
from forensics.reconcilers.argocd.reader import AUTOMATED

_DEFAULTS = {"enabled": True, "prune": False, "selfHeal": False, "allowEmpty": False}


def filled_in(path: Path, value: Any) -> Any:
    """A value in or around the automated sync policy, with that policy's defaults written out.

    A policy that is turned off is the same as none.
    """
    if path[:-1] == AUTOMATED and value in (ABSENT, None):
        return _DEFAULTS.get(str(path[-1]), value)
    if not within(AUTOMATED, path):
        return value
    below = AUTOMATED[len(path) :]
    policy = get(value, below)
    if policy is None or get(policy, ("enabled",)) is False:
        value = put(value, below, ABSENT)
    elif isinstance(policy, dict):
        value = put(value, below, _DEFAULTS | {k: v for k, v in policy.items() if v is not None})
    return ABSENT if value is None or value == {} else value
