"""The ways in which alice makes an edit."""

import json

from forensics.kube.paths import format_pointer, get, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT
from tests.lab import dig
from tests.lab.cluster import USERS

MANAGERS = {
    "patch": "kubectl-patch",
    "apply": "kubectl-client-side-apply",
    "server-side apply": "kubectl",
    "scale": "kubectl",
    "argocd": "argocd-server",
    "flux": "flux",
    "delete": None,
    "commit": "kubectl-patch",
}
#: Who the audit log may show for her.
ACCOUNTS = ("alice", USERS["argocd-server"])
_LAST_APPLIED = "metadata", "annotations", LAST_APPLIED


def make(scene, editor):
    lab, edit, live = scene.lab, scene.edit, scene.read()
    target = scene.target, "-n", scene.target_namespace
    name = live["metadata"]["name"]
    match editor:
        case "delete":
            lab.kubectl("delete", *target)
        case "scale":
            lab.kubectl("scale", *target, f"--replicas={edit.value}")
        case "patch":
            lab.patch(scene.target, _operations(live, edit), scene.target_namespace)
        case "apply":
            lab.apply(_file(live, edit))
        case "server-side apply":
            lab.apply(_file(live, edit), flags=["--server-side", "--force-conflicts"])
        case "flux":
            lab.run("flux", "suspend", edit.kind.lower(), name, "-n", scene.target_namespace)
        case "argocd" if edit.kind == "Application":
            lab.argocd("app", "patch", name, "--patch", json.dumps(_operations(live, edit)))
        case "argocd":
            which = "--kind", edit.kind, "--resource-name", name
            patch = "--patch", json.dumps(_operations(live, edit))
            how = "--patch-type", "application/json-patch+json"
            lab.argocd("app", "patch-resource", scene.governor.name, *which, *patch, *how)


def _operations(live, edit):
    path, wanted = edit.field.path, put(live, edit.field.path, edit.value)
    if edit.value is ABSENT:
        return [{"op": "remove", "path": format_pointer(live, path)}]
    prefixes = (path[:length] for length in range(1, len(path) + 1))
    missing = next((prefix for prefix in prefixes if get(live, prefix) is ABSENT), None)
    op, path = ("add", missing) if missing else ("replace", path)
    return [{"op": op, "path": format_pointer(wanted, path), "value": get(wanted, path)}]


def _file(live, edit):
    """What was last applied, or else what `kubectl get` prints, with the edit made in it."""
    if applied := dig(live, _LAST_APPLIED):
        manifest = json.loads(applied)
    else:
        manifest = {key: value for key, value in live.items() if key not in ("status", "operation")}
        kept = "name", "namespace", "labels", "annotations"
        manifest["metadata"] = {k: v for k, v in live["metadata"].items() if k in kept}
    return put(manifest, edit.field.path, edit.value)
