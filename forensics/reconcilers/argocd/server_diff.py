"""Server-side diff, which compares by a dry run, and where that makes a forecast uncertain."""

from forensics.kube.groups import is_custom
from forensics.kube.values import string
from forensics.reconcilers.argocd import installation
from forensics.reconcilers.argocd.kinds import COMPARE_OPTIONS
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit

ON = "ServerSideDiff=true"


def compare_options(app: ArgoApp) -> list[str]:
    return string(app.observation.annotations, COMPARE_OPTIONS).replace(",", " ").split()


def is_on(app: ArgoApp) -> bool:
    own = compare_options(app)
    asked = ON in own or app.installation.is_on(installation.SERVER_SIDE_DIFF)
    return bool(asked) and "ServerSideDiff=false" not in own


def sees_false_drift(app: ArgoApp) -> bool:
    """Before 3.1, the dry run lacks the ignored fields, and is held against a cached object.

    So the field's absence shows as drift, and so does any status update that overtakes the cache.
    """
    return is_on(app) and app.at_least_3_1 is not True


def may_overlook(app: ArgoApp, edit: Edit) -> bool:
    """Later versions see no label or annotation of a kind whose definition keeps any field."""
    custom = is_custom(edit.target.identity.group_kind)
    return custom and edit.path[0] == "metadata" and is_on(app) and app.at_least_3_1 is not False
