"""Applications, which sync the objects in their source."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.diff import Change
from forensics.kube.identity import CONFIG_MAP, SECRET, Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time, maybe_datetime
from forensics.kube.users import is_person
from forensics.kube.values import ABSENT, Object, string
from forensics.recipes.recipe import Recipe, Upcoming
from forensics.reconcilers import events
from forensics.reconcilers.argocd import (
    adoption,
    claims,
    comparison,
    defaults,
    deletions,
    drift,
    freezing,
    health,
    hooks,
    installation,
    kinds,
    layers,
    marks,
    namespaces,
    pausing,
    pitfalls,
    policy,
    recipe,
    releasing,
    remedies,
    server,
    tracking,
)
from forensics.reconcilers.argocd.applied import ApplyMode, apply_mode, git_declares, may_be_copied
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.argocd.loops import SelfHeals
from forensics.reconcilers.argocd.pruning import Pruning
from forensics.reconcilers.argocd.reader import ArgoApp, project_of
from forensics.reconcilers.argocd.recreation import Recreation
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    Claim,
    Declares,
    Deletes,
    DeletionClaim,
    DeliveryPath,
    DriftRules,
    Edit,
    Fixable,
    Interprets,
    Inventory,
    Link,
    ParentKind,
    Profile,
    Proxy,
    Reading,
    Remedy,
    Renders,
    Stance,
    Syncs,
    Watch,
    Write,
    origin,
)
from forensics.reconcilers.base.operations import OperationClaim
from forensics.results.causes import Declaration, SourceRef
from forensics.results.document import FieldValue
from forensics.results.governance import Sign, Verdict
from forensics.results.status import FalseGreen

_ANNOTATIONS = ("metadata", "annotations")


class Application(
    Pruning, Recreation, Declares, Deletes, Fixable, Interprets, Proxy, SelfHeals, Renders, Syncs
):
    name = "application"
    profile = Profile(
        ParentKind(
            APPLICATION,
            ("app", "apps"),
            bookkeepers=(kinds.APPLICATION_CONTROLLER, "argocd-notifications"),
            generation_counts_status=True,
            inputs=("source", "sources", "sourceHydrator"),
        ),
        managers=kinds.CONTROLLER_MANAGERS,
        accounts=("argocd", "argo-cd", "gitops"),
        watches=(
            Watch(kinds.PROJECT, ("appproj", "appprojs")),
            Watch(CONFIG_MAP, field_selector=f"metadata.name={installation.SETTINGS}"),
            Watch(CONFIG_MAP, field_selector=f"metadata.name={installation.PARAMETERS}"),
            Watch(SECRET, label_selector=f"{kinds.CLUSTER_SECRET_LABEL}=cluster"),
        ),
        bookkeeping={
            APPLICATION: (
                ("operation",),
                *((*_ANNOTATIONS, name) for name in kinds.TRANSIENT_ANNOTATIONS),
            )
        },
        marks=((*_ANNOTATIONS, kinds.TRACKING_ID), ("metadata", "labels", kinds.INSTANCE_LABEL)),
        domains=("argoproj.io",),
        settings={
            installation.SETTINGS: (
                *("application.", "resource.", "timeout."),
                *("installationID", "globalProjects"),
            ),
            installation.PARAMETERS: installation.KEYS,
            "argocd-secret": (),
        },
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        return tracking.links(self, view, child)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.subresource or write.manager not in ("", *kinds.SYNC_MANAGERS):
            return None
        if _is_core_cli(write):
            return None
        app = _app(view, link)
        return claims.claim(app, link, write) if app else None

    def writers(self, link: Link, child: Observation) -> Collection[str]:
        return marks.sync_managers(child)

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        app = _app(view, link)
        return drift.stance(app, edit) if app else Stance.unreadable(link)

    # Declares

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if not (app := _app(view, link)):
            return Activity.unreadable(link)
        state, mode = policy.sync_state(app), apply_mode(app, child)
        if namespaces.place(app, child):
            what = "the labels and annotations of its managedNamespaceMetadata, at the next sync"
            return Activity(state.acts, state.state, what)
        whole = mode is ApplyMode.REPLACE
        what = "the whole object" if whole else "every field that its source declares"
        return Activity(state.acts, state.state, f"{what} ({mode}), {state.when}")

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if not (app := _app(view, link)):
            return None
        if where := namespaces.place(app, child, path):
            return namespaces.declaration(app, where)
        in_git, value = git_declares(app, child, path)
        if in_git is False:
            return None
        sources, known = app.sources, in_git and not may_be_copied(app, child, path, value)
        if known and (applied := comparison.superseded(app, child)):
            sources = app.sources_at(applied)
        return Declaration(
            source="git",
            description=origin(app.identity, sources),
            value=FieldValue.of(value) if known else None,
            sources=sources,
            files=list(layers.files(app)),
        )

    def adopted(self, view: View, claim: Claim, edit: Write, write: Write) -> bool | None:
        if not (isinstance(claim, OperationClaim) and (app := _app(view, claim.link))):
            return False
        return adoption.adopted(app, claim, edit, write)

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        if not (app := _app(view, link)):
            return
        sync = app.last_sync
        result = sync.result_for(child.identity) if sync else None
        if sync and result and sync.may_have_written(child.identity):
            did = "wrote this object"
            if result.get("status") == "SyncFailed":
                did = f"could not write this object ({string(result, 'message')})"
            yield Sign(
                time=maybe_datetime(sync.finished_at or sync.started_at),
                description=f"the last sync of {app} {did}: {sync.describe()}",
            )
        yield from server.signs(view, app.identity, child.identity)
        yield from events.signs(view, app.identity, "OperationCompleted", naming="Partial sync")

    # Deletes, Proxy

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        app = _app(view, link)
        return deletions.deleted(app, link, last) if app else None

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        by_program = write.audit and write.audit.agent == kinds.PROGRAM and not _is_core_cli(write)
        app = _app(view, link) if by_program or write.may_be_from(self.profile) else None
        return deletions.claim(app, link, write) if app else None

    def person(self, view: View, write: Write) -> tuple[str, str] | None:
        if write.manager not in ("", kinds.SERVER_MANAGER):
            return None
        link = next(self.links(view, write.after), None)
        user = server.person(view, write, link.parent if link else None)
        return (user, kinds.SERVER_MANAGER) if user else None

    # Fixable

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        app = _app(view, link)
        return remedies.pauses(app, edit) if app else iter(())

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        app = _app(view, link)
        return remedies.lasting(app, edit) if app else None

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if not (app := _app(view, link)):
            return None
        rivals = [str(rival.parent) for rival in self.contenders(view, edit.target)]
        found = namespaces.release(app, edit, rivals)
        return found or releasing.release_field(app, edit, shared=len(rivals) > 1)

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return pausing.on_application(ArgoApp(view, parent))

    # Interprets

    def meaning(self, path: Path, value: Any) -> str | None:
        return policy.meaning(path, value)

    def normal(self, path: Path, value: Any) -> Any:
        return defaults.filled_in(path, value)

    def effective(self, view: View, edit: Edit) -> tuple[Edit, str] | None:
        return pitfalls.of_enabled(ArgoApp(view, edit.target), edit)

    def objection(self, edit: Edit) -> Stance | None:
        return pitfalls.of_finalizers(edit)

    def consults(self, parent: Observation) -> Iterator[Identity]:
        yield project_of(parent)

    # Lists

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        return ArgoApp(view, parent).members()

    def contenders(self, view: View, child: Observation) -> Iterator[Link]:
        return tracking.contenders(self, view, child)

    def stray(self, view: View, edit: Edit) -> Stance | None:
        held = {entry.manager for entry in managed.holders_in(edit.target.object, edit.path)}
        if kinds.SYNC_MANAGER not in held or marks.is_marked(edit.target):
            return None
        reason = "Argo CD wrote this field, but no Application that could be seen lists the object"
        return Stance(Verdict.UNKNOWN, reason)

    # Delivers

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        pruning = link.unread
        if app := _app(view, link):
            asked = "only by a sync that asks for pruning"
            when = "by its automated syncs" if app.prunes_itself else asked
            pruning = f"Omitted objects are deleted {when}, unless Prune=false."
        return DeliveryPath(
            "argocd",
            "Argo CD Application",
            "Synced means that the fields it compares match the source. Health is a separate axis.",
            pruning,
            "As OutOfSync and in `argocd app diff`; a second Application shows as a "
            "SharedResourceWarning. A sync overwrites other managers without an error.",
        )

    def stamps(self, view: View, link: Link, live: Observation) -> dict[Path, str]:
        app = _app(view, link)
        key = app.label_naming_it(live) if app else None
        return {("metadata", "labels", key): "Argo CD's tracking label replaces it"} if key else {}

    def is_hook(self, manifest: Object) -> bool:
        return hooks.is_hook(manifest)

    # Renders

    def recipes(
        self, view: View, link: Link, child: Observation, revisions: Sequence[str] = ()
    ) -> Iterator[Recipe]:
        app = _app(view, link)
        return recipe.recipes(app, child.identity, revisions) if app else iter(())

    def upcoming(self, view: View, parent: Observation) -> Iterator[Upcoming]:
        yield recipe.upcoming(ArgoApp(view, parent))

    def obstacles(self, view: View, link: Link, edit: Edit) -> Iterator[str]:
        if not (app := _app(view, link)):
            return
        if held := policy.holds_commits_back(app):
            yield f"{held.state}, so it arrives {held.when}"
        rules = app.ignore_rules(edit.target.identity)
        if rules.hide_difference(edit.target, Change(edit.path, ABSENT, edit.value)):
            effect = "no sync sends it" if rules.sends_live_values else "it starts no sync"
            yield f"an ignore rule covers the field, so {effect}"

    def past_recipes(self, view: View, link: Link) -> Iterator[Recipe]:
        app = _app(view, link)
        return recipe.past(app) if app else iter(())

    # Syncs

    def read(self, view: View, parent: Observation) -> Reading:
        return health.read(ArgoApp(view, parent))

    def doubts(self, view: View, parent: Observation, moment: Time | None) -> Iterator[FalseGreen]:
        return health.doubts(ArgoApp(view, parent), moment)

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        return ArgoApp(view, parent).sources

    def progress(self, view: View, parent: Observation) -> str | None:
        return health.progress(ArgoApp(view, parent))

    def inventory(self, view: View, parent: Observation) -> Inventory:
        app = ArgoApp(view, parent)
        unlisted = "its destination is not among the clusters read" if app.cluster is None else ""
        return Inventory(list(app.members(hooks=False)), unlisted)

    def freeze(self, view: View, parent: Observation) -> Remedy | None:
        return freezing.freeze(ArgoApp(view, parent))

    def despite_a_freeze(self, view: View, parent: Observation) -> Iterator[str]:
        return freezing.despite(ArgoApp(view, parent))

    def counts_for_health(self, member: Observation) -> bool:
        exempt = member.annotations.get("argocd.argoproj.io/ignore-healthcheck") == "true"
        return not (exempt or hooks.is_hook(member.object))

    def drift_rules(self, view: View, parent: Observation, member: Identity) -> DriftRules:
        return ArgoApp(view, parent).ignore_rules(member)


def _is_core_cli(write: Write) -> bool:
    if (write.manager or (write.audit and write.audit.agent)) != kinds.PROGRAM:
        return False
    if write.audit:
        return is_person(write.audit.user)
    return kinds.PROGRAM not in marks.sync_managers(write.after)


def _app(view: View, link: Link) -> ArgoApp | None:
    return ArgoApp(view, link.observation) if link.observation else None
