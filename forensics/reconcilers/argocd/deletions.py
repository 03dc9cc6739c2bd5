"""Which deletions were an Application's: a prune, a hook's, a forced sync's, or its own cascade."""

from collections.abc import Iterator

from forensics.evidence.observations import EventType, Observation
from forensics.evidence.timing import BACK_OFF, STREAM_SKEW
from forensics.kube.values import Object, dig, mapping
from forensics.reconcilers import endings, helm
from forensics.reconcilers.argocd import hooks, kinds, marks, operations, prunable
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.argocd.reader import ArgoApp, has_resources_finalizer, source_specs
from forensics.reconcilers.base import DeletionClaim, Link, Write
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause


def claim(app: ArgoApp, link: Link, write: Write) -> DeletionClaim | None:
    last = write.after
    syncs = list(_syncs_near(app, write))
    for sync in syncs:
        if (result := _result(app, sync, last)) and result.get("status") == "Pruned":
            return _pruned(app, link, write, sync, "whose result lists it as pruned")
    if found := _cascade(app, link, write):
        return found
    if last.type is EventType.VANISHED and not write.audit:
        return None
    for sync in syncs:
        if not (write.audit or _had_begun(sync, last)):
            continue
        if _is_hook(last) and sync.may_have_written(last.identity):
            return _routine(app, link, sync, "which deletes a hook as its delete policy says")
        if _forces(app, sync, last):
            return _routine(app, link, sync, "which deletes an object to create it again (Force)")
        if _would_prune(app, sync, last) and not sync.result_for(last.identity):
            return _pruned(app, link, write, sync, "and listed it as requiring pruning")
    return None


def deleted(app: ArgoApp, link: Link, last: Observation) -> bool | None:
    write = endings.unlogged(last)
    if last.time is None and not last.recalled:
        return None
    syncs = [sync for sync in _syncs_near(app, write) if sync.may_have_written(last.identity)]
    if claim(app, link, write) or (_is_hook(last) and _may_have_cleared(app, syncs, last)):
        return True
    if last.recalled:
        # With no time to go by, a sync that was able to delete it is taken to have done so.
        if any(_forces(app, sync, last) for sync in syncs):
            return True
        return False if _kept_it(app, last) else None
    if endings.is_going(app.observation):
        return True
    if any(_had_begun(sync, last) and not sync.result_for(last.identity) for sync in syncs):
        return None
    return False if app.observation.time is not None else None


def _may_have_cleared(app: ArgoApp, syncs: list[Operation], hook: Observation) -> bool:
    """Whether a hook may have gone by design: in a sync, or because it had run to its end."""
    if hook.identity.kind in helm.RUN_TO_AN_END or hook.type is EventType.VANISHED:
        return True
    if not hook.recalled:
        return bool(syncs) or not _is_watched(app, hook)
    if hook.deleting:
        return bool(syncs)
    # A deletion in the foreground would have marked it first.
    options = app.options(), *(sync.options for sync in syncs)
    return any(each.propagation != "foreground" for each in options)


def _is_watched(app: ArgoApp, last: Observation) -> bool:
    start, end = last.moment - STREAM_SKEW, last.moment + STREAM_SKEW
    hidden = any(gap.hides_between(app.identity, start, end) for gap in app.view.gaps())
    return app.observation.time is not None and not hidden


def _kept_it(app: ArgoApp, last: Observation) -> bool:
    """Whether every sync that could have pruned it is remembered, and ended without doing so."""
    versions = endings.meanwhile(app.view, app.identity, last)
    if versions is None or any(map(endings.is_going, versions)):
        return False
    syncs = list(_syncs_near(app, endings.unlogged(last)))
    ended = {sync.started_at for sync in syncs if sync.finished and not sync.retries}
    return all(sync.started_at in ended for sync in syncs)


def _syncs_near(app: ArgoApp, write: Write) -> Iterator[Operation]:
    """The syncs that were running when an object went, the closest first."""
    last, (start, end) = write.after, endings.span(app.view, write)
    if last.time is None and not last.recalled:
        return
    found = operations.around(app.view, app.identity, end)
    if start == end:
        stamp = write.stamp if last.derived or last.type is EventType.VANISHED else None
        stamp = end if last.recalled else stamp
        scored = [(d, op) for op in found if (d := op.distance(end, stamp)) is not None]
        found = [op for _, op in sorted(scored, key=lambda pair: pair[0])]
    elif last.recalled:
        seen = (v for v in app.view.history(app.identity, start) if start <= v.moment <= end)
        found += filter(None, (ArgoApp(app.view, version).last_sync for version in seen))
        found = [op for op in found if start <= (op.finished_at or end)]
    elif later := app.view.at(end + STREAM_SKEW).get(app.identity).last_seen:
        found += filter(None, [ArgoApp(app.view, later).last_sync])
        found = [op for op in found if start - STREAM_SKEW <= (op.finished_at or end)]
    # A sync that was over before this incarnation was made pruned an earlier one.
    born = last.created or 0
    yield from (op for op in found if not op.dry_run and born <= (op.finished_at or born))


