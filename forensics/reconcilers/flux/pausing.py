"""The pauses that are in force on Flux."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, mapping, mappings, string, strings
from forensics.reconcilers import declared, managers
from forensics.reconcilers.base import (
    ActivePause,
    Edit,
    Provenance,
)
from forensics.reconcilers.base.edits import Verb
from forensics.reconcilers.flux import fields
from forensics.reconcilers.flux.kinds import KUSTOMIZATION, MANAGERS, SOURCES
from forensics.reconcilers.flux.reader import DRIFT_DETECTION, SUSPEND, FluxObject, may_select
from forensics.reconcilers.flux.remedies import CLI, cli_words


def in_force(parent: FluxObject) -> Iterator[ActivePause]:
    seen = parent.observation
    if parent.suspended:
        yield _suspended(seen, Verb(CLI, cli_words("resume", seen.identity)))
    yield from _undetected(parent)
    path, applied = parent.ignore_path, declared.last_applied(seen)
    if not _is_edited(seen, path):
        return
    tolerated = any(e.manager == fields.TOLERATED for e in managed.holders_in(seen.object, path))
    for index, rule in reversed(list(enumerate(parent.ignore_rules.rules))):
        if rule not in mappings(applied, *path):
            names = (string(mapping(rule, "target"), key) for key in ("kind", "name"))
            subject = "/".join(filter(None, names)) or "every object"
            description = f"it ignores {', '.join(strings(rule, 'paths'))} of {subject}"
            known = Provenance.ADDED if tolerated or applied else Provenance.UNKNOWN
            pause = ActivePause.of_entry(seen, description + known.doubt, path, index, known)
            lift = tuple(replace(e, manager=fields.TOLERATED * tolerated) for e in pause.lift)
            yield replace(pause, lift=lift, selects=partial(may_select, rule))


def on_source(obj: Observation) -> Iterator[ActivePause]:
    if obj.identity.group_kind in SOURCES and get(obj.object, SUSPEND) is True:
        pause = _suspended(obj)
        yield replace(pause, description=f"{pause.description}, so no new revision is fetched")


def _suspended(seen: Observation, resume: Verb | None = None) -> ActivePause:
    if declared.sent_by(seen, SUSPEND, (MANAGERS[KUSTOMIZATION],)):
        known = Provenance.DECLARED
        return ActivePause(seen, "it is suspended in its source", path=SUSPEND, provenance=known)
    # The CLI creates nothing suspended.
    by_cli = any(entry.manager == CLI for entry in managed.holders_in(seen.object, SUSPEND))
    lift = (Edit(seen, SUSPEND, ABSENT, CLI, verb=resume),)
    known_by = Provenance.ADDED if by_cli else None
    return ActivePause(seen, "it is suspended", lift, SUSPEND, provenance=known_by)


def _undetected(parent: FluxObject) -> Iterator[ActivePause]:
    """Drift correction that was switched off on the live object."""
    seen, path = parent.observation, (*DRIFT_DETECTION, "mode")
    if parent.drift_mode not in ("disabled", "warn") or not _is_edited(seen, path):
        return
    description, on = f"its drift detection is {parent.drift_mode}", (Edit(seen, path, "enabled"),)
    if (applied := declared.last_applied(seen)) is None:
        known = Provenance.UNKNOWN
        yield ActivePause(seen, description, path=path, provenance=known, withheld=on)
    elif get(applied, path) == "enabled":
        yield ActivePause(seen, description, on, path, provenance=Provenance.ADDED)


def _is_edited(seen: Observation, path: Path) -> bool:
    held = (entry.manager for entry in managed.holders_in(seen.object, path))
    return any(name == fields.TOLERATED or managers.is_editor(name) for name in held)
