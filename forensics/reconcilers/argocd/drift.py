"""What an Application does about an edit to one of its objects: the first rule that answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from shlex import quote
from typing import Any

from forensics.kube.identity import NAMESPACE
from forensics.kube.kinds import Kinds
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, mappings, same, string, strings
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import ignore, marks, policy
from forensics.reconcilers.argocd.applied import ApplyMode, apply_mode, git_declares
from forensics.reconcilers.argocd.kinds import HOOK, SYNC_MANAGERS
from forensics.reconcilers.argocd.options import RESPECT
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict

_BUILT_IN = Kinds()
_NEXT_OF_OBJECT = "at the next sync of this object"


def stance(app: ArgoApp, edit: Edit) -> Stance:
    if app.identity == edit.target.identity:
        # An Application that manages itself acts on its policy as the edit leaves it.
        app = ArgoApp(app.view, replace(app.observation, body=edit.result))
    case = _Case(app, edit)
    if found := case.hook() or case.namespace() or case.awaiting_prune() or case.respected():
        return found
    found = (
        case.same_value()
        or case.undeclared()
        or case.doubtful_rule()
        or case.declaration_unknown()
        or case.erased_by_replace()
        or case.overlooked_key()
        or case.ignored_only_in_diffs()
        or case.declared()
    )
    idle = () if case.ignored else tuple(_idle_rules(app, edit))
    return replace(found, warnings=(*idle, *found.warnings))


class _Case:
    def __init__(self, app: ArgoApp, edit: Edit) -> None:
        self.app, self.edit, self.child = app, edit, edit.target
        self.mode, self.rules = apply_mode(app, self.child), app.ignore_rules(self.child.identity)
        # A removed field has no manager, so no rule that names one can hide a removal.
        self.ignored = self.rules.cover(edit, () if edit.value is ABSENT else (edit.manager,))
        self.in_git, self.git_value = git_declares(app, self.child, edit.path)
        if self.in_git is None and self.mode is ApplyMode.SERVER_SIDE and self._was_added():
            self.in_git = False

    def hook(self) -> Stance | None:
        if HOOK not in self.child.annotations:
            return None
        reason = f"it is a hook of {self.app}, which makes it anew"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next full sync")

    def namespace(self) -> Stance | None:
        if not (place := namespace_metadata(self.app, self.edit)):
            return None
        wanted = get(self.app.object, place)
        if wanted is ABSENT or same(wanted, self.edit.value):
            reason = f"{self.app} has no other value in managedNamespaceMetadata"
            return Stance(Verdict.HOLDS, reason)
        reason = f"{self.app} sets it in managedNamespaceMetadata, which no ignore rule reaches"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")

    def awaiting_prune(self) -> Stance | None:
        if not (self.app.listed(self.child.identity) or {}).get("requiresPruning"):
            return None
        warning = "A sync with pruning deletes the whole object."
        return Stance(Verdict.HOLDS, f"{self.app} no longer declares this object", "", (warning,))

    def respected(self) -> Stance | None:
        if not (self.ignored and self.rules.sends_live_values):
            return None
        if self.rules.cover_plain_twin(self.edit):
            reason = f"{self.app} ignores this field, and respects that in a sync"
            return Stance(Verdict.HOLDS, reason)
        reason = (
            f"{self.app} ignores this key under data, but its source may have it under stringData"
        )
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")

    def same_value(self) -> Stance | None:
        if self.in_git and same(self.git_value, self.edit.value):
            return Stance(Verdict.HOLDS, f"{self.app} declares that value")
        return None

    def undeclared(self) -> Stance | None:
        if self.in_git is not False or self.mode is ApplyMode.REPLACE:
            return None
        warnings = ["A sync with --replace would still erase it."]
        if self.mode is ApplyMode.CLIENT_SIDE:
            if self.edit.manager == managers.KUBECTL_APPLY:
                return self._undone(
                    f"kubectl apply puts it in last-applied, so {self.app} takes it for its own "
                    "and removes it"
                )
            warnings.append(
                "Make it with kubectl patch, edit or set. "
                "Made with kubectl apply, it does not hold."
            )
        reason = f"{self.app} does not declare this field ({self.mode})"
        return Stance(Verdict.HOLDS, reason, "", () if self.edit.value is ABSENT else (*warnings,))

    def doubtful_rule(self) -> Stance | None:
        if not self._acts:
            return None
        possible = [name for name in self.rules.trusted_managers if managers.is_client(name)]
        if possible and not self.edit.manager and self.edit.value is not ABSENT:
            return Stance(
                Verdict.UNKNOWN,
                f"a rule ignores edits made as {', '.join(possible)}; say with --field-manager "
                "which manager yours has",
            )
        if skipped := self.rules.unevaluated:
            reason = f"the ignore rule {skipped[0]!r} is not run here; try it with jq"
            return Stance(Verdict.UNKNOWN, reason)
        return None

    def declaration_unknown(self) -> Stance | None:
        # Declared or not, a Replace that nothing sets off now erases it later.
        if self.in_git is not None or (self.mode is ApplyMode.REPLACE and not self._acts):
            return None
        reason = f"the objects do not show whether {self.app} declares this field ({self.mode})"
        qualified = self.app.instance_name.replace("_", "/")
        return Stance(Verdict.UNKNOWN, reason, command=f"argocd app manifests {quote(qualified)}")

    def erased_by_replace(self) -> Stance | None:
        if self.in_git:
            return None
        reason = f"{self.app} syncs with Replace, which erases whatever its source lacks"
        return Stance(Verdict.ON_NEXT_SYNC, reason, _NEXT_OF_OBJECT)

    def overlooked_key(self) -> Stance | None:
        if self.child.identity.group_kind in _BUILT_IN or self.mode is not ApplyMode.CLIENT_SIDE:
            return None
        if not same(self.git_value, _cut_to(self.edit.value, self.git_value)):
            return None
        reason = f"{self.app} overlooks keys added inside a custom resource's list"
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but a sync replaces it", _NEXT_OF_OBJECT)

    def ignored_only_in_diffs(self) -> Stance | None:
        if not self.ignored:
            return None
        reason = f"{self.app} ignores this field when it compares, but without {RESPECT}"
        when = "at the next sync, which includes a self-heal of any other field of this object"
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason} a sync still writes it", when)

    def declared(self) -> Stance:
        state = f"{'and' if self._acts else 'but'} {self._state.state}"
        return self._undone(f"{self.app} declares this field ({self.mode}), {state}")

    def _undone(self, reason: str) -> Stance:
        verdict = Verdict.REVERTED if self._acts else Verdict.ON_NEXT_SYNC
        return Stance(verdict, reason, self._state.when)

    @property
    def _acts(self) -> bool:
        return self._state.acts and not self.ignored

    @cached_property
    def _state(self) -> policy.SyncState:
        state = policy.sync_state(self.app)
        if state.acts and not marks.is_marked(self.child):
            # Without a mark, as on a CRD, a change does not wake the Application.
            return state._replace(when="at its next refresh, in up to 3 minutes")
        return state

    def _was_added(self) -> bool:
        """Whether the history shows that the field came from someone else, not from a sync."""
        versions = (
            v for v in self.app.view.history(self.child.identity) if v.uid == self.child.uid
        )
        sent = {declared.sent_by(version, self.edit.path, SYNC_MANAGERS) for version in versions}
        return False in sent and True not in sent


def namespace_metadata(app: ArgoApp, edit: Edit) -> Path | None:
    """Where an Application has a field of its destination namespace, which no manifest declares."""
    child = edit.target.identity
    if child.group_kind != NAMESPACE or app.listed(child):
        return None
    return "spec", "syncPolicy", "managedNamespaceMetadata", *edit.path[1:]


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
