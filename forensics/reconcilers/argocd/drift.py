"""What an Application does about an edit to one of its objects: the first rule that answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.groups import is_custom
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, get
from forensics.kube.values import ABSENT, mappings, same, string, strings
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import (
    comparison,
    hooks,
    ignore,
    marks,
    namespaces,
    policy,
    server_diff,
)
from forensics.reconcilers.argocd.applied import (
    ApplyMode,
    apply_mode,
    git_declares,
    may_be_copied,
    migrated_manager,
    respects_ignoring,
)
from forensics.reconcilers.argocd.kinds import HOOK
from forensics.reconcilers.argocd.options import RESPECT, SELECTIVE
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict

_NEXT_OF_OBJECT = "at the next sync of this object"


def stance(app: ArgoApp, edit: Edit) -> Stance:
    if app.identity == edit.target.identity:
        # An Application that manages itself acts on its policy as the edit leaves it.
        app = ArgoApp(app.view, replace(app.observation, body=edit.result))
    case = _Case(app, edit := _ignored_part(app, edit) or edit)
    unsynced = skipped(app, edit.target) or case.hook() or namespaces.stance(app, edit)
    if found := unsynced or case.awaiting_prune():
        return found
    if found := case.respected():
        return case.unless_healed_anyway(found)
    found = (
        case.same_value()
        or case.migrated()
        or case.in_last_applied()
        or case.undeclared()
        or case.doubtful_rule()
        or case.declaration_unknown()
        or case.erased_by_replace()
        or case.overlooked_key()
        or case.ignored_only_in_diffs()
        or case.overlooked_metadata()
        or case.declared()
    )
    if found.verdict is Verdict.ON_NEXT_SYNC:
        found = case.unless_healed_anyway(found)
    idle = () if case.ignored else tuple(_idle_rules(app, edit))
    return replace(found, warnings=(*idle, *found.warnings))


def _ignored_part(app: ArgoApp, edit: Edit) -> Edit | None:
    """An edit that starts a map fares as its fields do, if the rules name each of those."""
    if not (isinstance(edit.value, dict) and get(edit.target.object, edit.path) is ABSENT):
        return None
    rules = app.ignore_rules(edit.target.identity)
    fields = (replace(edit, path=(*edit.path, k), value=v) for k, v in edit.value.items())
    parts = [field if rules.cover(field) else _ignored_part(app, field) for field in fields]
    return parts[0] if parts and all(parts) and not rules.cover(edit) else None


def skipped(app: ArgoApp, child: Observation) -> Stance | None:
    """Only the source's mark counts. It is never applied, so the live object may lack it."""
    in_git, _ = git_declares(app, child, ("metadata", "annotations", HOOK))
    if in_git and hooks.is_skipped(child.object):
        return Stance(Verdict.HOLDS, f"it is marked `hook: Skip`, so {app} never applies it")
    entry = app.listed(child.identity)
    compared = string(app.status, "sync", "status") in ("Synced", "OutOfSync")
    if not (entry and compared) or {"status", "hook", "requiresPruning"} & entry.keys():
        return None
    reason = f"{app} lists it without comparing it, as it does when its source says Skip"
    return Stance(Verdict.HOLDS, reason)


def of_hook(app: ArgoApp, child: Observation) -> Stance | None:
    """For a hook that is missing, or that each run replaces."""
    if not hooks.is_hook(child.object) or hooks.is_skipped(child.object):
        return None
    if not (when := hooks.next_run(child.object)):
        return Stance(Verdict.HOLDS, f"it is a hook that no sync of {app} runs")
    return Stance(Verdict.ON_NEXT_SYNC, f"it is a hook of {app}, which makes it anew", when)


def awaits_prune(app: ArgoApp, member: Identity) -> bool:
    entry = app.listed(member) or {}
    # A source that cannot be rendered declares nothing, so everything is marked for pruning.
    blind = "Unknown" in (entry.get("status"), string(app.status, "sync", "status"))
    return bool(entry.get("requiresPruning")) and not blind


def sync_state(app: ArgoApp, child: Observation) -> policy.SyncState:
    state = policy.sync_state(app)
    if state.acts and not marks.is_marked(child):
        # Without a mark, as on a CRD, a change does not wake the Application.
        return state._replace(when="at its next refresh, in up to 3 minutes")
    return state


