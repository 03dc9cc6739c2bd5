"""An Application's self-heals, and the ways to end a loop of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.query import Window
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time
from forensics.kube.values import Object, canonical_json, dig, mapping, mappings, string
from forensics.reconcilers.argocd import remedies, server_diff
from forensics.reconcilers.argocd.applied import own_manifest
from forensics.reconcilers.argocd.kinds import APPLICATION, COMPARE_OPTIONS, REFRESH
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.argocd.reader import SELF_HEAL, ArgoApp, source_specs
from forensics.reconcilers.argocd.resources import identity_of
from forensics.reconcilers.base import Apply, Edit, Link, Reapplies, Remedy
from forensics.results.causes import Mechanism
from forensics.results.status import Sync
from forensics.results.sync_loops import LoopCause

_WITH_ADMISSION = (server_diff.ON, "IncludeMutationWebhook=true")


class SelfHeals(Reapplies):
    def applies(self, view: View, parent: Identity, window: Window) -> Iterator[Apply]:
        history = view.history(parent, window.since)
        # A sync begins and ends with a change to `operation`, so status writes need no decoding.
        turns = _turns(history, window)
        for index in turns:
            version = history[index]
            if version.gone or version.object.get("operation"):
                continue
            app = ArgoApp(view, version)
            sync = app.last_sync
            if not (sync and _is_a_heal(sync)):
                continue
            earlier = history[index - 1].object
            if dig(earlier, "status", "operationState") != sync.state or "operation" in earlier:
                yield _apply(app, sync)

    def tells_of(self, seen: Observation) -> tuple[Identity, Hashable] | None:
        if seen.identity.group_kind != APPLICATION or seen.object.get("operation"):
            return None
        state = mapping(seen.object, "status", "operationState")
        sync = Operation(mapping(state, "operation"), state)
        if not (state and _is_a_heal(sync)):
            return None
        return seen.identity, (sync.started_at, sync.finished_at, sync.heal_attempts)

    def differed(self, view: View, member: Identity, start: Apply, end: Time) -> bool:
        history = view.history(start.parent.identity, start.end)
        first, last = (bisect_right(history, at, key=_moment) for at in (start.end, end))
        entries = (ArgoApp(view, seen).listed(member) for seen in history[first - 1 : last])
        return all(entry and entry.get("status") == Sync.OUT_OF_SYNC for entry in entries)

    def differing(self, view: View, parent: Observation) -> Iterator[Identity]:
        app = ArgoApp(view, parent)
        if (cluster := app.cluster) is not None:
            for entry in mappings(app.status, "resources"):
                spare = entry.get("hook") or entry.get("requiresPruning")
                if entry.get("status") == Sync.OUT_OF_SYNC and not spare:
                    yield identity_of(cluster, entry)

    def attempts(self, view: View, parent: Observation) -> int:
        sync = ArgoApp(view, parent).last_sync
        return sync.heal_attempts if sync and sync.mechanism is Mechanism.SELF_HEAL else 0

    def last_sent(self, view: View, parent: Observation, child: Observation) -> Object | None:
        app = ArgoApp(view, parent)
        return None if app.is_outmarked(child) else own_manifest(app, child)

    def comparison(self, parent: Observation) -> str:
        return f"argocd app diff {_qualified(parent.identity)}"

    def loop_breakers(
        self, view: View, link: Link, edit: Edit, cause: LoopCause
    ) -> Iterator[Remedy]:
        if link.observation is None:
            return
        app = ArgoApp(view, link.observation)
        if not edit.path:
            yield _without_self_heal(app, edit.target.identity)
            return
        if cause is LoopCause.ADMISSION:
            yield _compare_with_admission(app)
        yield remedies.ignore_rule(app, edit)

    def stops(self, view: View, link: Link, edit: Edit, cause: LoopCause) -> bool:
        if link.observation is None:
            return False
        app = ArgoApp(view, link.observation)
        if not edit.path:
            return not app.heals_itself
        if cause is LoopCause.ADMISSION and set(_WITH_ADMISSION) <= set(
            server_diff.compare_options(app)
        ):
            return True
        return app.ignore_rules(edit.target.identity).cover(edit)

    def loop_advice(self, path: Path, cause: LoopCause) -> tuple[str, ...]:
        if cause is LoopCause.UNSTABLE_RENDER:
            return (
                "Helm's `lookup` finds nothing under Argo CD, so it cannot keep the old value.",
            )
        return ()


def _qualified(app: Identity) -> str:
    return quote(f"{app.namespace}/{app.name}")


def _moment(version: Observation) -> Time:
    return version.moment


def _turns(history: Sequence[Observation], window: Window) -> Iterator[int]:
    """Where a sync may have ended, the latest first."""
    first = 0 if window.since is None else bisect_left(history, window.since, key=_moment)
    end = len(history) if window.until is None else bisect_right(history, window.until, key=_moment)
    for index in range(end - 1, max(first, 1) - 1, -1):
        before, after = history[index - 1], history[index]
        skipped = (after.generation or 0) - (before.generation or 0) > 1
        if skipped or not after.has_content_of(before):
            yield index


def _is_a_heal(sync: Operation) -> bool:
    clean = sync.phase == "Succeeded" and not (sync.retries or sync.dry_run)
    return clean and sync.mechanism is Mechanism.SELF_HEAL


def _apply(app: ArgoApp, sync: Operation) -> Apply:
    result, cluster = mapping(sync.state, "syncResult"), app.cluster
    members = {}
    for entry in mappings(result, "resources") if cluster is not None else ():
        if entry.get("status", "Synced") == "Synced" and not entry.get("hookType"):
            # A result gives the destination's namespace to an object that has none.
            listed = app.listed(identity_of(cluster or "", entry))
            members[identity_of(cluster or "", listed or entry)] = string(entry, "message")
    sources = source_specs(result) if any(source_specs(result)) else source_specs(app.spec)
    started, finished = sync.started_at, sync.finished_at
    took = finished - started if started is not None and finished is not None else 0
    end = app.observation.moment
    return Apply(
        app.observation,
        end - max(took, 0),
        end,
        Mechanism.SELF_HEAL,
        ",".join(sync.revisions),
        (app.observation.uid, sync.revisions, canonical_json([sources, app.destination])),
        members,
    )


def _compare_with_admission(app: ArgoApp) -> Remedy:
    names = {option.partition("=")[0] for option in _WITH_ADMISSION}
    kept = [
        option
        for option in server_diff.compare_options(app)
        if option.partition("=")[0] not in names
    ]
    value = ",".join((*kept, *_WITH_ADMISSION))
    return Remedy(
        f"Have {app} compare with what admission would store",
        tuple(
            Edit(app.observation, ("metadata", "annotations", key), text)
            for key, text in ((COMPARE_OPTIONS, value), (REFRESH, "normal"))
        ),
        (
            "Commits still change the field. Each comparison becomes a server-side dry run, "
            "which needs Argo CD 2.10 or later, and admission that always gives one result.",
            f"{app} keeps its cached comparison until it is refreshed. Where no command here does "
            f"that, run `argocd app get {_qualified(app.identity)} --refresh` afterwards.",
        ),
        (app.identity,),
    )


def _without_self_heal(app: ArgoApp, member: Identity) -> Remedy:
    return Remedy(
        f"Turn off the self-heal of {app}",
        (Edit(app.observation, SELF_HEAL, False),),
        (
            f"It then corrects no drift in any of its objects, and stays OutOfSync. Commits still "
            f"arrive, and each creates {member} again. No ignore rule covers a missing object.",
        ),
        (app.identity,),
    )
