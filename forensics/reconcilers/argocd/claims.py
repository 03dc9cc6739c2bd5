"""Which writes were an Application's syncs."""

from collections.abc import Iterable

from forensics.kube import managed
from forensics.kube.paths import get
from forensics.kube.tokens import maybe_same
from forensics.kube.values import ABSENT, string
from forensics.reconcilers import declared
from forensics.reconcilers.argocd import kinds, operations
from forensics.reconcilers.argocd.applied import ApplyMode, apply_mode
from forensics.reconcilers.argocd.departures import departure
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Claim, Link, Write
from forensics.reconcilers.base.operations import OperationClaim
from forensics.results.causes import Mechanism


def claim(app: ArgoApp, link: Link, write: Write) -> Claim | None:
    ranked = _syncs_near(app, write)
    if not ranked:
        return None
    distance, sync = ranked[0]
    replaces = sync.options.replace or app.options(write.after.object).replace
    if not write.manager and (distance or (not replaces and _no_apply_made(app, write))):
        return None
    if len({(op.mechanism, op.username) for d, op in ranked if d == distance}) > 1:
        return None
    evidence = f"{app} was running {sync.describe()}"
    result = sync.result_for(write.after.identity)
    if result and not sync.retries:
        evidence += f", whose result says: {string(result, 'message') or 'synced'}"
    departs = departure(app.view, app.identity, sync, write.after.moment)
    return OperationClaim(
        link,
        sync.mechanism,
        write.manager or (kinds.APPLICATION_CONTROLLER if replaces else kinds.SYNC_MANAGER),
        (f"{evidence}; {departs}" if departs else evidence,),
        tied=(link.verified or result is not None) and not app.is_outmarked(write.after),
        revisions=sync.revisions,
        person=sync.person,
        corrects_drift=sync.mechanism is Mechanism.SELF_HEAL,
        removals_are_silent=replaces and write.after.recalled,
        may_replace=True,
        began=sync.seen_from or sync.started_at,
        started=sync.started_at,
        departs=bool(departs),
        hides_drift=sync.local,
    )


def _syncs_near(app: ArgoApp, write: Write) -> list[tuple[int, Operation]]:
    """The syncs that may have made a write, the closest first."""
    seen = write.after.time if write.consecutive else None
    moment = write.after.moment if seen is not None or write.stamp is None else write.stamp

    def ranked(candidates: Iterable[Operation]) -> list[tuple[int, Operation]]:
        fits = [op for op in candidates if op.may_have_written(write.after.identity)]
        scored = [(d, op) for op in fits if (d := op.distance(seen, write.stamp)) is not None]
        return sorted(scored, key=lambda pair: pair[0])

    return ranked(operations.around(app.view, app.identity, moment)) or ranked(
        operations.from_history(app.view.history(app.identity, moment)[-1])
    )


def _no_apply_made(app: ArgoApp, write: Write) -> bool:
    """For a write that names no writer: whether an apply cannot have made it."""
    if write.before is None or not write.path:
        return False
    manifest = declared.last_applied(write.after)
    if apply_mode(app, write.before) is ApplyMode.CLIENT_SIDE and manifest is not None:
        was_declared = get(declared.last_applied(write.before), write.path) is not ABSENT
        wanted = get(manifest, write.path)
        return not maybe_same(wanted, write.value) or (wanted is ABSENT and not was_declared)
    # An apply removes only what it held itself.
    held = managed.holders_in(write.before.object, write.path)
    return not any(entry.manager in kinds.SYNC_MANAGERS for entry in held)
