"""Applications, which sync the objects in their source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import CONFIG_MAP, SECRET, GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import Path, format_path, get, put, within
from forensics.kube.values import ABSENT, dig, mapping, mappings, same, show, string, strings
from forensics.reconcilers import declared, events
from forensics.reconcilers.argocd import (
    drift,
    ignore,
    kinds,
    operations,
    pausing,
    policy,
    server,
    settings,
    tracking,
)
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.base import (
    Activity,
    Brake,
    Claim,
    Edit,
    Link,
    Profile,
    Reconciler,
    Remedy,
    SourceRef,
    Stance,
    Trace,
    Watch,
    Write,
)
from forensics.results.causes import Declaration, Mechanism
from forensics.results.document import FieldValue
from forensics.results.governance import Verdict

_ANNOTATIONS = ("metadata", "annotations")
_OVERRIDES = {
    "helm": ("parameters", "values", "valuesObject"),
    "kustomize": ("images", "replicas", "patches", "commonLabels", "commonAnnotations"),
}


class Application(Reconciler):
    name = "application"
    profile = Profile(
        kinds=(
            KindInfo.guess(APPLICATION, "app", "apps"),
            KindInfo.guess(kinds.PROJECT, "appproj", "appprojs"),
        ),
        watches=(
            Watch(APPLICATION),
            Watch(kinds.PROJECT),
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
        managers=kinds.SYNC_MANAGERS,
        accounts=("argocd", "argo-cd", "gitops"),
        bookkeepers={APPLICATION: (kinds.APPLICATION_CONTROLLER, "argocd-notifications")},
        generation_counts_status=(APPLICATION,),
        domains=("argoproj.io",),
        settings={
            "argocd-cm": ("application.", "resource.", "timeout.", "installationID"),
            "argocd-secret": (),
        },
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        return tracking.links(self, view, child)

    def contenders(self, view: View, child: Observation) -> Iterator[Link]:
        return tracking.contenders(self, view, child)

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        if parent.identity.group_kind == APPLICATION:
            yield from tracking.members(view, parent)

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        if parent.identity.group_kind != APPLICATION:
            return ()
        spec, sync = mapping(parent.object, "spec"), mapping(parent.object, "status", "sync")
        several = mappings(spec, "sources")
        resolved = strings(sync, "revisions") if several else [string(sync, "revision")]
        return [
            SourceRef(
                string(source, "repoURL"),
                string(source, "path") or string(source, "chart"),
                string(source, "targetRevision") or "HEAD",
                resolved[number] if number < len(resolved) else "",
            )
            for number, source in enumerate(several or [mapping(spec, "source")])
            if source
        ]

    def consults(self, parent: Observation) -> Iterator[Identity]:
        if parent.identity.group_kind == APPLICATION:
            yield policy.project_name(parent)

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        app = link.observation
        if app is None:
            return None
        in_git, value = drift.git_declares(app, child, path)
        if in_git is False:
            return None
        # With RespectIgnoreDifferences, last-applied takes on the live value.
        absorbed = policy.has_option(app, None, drift.RESPECT) and ignore.hides(
            ignore.rules_for(view, app, child.identity), Edit(child, path, ABSENT)
        )
        return Declaration(
            source="git",
            description=self._origin(view, app),
            value=FieldValue.of(value) if in_git and not absorbed else None,
        )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        watch, mode = (
            policy.vigilance(view, link.observation),
            drift.apply_mode(link.observation, child),
        )
        what = "the whole object" if mode == "Replace" else "every field that its source declares"
        return Activity(watch.acts, watch.state, f"{what} ({mode}), {watch.when}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        return drift.stance(view, link.observation, edit)

    def stray(self, view: View, edit: Edit) -> Stance | None:
        held = {entry.manager for entry in managed.holders_in(edit.target.object, edit.path)}
        if kinds.SYNC_MANAGER not in held or tracking.is_marked(edit.target):
            return None
        reason = "Argo CD wrote this field, but no Application that could be seen lists the object"
        return Stance(Verdict.UNKNOWN, reason)

    def effective(self, view: View, edit: Edit) -> tuple[Edit, str] | None:
        app = edit.target
        turns_off = edit.path == (*policy.AUTOMATED, "enabled") and edit.value is False
        if app.identity.group_kind != APPLICATION or not turns_off:
            return None
        if settings.knows_enabled(view, app) is not False:
            return None
        return Edit(app, policy.AUTOMATED, ABSENT, edit.manager), (
            "This Argo CD is older than 3.1 and ignores `enabled`. To turn automated sync off, "
            "remove spec.syncPolicy.automated, as the fixes do."
        )

    def meaning(self, kind: GroupKind, path: Path, value: Any) -> str | None:
        if kind == kinds.APPLICATION_SET and within(path, ("spec", "template")):
            kind, path = APPLICATION, path[2:]
        if kind != APPLICATION or not path:
            return None
        if path == (*policy.AUTOMATED, "enabled"):
            if value is False:
                return "`enabled: false` turns automated sync off, whatever selfHeal says"
            return (
                None
                if value is True
                else f"`enabled` {show(value)} means that automated sync is on"
            )
        if path in (policy.AUTOMATED, policy.AUTOMATED[:2]):
            if policy.is_automated(put({}, path, value)):
                return (
                    "an `automated` block without `enabled: false` means that automated sync is on"
                )
            return "without an enabled `automated` block, automated sync is off"
        return None

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        app = link.observation
        if app is None or write.subresource or write.manager not in ("", *kinds.SYNC_MANAGERS):
            return None
        ranked = _operations(view, app, write)
        if not ranked:
            return None
        distance, sync = ranked[0]
        replaces = sync.replaces or policy.has_option(app, write.after, "Replace")
        if not write.manager and (distance or (not replaces and _departs_from_source(app, write))):
            return None
        rivals = {(op.mechanism, op.username) for d, op in ranked if d == distance}
        if len(rivals) > 1:
            return None
        evidence = f"{link.parent} was running {sync.describe()}"
        result = sync.result_for(write.after.identity)
        if result and not sync.retries:
            evidence += f", whose result says: {string(result, 'message') or 'synced'}"
        return Claim(
            link,
            sync.mechanism,
            write.manager or (kinds.APPLICATION_CONTROLLER if replaces else kinds.SYNC_MANAGER),
            (evidence,),
            tied=link.verified or result is not None,
            revision=sync.revision,
            person=sync.username if sync.mechanism is Mechanism.MANUAL_SYNC else "",
            corrects_drift=sync.mechanism is Mechanism.SELF_HEAL,
            may_replace=True,
        )

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        app = link.observation
        if app is None or last.time is None:
            return None
        if kinds.HOOK in last.annotations or dig(app.object, "metadata", "deletionTimestamp"):
            return True
        for sync in operations.around(view, app.identity, last.moment):
            if sync.distance(last.time, None) is not None and sync.may_have_written(last.identity):
                result = sync.result_for(last.identity) or {}
                forced = policy.has_option(app, last, "Force") or any(
                    dig(strategy, "force")
                    for strategy in mapping(sync.request, "sync", "syncStrategy").values()
                )
                began = sync.seen_from is not None and sync.seen_from <= last.moment
                if result.get("status") == "Pruned" or (forced and began):
                    return True
                if began and not result:
                    return None
        return False if app.time is not None else None

    def person(self, view: View, write: Write) -> tuple[str, str] | None:
        if write.manager not in ("", kinds.SERVER_MANAGER):
            return None
        link = next(self.links(view, write.after), None)
        user = server.person(view, write, link.parent if link else None)
        return (user, kinds.SERVER_MANAGER) if user else None

    def traces(self, view: View, link: Link, child: Observation) -> Iterator[Trace]:
        app = link.observation
        if app is None:
            return
        sync = Operation.latest(app)
        result = sync.result_for(child.identity) if sync else None
        if sync and result and sync.may_have_written(child.identity):
            did = "wrote this object"
            if result.get("status") == "SyncFailed":
                did = f"could not write this object ({string(result, 'message')})"
            description = f"the last sync of {link.parent} {did}: {sync.describe()}"
            yield Trace(sync.finished_at or sync.started_at, description)
        yield from server.traces(view, app.identity, child.identity)
        yield from events.traces(view, app.identity, "OperationCompleted", naming="Partial sync")

    def delivery(self, view: View, parent: Observation) -> str | None:
        sync = mapping(parent.object, "status", "sync")
        wanted = operations.revisions(sync)
        if parent.identity.group_kind != APPLICATION or not wanted:
            return None
        last, status = Operation.latest(parent), string(sync, "status") or "Unknown"
        state = f"{parent.identity} is {status} at revision {operations.short(wanted)}"
        if last and last.revision == wanted:
            applied = last.phase == "Succeeded"
            return f"{state}, {'which was applied' if applied else f'whose sync is {last.phase}'}"
        previous = f"; the last sync was to {operations.short(last.revision)}" if last else ""
        return f"{state}, which no sync has applied{previous}"

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation and drift.namespace_metadata(link.observation, edit):
            yield from filter(None, [self.lasting(view, link, edit)])
        elif link.observation:
            yield from pausing.of_application(view, link.observation, edit)

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if link.observation is None:
            return None
        app, remedy = link.observation, Remedy.commit(self._origin(view, link.observation), edit)
        if place := drift.namespace_metadata(app, edit):
            summary = f"Change {format_path(place)} of {app.identity}"
            return Remedy(summary, (Edit(app, place, edit.value),), (), remedy.blast_radius)
        return replace(remedy, side_effects=tuple(_rendering(app)))

    def concession(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if link.observation is None:
            return None
        what, effects = str(edit.target.identity), []
        if sum(1 for _ in self.contenders(view, edit.target)) > 1:
            effects.append(
                "Two Applications declare it, and only one should. With prune on, check that the "
                "other one tracks it before the commit is synced."
            )
        elif edit.path:
            what = f"{format_path(edit.path)} from {what}"
            effects.append("The sync that removes it resets it once, until the other writer acts.")
        summary = f"In {self._origin(view, link.observation)}, remove {what}"
        return Remedy(summary, side_effects=tuple(effects), blast_radius=(edit.target.identity,))

    def brakes(self, view: View, parent: Observation) -> Iterator[Brake]:
        if parent.identity.group_kind == APPLICATION:
            yield from pausing.on_application(view, parent)

    def _origin(self, view: View, app: Observation) -> str:
        return " and ".join(map(str, self.sources(view, app))) or f"the source of {app.identity}"


def _rendering(app: Observation) -> Iterator[str]:
    """What stands between a file in the source and the object."""
    spec, status = mapping(app.object, "spec"), mapping(app.object, "status")
    if "Helm" in (status.get("sourceType"), *strings(status, "sourceTypes")):
        yield "The source is a Helm chart, so the change belongs in its values or templates."
    for source in mappings(spec, "sources") or [mapping(spec, "source")]:
        for tool, names in _OVERRIDES.items():
            if found := [f"{tool}.{name}" for name in names if dig(source, tool, name)]:
                yield (
                    f"{app.identity} overrides the repository with {' and '.join(found)}. If the "
                    "value comes from there, change it there: a commit would not."
                )


def _operations(view: View, app: Observation, write: Write) -> list[tuple[int, Operation]]:
    """The syncs that may have made a write, the closest first."""
    seen = write.after.time if write.consecutive else None
    moment = write.after.moment if seen is not None or write.stamp is None else write.stamp

    def ranked(candidates: Sequence[Operation]) -> list[tuple[int, Operation]]:
        fits = [op for op in candidates if op.may_have_written(write.after.identity)]
        scored = [(d, op) for op in fits if (d := op.distance(seen, write.stamp)) is not None]
        return sorted(scored, key=lambda pair: pair[0])

    return ranked(operations.around(view, app.identity, moment)) or ranked(
        list(operations.from_history(view.history(app.identity)[-1]))
    )


def _departs_from_source(app: Observation, write: Write) -> bool:
    """For a write that names no writer: whether an apply cannot have made it."""
    if write.before is None or not write.path:
        return False
    mode = drift.apply_mode(app, write.before)
    manifest = declared.last_applied(write.after)
    if mode == "client-side apply" and manifest is not None:
        was_declared = get(declared.last_applied(write.before), write.path) is not ABSENT
        wanted = get(manifest, write.path)
        return not same(wanted, write.value) or (wanted is ABSENT and not was_declared)
    held = managed.holders_in(write.before.object, write.path)
    own = any(entry.manager in kinds.SYNC_MANAGERS for entry in held)
    # An apply removes only what it held itself.
    return not own
