"""What an Application does about an edit to an object that it manages."""

from collections.abc import Iterator
from dataclasses import replace
from shlex import quote
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import NAMESPACE, SECRET
from forensics.kube.kinds import Kinds
from forensics.kube.paths import Path, get
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT, Object, mappings, same, string, strings
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import ignore, policy, tracking
from forensics.reconcilers.argocd.kinds import HOOK, SYNC_MANAGERS
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict

RESPECT = "RespectIgnoreDifferences"
_CLIENT_SIDE, _SERVER_SIDE, _REPLACE = "client-side apply", "server-side apply", "Replace"
_BUILT_IN = Kinds()
_UNDECLARED = (
    "A sync with --replace would still erase it.",
    "Make it with kubectl patch, edit or set. Made with kubectl apply, it does not hold.",
)


def apply_mode(app: Observation, child: Observation) -> str:
    if policy.has_option(app, child, "Replace"):
        return _REPLACE
    applied = any(
        entry.operation == "Apply" and entry.manager in SYNC_MANAGERS
        for entry in managed.entries(child.object)
    )
    server_side = policy.has_option(app, child, "ServerSideApply")
    if applied and (server_side or declared.last_applied(child) is None):
        return _SERVER_SIDE
    return _CLIENT_SIDE


def git_declares(app: Observation, child: Observation, path: Path) -> tuple[bool | None, Any]:
    """Whether the source has a field, and its value there (None where that does not show)."""
    # Client-side, Argo CD also holds what the server defaulted, so managedFields would mislead.
    manifest = declared.last_applied(child)
    if manifest is not None and apply_mode(app, child) == _CLIENT_SIDE:
        authors = managed.holders_in(child.object, ("metadata", "annotations", LAST_APPLIED))
        if authors and all(entry.manager not in SYNC_MANAGERS for entry in authors):
            return None, None  # Someone's `kubectl apply` has replaced Argo CD's copy.
        value = get(manifest, path)
        return value is not ABSENT and value is not None, value
    sent = declared.sent_by(child, path, SYNC_MANAGERS)
    return sent, get(child.object, path) if sent else None


def stance(view: View, app: Observation, edit: Edit) -> Stance:
    child, name = edit.target, str(app.identity)
    if app.identity == child.identity:
        # An Application that manages itself acts on its policy as the edit leaves it.
        app = replace(app, body=edit.result)
    if HOOK in child.annotations:
        reason = f"it is a hook of {name}, which makes it anew"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next full sync")
    if place := namespace_metadata(app, edit):
        wanted = get(app.object, place)
        if wanted is ABSENT or same(wanted, edit.value):
            return Stance(Verdict.HOLDS, f"{name} has no other value in managedNamespaceMetadata")
        reason = f"{name} sets it in managedNamespaceMetadata, which no ignore rule reaches"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")
    if (tracking.listed(app, child.identity) or {}).get("requiresPruning"):
        warning = "A sync with pruning deletes the whole object."
        return Stance(Verdict.HOLDS, f"{name} no longer declares this object", warnings=(warning,))
    rules = ignore.rules_for(view, app, child.identity)
    ignored, doubt = _ignored(rules, edit)
    if ignored and policy.has_option(app, None, RESPECT):
        if is_respected(rules, edit):
            return Stance(Verdict.HOLDS, f"{name} ignores this field, and respects that in a sync")
        reason = f"{name} ignores this key under data, but its source may have it under stringData"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync")
    found = _by_declaration(view, app, edit, ignored=ignored, doubt=doubt)
    idle = () if ignored else tuple(_idle_rules(app, edit))
    return replace(found, warnings=(*idle, *found.warnings))


def namespace_metadata(app: Observation, edit: Edit) -> Path | None:
    """Where an Application has a field of its destination namespace, which no manifest declares."""
    child = edit.target.identity
    if child.group_kind != NAMESPACE or tracking.listed(app, child):
        return None
    return "spec", "syncPolicy", "managedNamespaceMetadata", *edit.path[1:]


def is_respected(rules: list[Object], edit: Edit) -> bool:
    """A sync still sends a Secret's stringData, which wins over the data that it left alone."""
    twin = plain_twin(edit)
    return twin is None or ignore.hides(rules, Edit(edit.target, twin, "any value"))


def plain_twin(edit: Edit) -> Path | None:
    """Where a Secret's source may declare the field, other than under `data`."""
    if edit.target.identity.group_kind != SECRET or edit.path[0] != "data":
        return None
    twin, manifest = ("stringData", *edit.path[1:]), declared.last_applied(edit.target)
    return twin if manifest is None or get(manifest, twin) is not ABSENT else None


