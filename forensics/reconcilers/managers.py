"""Field managers that Kubernetes and kubectl give a meaning to. The catalog has the others."""

from forensics.kube import managed
from forensics.kube.paths import Path
from forensics.kube.values import Object
from forensics.reconcilers.catalog.entry import Nature as Nature
from forensics.reconcilers.catalog.programs import Programs
from forensics.reconcilers.catalog.reading import shipped

SHIPPED = Programs(shipped())
is_client = SHIPPED.is_client
nature = SHIPPED.nature

CONTROLLER_MANAGERS = next(e.managers for e in SHIPPED.entries if e.name == "controller-manager")
KUBECTL_APPLY = "kubectl-client-side-apply"
BEFORE_FIRST_APPLY = "before-first-apply"
# The API server's own labels for fields whose writer it has lost.
PLACEHOLDERS = (BEFORE_FIRST_APPLY, "ancient-changes", "kubectl-last-applied")

_EDITORS = (
    *(f"kubectl-{verb}" for verb in ("patch", "edit", "set", "label", "annotate", "rollout")),
    *("k9s", "node-fetch"),
)
#: The only way to learn what an unknown program does.
TRIAL = "forensics record trial.rec --for 5m  # then make the edit"


def is_editor(manager: str, subresource: str = "") -> bool:
    """A manager that changes single fields of an object that exists."""
    return manager in _EDITORS or (subresource == "scale" and is_client(manager))


def is_held_by_editor(obj: Object, path: Path) -> bool:
    return any(is_editor(entry.manager) for entry in managed.holders_in(obj, path))
