"""Whether an Application makes a deleted object again."""

from collections.abc import Iterator
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.values import ABSENT, dig, mappings
from forensics.reconcilers.argocd import drift, namespaces, policy, releasing, remedies
from forensics.reconcilers.argocd.kinds import APPLICATION, PROJECT
from forensics.reconcilers.argocd.options import CREATE_NAMESPACE
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp
from forensics.reconcilers.base import Edit, Link, Recreates, Remedy, Stance
from forensics.results.governance import Verdict
from forensics.results.graph import EdgeKind


class Recreation(Recreates):
    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        app = ArgoApp(view, link.observation)
        if namespaces.place(app, child):
            return _of_namespace(app, child)
        return drift.skipped(app, child) or drift.of_hook(app, child) or _of_member(app, child)

    def makers(self, view: View, child: Observation) -> Iterator[Link]:
        for app in namespaces.deploying_to(view, child):
            if app.options().on(CREATE_NAMESPACE):
                yield Link.to(
                    self, EdgeKind.CONTENDER, app.observation, f"it has {CREATE_NAMESPACE}"
                )

    def unprompted(self, view: View, target: Observation) -> Stance | None:
        if (target.identity.group_kind, target.identity.name) != (PROJECT, "default"):
            return None
        reason = "argocd-server creates a default project that permits everything, if there is none"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "when it next starts")

    def deletion_pauses(self, view: View, link: Link, child: Observation) -> Iterator[Remedy]:
        """No ignore rule hides a missing object."""
        if link.observation is None:
            return
        app = ArgoApp(view, link.observation)
        yield from remedies.deny_window(app, f"makes {child.identity} again")
        yield Remedy(
            f"Turn automated sync of {app} off",
            (Edit(app.observation, AUTOMATED, ABSENT),),
            (f"No commit reaches {app}, and a manual sync makes {child.identity} again.",),
            (app.identity,),
        )

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        app = ArgoApp(view, link.observation) if link.observation else None
        if app is None or not app.listed(child.identity):
            return None
        remedy = releasing.release_field(app, Edit(child, (), ABSENT), shared=False)
        effects = [*_sharing(app), _after_the_commit(app, child), *remedies.rendering(app)]
        return replace(remedy, side_effects=tuple(effects))


def _of_member(app: ArgoApp, child: Observation) -> Stance:
    if drift.awaits_prune(app, child.identity):
        return Stance(Verdict.HOLDS, f"{app} no longer declares this object")
    entry = app.listed(child.identity)
    if entry is None or entry.get("requiresPruning"):
        reason = f"the status of {app} does not show whether its source declares this object"
        return Stance(Verdict.UNKNOWN, reason, command=f"argocd app manifests {app.cli_name}")
    state = drift.sync_state(app, child)
    reason = f"{app} declares this object, {'and' if state.acts else 'but'} {state.state}"
    return drift.undone(app, state, reason)


def _of_namespace(app: ArgoApp, child: Observation) -> Stance:
    if not app.options().on(CREATE_NAMESPACE):
        return Stance(Verdict.HOLDS, f"{app} does not have {CREATE_NAMESPACE}")
    reason = f"{app} has {CREATE_NAMESPACE}"
    if not any(member.namespace == child.identity.name for member in app.members(hooks=False)):
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")
    state = policy.sync_state(app)
    reason += f" and declares objects in it, {'and' if state.acts else 'but'} {state.state}"
    if state.acts:
        # A sync fails while the namespace is Terminating, and is retried only so often.
        state = state._replace(when="once it is gone, unless the sync has used up its retries")
    return drift.undone(app, state, reason)


def _sharing(app: ArgoApp) -> Iterator[str]:
    def places(reader: ArgoApp) -> set[tuple[str | None, ...]]:
        return {(source.url, source.path) for source in reader.sources if source.path}

    own, others = places(app), (ArgoApp(app.view, seen) for seen in app.view.find(APPLICATION))
    if names := [str(x) for x in others if x.identity != app.identity and own & places(x)]:
        who = names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
        yield f"That path also serves {who}, which would lose it too. Remove it for {app} alone."


def _after_the_commit(app: ArgoApp, child: Observation) -> str:
    if not app.prunes_itself or app.options(live=child.object).prune != "enabled":
        return f"{app} does not prune it by itself, so delete it once the commit has arrived."
    if len(mappings(app.status, "resources")) == 1 and not dig(
        app.object, *AUTOMATED, "allowEmpty"
    ):
        return (
            f"It is the last object of {app}, which automated sync does not prune without "
            "allowEmpty. So delete it once the commit has arrived."
        )
    return f"{app} then prunes it, if it is still there."