def undone(app: ArgoApp, state: policy.SyncState, reason: str) -> Stance:
    """For drift that a sync puts right."""
    if state.acts is None:
        return Stance(Verdict.UNKNOWN, reason, state.when, command=f"argocd app get {app.cli_name}")
    return Stance(Verdict.REVERTED if state.acts else Verdict.ON_NEXT_SYNC, reason, state.when)


class _Case:
    def __init__(self, app: ArgoApp, edit: Edit) -> None:
        self.app, self.edit, self.child = app, edit, edit.target
        self.mode, self.rules = apply_mode(app, self.child), app.ignore_rules(self.child.identity)
        self.in_git, self.git_value = git_declares(app, self.child, edit.path)
        if self.in_git is None and self.mode is ApplyMode.SERVER_SIDE and self._was_added():
            self.in_git = False
        # A rule that names a manager hides only a value that differs from the source's.
        self.modifies = edit.value is not ABSENT and self.in_git is not False
        self.ignored = self.rules.cover(edit, (edit.manager,) * self.modifies)

    def hook(self) -> Stance | None:
        found = of_hook(self.app, self.child)
        if not found or found.verdict is Verdict.HOLDS or not hooks.is_kept(self.child.object):
            return found
        if self.in_git is False or self._was_applied:
            return Stance(Verdict.HOLDS, f"it is a hook that {self.app} applies in place")
        return replace(found, reason=f"it is a hook of {self.app}, which applies it again")

    def awaiting_prune(self) -> Stance | None:
        if not awaits_prune(self.app, self.child.identity):
            return None
        warning = "A sync with pruning deletes the whole object."
        return Stance(Verdict.HOLDS, f"{self.app} no longer declares this object", "", (warning,))

    def respected(self) -> Stance | None:
        # An edit that changes nothing leaves the field with those who hold it.
        stays = not self.edit.changes and respects_ignoring(self.app, self.child, self.edit.path)
        if not ((stays and self.modifies) or (self.ignored and self.rules.sends_live_values)):
            return None
        by_manager = not self.rules.cover(self.edit)
        if by_manager and self.edit.manager == self._migrated_manager:
            reason = (
                f"{self.app} ignores what {self.edit.manager} holds, but a server-side sync takes "
                "that manager's fields over"
            )
            return Stance(Verdict.ON_NEXT_SYNC, reason, "after the next sync of this object")
        erased = self.mode is ApplyMode.REPLACE or self._enters_last_applied
        if by_manager and erased and self.in_git is None:
            return self._unknown(
                f"{self.app} respects a manager's edit only if it declares the field, which the "
                "objects do not show"
            )
        if self.rules.cover_plain_twin(self.edit):
            reason = f"{self.app} ignores this field, and respects that in a sync"
            return Stance(Verdict.HOLDS, reason, warnings=self._loop_warning)
        reason = (
            f"{self.app} ignores this key under data, but its source may have it under stringData"
        )
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")

    @property
    def _loop_warning(self) -> tuple[str, ...]:
        around = format_path(self.edit.path[:-1])
        warning = (
            f"The rule does not name all of {around}, so {self.app} stays OutOfSync, and any "
            f"self-heal runs again and again. Ignore {around} instead."
        )
        return (warning,) * self._leaves_an_empty_map

    def same_value(self) -> Stance | None:
        if not self._was_applied:
            return None
        if comparison.superseded(self.app, self.child):
            return self._unknown(
                f"{self.app} last applied that value, but has not synced its newest revision"
            )
        if not may_be_copied(self.app, self.child, self.edit.path, self.git_value):
            return Stance(Verdict.HOLDS, f"{self.app} declares that value")
        return self._unknown(
            f"{self.app} last applied that value, but a sync with {RESPECT} may have copied it "
            "from the live object"
        )

    @property
    def _was_applied(self) -> bool:
        return bool(self.in_git) and same(self.git_value, self.edit.value)

    def _unknown(self, reason: str) -> Stance:
        return Stance(Verdict.UNKNOWN, reason, command=f"argocd app manifests {self.app.cli_name}")

    def migrated(self) -> Stance | None:
        """A server-side sync first takes over one manager's fields, and so drops those it lacks."""
        if self.in_git is not False or self.edit.value is ABSENT or not self._migrated_manager:
            return None
        held = managed.holders_in(self.child.object, self.edit.path)
        authors = [self.edit.manager] if self.edit.manager else [e.manager for e in held]
        if authors not in ([self._migrated_manager], [managers.KUBECTL_APPLY]):
            return None
        reason = (
            f"a server-side sync of {self.app} takes over the fields of {authors[0]}, "
            "and drops those that its source lacks"
        )
        warning = "Make it with kubectl patch, edit or set instead."
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT_OF_OBJECT, (warning,))

    @cached_property
    def _migrated_manager(self) -> str | None:
        return migrated_manager(self.app, self.app.options(self.child.object))

    def in_last_applied(self) -> Stance | None:
        if self.in_git is not False or not self._enters_last_applied:
            return None
        reason = (
            f"kubectl apply puts it in last-applied, so {self.app} takes it for its own "
            "and removes it"
        )
        if server_diff.is_on(self.app):
            reason += ", though its server-side diff shows no drift"
            return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT_OF_OBJECT)
        return self._undone(reason)

    @cached_property
    def _leaves_an_empty_map(self) -> bool:
        """An ignored entry starts or ends a map or list, and what its rule leaves is drift."""
        edit, around = self.edit, self.edit.path[:-1]
        if not (self.ignored and around):
            return False
        if self.in_git is False:
            starts = self._enters_last_applied and get(self.child.object, around) is ABSENT
            whole = Edit(self.child, around, get(edit.result, around))
            return starts and not self.rules.cover(whole)
        return edit.widened is not edit and not self.rules.cover(edit.widened)

    @property
    def _enters_last_applied(self) -> bool:
        """The API server keeps an existing last-applied up to date for kubectl's own applies."""
        edit, kept = self.edit, declared.last_applied(self.child) is not None
        recorded = edit.manager == managers.KUBECTL_APPLY or (edit.is_server_side_apply and kept)
        return recorded and self._reads_last_applied

    @property
    def _reads_last_applied(self) -> bool:
        asked = self.app.options(self.child.object).server_side
        return not asked and self.mode is not ApplyMode.SERVER_SIDE

    def undeclared(self) -> Stance | None:
        if self.in_git is not False or self.mode is ApplyMode.REPLACE:
            return None
        if self.edit.changes and comparison.may_have_added(self.app, self.child, self.edit.path):
            return self._unknown(
                f"{self.app} did not declare this field at its last sync, but someone added it by "
                "hand, and a commit that does the same starts no sync"
            )
        warnings = ["A sync with --replace would still erase it."]
        if self._reads_last_applied or self._migrated_manager == managers.KUBECTL_APPLY:
            warnings.append(
                "Make it with kubectl patch, edit or set. "
                "Made with kubectl apply, it does not hold."
            )
        reason = f"{self.app} does not declare this field ({self.mode})"
        return Stance(Verdict.HOLDS, reason, "", () if self.edit.value is ABSENT else (*warnings,))

    def doubtful_rule(self) -> Stance | None:
        if self._acts is False:
            return None
        possible = [name for name in self.rules.trusted_managers if managers.is_client(name)]
        if possible and not self.edit.manager and self.modifies:
            return Stance(
                Verdict.UNKNOWN,
                f"a rule ignores edits made as {', '.join(possible)}; say with --field-manager "
                "which manager yours has",
            )
        if reason := self.rules.unevaluated(self.edit):
            return Stance(Verdict.UNKNOWN, reason)
        return None

    def declaration_unknown(self) -> Stance | None:
        # Declared or not, a Replace that nothing sets off now erases it later.
        if self.in_git is not None or (self.mode is ApplyMode.REPLACE and self._acts is False):
            return None
        reason = f"the objects do not show whether {self.app} declares this field ({self.mode})"
        return self._unknown(reason)

    def erased_by_replace(self) -> Stance | None:
        if self.in_git:
            return None
        reason = f"{self.app} syncs with Replace, which erases whatever its source lacks"
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT_OF_OBJECT)

    def overlooked_key(self) -> Stance | None:
        if not is_custom(self.child.identity.group_kind) or self.mode is not ApplyMode.CLIENT_SIDE:
            return None
        if not same(self.git_value, _cut_to(self.edit.value, self.git_value)):
            return None
        if self._acts is not False and server_diff.is_on(self.app):
            reason = f"{self.app} compares by server-side diff, which may or may not see this key"
            return Stance(Verdict.UNKNOWN, f"{reason}; a sync removes it", _NEXT_OF_OBJECT)
        reason = f"{self.app} overlooks keys added inside a custom resource's list"
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but a sync replaces it", _NEXT_OF_OBJECT)

    def overlooked_metadata(self) -> Stance | None:
        follows_diff = self._acts is not False or self.app.options().on(SELECTIVE)
        if not (follows_diff and server_diff.may_overlook(self.app, self.edit)):
            return None
        reason = (
            f"{self.app} declares this field, but its server-side diff misses the labels and "
            "annotations of a kind that has no schema"
        )
        return Stance(Verdict.UNKNOWN, reason, f"at the latest, {_NEXT_OF_OBJECT}")

    def unless_healed_anyway(self, found: Stance) -> Stance:
        if self._state.acts is False or not server_diff.sees_false_drift(self.app):
            return found
        reason = (
            f"{found.reason}; but before Argo CD 3.1, server-side diff reports drift where there "
            "is none, so a self-heal may undo it at once"
        )
        return Stance(Verdict.UNKNOWN, reason, command=f"argocd app diff {self.app.cli_name}")

    def ignored_only_in_diffs(self) -> Stance | None:
        if ignore.hides_aggregated_rules(self.app.settings, self.edit):
            reason = (
                f"ignoreAggregatedRoles hides the rules from {self.app}, but a sync writes them"
            )
            return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT_OF_OBJECT)
        if not self.ignored or self._leaves_an_empty_map:
            return None
        reason = f"{self.app} ignores this field when it compares, but without {RESPECT}"
        when = "at the next sync, which includes a self-heal of any other field of this object"
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason} a sync still writes it", when)

    def declared(self) -> Stance:
        state = f"{'and' if self._acts else 'but'} {self._state.state}"
        return self._undone(f"{self.app} declares this field ({self.mode}), {state}")

    def _undone(self, reason: str) -> Stance:
        if self._leaves_an_empty_map:
            reason += ": its ignore rule leaves the map or list around it, which is drift too"
        return undone(self.app, self._state._replace(acts=self._acts), reason)

    @property
    def _acts(self) -> bool | None:
        return (not self.ignored or self._leaves_an_empty_map) and self._state.acts

    @cached_property
    def _state(self) -> policy.SyncState:
        return sync_state(self.app, self.child)

    def _was_added(self) -> bool:
        """Whether the history shows that the field came from someone else, not from a sync."""
        versions = (
            v for v in self.app.view.history(self.child.identity) if v.uid == self.child.uid
        )
        sent = {declared.sent_by(v, self.edit.path, marks.sync_managers(v)) for v in versions}
        return False in sent and True not in sent