def _by_declaration(
    view: View, app: Observation, edit: Edit, *, ignored: bool, doubt: str
) -> Stance:
    child, name = edit.target, str(app.identity)
    mode, watch = apply_mode(app, child), _vigilance(view, app, child)
    in_git, value = git_declares(app, child, edit.path)
    if in_git is None and mode == _SERVER_SIDE and _was_added(view, edit):
        in_git = False
    if in_git and same(value, edit.value):
        return Stance(Verdict.HOLDS, f"{name} declares that value")
    acts = watch.acts and not ignored
    fate = Verdict.REVERTED if acts else Verdict.ON_NEXT_SYNC
    if in_git is False and mode == _CLIENT_SIDE and edit.manager == managers.KUBECTL_APPLY:
        reason = (
            f"kubectl apply puts it in last-applied, so {name} takes it for its own and removes it"
        )
        return Stance(fate, reason, watch.when)
    if in_git is False and mode != _REPLACE:
        warnings = _UNDECLARED[: 1 + (mode == _CLIENT_SIDE)] if edit.value is not ABSENT else ()
        return Stance(Verdict.HOLDS, f"{name} does not declare this field ({mode})", "", warnings)
    if doubt and acts:
        return Stance(Verdict.UNKNOWN, doubt)
    if in_git is None and (acts or mode != _REPLACE):
        reason = f"the objects do not show whether {name} declares this field ({mode})"
        qualified = tracking.instance_name(app).replace("_", "/")
        return Stance(Verdict.UNKNOWN, reason, command=f"argocd app manifests {quote(qualified)}")
    if not in_git:
        reason = f"{name} syncs with Replace, which erases whatever its source lacks"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync of this object")
    is_custom = child.identity.group_kind not in _BUILT_IN
    if is_custom and mode == _CLIENT_SIDE and same(value, _cut_to(edit.value, value)):
        reason = (
            f"{name} overlooks keys added inside a custom resource's list, but a sync replaces it"
        )
        return Stance(Verdict.ON_NEXT_SYNC, reason, "at the next sync of this object")
    if ignored:
        reason = f"{name} ignores this field when it compares, but without {RESPECT}=true"
        when = "at the next sync, which includes a self-heal of any other field of this object"
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason} a sync still writes it", when)
    reason = f"{name} declares this field ({mode}), {'and' if acts else 'but'} {watch.state}"
    return Stance(fate, reason, watch.when)


def _cut_to(live: Any, manifest: Any) -> Any:
    """A live value without the keys that the manifest lacks, which is what Argo CD compares."""
    if isinstance(live, dict) and isinstance(manifest, dict):
        return {key: _cut_to(live[key], manifest[key]) for key in live if key in manifest}
    if isinstance(live, list) and isinstance(manifest, list):
        return [*map(_cut_to, live, manifest), *live[len(manifest) :]]
    return live


def _vigilance(view: View, app: Observation, child: Observation) -> policy.Vigilance:
    watch = policy.vigilance(view, app)
    if watch.acts and not tracking.is_marked(child):
        # Without a mark, as on a CRD, a change does not wake the Application.
        return replace(watch, when="at its next refresh, in up to 3 minutes")
    return watch


def _was_added(view: View, edit: Edit) -> bool:
    """Whether the history shows that the field came from someone else, and not from a sync."""
    versions = [v for v in view.history(edit.target.identity) if v.uid == edit.target.uid]
    sent = [declared.sent_by(version, edit.path, SYNC_MANAGERS) for version in versions]
    return False in sent and True not in sent


def _ignored(rules: list[Object], edit: Edit) -> tuple[bool, str]:
    """Whether the rules hide the edit and, if they may, why that cannot be told."""
    trusted = [name for rule in rules for name in strings(rule, "managedFieldsManagers")]
    # A removed field has no manager, so no such rule can hide a removal.
    by_manager = edit.value is not ABSENT and edit.manager in trusted
    if by_manager or ignore.hides(rules, edit):
        return True, ""
    possible = [name for name in trusted if managers.is_client(name)]
    if possible and not edit.manager and edit.value is not ABSENT:
        return False, (
            f"a rule ignores edits made as {', '.join(possible)}; say with --field-manager which "
            "manager yours has"
        )
    if skipped := ignore.unevaluated(rules):
        return False, f"the ignore rule {skipped[0]!r} is not run here; try it with jq"
    return False, ""


def _idle_rules(app: Observation, edit: Edit) -> Iterator[str]:
    """Rules that look meant for this edit, but do nothing."""
    identity = edit.target.identity
    for number, rule in enumerate(mappings(app.object, "spec", "ignoreDifferences")):
        place = f"ignoreDifferences[{number}] of {app.identity}"
        if string(rule, "kind").lower() != identity.kind.lower():
            continue
        if ignore.selects(rule, identity):
            for pointer in strings(rule, "jsonPointers"):
                if not pointer.startswith("/"):
                    yield f"{place} does nothing: the pointer {pointer} must start with a slash."
            continue
        mended = {**rule, "group": identity.group, "kind": identity.kind}
        if ignore.selects(mended, identity) and ignore.hides([rule], edit):
            if string(rule, "kind") != identity.kind:
                yield f"{place} matches nothing: its kind must be spelled {identity.kind}."
            else:
                group = f"`group: {identity.group}`" if identity.group else "no `group`"
                yield f"{place} matches nothing: it needs {group}."
