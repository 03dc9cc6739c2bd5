"""Edits of an Application that its own controller does not take as they are meant."""

from dataclasses import replace

from forensics.kube.values import ABSENT, dig, strings
from forensics.reconcilers.argocd.kinds import HOOK_FINALIZERS
from forensics.reconcilers.argocd.reader import AUTOMATED, ENABLED, ArgoApp, cli_name
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict


def of_enabled(app: ArgoApp, edit: Edit) -> tuple[Edit, str] | None:
    if dig(edit.result, *ENABLED) is not False or edit.path != ENABLED[: len(edit.path)]:
        return None
    if app.at_least_3_1 is False:
        return replace(edit, path=AUTOMATED, value=ABSENT), (
            "This Argo CD is older than 3.1 and ignores `enabled`. To turn automated sync off, "
            "remove spec.syncPolicy.automated, as the fixes do."
        )
    # An older one's CRD would have pruned the field.
    if app.at_least_3_1 or dig(app.object, *ENABLED) is not None:
        return None
    return edit, (
        "Argo CD ignores `enabled` before 3.1, and this one's version was not seen. Check it with "
        "`argocd version`, or remove spec.syncPolicy.automated, which works in every version."
    )


def of_finalizers(edit: Edit) -> Stance | None:
    before, after = (
        set(strings(o, "metadata", "finalizers")) for o in (edit.target.object, edit.result)
    )
    if not any(name.startswith(HOOK_FINALIZERS) for name in before ^ after):
        return None
    if edit.target.deleting:
        return None
    reason = (
        "the application controller sets and removes the pre- and post-delete finalizers at each "
        "refresh, by whether the source has such hooks"
    )
    command = f"argocd app manifests {cli_name(edit.target)}"
    return Stance(Verdict.UNKNOWN, reason, command=command)
