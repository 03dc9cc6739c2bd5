"""The warnings of a review."""

from collections.abc import Iterator, Sequence

from forensics.checks.compare import compare_field
from forensics.checks.manifests import Manifest
from forensics.checks.review.writers import writer_of
from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence
from forensics.kube import managed
from forensics.kube.definitions import CRD
from forensics.kube.diff import Change
from forensics.kube.identity import NAMESPACE
from forensics.kube.immutable import is_immutable
from forensics.kube.paths import format_path, get
from forensics.kube.values import ABSENT
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import hooks
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET, APPLICATION_SET_MANAGER
from forensics.reconcilers.argocd.marks import sync_managers
from forensics.reconcilers.argocd.sync_plan import SyncPlan
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import CLAIM
from forensics.results.document import ObjectRef
from forensics.results.review import Removal, RemovalDecision, ReviewWarning, WarningKind

_HOLDING_DATA = {
    NAMESPACE: "Deleting a Namespace deletes everything in it, whoever put it there.",
    CRD: "Deleting a CRD deletes every object of its kind, in every namespace.",
    CLAIM: "Deleting a claim deletes its data, unless its volume's reclaim policy is Retain.",
}


def of_object(
    view: Estate, plan: SyncPlan, manifest: Manifest, live: Observation, changes: Sequence[Change]
) -> Iterator[ReviewWarning]:
    subject, options = ObjectRef.of(live), plan.app.options(manifest.object, live.object)

    def warning(kind: WarningKind, summary: str, change: Change | None = None) -> ReviewWarning:
        field = format_path(change.path) if change else None
        return ReviewWarning(kind=kind, object=subject, field=field, summary=summary)

    if options.replace:
        summary = "Replace=true sends the whole object, so whatever only the live one has is lost."
        yield warning(WarningKind.REPLACE, summary)
    if options.force:
        when = "on every sync" if options.replace else "if the change is refused"
        yield warning(WarningKind.FORCE, f"Force=true deletes it and creates it again {when}.")
    rivals = {
        link.parent.name
        for link in view.links(live)
        if link.parent.group_kind == APPLICATION and link.parent != plan.app.identity and link.uid
    }
    for rival in sorted(rivals or filter(None, [plan.rival(live)])):
        refuses = options.on("FailOnSharedResource=true") and plan.rival(live)
        result = (
            "so the sync will be refused" if refuses else "and each sync takes it from the other"
        )
        yield warning(WarningKind.SHARED, f"Application/{rival} also has it, {result}.")
    for change in changes:
        if is_immutable(live.object, change):
            result = (
                "it will be deleted and created again" if options.force else "the sync will fail"
            )
            yield warning(
                WarningKind.IMMUTABLE_FIELD, f"It cannot be changed, so {result}.", change
            )
        path, registry = change.path, view.registry
        if registry.is_mark(path) or registry.is_bookkeeping(live.identity.group_kind, path):
            continue
        for kind, summary, names in _contested(view, live, change, server_side=options.server_side):
            found = warning(kind, summary, change)
            found.writers = [writer_of(view, live, change.path, name) for name in names or [""]]
            yield found


def _contested(
    view: Estate, live: Observation, change: Change, *, server_side: bool
) -> Iterator[tuple[WarningKind, str, list[str]]]:
    held, own = managed.holders_in(live.object, change.path), sync_managers(live)
    idle = (*own, *managers.PLACEHOLDERS)
    if live.identity.group_kind == APPLICATION_SET:
        # Its controller only writes back what it has read.
        idle += (APPLICATION_SET_MANAGER,)
    others = [e for e in held if e.manager not in idle]
    nature = view.registry.programs.nature
    automatic = [e for e in others if nature(e.manager, None) is managers.Nature.AUTOMATIC]
    if rivals := [e for e in others if e in automatic or e.operation == "Apply" or server_side]:
        names = list(dict.fromkeys(entry.manager for entry in rivals))
        back = ", and may then write it back" if automatic else ""
        summary = f"{' and '.join(names)} holds this field. The sync takes it by force{back}."
        yield WarningKind.OWNERSHIP, summary, names
    people = list(dict.fromkeys(entry.manager for entry in others if entry not in automatic))
    departed = not server_side and _departed(live, change)
    # What Argo CD still holds is its own doing, even if admission rewrote it.
    by_argo = any(entry.manager in own for entry in held)
    if (people and (departed or not by_argo)) or (departed and not held):
        what = "puts back a field removed" if change.old is ABSENT else "wipes a value set"
        yield WarningKind.HOTFIX, f"The sync {what} outside the Application's source.", people


def _departed(live: Observation, change: Change) -> bool:
    """Whether the live value is known not to be the one last applied."""
    value = get(declared.last_applied(live), change.path)
    known = value is not ABSENT and value is not None
    return known and bool(compare_field(live.object, change.path, value).differences)


def of_hooks(view: Estate, manifests: Sequence[Manifest]) -> Iterator[ReviewWarning]:
    for manifest in manifests:
        if phases := hooks.sync_phases(manifest.object):
            live = None if manifest.generated_name else view.get(manifest.identity).observation
            again = "has run before, and would run again" if live else "would run"
            when = "if the sync fails" if phases == ["SyncFail"] else "as on every full sync"
            yield ReviewWarning(
                kind=WarningKind.HOOK,
                object=ObjectRef.of(live or manifest.identity),
                summary=f"This {' and '.join(phases)} hook {again}, {when}.",
            )


def of_namespaces(view: Estate, added: Sequence[Manifest]) -> Iterator[ReviewWarning]:
    homes = {m.identity.sibling(NAMESPACE, m.identity.namespace, "") for m in added}
    for home in sorted(homes - dict(added).keys()):
        if home.name and view.get(home).presence is Presence.ABSENT:
            yield ReviewWarning(
                kind=WarningKind.MISSING_NAMESPACE,
                object=ObjectRef.of(home),
                summary="It does not exist and the sync does not create it, so additions in it "
                "will fail while removals elsewhere go ahead.",
            )


def of_removals(removed: Sequence[Removal], kept: Sequence[Manifest]) -> Iterator[ReviewWarning]:
    for removal in removed:
        kind = removal.ref.identity.group_kind
        if removal.would_delete and (summary := _HOLDING_DATA.get(kind)):
            if kind == NAMESPACE and any(m.identity.namespace == removal.name for m in kept):
                summary += " The manifests still have objects in it."
            yield ReviewWarning(kind=WarningKind.DATA_LOSS, object=removal.ref, summary=summary)
        for ref in removal.collected if removal.generated_by else ():
            if summary := _HOLDING_DATA.get(ref.identity.group_kind):
                summary = f"It goes with {removal.ref}. {summary}"
                yield ReviewWarning(kind=WarningKind.DATA_LOSS, object=ref, summary=summary)


def of_application(plan: SyncPlan, removed: Sequence[Removal]) -> Iterator[ReviewWarning]:
    subject = ObjectRef.of(plan.app.observation)
    if plan.app.object.get("operation"):
        summary = "A sync is under way, so what this review saw is about to change."
        yield ReviewWarning(kind=WarningKind.IN_PROGRESS, object=subject, summary=summary)
    unapproved = any(
        r.prune == "enabled" and r.decision != RemovalDecision.APPROVED for r in removed
    )
    if plan.app.prunes_itself and unapproved:
        summary = (
            "It syncs and prunes by itself: once the revision reaches its source, the removals "
            "happen whether approved or not."
        )
        yield ReviewWarning(kind=WarningKind.AUTOMATED, object=subject, summary=summary)