def _result(app: ArgoApp, sync: Operation, last: Observation) -> Object | None:
    """Each attempt replaces the result of the one before, so a retried sync is read as it went."""
    if sync.retries:
        for version in operations.onwards(app.view, app.identity, last.moment):
            attempt = ArgoApp(app.view, version).last_sync
            if attempt and attempt.request == mapping(sync.state, "operation"):
                result = attempt.result_for(last.identity)
                if dig(result, "status") == "Pruned":
                    return result
    return sync.result_for(last.identity)


def _pruned(app: ArgoApp, link: Link, write: Write, sync: Operation, sign: str) -> DeletionClaim:
    last, moment = write.after, sync.seen_from or write.after.moment
    repointed = endings.last_change(
        app.view, app.observation, moment - BACK_OFF, moment, _what_it_reads
    )
    return DeletionClaim(
        link,
        Mechanism.PRUNE,
        kinds.APPLICATION_CONTROLLER,
        (f"{app} was running {sync.describe()}, {sign}",),
        tied=True,
        revisions=sync.revisions,
        person=sync.person,
        cause=DeletionCause.PRUNED,
        prompt=repointed,
        started=sync.started_at,
        occasion=tuple(_never_synced(app, last)),
    )


def _what_it_reads(version: Observation) -> object:
    spec = mapping(version.object, "spec")
    return source_specs(spec), spec.get("destination")


def _never_synced(app: ArgoApp, last: Observation) -> Iterator[str]:
    key = app.label_naming_it(last)
    mark = f"{kinds.TRACKING_ID} annotation" if app.annotation_names_it(last) else f"{key} label"
    if last.has_managed_fields and not marks.is_synced(last) and (key or marks.is_marked(last)):
        yield f"no sync had written it, but its {mark} names {app}, as a copy's would"


def _routine(app: ArgoApp, link: Link, sync: Operation, why: str) -> DeletionClaim:
    return DeletionClaim(
        link,
        sync.mechanism,
        kinds.APPLICATION_CONTROLLER,
        (f"{app} was running {sync.describe()}, {why}",),
        tied=link.verified,
        revisions=sync.revisions,
        person=sync.person,
        routine=True,
        started=sync.started_at,
    )


def _cascade(app: ArgoApp, link: Link, write: Write) -> DeletionClaim | None:
    last, parent = write.after, endings.parent_ending(app.view, link, write)
    if parent is None:
        return None
    if endings.may_precede(last, parent) and not ArgoApp(app.view, parent).listed(last.identity):
        return None
    # An Application's last version has lost its finalizers.
    cascades = any(map(has_resources_finalizer, (parent, app.observation)))
    is_spared = prunable.outlives(app, last.identity, last)
    if not write.audit and (is_spared or not cascades):
        return None
    evidence = f"{app} had been deleted, and its finalizer deletes what it deployed"
    return endings.cascade(link, parent, kinds.APPLICATION_CONTROLLER, evidence)


def _would_prune(app: ArgoApp, sync: Operation, last: Observation) -> bool:
    """For a sync whose result was not seen."""
    unwanted = dig(app.listed(last.identity), "requiresPruning")
    asks = dig(sync.request, "sync", "prune") and app.options(last.object).prune != "disabled"
    return bool(unwanted and asks) and sync.may_have_written(last.identity)


def _forces(app: ArgoApp, sync: Operation, last: Observation) -> bool:
    """The option may be new in the manifest, so that only the next incarnation has it."""
    later = (v for v in app.view.history(last.identity, last.moment) if v.moment >= last.moment)
    reborn = next((v.object for v in later if v.uid != last.uid), None)
    forced = sync.forced or app.options(last.object, reborn).force
    return forced and sync.may_have_written(last.identity)


def _had_begun(sync: Operation, last: Observation) -> bool:
    return sync.seen_from is not None and sync.seen_from <= last.moment


def _is_hook(version: Observation) -> bool:
    return kinds.HOOK in version.annotations or bool(hooks.sync_phases(version.object))