def _cut_to(live: Any, manifest: Any) -> Any:
    """A live value without the keys that the manifest lacks, which is what Argo CD compares."""
    if isinstance(live, dict) and isinstance(manifest, dict):
        return {key: _cut_to(live[key], manifest[key]) for key in live if key in manifest}
    if isinstance(live, list) and isinstance(manifest, list):
        return [*map(_cut_to, live, manifest), *live[len(manifest) :]]
    return live


def _idle_rules(app: ArgoApp, edit: Edit) -> Iterator[str]:
    """Rules that look meant for this edit, but do nothing."""
    identity = edit.target.identity
    for number, rule in enumerate(mappings(app.spec, "ignoreDifferences")):
        place = f"ignoreDifferences[{number}] of {app}"
        if string(rule, "kind").lower() != identity.kind.lower():
            continue
        if ignore.selects(rule, identity):
            for pointer in strings(rule, "jsonPointers"):
                if not pointer.startswith("/"):
                    yield f"{place} does nothing: the pointer {pointer} must start with a slash."
            continue
        mended = {**rule, "group": identity.group, "kind": identity.kind}
        if ignore.selects(mended, identity) and ignore.IgnoreRules([rule]).cover(edit):
            if string(rule, "kind") != identity.kind:
                yield f"{place} matches nothing: its kind must be spelled {identity.kind}."
            else:
                group = f"`group: {identity.group}`" if identity.group else "no `group`"
                yield f"{place} matches nothing: it needs {group}."
