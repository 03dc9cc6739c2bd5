"""Automated sync, self-heal and pruning, where they are off and were not declared so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from forensics.kube.paths import Path, get, parse_path, put
from forensics.kube.values import ABSENT, dig, mappings
from forensics.reconcilers.argocd import provenance, template
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED, SELF_HEAL, ArgoApp
from forensics.reconcilers.base import UNSPECIFIED, ActivePause, Edit, Provenance


class _Switch(NamedTuple):
    name: str
    path: Path
    is_on: Callable[[Any], bool] = lambda value: value is True


_SELF_HEAL = _Switch("self-heal", SELF_HEAL)
_PRUNING = _Switch("automated pruning", (*AUTOMATED, "prune"))
_FLAG = _Switch("automated sync", ENABLED, lambda value: value is not False)
_BLOCK = _Switch("automated sync", AUTOMATED, template.turns_on)
_POLICY = _Switch("automated sync", AUTOMATED[:2], lambda v: template.turns_on(dig(v, "automated")))


def thrown(app: ArgoApp) -> Iterator[ActivePause]:
    last = app.last_sync
    if app.automated:
        healed = last and last.heal_attempts
        yield from _off(app, _SELF_HEAL, "", [True] if healed else [])
        yield from _off(app, _PRUNING)
    elif get(app.object, ENABLED) is False:
        yield from _off(app, _FLAG, " (enabled: false)")
    else:
        syncs = [*mappings(app.status, "history"), *([last.request] if last else [])]
        starters = (dig(sync, "initiatedBy") for sync in syncs)
        automated = any(dig(by, "automated") and not dig(by, "username") for by in starters)
        # If the whole policy went, its sync options must come back with it.
        switch = _BLOCK if "syncPolicy" in app.spec else _POLICY
        on = put({}, AUTOMATED[len(switch.path) :], {})
        yield from _off(app, switch, " (its sync policy was removed)", [on] if automated else [])


def _off(
    app: ArgoApp, switch: _Switch, how: str = "", remembered: Sequence[Any] = ()
) -> Iterator[ActivePause]:
    seen, (name, path, is_on) = app.observation, switch
    if is_on(get(app.object, path)):
        return
    known, otherwise, _ = provenance.of_value(app.view, seen, path, is_on, remembered)
    if known is Provenance.DECLARED:
        if above := _by_its_set(app, switch):
            yield above
        elif switch is _FLAG:
            yield ActivePause(seen, f"{name} is off{how}", path=path, provenance=known)
        return
    if otherwise is UNSPECIFIED and switch not in (_BLOCK, _POLICY):
        otherwise = True
    lift = () if otherwise is UNSPECIFIED else (Edit(seen, path, otherwise),)
    if switch is _FLAG and otherwise is ABSENT and not _has_block(app):
        # Without `enabled`, the block that came with the edit would turn automated sync on.
        lift = (Edit(seen, AUTOMATED, ABSENT),)
    yield ActivePause(seen, f"{name} is off{how}{known.doubt}", lift, path, provenance=known)


def _has_block(app: ArgoApp) -> bool:
    """Unless it is known to be synced by hand otherwise."""
    found = provenance.of_value(app.view, app.observation, AUTOMATED, lambda v: isinstance(v, dict))
    return found.otherwise not in (ABSENT, None)


def _by_its_set(app: ArgoApp, switch: _Switch) -> ActivePause | None:
    """Where its ApplicationSet turns it off, but would not as it was last applied."""
    parent = provenance.generator_of(app.view, app.observation)
    manifest = parent and provenance.manifest_of(parent)
    if not (parent and manifest):
        return None
    now, applied = (
        template.declared(version, app.observation, switch.path).declaration
        for version in (parent, replace(parent, body=manifest))
    )
    if not (now.value and now.field and applied.value):
        return None
    if switch.is_on(now.value.raw) or not switch.is_on(applied.value.raw):
        return None
    path = parse_path(now.field)
    if not (lift := Edit(parent, path, get(manifest, path))).changes:
        return None
    description = f"an edit of its {path[1]} turns {switch.name} off in {app}"
    return ActivePause(
        parent, description, (lift,), path, ABSENT, Provenance.ADDED, app.identity, shared=True
    )
