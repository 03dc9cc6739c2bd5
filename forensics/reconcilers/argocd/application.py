"""Applications, which sync the objects in their source."""

from collections.abc import Iterator, Sequence
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import CONFIG_MAP, SECRET, Identity
from forensics.kube.paths import Path
from forensics.kube.times import Time, maybe_datetime
from forensics.kube.values import ABSENT, Object, string
from forensics.reconcilers import events
from forensics.reconcilers.argocd import (
    claims,
    drift,
    health,
    hooks,
    kinds,
    marks,
    pausing,
    policy,
    remedies,
    server,
    tracking,
)
from forensics.reconcilers.argocd.applied import ApplyMode, apply_mode, git_declares
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp, project_of
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    Claim,
    Declares,
    Deletes,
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
    Stance,
    Syncs,
    Watch,
    Write,
    origin,
)
from forensics.results.causes import Declaration, SourceRef
from forensics.results.document import FieldValue
from forensics.results.governance import Sign, Verdict
from forensics.results.status import FalseGreen

_ANNOTATIONS = ("metadata", "annotations")


class Application(Declares, Deletes, Fixable, Interprets, Proxy, Syncs):
    name = "application"
    profile = Profile(
        ParentKind(
            APPLICATION,
            ("app", "apps"),
            bookkeepers=(kinds.APPLICATION_CONTROLLER, "argocd-notifications"),
            generation_counts_status=True,
        ),
        managers=kinds.SYNC_MANAGERS,
        accounts=("argocd", "argo-cd", "gitops"),
        watches=(
            Watch(kinds.PROJECT, ("appproj", "appprojs")),
            Watch(CONFIG_MAP, field_selector="metadata.name=argocd-cm"),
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
            "argocd-cm": ("application.", "resource.", "timeout.", "installationID"),
            "argocd-secret": (),
        },
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        return tracking.links(self, view, child)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.subresource or write.manager not in ("", *kinds.SYNC_MANAGERS):
            return None
        app = _app(view, link)
        return claims.claim(app, link, write) if app else None

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        app = _app(view, link)
        return drift.stance(app, edit) if app else Stance.unreadable(link)

    # Declares

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if not (app := _app(view, link)):
            return Activity.unreadable(link)
        state, mode = policy.sync_state(app), apply_mode(app, child)
        whole = mode is ApplyMode.REPLACE
        what = "the whole object" if whole else "every field that its source declares"
        return Activity(state.acts, state.state, f"{what} ({mode}), {state.when}")

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if not (app := _app(view, link)):
            return None
        in_git, value = git_declares(app, child, path)
        if in_git is False:
            return None
        rules, sources = app.ignore_rules(child.identity), app.sources
        # Then last-applied has taken on the live value.
        absorbed = rules.sends_live_values and rules.cover(Edit(child, path, ABSENT))
        return Declaration(
            source="git",
            description=origin(app.identity, sources),
            value=FieldValue.of(value) if in_git and not absorbed else None,
            sources=sources,
        )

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
        return claims.deleted(app, last) if app else None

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
        app, rivals = _app(view, link), list(self.contenders(view, edit.target))
        return remedies.release_field(app, edit, shared=len(rivals) > 1) if app else None

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return pausing.on_application(ArgoApp(view, parent))

    # Interprets

    def meaning(self, path: Path, value: Any) -> str | None:
        return policy.meaning(path, value)

    def effective(self, view: View, edit: Edit) -> tuple[Edit, str] | None:
        turns_off = edit.path == (*AUTOMATED, "enabled") and edit.value is False
        if not turns_off or ArgoApp(view, edit.target).knows_enabled is not False:
            return None
        return Edit(edit.target, AUTOMATED, ABSENT, edit.manager), (
            "This Argo CD is older than 3.1 and ignores `enabled`. To turn automated sync off, "
            "remove spec.syncPolicy.automated, as the fixes do."
        )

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

    def counts_for_health(self, member: Observation) -> bool:
        exempt = member.annotations.get("argocd.argoproj.io/ignore-healthcheck") == "true"
        return not (exempt or hooks.is_hook(member.object))

    def drift_rules(self, view: View, parent: Observation, member: Identity) -> DriftRules:
        return ArgoApp(view, parent).ignore_rules(member)


def _app(view: View, link: Link) -> ArgoApp | None:
    return ArgoApp(view, link.observation) if link.observation else None
